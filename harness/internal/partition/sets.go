package partition

// sets is a union-find over the objects of a fleet. It has the parent of each, by position.
type sets []int

func newSets(size int) sets {
	s := make(sets, size)
	for i := range s {
		s[i] = i
	}
	return s
}

// of returns a number that the objects of one set share, until the next join.
func (s sets) of(o *object) int {
	i := o.position
	for s[i] != i {
		s[i] = s[s[i]]
		i = s[i]
	}
	return i
}

func (s sets) join(a, b *object) {
	from, to := s.of(a), s.of(b)
	s[from] = to
}
