package finding

import "github.com/rolldrill/rolldrill/harness/result"

func findQuorum(s *survey) {
	for _, b := range s.QuorumLosses {
		d := s.aboutGroup("quorum", result.Stop, b.Group)
		d.say("loses its quorum: %d of %d voters are up, and it needs %d", b.Up, b.Members, b.Needed)
		d.harm = "cost " + possessive(b.Group) + " its quorum"
		d.Details, d.Changes, d.Events = b.Witness.Details, b.Witness.Changes, b.Witness.Events
		d.Next = "Have every voter up before the upgrade, and see to it that they restart one at a time."
	}
	for _, b := range s.TabletLosses {
		d := s.aboutGroup("quorum", result.Stop, b.Group)
		d.say("fails writes: a tablet has %d of %d replicas current, and it needs %d", b.Up, b.Members, b.Needed)
		d.harm = "leave tablets of " + possessive(b.Group) + " without a majority of current replicas"
		d.Details, d.Changes, d.Events = b.Witness.Details, b.Witness.Changes, b.Witness.Events
		d.Next = "Stop the writes first, or let each member catch up before the next one restarts, as with a long enough minReadySeconds."
	}
	for _, g := range s.QuorumRisks {
		d := s.aboutGroup("quorum", result.Caution, g)
		d.say("loses its quorum unless the voters that go are deregistered, which cannot be seen")
		d.harm = "perhaps cost " + possessive(g) + " its quorum"
		d.Next = "Remove one voter at a time, and check that the product has deregistered it."
	}
}
