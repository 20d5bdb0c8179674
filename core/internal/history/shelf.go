package history

import (
	"context"
	"fmt"
	"iter"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/outrigger-project/outrigger/core/internal/catalog"
	"github.com/outrigger-project/outrigger/core/internal/controller"
	"github.com/outrigger-project/outrigger/core/internal/registry"
	"github.com/outrigger-project/outrigger/store"
)

// segments sorts after the server's busy records, since bbolt rewrites a record's
// neighbours with it, and a small one shares a page with the large ones before it.
const segments = "server:versions"

// shelf holds the segments of one namespace. It is named by that namespace's UID, so
// that a later one of the same name can never see them.
type shelf string

// clusterShelf is for the objects outside namespaces.
const clusterShelf shelf = "cluster"

func (s shelf) span() store.Range { return store.Range{Collection: segments, Prefix: string(s) + "/"} }

// after returns the key for the segment that follows one, or for the first if that is
// the zero Key. Numbers count down, so that a list starts with the newest.
func (s shelf) after(previous store.Key) store.Key {
	number := uint64(math.MaxUint64)
	if n, err := strconv.ParseUint(strings.TrimPrefix(previous.ID, s.span().Prefix), 16, 64); err == nil {
		number = n - 1
	}
	return store.Key{Collection: segments, ID: fmt.Sprintf("%s/%016x", s, number)}
}

// homeOf returns the namespace with which an object's history ends, or "".
func homeOf(key store.Key) string {
	if key.Collection == catalog.Namespaces {
		return key.ID
	}
	namespace, _ := registry.SplitID(key.ID)
	return namespace
}

// turnsOver reports whether a change creates or deletes a namespace.
func turnsOver(change *store.Event) bool {
	return change.Key.Collection == catalog.Namespaces && (change.Old == nil || change.New == nil)
}

// shelfAt returns a namespace's shelf as of a version, or "" if it had none.
func (k *Keeper) shelfAt(ctx context.Context, namespace string, at store.Version) (shelf, error) {
	if namespace == "" {
		return clusterShelf, nil
	}
	record, err := k.recordAt(ctx, store.Key{Collection: catalog.Namespaces, ID: namespace}, at)
	if record == nil {
		return "", err
	}
	return shelf(controller.UID(record)), nil
}

// records yields a range in ID order, as of a version or, at zero, as each page is by
// then. A damaged record has no value, and the version Present.
func (k *Keeper) records(ctx context.Context, r store.Range, at store.Version, pageSize int) iter.Seq2[*store.Record, error] {
	return func(yield func(*store.Record, error) bool) {
		query := store.Query{Range: r, At: at, Limit: pageSize}
		for more := true; more; more = query.After != "" {
			page, err := k.cfg.Store.List(ctx, query)
			if err != nil {
				yield(nil, err)
				return
			}
			for _, key := range page.Damaged {
				page.Records = append(page.Records, &store.Record{Key: key, Version: store.Present})
			}
			slices.SortFunc(page.Records, func(a, b *store.Record) int { return strings.Compare(a.Key.ID, b.Key.ID) })
			for _, record := range page.Records {
				if !yield(record, nil) {
					return
				}
			}
			query.After = page.Next
		}
	}
}

// first returns the first record of a range, or nil.
func (k *Keeper) first(ctx context.Context, r store.Range, at store.Version) (*store.Record, error) {
	for record, err := range k.records(ctx, r, at, 1) {
		return record, err
	}
	return nil, nil
}

// recordAt returns the record that a key had at a version, or nil.
func (k *Keeper) recordAt(ctx context.Context, key store.Key, at store.Version) (*store.Record, error) {
	record, err := k.first(ctx, store.Range{Collection: key.Collection, Prefix: key.ID}, at)
	if record == nil || record.Key != key {
		return nil, err
	}
	return record, nil
}
