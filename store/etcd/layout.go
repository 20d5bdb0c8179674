package etcd

import (
	"bytes"
	"errors"
	"slices"
	"strings"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/mvccpb"

	"github.com/outrigger-project/outrigger/internal/record"
	"github.com/outrigger-project/outrigger/store"
)

// What lies under the prefix.
const (
	markerName  = "format"
	recordsDir  = "records/"
	indexDir    = "index/"
	leasesDir   = "masterleases/"
	leadersDir  = "leaders/"
	replicasDir = "replicas/"
)

// keys is the prefix, with a closing slash.
type keys string

func (k keys) at(name string) []byte { return []byte(string(k) + name) }

func (k keys) record(key store.Key) []byte { return k.at(recordsDir + key.Collection + "/" + key.ID) }

func (k keys) index(entry []byte) []byte { return append(k.at(indexDir), entry...) }

// mark returns the key that every transaction which changes a collection writes
// last, with the position of each such change. It is also the prefix of the
// collection's records. So one read tells when a collection last changed, and one
// watch sees its transactions whole, with the versions of deletions too.
func (k keys) mark(collection string) []byte {
	if collection == "" {
		return k.head()
	}
	return k.record(store.Key{Collection: collection})
}

// head is the mark of all collections together.
func (k keys) head() []byte { return k.at(recordsDir) }

// parse is the inverse of record. For a mark, the ID is empty.
func (k keys) parse(key []byte) store.Key {
	collection, id, _ := strings.Cut(string(key[len(k)+len(recordsDir):]), "/")
	return store.Key{Collection: collection, ID: id}
}

// past returns the first key after all that start with prefix.
func past(prefix []byte) []byte {
	end := slices.Clone(prefix)
	for end[len(end)-1] == 0xff {
		end = end[:len(end)-1]
	}
	end[len(end)-1]++
	return end
}

// successor returns the first key after key.
func successor(key []byte) []byte { return append(slices.Clip(key), 0) }

// span asks for the records of a query, without their mark.
func (k keys) span(q store.Query) *pb.RangeRequest {
	prefix := k.record(store.Key{Collection: q.Collection, ID: q.Prefix})
	after := successor(k.record(store.Key{Collection: q.Collection, ID: q.After}))
	return between(slices.MaxFunc([][]byte{prefix, after}, bytes.Compare), past(prefix))
}

func between(start, end []byte) *pb.RangeRequest { return &pb.RangeRequest{Key: start, RangeEnd: end} }

func under(prefix []byte) *pb.RangeRequest { return between(prefix, past(prefix)) }

// only returns the key that a range of one has found, or nil.
func only(found *pb.RangeResponse) *mvccpb.KeyValue {
	if len(found.GetKvs()) == 0 {
		return nil
	}
	return found.Kvs[0]
}

// epoch turns etcd's revisions into versions.
type epoch struct {
	base store.Version
	// since is the revision at which it began. Nothing earlier can be read.
	since int64
}

func (e epoch) first(revision int64) store.Version {
	return e.base + store.Version(revision)*store.MaxOps
}

func (e epoch) end(revision int64) store.Version { return e.first(revision) + store.MaxOps - 1 }

func (e epoch) revision(v store.Version) int64 { return int64((v - e.base) / store.MaxOps) }

// last returns the latest change that a mark tells of, or zero.
func (e epoch) last(mark *mvccpb.KeyValue) store.Version {
	positions := mark.GetValue()
	if len(positions) == 0 {
		return 0
	}
	return e.first(mark.ModRevision) + store.Version(positions[len(positions)-1])
}

// decode returns the record in kv, or a *store.DamageError.
func (e epoch) decode(key store.Key, kv *mvccpb.KeyValue) (*store.Record, error) {
	var view record.View
	switch err := view.Parse(record.Key(key), kv.Value); {
	case errors.Is(err, record.ErrDamaged):
		return nil, &store.DamageError{Key: key}
	case err != nil:
		return nil, err
	}
	view.Stamp += e.first(kv.ModRevision)
	return view.Copy(key), nil
}

func isDamage(err error) bool { return errors.As(err, new(*store.DamageError)) }
