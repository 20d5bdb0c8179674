// Package validate holds the rules and limits of the store contract, so that
// every engine refuses the same requests.
package validate

import (
	"fmt"
	"strings"

	"github.com/outrigger-project/outrigger/store"
)

// maxName bounds the two parts of a key together, and likewise of an index entry.
const maxName = 4096

// Key checks the name of a record.
func Key(k store.Key) error {
	if err := collection(k.Collection); err != nil {
		return err
	}
	return name("ID", k.ID)
}

// Query checks a request for a page or a count.
func Query(q store.Query) error {
	if q.Limit < 0 {
		return fmt.Errorf("%w: limit %d is negative", store.ErrInvalid, q.Limit)
	}
	return collection(q.Collection)
}

// Watch checks the range of a watch.
func Watch(r store.Range) error {
	if r.Collection == "" {
		return nil
	}
	return collection(r.Collection)
}

// IndexQuery checks a request for index entries.
func IndexQuery(q store.IndexQuery) error {
	if q.Limit <= 0 {
		return fmt.Errorf("%w: limit %d is not positive", store.ErrInvalid, q.Limit)
	}
	if strings.ContainsRune(q.Min, 0) || strings.ContainsRune(q.Max, 0) {
		return fmt.Errorf("%w: a bound holds a NUL byte", store.ErrInvalid)
	}
	return name("index", q.Index)
}

// Ops checks a transaction.
func Ops(ops []store.Op) error {
	count, size := len(ops), 0
	for i := range ops {
		op := &ops[i]
		size += len(op.Key.Collection) + len(op.Key.ID)
		if op.Action == store.Put {
			count += len(op.Value.Indexes)
			size += valueSize(&op.Value)
		}
		if count > store.MaxOps {
			return fmt.Errorf("%w: it has more than %d operations and index entries", store.ErrTooLarge, store.MaxOps)
		}
		if size > store.MaxBytes {
			return fmt.Errorf("%w: it has more than %d bytes", store.ErrTooLarge, store.MaxBytes)
		}
		if err := operation(op); err != nil {
			return err
		}
		for j := range i {
			if ops[j].Key == op.Key {
				return fmt.Errorf("%w: %q appears twice in one transaction", store.ErrInvalid, op.Key)
			}
		}
	}
	return nil
}

// Condition tests an op against its record's version, which is Absent if there is
// no record, and Present if it is damaged.
func Condition(op *store.Op, got store.Version) error {
	switch {
	case got == op.If || op.If == store.Present && got != store.Absent:
		return nil
	case got == store.Present && op.If != store.Absent:
		return &store.DamageError{Key: op.Key}
	}
	return &store.ConflictError{Key: op.Key, Want: op.If, Got: got}
}

// Snapshot checks that v lies between the oldest readable version and the latest.
func Snapshot(v, oldest, latest store.Version) error {
	switch {
	case v > latest:
		return fmt.Errorf("%w: %s (the latest is %s)", store.ErrFuture, v, latest)
	case v < oldest:
		return fmt.Errorf("%w: %s (the oldest is %s)", store.ErrExpired, v, oldest)
	}
	return nil
}

func operation(op *store.Op) error {
	if len(op.Key.Collection)+len(op.Key.ID) > maxName {
		return fmt.Errorf("%w: a key has more than %d bytes", store.ErrTooLarge, maxName)
	}
	if err := Key(op.Key); err != nil {
		return err
	}
	switch op.Action {
	case store.Check, store.Delete:
		return nil
	case store.Put:
		return value(&op.Value)
	}
	return fmt.Errorf("%w: unknown action %d", store.ErrInvalid, op.Action)
}

func value(v *store.Value) error {
	if v.Secret {
		return fmt.Errorf("%w: a secret record has reached an engine unencrypted", store.ErrInvalid)
	}
	if v.Splice < 0 || v.Splice > len(v.Body) {
		return fmt.Errorf("%w: splice offset %d is outside the body", store.ErrInvalid, v.Splice)
	}
	for _, entry := range v.Indexes {
		if len(entry.Index)+len(entry.Value) > maxName {
			return fmt.Errorf("%w: an index entry has more than %d bytes", store.ErrTooLarge, maxName)
		}
		if err := name("index", entry.Index); err != nil {
			return err
		}
		if err := name("index value", entry.Value); err != nil {
			return err
		}
	}
	return nil
}

func valueSize(v *store.Value) int {
	size := len(v.Schema) + len(v.Labels) + len(v.Fields) + len(v.Byline) + len(v.Body)
	for _, entry := range v.Indexes {
		size += len(entry.Index) + len(entry.Value)
	}
	return size
}

func collection(c string) error {
	if strings.Contains(c, "/") {
		return fmt.Errorf("%w: collection %q holds a slash", store.ErrInvalid, c)
	}
	return name("collection", c)
}

func name(what, text string) error {
	if text == "" {
		return fmt.Errorf("%w: %s is empty", store.ErrInvalid, what)
	}
	if strings.ContainsRune(text, 0) {
		return fmt.Errorf("%w: %s %q holds a NUL byte", store.ErrInvalid, what, text)
	}
	return nil
}
