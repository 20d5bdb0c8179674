package quota

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/outrigger-project/outrigger/core/internal/controller"
	"github.com/outrigger-project/outrigger/core/internal/registry"
	"github.com/outrigger-project/outrigger/store"
)

const ledgers = "server:quotas"

// ledger says which quotas of a namespace watch which meters. Every write that
// moves a meter depends on the ledger's version. So a write that no quota watches
// costs one read and takes no lock, and yet cannot slip past a quota that is new.
//
// A ledger may list too much, which the next write that it misleads puts right.
type ledger struct {
	key     store.Key
	version store.Version
	watched map[string][]meter
}

func readLedger(ctx context.Context, get func(context.Context, store.Key) (*store.Record, error), namespace string) (*ledger, error) {
	l := &ledger{key: store.Key{Collection: ledgers, ID: namespace}}
	record, err := get(ctx, l.key)
	switch {
	case errors.Is(err, store.ErrNotFound):
		return l, nil
	case controller.Damaged(err):
		l.version = store.Present // a recount writes it anew
		return l, nil
	case err == nil:
		l.version, err = record.Version, json.Unmarshal(record.Body, &l.watched)
	}
	if err != nil {
		return nil, fmt.Errorf("read the quotas of namespace %q: %w", namespace, err)
	}
	return l, nil
}

// watchers returns, in order, the quotas that watch a meter which change moves.
func (l *ledger) watchers(change usage) []string {
	var names []string
	for name, meters := range l.watched {
		if change.touches(meters) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// set records what a quota watches, and reports whether that is news.
func (l *ledger) set(quota string, meters []meter) bool {
	switch {
	case slices.Equal(l.watched[quota], meters):
		return false
	case len(meters) == 0:
		delete(l.watched, quota)
	case l.watched == nil:
		l.watched = map[string][]meter{quota: meters}
	default:
		l.watched[quota] = meters
	}
	return true
}

func (l *ledger) value() store.Value {
	body, _ := json.Marshal(l.watched) // strings always encode
	return store.Value{Body: body}
}

// update is set, as part of a transaction.
func (l *ledger) update(v *registry.View, quota string, meters []meter) {
	switch {
	case !l.set(quota, meters):
		v.Require(l.key, l.version)
	case len(l.watched) == 0:
		v.Remove(l.key, l.version)
	default:
		v.Put(l.key, l.version, l.value())
	}
}
