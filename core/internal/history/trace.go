package history

import (
	"context"
	"slices"

	"github.com/outrigger-project/outrigger/core/internal/catalog"
	"github.com/outrigger-project/outrigger/store"
)

// trace shows visit the ended revisions of all objects that have had a key, the newest
// first, for as long as it returns true. They are those of one version of the store.
func (k *Keeper) trace(ctx context.Context, key store.Key, at store.Version, visit func(entry) bool) error {
	s, err := k.shelfAt(ctx, homeOf(key), at)
	if s == "" {
		return err
	}
	recent, err := k.unsaved(ctx, key, at)
	if err != nil {
		return err
	}
	for _, e := range slices.Backward(recent) {
		if !visit(e) {
			return nil
		}
	}
	wanted := tagOf(key)
	for record, err := range k.records(ctx, s.span(), at, pageSize) {
		if err != nil {
			return err
		}
		if parsed, ok := parseSegment(record.Body); ok && slices.Contains(parsed.tags, wanted) {
			for _, e := range slices.Backward(parsed.entries()) {
				if e.key == key && !visit(e) {
					return nil
				}
			}
		}
	}
	return nil
}

// unsaved returns the revisions of a key that only the log holds, the oldest first.
func (k *Keeper) unsaved(ctx context.Context, key store.Key, at store.Version) (entries []entry, _ error) {
	c, err := k.cursorAt(ctx, at)
	if err != nil {
		return nil, err
	}
	for change, err := range k.replay(ctx, store.Range{Collection: key.Collection, Prefix: key.ID}, c.Position, at) {
		if err != nil {
			return nil, err
		}
		if change.Key == key {
			if e, ok := endedBy(change); ok {
				entries = append(entries, e)
			}
		}
	}
	if home := homeOf(key); home != "" && len(entries) > 0 {
		// What came before the namespace was another's.
		for change, err := range k.replay(ctx, store.Range{Collection: catalog.Namespaces, Prefix: home}, entries[0].ended-1, at) {
			if err != nil {
				return nil, err
			}
			if isGap(change) || change.Key.ID == home && turnsOver(change) {
				entries = slices.DeleteFunc(entries, func(e entry) bool { return e.ended <= change.Version })
			}
		}
	}
	return entries, k.signDeletions(ctx, entries, at)
}
