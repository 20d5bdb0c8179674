package store

import (
	"errors"
	"fmt"
)

// Errors that engines wrap.
var (
	ErrNotFound = errors.New("no such record")
	ErrExpired  = errors.New("version is older than the retained history")
	ErrFuture   = errors.New("version has not been issued yet")
	ErrTooLarge = errors.New("transaction is too large")
	ErrInvalid  = errors.New("malformed store request")
	ErrClosed   = errors.New("store is closed")

	// ErrUnavailable means that the engine cannot reach its data for now. It
	// recovers by itself, so the call is worth repeating.
	ErrUnavailable = errors.New("store is unavailable")
	// ErrUnconfirmed is the ErrUnavailable of a commit that may have been applied.
	ErrUnconfirmed = fmt.Errorf("%w, and the write may or may not have been made", ErrUnavailable)
	// ErrLocked is the ErrUnavailable of secret records while their key file is
	// missing or wrong. It lasts until someone mends that.
	ErrLocked = fmt.Errorf("the encrypted part of the %w", ErrUnavailable)
	// ErrFull is the ErrUnavailable of a commit for which there is no room. Reads
	// go on, and so do the commits that UsesReserve picks.
	ErrFull = fmt.Errorf("the store is full%.0w", ErrUnavailable)
)

// ConflictError reports the first op of a transaction whose condition failed.
type ConflictError struct {
	Key Key
	// Want is the op's condition, and Got the record's version or Absent.
	Want, Got Version
}

func (e *ConflictError) Error() string {
	switch {
	case e.Got == Absent:
		return fmt.Sprintf("%s does not exist", e.Key)
	case e.Want == Absent:
		return fmt.Sprintf("%s exists already", e.Key)
	}
	return fmt.Sprintf("%s has version %s, not %s", e.Key, e.Got, e.Want)
}

// DamageError reports a record that exists but cannot be read. It can still be
// deleted or replaced, on the condition Present.
type DamageError struct {
	Key Key
	// Cause says why it cannot be decrypted. It is nil if it fails its checksum.
	Cause error
}

func (e *DamageError) Error() string {
	if e.Cause != nil {
		return fmt.Sprintf("record %s cannot be decrypted: %v", e.Key, e.Cause)
	}
	return fmt.Sprintf("record %s is damaged", e.Key)
}

func (e *DamageError) Unwrap() error { return e.Cause }
