package store

import (
	"errors"
	"fmt"
)

// Engines wrap these errors, so test for them with errors.Is.
var (
	// ErrNotFound means that a key has no record.
	ErrNotFound = errors.New("no such record")
	// ErrExpired means that history no longer reaches back to a version. The
	// caller lists again, and goes on from there.
	ErrExpired = errors.New("version is older than the retained history")
	// ErrFuture means that a version is later than the store's latest.
	ErrFuture = errors.New("version has not been issued yet")
	// ErrTooLarge means that a transaction is over MaxOps or MaxBytes, or that a key
	// or an index entry is over 4 KiB.
	ErrTooLarge = errors.New("transaction is too large")
	// ErrInvalid means that a call breaks a rule of this package.
	ErrInvalid = errors.New("malformed store request")
	// ErrClosed means that the store, or the watcher, has been closed.
	ErrClosed = errors.New("store is closed")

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

// Error names the record, and says how it differs from the condition.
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

// Error names the record, and says why it cannot be read.
func (e *DamageError) Error() string {
	if e.Cause != nil {
		return fmt.Sprintf("record %s cannot be decrypted: %v", e.Key, e.Cause)
	}
	return fmt.Sprintf("record %s is damaged", e.Key)
}

// Unwrap returns Cause.
func (e *DamageError) Unwrap() error { return e.Cause }
