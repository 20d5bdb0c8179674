package catalog

import (
	"fmt"
	"strings"

	"github.com/outrigger-project/outrigger/installers"
)

// Alias returns the alias below which path lies, or nil.
func (t *Table) Alias(path string) *installers.PathAlias {
	for i := range t.aliases {
		if isBelow(path, t.aliases[i].Path) {
			return &t.aliases[i]
		}
	}
	return nil
}

func isBelow(path, parent string) bool {
	rest, ok := strings.CutPrefix(path, parent)
	return ok && len(rest) > 1 && rest[0] == '/'
}

// checkAliases refuses an alias that would take requests from a route or from another.
func (t *Table) checkAliases() error {
	for i, alias := range t.aliases {
		for j, other := range t.aliases {
			if i != j && (alias.Path == other.Path || isBelow(alias.Path, other.Path)) {
				return fmt.Errorf("the aliases %s and %s overlap; give one another path", alias.Path, other.Path)
			}
		}
		for _, route := range t.routes {
			covers := strings.HasSuffix(route.Path, "/") && strings.HasPrefix(alias.Path+"/", route.Path)
			if covers || isBelow(route.Path, alias.Path) {
				return fmt.Errorf("the alias %s and the route %s overlap; give one another path", alias.Path, route.Path)
			}
		}
	}
	return nil
}
