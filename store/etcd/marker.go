package etcd

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/mvccpb"

	"github.com/outrigger-project/outrigger/store"
)

const (
	// format is the version of everything under the prefix.
	format = 1
	// leap is how far the base rises when it is unknown what was issued: by more
	// revisions than an etcd will make.
	leap = 1 << 40
)

// marker says that a prefix holds a store. It is only ever written along with the
// head, so that every process that has the store open hears of it.
type marker struct {
	Format int           `json:"format"`
	ID     string        `json:"id"`
	Base   store.Version `json:"base"`
	// Cluster is the ID of the etcd cluster that the marker was written to.
	Cluster string `json:"cluster"`
	// Importing is set until Import has finished.
	Importing bool `json:"importing,omitempty"`
}

func (m marker) encode() []byte {
	data, _ := json.Marshal(m) // it cannot fail on these types
	return data
}

// baseAbove returns a base whose versions follow all that a store can have issued
// of which v was one.
func baseAbove(v store.Version) store.Version { return v - v%store.MaxOps + leap }

var (
	errForeign    = errors.New("the prefix holds keys that are not an Outrigger store's; choose another etcd prefix")
	errUnfinished = errors.New("a migration into it has not finished; wait for outrigger migrate, or run it again")
	errReplaced   = errors.New("the store in etcd was restored, replaced or deleted while this server had it open; start the server again")
	errRestored   = errors.New("etcd has lost writes that this server has seen, as after a restore from a snapshot; start the server again")
)

// survey is what a prefix holds.
type survey struct {
	marker
	stored  *mvccpb.KeyValue // the marker, or nil
	head    int64
	cluster string
}

func (s *Store) survey(ctx context.Context) (survey, error) {
	anything := under(s.keys.at(""))
	anything.Limit, anything.KeysOnly = 1, true
	reply, err := s.client.Read(ctx, &pb.TxnRequest{Success: []*pb.RequestOp{
		get(&pb.RangeRequest{Key: s.keys.at(markerName)}), get(&pb.RangeRequest{Key: s.keys.head()}), get(anything),
	}}, math.MaxInt32)
	if err != nil {
		return survey{}, err
	}
	found := ranges(reply)
	v := survey{stored: only(found[0]), head: only(found[1]).GetModRevision(), cluster: strconv.FormatUint(reply.Header.ClusterId, 16)}
	if only(found[2]) == nil {
		return v, nil
	}
	err = json.Unmarshal(v.stored.GetValue(), &v.marker)
	switch {
	case v.Format != format && v.Format != 0:
		return v, fmt.Errorf("it has format %d and this release reads format %d; run the release that wrote it", v.Format, format)
	case err != nil || v.Format == 0 || v.ID == "" || v.Base%store.MaxOps != 0:
		return v, errForeign
	}
	return v, nil
}

// load adopts the store's marker, after creating the store or raising its base if
// need be. Of several processes that try that at once, one succeeds.
func (s *Store) load(ctx context.Context) error {
	seen := s.loadSeen()
	for {
		v, err := s.survey(ctx)
		if err != nil {
			return err
		}
		if v.Importing {
			return errUnfinished
		}
		next := v.marker
		if v.stored == nil {
			next = marker{Format: format, ID: rand.Text(), Base: seen.baseOfNew()}
		} else if reason := v.doubt(seen); reason != "" {
			next.Base = baseAbove(max(v.Base, seen.of(v.ID)))
			s.cfg.Log.Warn("raising the store's version base; clients will list again", "reason", reason, "base", next.Base)
		} else {
			s.adopt(v)
			return nil
		}
		next.Cluster = v.cluster
		if err := s.replaceMarker(ctx, v.stored.GetModRevision(), next); err != nil {
			return err
		}
	}
}

// doubt says why the store may lack commits that clients have seen.
func (v survey) doubt(seen sighting) string {
	switch {
	case v.Cluster != v.cluster:
		return "the store was written in another etcd cluster"
	case v.head < v.stored.ModRevision:
		return "the store's head is missing"
	case epoch{base: v.Base}.end(v.head) < seen.of(v.ID):
		return "etcd is older than when this server last saw it"
	}
	return ""
}

func (s *Store) adopt(v survey) {
	s.marker, s.markerBytes = v.marker, v.stored.Value
	s.epoch = epoch{base: v.Base, since: v.stored.ModRevision}
	s.seen.raise(v.head)
}

// replaceMarker writes next, along with ops, if the marker is still that of a
// revision. The caller looks again to see who has won.
func (s *Store) replaceMarker(ctx context.Context, revision int64, next marker, ops ...*pb.RequestOp) error {
	key := s.keys.at(markerName)
	_, err := s.client.Write(ctx, &pb.TxnRequest{
		Compare: []*pb.Compare{modified(key, pb.Compare_EQUAL, revision)},
		Success: append(ops, put(key, next.encode()), put(s.keys.head(), nil)),
	})
	return err
}

// failRestored raises the base before it stops the store, which stops the other
// replicas too, even those that had seen no more than the snapshot holds.
func (s *Store) failRestored(ctx context.Context) error {
	next := s.marker
	next.Base = baseAbove(s.end(s.seen.Load()))
	if err := s.replaceMarker(context.WithoutCancel(ctx), s.since, next); err != nil {
		s.cfg.Log.Warn("could not raise the store's version base; the next start will", "error", err)
	}
	return s.fail(errRestored)
}
