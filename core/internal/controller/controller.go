// Package controller holds what the server's controllers share. They keep no
// copy of objects: they find their work through the store's indexes, and learn
// of more from record headers in a watch.
package controller

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/types"

	"github.com/outrigger-project/outrigger/core/internal/catalog"
	"github.com/outrigger-project/outrigger/core/internal/registry"
	"github.com/outrigger-project/outrigger/store"
)

const (
	pageSize = 256
	// width is how many writes Each lets share one commit, and so one sync.
	width = 16
)

// Loop works until ctx ends or it cannot go on.
type Loop = func(context.Context) error

// Run runs loops until one fails, or until ctx ends, which is no error.
func Run(ctx context.Context, loops ...Loop) error {
	group, inner := errgroup.WithContext(ctx)
	for _, loop := range loops {
		group.Go(func() error { return loop(inner) })
	}
	if err := group.Wait(); ctx.Err() == nil {
		return err
	}
	return nil
}

// OnChange returns a loop that shows changed every change of an object. It calls
// resync when changes may have been missed: at the start, and after falling
// behind the store's history. The calls never overlap.
func OnChange(st store.Store, resync func(context.Context) error, changed func(*store.Event)) Loop {
	follow := func(ctx context.Context) error {
		start, err := st.Version(ctx)
		if err != nil {
			return err
		}
		watcher, err := st.Watch(ctx, store.Range{}, start)
		if err != nil {
			return err
		}
		defer watcher.Close()
		if err := resync(ctx); err != nil {
			return err
		}
		for {
			events, err := watcher.Next(ctx)
			if err != nil {
				return err
			}
			for _, e := range events {
				if !Private(e.Key.Collection) {
					changed(e)
				}
			}
		}
	}
	return func(ctx context.Context) error {
		for {
			if err := follow(ctx); !errors.Is(err, store.ErrExpired) {
				return fmt.Errorf("follow the store: %w", err)
			}
		}
	}
}

// OnTable returns a loop that calls changed at the start, and after each change
// of the catalog.
func OnTable(c *catalog.Catalog, changed func()) Loop {
	return func(ctx context.Context) error {
		for {
			table := c.Table()
			changed()
			select {
			case <-table.Replaced():
			case <-ctx.Done():
				return nil
			}
		}
	}
}

// Private reports whether a collection holds the server's own records, which are
// not objects.
func Private(collection string) bool { return strings.HasPrefix(collection, "server:") }

// Deleting reports whether there is a record, and its object has a deletionTimestamp.
func Deleting(record *store.Record) bool {
	return record != nil && slices.ContainsFunc(record.Indexes, func(e store.IndexEntry) bool { return e.Index == registry.IndexDeleting })
}

// RefAsWritten names the object at key in the API version of its record, so that
// deleting it needs no conversion. It reports false if the resource is absent.
func RefAsWritten(reg *registry.Registry, key store.Key, apiVersion string) (registry.Ref, bool) {
	ref, ok := reg.RefAt(key)
	if ok {
		all := ref.Version.Resource.All
		if i := slices.IndexFunc(all, func(v *catalog.Version) bool { return v.APIVersion == apiVersion }); i >= 0 {
			ref.Version = all[i]
		}
	}
	return ref, ok
}

// Damaged reports whether err says that a record is unreadable.
func Damaged(err error) bool {
	_, ok := errors.AsType[*store.DamageError](err)
	return ok
}

// Conflicted reports whether err says that a condition of a commit did not hold.
func Conflicted(err error) bool {
	_, ok := errors.AsType[*store.ConflictError](err)
	return ok
}

// UID returns the UID of a record's object, or "" if it cannot be read.
func UID(record *store.Record) types.UID {
	var obj struct {
		Metadata struct {
			UID types.UID `json:"uid"`
		} `json:"metadata"`
	}
	if json.Unmarshal(record.Body, &obj) != nil {
		return ""
	}
	return obj.Metadata.UID
}

// Scan yields the entries of an index from lowest to highest, or to its end if
// that is empty. The index may change meanwhile. An error ends the sequence.
func Scan(ctx context.Context, st store.Store, index, lowest, highest string) iter.Seq2[store.IndexHit, error] {
	return func(yield func(store.IndexHit, error) bool) {
		query := store.IndexQuery{Index: index, Min: lowest, Max: highest, Limit: pageSize}
		for {
			hits, err := st.Scan(ctx, query)
			if err != nil {
				yield(store.IndexHit{}, fmt.Errorf("scan the %s index: %w", index, err))
				return
			}
			for _, hit := range hits {
				if !yield(hit, nil) {
					return
				}
			}
			if len(hits) < pageSize {
				return
			}
			query.After = &hits[len(hits)-1]
		}
	}
}

// Records yields the records in a range, each page as it is by then. A damaged
// record has only a key. An error ends the sequence.
func Records(ctx context.Context, st store.Store, r store.Range) iter.Seq2[*store.Record, error] {
	return func(yield func(*store.Record, error) bool) {
		query := store.Query{Range: r, Limit: pageSize}
		for more := true; more; more = query.After != "" {
			page, err := st.List(ctx, query)
			if err != nil {
				yield(nil, fmt.Errorf("list %s: %w", r.Collection, err))
				return
			}
			for _, key := range page.Damaged {
				page.Records = append(page.Records, &store.Record{Key: key})
			}
			for _, record := range page.Records {
				if !yield(record, nil) {
					return
				}
			}
			query.After = page.Next
		}
	}
}

// Each calls handle for all items, several at a time. One that fails or panics
// does not stop the others; the first such error is returned.
func Each[T any](items iter.Seq2[T, error], handle func(T) error) error {
	var group errgroup.Group
	group.SetLimit(width)
	for item, err := range items {
		if err != nil {
			return errors.Join(err, group.Wait())
		}
		group.Go(func() (err error) {
			defer func() {
				if cause := recover(); cause != nil {
					err = fmt.Errorf("panic: %v", cause) // an installer's hook may run in here
				}
			}()
			return handle(item)
		})
	}
	return group.Wait()
}
