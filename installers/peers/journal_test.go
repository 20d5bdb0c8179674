package peers

import (
	"context"
	"fmt"
	"slices"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

func TestJournal_ReplaysEachChangeOnceOrSaysThatItCannot(t *testing.T) {
	var members []Member
	j := newJournal(func(context.Context) []Member { return members })
	read := func(now ...Member) *snapshot {
		members = now
		return j.read(t.Context())
	}
	a, b, lost := Member{Name: "a", State: Alive}, Member{Name: "b", State: Alive}, Member{Name: "b", State: Lost}
	first := read(a)
	start := fmt.Sprint(first.version)
	read(a, b)
	read(a, b)
	read(a, lost)
	changes, err := read(a).since(start)
	var got []string
	for _, c := range changes {
		got = append(got, fmt.Sprint(c.version-first.version, " ", c.change, " ", c.Name, " ", c.State))
	}
	if want := []string{"1 ADDED b Alive", "2 MODIFIED b Lost", "3 DELETED b Lost"}; err != nil || !slices.Equal(got, want) {
		t.Errorf("changes = %q, %v; want %q", got, err, want)
	}

	for range history / 2 {
		read(a, b)
		read(a)
	}
	now := read(a)
	if changes, err := now.since(fmt.Sprint(now.version - history)); len(changes) != history || now.members["a"].version != first.version {
		t.Errorf("%d changes, %v; want the whole history, and a as it was", len(changes), err)
	}
	for version, is := range map[string]func(error) bool{
		fmt.Sprint(now.version - history - 1): apierrors.IsResourceExpired,
		fmt.Sprint(now.version + 1):           apierrors.IsResourceExpired,
		"soon":                                apierrors.IsBadRequest,
	} {
		if _, err := now.since(version); !is(err) {
			t.Errorf("since(%s) = %v", version, err)
		}
	}
}
