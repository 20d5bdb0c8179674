package etcd

import (
	"context"
	"errors"
	"math"
	"slices"
	"strings"
	"sync"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/mvccpb"

	"github.com/outrigger-project/outrigger/internal/record"
	"github.com/outrigger-project/outrigger/store"
	"github.com/outrigger-project/outrigger/store/etcd/internal/cluster"
	"github.com/outrigger-project/outrigger/store/internal/validate"
)

// etcd bounds a range only by its keys. So a page asks for as many as should come
// to pageBytes, and for fewer if that brings more than maxPageBytes.
const (
	pageBytes    = 1 << 20
	maxPageBytes = 4 << 20
	maxPageKeys  = 2048
)

// pageSizes remembers how many keys of each collection make a page.
type pageSizes struct {
	mu   sync.Mutex
	keys map[string]int64
}

func (p *pageSizes) of(collection string) int64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	if keys, ok := p.keys[collection]; ok {
		return keys
	}
	return maxPageKeys / 16
}

func (p *pageSizes) learn(collection string, page []*mvccpb.KeyValue) {
	if len(page) == 0 {
		return
	}
	var size int64
	for _, kv := range page {
		size += int64(len(kv.Key) + len(kv.Value))
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.keys == nil {
		p.keys = map[string]int64{}
	}
	p.keys[collection] = min(1+pageBytes*int64(len(page))/size, maxPageKeys)
}

// List implements store.Store.
func (s *Store) List(ctx context.Context, q store.Query) (store.Page, error) {
	if err := validate.Query(q); err != nil {
		return store.Page{}, err
	}
	span := s.keys.span(q)
	if span.Limit = s.pageSizes.of(q.Collection); q.Limit > 0 && q.Match == nil {
		span.Limit = min(span.Limit, int64(q.Limit))
	}
	snap, err := s.snapshot(ctx, q, span, maxPageBytes)
	for errors.Is(err, store.ErrTooLarge) && span.Limit > 1 {
		span.Limit = max(span.Limit/8, 1)
		snap, err = s.snapshot(ctx, q, span, maxPageBytes)
	}
	if err != nil {
		return store.Page{}, err
	}
	s.pageSizes.learn(q.Collection, snap.Kvs)

	page := store.Page{Version: snap.version}
	if snap.More {
		page.Next = s.keys.parse(snap.Kvs[len(snap.Kvs)-1].Key).ID
	}
	if err := s.pick(&page, q, snap); err != nil {
		return store.Page{}, err
	}
	restore(&page, q, snap.undo)
	if q.Limit > 0 && len(page.Records) > q.Limit {
		page.Records = page.Records[:q.Limit]
		page.Next = page.Records[q.Limit-1].Key.ID
		page.Damaged = slices.DeleteFunc(page.Damaged, func(k store.Key) bool { return k.ID > page.Next })
	}
	return page, nil
}

// pick copies the records that match, up to one more than the limit.
func (s *Store) pick(page *store.Page, q store.Query, snap snapshot) error {
	var view record.View
	for _, kv := range snap.Kvs {
		key := s.keys.parse(kv.Key)
		if slices.ContainsFunc(snap.undo, func(e *store.Event) bool { return e.Key == key }) {
			continue
		}
		err := view.ParseHeader(record.Key(key), kv.Value)
		if err == nil {
			if q.Match != nil && !q.Match(key.ID, &view.Header) {
				continue
			}
			err = view.ParseBody()
		}
		switch {
		case errors.Is(err, record.ErrDamaged):
			page.Damaged = append(page.Damaged, key)
		case err != nil:
			return err
		default:
			view.Stamp += s.first(kv.ModRevision)
			page.Records = append(page.Records, view.Copy(key))
		}
		if q.Limit > 0 && len(page.Records) > q.Limit {
			break
		}
	}
	return nil
}

// restore adds the records of the page that undo has replaced or deleted.
func restore(page *store.Page, q store.Query, undo []*store.Event) {
	for _, e := range undo {
		switch {
		case e.Old == nil || page.Next != "" && e.Key.ID > page.Next:
		case e.Old.Version == 0:
			page.Damaged = append(page.Damaged, e.Key)
		case q.Match == nil || q.Match(e.Key.ID, &e.Old.Header):
			at, _ := slices.BinarySearchFunc(page.Records, e.Key.ID, func(r *store.Record, id string) int { return strings.Compare(r.Key.ID, id) })
			page.Records = slices.Insert(page.Records, at, e.Old)
		}
	}
}

// Count implements store.Store.
func (s *Store) Count(ctx context.Context, q store.Query) (int, error) {
	if err := validate.Query(q); err != nil {
		return 0, err
	}
	span := s.keys.span(q)
	span.CountOnly = true
	snap, err := s.snapshot(ctx, q, span, math.MaxInt32)
	if err != nil {
		return 0, err
	}
	n := int(snap.Count)
	for _, e := range snap.undo {
		if e.Old == nil {
			n--
		} else if e.New == nil {
			n++
		}
	}
	return n, nil
}

// snapshot is a range at the end of a transaction.
type snapshot struct {
	*pb.RangeResponse
	version store.Version
	// undo holds the changes of that transaction that come after version.
	undo []*store.Event
}

func (s *Store) snapshot(ctx context.Context, q store.Query, span *pb.RangeRequest, maxBytes int) (snapshot, error) {
	if q.At == 0 {
		now, err := s.readUpTo(ctx, maxBytes, span)
		if err != nil {
			return snapshot{}, err
		}
		return snapshot{RangeResponse: now.found[0], version: s.end(now.head)}, nil
	}
	if err := s.admit(ctx, q.At); err != nil {
		return snapshot{}, err
	}
	then, err := s.readAt(ctx, q.Collection, q.At, maxBytes, span)
	if err != nil {
		return snapshot{}, err
	}
	snap := snapshot{RangeResponse: then.found[0], version: q.At}
	if !then.split {
		return snap, nil
	}
	later, _, err := s.changes(ctx, q.Range, q.At, s.end(then.revision), false)
	if errors.Is(err, cluster.ErrCompacted) {
		err = errBrokenHistory
	}
	snap.undo = slices.DeleteFunc(later, func(e *store.Event) bool { return e.Key.ID <= q.After })
	return snap, err
}
