package registry

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/outrigger-project/outrigger/core/internal/catalog"
	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/store"
)

// Cursor is a place in a snapshot.
type Cursor struct {
	// At is the snapshot. Zero means the latest.
	At store.Version
	// After is the ID of the last object that has been passed.
	After string
}

// List hands the selected objects after from to yield, in order and from one
// snapshot, up to limit of them if that is positive. It holds only a bounded
// number at a time, and no store transaction while yield runs. An Item is valid
// only until yield returns. The cursor that it returns has the snapshot, and an After
// only if there may be more.
func (r *Registry) List(ctx context.Context, s *Selection, from Cursor, limit int, yield func(Item) error) (Cursor, error) {
	query := store.Query{Range: s.span(), At: from.At, After: from.After, Limit: limit}
	if !s.Everything() {
		query.Match = s.mayMatch
	}
	for {
		page, err := r.store.List(ctx, query)
		if err != nil {
			return Cursor{}, StatusOf(err)
		}
		for _, key := range page.Damaged {
			request.Warn(ctx, fmt.Sprintf("%s is unreadable, and was left out", key))
		}
		n, err := s.yieldPage(ctx, page.Records, yield)
		if err != nil {
			return Cursor{}, err
		}
		query.At, query.After, query.Reuse = page.Version, page.Next, page.Records
		if limit > 0 {
			query.Limit -= n
		}
		if page.Next == "" || limit > 0 && query.Limit == 0 {
			return Cursor{At: page.Version, After: page.Next}, nil
		}
	}
}

func (s *Selection) yieldPage(ctx context.Context, records []*store.Record, yield func(Item) error) (n int, err error) {
	read, err := items(ctx, s.Version, records...)
	if err != nil {
		return 0, err
	}
	for i, item := range read {
		if !s.decides(&records[i].Header) && !s.Matches(item.object) {
			continue
		}
		if err := yield(item); err != nil {
			return 0, err
		}
		n++
	}
	return n, nil
}

// Remaining counts the objects after a cursor, whatever the selectors say.
func (r *Registry) Remaining(ctx context.Context, s *Selection, from Cursor) (int, error) {
	n, err := r.store.Count(ctx, store.Query{Range: s.span(), At: from.At, After: from.After})
	return n, StatusOf(err)
}

// Each calls visit for every object in a namespace, or in all if that is empty.
func (r *Registry) Each(ctx context.Context, v *catalog.Version, namespace string, visit func(*unstructured.Unstructured) error) error {
	s, err := Select(v, namespace, "", "")
	if err != nil {
		return err
	}
	_, err = r.List(ctx, s, Cursor{}, 0, func(item Item) error {
		obj, err := item.Object()
		if err != nil {
			return err
		}
		return visit(obj)
	})
	return err
}
