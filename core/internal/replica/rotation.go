package replica

import (
	"errors"
	"fmt"
	"maps"
	"slices"
)

// overlap reports whether two replicas have a key of a CA in common. That is enough for
// clients of the one to work with the other, so all stay in step through a rotation.
func overlap(a, b []string) bool {
	return slices.ContainsFunc(a, func(id string) bool { return slices.Contains(b, id) })
}

// SetCAs records which keys the replica's CAs have.
func (a *Agreement) SetCAs(keys map[string][]string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if !maps.EqualFunc(a.own.CAs, keys, slices.Equal) {
		a.own.CAs = keys
		a.outdated.Send()
	}
}

// Lacking counts the running replicas that have one key of a CA, but lack another.
func (a *Agreement) Lacking(ca, had, lacked string) (count int, _ error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if errors.Is(a.objection, errNotCompared) {
		return 0, fmt.Errorf("%w; try again in a moment", errNotCompared)
	}
	for _, p := range a.present {
		if slices.Contains(p.CAs[ca], had) && !slices.Contains(p.CAs[ca], lacked) {
			count++
		}
	}
	return count, nil
}
