package wire

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/json"
)

// Reply is a server's answer, or one watch event. Its checks can be chained.
type Reply struct {
	Code   int
	Proto  string
	Header http.Header
	Body   []byte
	// Object is the body, if that is a JSON object.
	Object map[string]any
	// Err says why there was no answer.
	Err error

	t      testing.TB
	origin string
}

func (r *Reply) read(resp *http.Response) {
	r.Code, r.Proto, r.Header = resp.StatusCode, resp.Proto, resp.Header
	if r.Body, r.Err = io.ReadAll(resp.Body); r.Err == nil && json.Unmarshal(r.Body, &r.Object) != nil {
		r.Object = nil
	}
}

// Check returns how the reply differs from a status code, where 0 stands for
// any success, and from a pattern (see Match).
func (r Reply) Check(code int, pattern string) error {
	switch {
	case r.Err != nil:
		return fmt.Errorf("%s: %w", r.origin, r.Err)
	case code == 0 && r.Code/100 != 2:
		return r.errorf("status %d, want success", r.Code)
	case code != 0 && r.Code != code:
		return r.errorf("status %d, want %d", r.Code, code)
	}
	if err := Match(r.Object, pattern); err != nil {
		return r.errorf("%v", err)
	}
	return nil
}

func (r Reply) errorf(format string, args ...any) error {
	return fmt.Errorf("%s: %s\n%.1500s", r.origin, fmt.Sprintf(format, args...), r.Body)
}

func (r Reply) must(err error) Reply {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
	return r
}

// Until repeats a request until its reply passes Check, and returns that reply.
func Until(t testing.TB, code int, pattern string, request func() Reply) (reply Reply) {
	t.Helper()
	Eventually(t, func() error {
		reply = request()
		return reply.Check(code, pattern)
	})
	return reply
}

// Is checks the status code.
func (r Reply) Is(code int) Reply {
	r.t.Helper()
	return r.must(r.Check(code, ""))
}

// Has checks that the request succeeded with a body that matches pattern.
func (r Reply) Has(pattern string) Reply {
	r.t.Helper()
	return r.must(r.Check(0, pattern))
}

// Shows checks the body against pattern, whatever the status code.
func (r Reply) Shows(pattern string) Reply {
	r.t.Helper()
	return r.must(r.Check(r.Code, pattern))
}

// Fails checks for a Status with this code and reason.
func (r Reply) Fails(code int, reason string) Reply {
	r.t.Helper()
	return r.must(r.Check(code, fmt.Sprintf("kind: Status, apiVersion: v1, status: Failure, code: %d, reason: %s", code, reason)))
}

// Mentions checks that a Status' message, or any other body, holds text.
func (r Reply) Mentions(text string) Reply {
	r.t.Helper()
	said := string(r.Body)
	if r.String("kind") == "Status" {
		said = r.String("message")
	}
	if !strings.Contains(said, text) {
		r.must(r.errorf("does not mention %q", text))
	}
	return r
}

// Invalid checks for a 422 with a cause for each of these fields.
func (r Reply) Invalid(fields ...string) Reply {
	r.t.Helper()
	r.Fails(http.StatusUnprocessableEntity, "Invalid")
	for _, field := range fields {
		r.Shows(fmt.Sprintf("details: {causes: [..., {field: %q}]}", field))
	}
	return r
}

// HasHeader checks a header's first value.
func (r Reply) HasHeader(name, want string) Reply {
	r.t.Helper()
	if got := r.Header.Get(name); got != want {
		r.must(r.errorf("header %s = %q, want %q", name, got, want))
	}
	return r
}

// Warns checks that these are the reply's warnings, in any order.
func (r Reply) Warns(texts ...string) Reply {
	r.t.Helper()
	var want []string
	for _, text := range texts {
		want = append(want, "299 - "+strconv.Quote(text))
	}
	slices.Sort(want)
	if got := slices.Sorted(slices.Values(r.Header.Values("Warning"))); !slices.Equal(got, want) {
		r.must(r.errorf("warnings = %q, want %q", got, want))
	}
	return r
}

// Lists checks that a list holds the named items and no others, in this order.
func (r Reply) Lists(names ...string) Reply {
	r.t.Helper()
	if got := r.Is(http.StatusOK).Strings("items", "metadata.name"); !slices.Equal(got, names) {
		r.must(r.errorf("items = %q, want %q", got, names))
	}
	return r
}

// Value returns what lies at a path such as items.0.metadata, or nil.
func (r Reply) Value(path string) any { return dig(r.Object, path) }

// String returns the string at path, or "".
func (r Reply) String(path string) string {
	s, _ := r.Value(path).(string)
	return s
}

// Strings returns the string at path in each item of a list.
func (r Reply) Strings(list, path string) []string {
	items, _ := r.Value(list).([]any)
	var values []string
	for _, item := range items {
		s, _ := dig(item, path).(string)
		values = append(values, s)
	}
	return values
}

// RV returns the resourceVersion of a successful reply.
func (r Reply) RV() string {
	r.t.Helper()
	return r.Has(`metadata: {resourceVersion: "~^[1-9][0-9]*$"}`).String("metadata.resourceVersion")
}

// Version is RV as a number, by which to order replies.
func (r Reply) Version() uint64 {
	r.t.Helper()
	version, err := strconv.ParseUint(r.RV(), 10, 64)
	r.must(err)
	return version
}

// UID returns the uid of a successful reply.
func (r Reply) UID() string {
	r.t.Helper()
	return r.Has(`metadata: {uid: "~."}`).String("metadata.uid")
}

func dig(v any, path string) any {
	for step := range strings.FieldsFuncSeq(path, func(r rune) bool { return r == '.' }) {
		switch node := v.(type) {
		case map[string]any:
			v = node[step]
		case []any:
			i, err := strconv.Atoi(step)
			if err != nil || i >= len(node) {
				return nil
			}
			v = node[i]
		default:
			return nil
		}
	}
	return v
}
