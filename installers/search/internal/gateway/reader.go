package gateway

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// maxObject bounds one object of a member's. Servers take in less than half of it.
const maxObject = 8 << 20

var (
	errTooLarge = fmt.Errorf("it sent an object of more than %d MiB", maxObject>>20)
	errNoList   = errors.New("its reply is not a list")
)

// reader decodes a stream of any length, one bounded value at a time.
type reader struct {
	*json.Decoder
	source io.LimitedReader
}

func newReader(body io.Reader) *reader {
	r := &reader{source: io.LimitedReader{R: body, N: maxObject}}
	r.Decoder = json.NewDecoder(&r.source)
	return r
}

func next[T any](r *reader, into *T) error {
	err := r.Decode(into)
	if err != nil && r.source.N <= 0 {
		return errTooLarge
	}
	r.source.N = maxObject
	return err
}

func (r *reader) expect(want json.Delim) error {
	got, err := r.Token()
	if err == nil && got != want {
		return errNoList
	}
	return err
}

// entry is an item of a list, or a row of a table with that table's columns.
type entry struct {
	object  object
	row     row
	columns columns
	// size is the length of its text.
	size int
}

// listHead is what a list says of itself.
type listHead struct {
	metav1.ListMeta
	columns columns
}

// readList yields the entries of a list as they arrive, until yield returns false.
func readList(body io.Reader, f form, yield func(entry) bool) (head listHead, _ error) {
	r, found := newReader(body), false
	if err := r.expect('{'); err != nil {
		return head, err
	}
	for r.More() {
		key, err := r.Token()
		switch {
		case err != nil:
		case key == "metadata":
			err = next(r, &head.ListMeta)
		case key == "columnDefinitions":
			err = next(r, &head.columns)
		case key == f.entriesKey():
			found, err = true, r.entries(f, head.columns, yield)
		default:
			err = next(r, new(json.RawMessage))
		}
		if err != nil {
			return head, err
		}
	}
	if err := r.expect('}'); err != nil || found {
		return head, err
	}
	return head, errNoList
}

func (f form) entriesKey() string {
	if f.as == asTable {
		return "rows"
	}
	return "items"
}

var errStopped = errors.New("the list was not read to its end")

func (r *reader) entries(f form, theirs columns, yield func(entry) bool) error {
	switch start, err := r.Token(); {
	case err != nil || start == nil: // null is an empty list
		return err
	case start != json.Delim('['):
		return errNoList
	}
	for r.More() {
		var text json.RawMessage
		if err := next(r, &text); err != nil {
			return err
		}
		e, err := entry{columns: theirs, size: len(text)}, error(nil)
		switch {
		case f.as != asTable:
			e.object, err = parseObject(text)
		case len(theirs) == 0:
			err = errors.New("its table has rows before it has columns")
		default:
			err = json.Unmarshal(text, &e.row)
		}
		if err != nil {
			return err
		}
		if !yield(e) {
			return errStopped
		}
	}
	return r.expect(']')
}

func readSingle(body io.Reader, f form) (single, error) {
	var text json.RawMessage
	if err := next(newReader(body), &text); err != nil {
		return single{}, err
	}
	return parseSingle(text, f)
}
