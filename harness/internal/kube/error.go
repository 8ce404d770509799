package kube

// RequestError is the failure of a request about an object of some API group. It reads like its cause.
type RequestError struct {
	Group string
	Cause error
}

func (e *RequestError) Error() string { return e.Cause.Error() }
func (e *RequestError) Unwrap() error { return e.Cause }
