package object_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/outrigger-project/outrigger/core/internal/object"
)

func TestParse_RefusesTooManyValuesButNotLongText(t *testing.T) {
	many := func(text string) string { return strings.Repeat(text, object.MaxValues+1) }
	for name, tc := range map[string]struct {
		text string
		want error
	}{
		"JSON":                   {`{"a":[` + many("0,") + `0]}`, object.ErrTooMany},
		"JSON at the limit":      {`{"a":[` + strings.Repeat("0,", object.MaxValues-2) + `0]}`, nil},
		"JSON in a string":       {`{"a":"` + many(`{\",`) + `"}`, nil},
		"a block list":           {"a:\n" + many("-\n"), object.ErrTooMany},
		"a list behind a quote":  {`{a: b", c: [` + many("0,") + `0]}`, object.ErrTooMany},
		"a block of plain lines": {"a: |\n" + many(" a-b:c\n"), nil},
	} {
		if _, _, err := object.ParseYAML([]byte(tc.text)); !errors.Is(err, tc.want) || err != nil && !errors.Is(err, object.ErrTooLarge) {
			t.Errorf("%s: error = %.200v, want %v", name, err, tc.want)
		}
	}
	doubling := "[" + strings.Repeat(`{"op":"copy","from":"/a","path":"/a/-"},`, 17) + `{"op":"remove","path":"/a/0"}]`
	if _, err := object.JSONPatch(map[string]any{"a": []any{int64(0)}}, []byte(doubling)); !errors.Is(err, object.ErrTooMany) {
		t.Errorf("a patch that copies: error = %v", err)
	}
}

func TestCountProtobuf_SeesPastWhatADecoderSkips(t *testing.T) {
	const three = "\x0a\x04\x6a\x00\x6a\x00" // a message that holds two empty ones
	for text, want := range map[string]int{
		three:                              3,
		"\x7b\x08\x01\x74" + three:         3, // a group whose end has another number
		"\x79aaaaaaaa\x7daaaa" + three:     3,
		"\x0a\x7f" + three:                 0,
		"\x12\x05hello":                    1,
		strings.Repeat("\x00\xff", 10_000): 0,
	} {
		if got := object.CountProtobuf([]byte(text)); got != want {
			t.Errorf("CountProtobuf(%.30q) = %d, want %d", text, got, want)
		}
	}
}
