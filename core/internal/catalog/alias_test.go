package catalog

import (
	"testing"

	"github.com/outrigger-project/outrigger/installers"
)

func TestCatalog_AnAliasTakesNobodysRequests(t *testing.T) {
	route := func(path string) Entry { return Entry{Routes: []Route{{Route: installers.Route{Path: path}}}} }
	alias := func(path string) Entry { return Entry{Aliases: []installers.PathAlias{{Path: path}}} }
	for name, tc := range map[string]struct {
		other   Entry
		refused bool
	}{
		"its own root":      {route("/old/v1"), false},
		"a neighbour":       {alias("/old/v10"), false},
		"a route below it":  {route("/old/v1/login"), true},
		"a route above it":  {route("/old/"), true},
		"the same alias":    {alias("/old/v1"), true},
		"an alias below it": {alias("/old/v1/v2"), true},
	} {
		err := New(nil).Check(map[Source]Entry{{Name: "a"}: alias("/old/v1"), {Name: "b"}: tc.other})
		if (err != nil) != tc.refused {
			t.Errorf("%s: error = %v, want one: %v", name, err, tc.refused)
		}
	}
}
