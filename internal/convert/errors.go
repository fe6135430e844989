package convert

import "errors"

// RejectedError says that one object cannot be converted, though the webhook works.
type RejectedError struct {
	// Cause completes the sentence "conversion fails because ...", and holds no value.
	Cause string
	// Annotations is true when the converted object's annotations are at fault.
	Annotations bool
	// Crashed is true when the webhook drops the connection, as it does on a panic.
	Crashed bool
	// Untracked is true when conversion works, and a server-side apply fails on its result.
	Untracked bool
	// Reply is the webhook's or the field manager's own message. It may quote values.
	Reply string
}

func (e *RejectedError) Error() string { return e.Cause }

// IsRejected reports whether an error is a *RejectedError.
func IsRejected(err error) bool {
	_, ok := errors.AsType[*RejectedError](err)
	return ok
}

// UnavailableError says that the webhook gives no usable answer.
type UnavailableError struct {
	// Cause holds nothing that the webhook sent.
	Cause string
}

func (e *UnavailableError) Error() string { return e.Cause }

// IsUnavailable reports whether an error is an *UnavailableError.
func IsUnavailable(err error) bool {
	_, ok := errors.AsType[*UnavailableError](err)
	return ok
}
