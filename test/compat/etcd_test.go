package compat

import (
	"path/filepath"
	"testing"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"github.com/outrigger-project/outrigger/internal/etcdtest"
)

// revision is the keys that one transaction of etcd's was the last to write.
type revision []pair

type pair struct{ Key, Value []byte }

// writeEtcd migrates a stopped site to etcd, lets a replica write there, and saves every key.
func writeEtcd(s site, sample string, flags []string) {
	t := s.t
	t.Helper()
	etcd := etcdtest.Start(t, 1)[0]
	s.administer("migrate", "--to", "etcd", "--etcd-servers", etcd.URL).OK()
	replica := startSite(t, s.DataDir, append(flags, "--etcd-servers", etcd.URL)...)
	replica.in("v1", "Secret").Add("by-replica", `stringData: {k: v}`)
	check(t, replica.Stop())

	all, err := pb.NewKVClient(etcd.Conn).Range(t.Context(), &pb.RangeRequest{
		Key: []byte{0}, RangeEnd: []byte{0}, SortTarget: pb.RangeRequest_MOD, SortOrder: pb.RangeRequest_ASCEND,
	})
	check(t, err)
	var revisions []revision
	var last int64
	for _, kv := range all.Kvs {
		if kv.Lease != 0 { // it would go by itself
			continue
		}
		if kv.ModRevision != last {
			revisions, last = append(revisions, nil), kv.ModRevision
		}
		revisions[len(revisions)-1] = append(revisions[len(revisions)-1], pair{kv.Key, kv.Value})
	}
	writeJSON(t, filepath.Join(sample, etcdFile), revisions)
}

// loadEtcd returns the URL of a new etcd with a sample's keys. Its token gives it another cluster
// ID, so a replica takes it for one that has been restored.
func loadEtcd(t *testing.T, sample string) string {
	t.Helper()
	etcd := etcdtest.Start(t, 1, "--initial-cluster-token=loaded", "--max-txn-ops=1024")[0]
	for _, pairs := range readJSON[[]revision](t, filepath.Join(sample, etcdFile)) {
		var txn pb.TxnRequest
		for _, p := range pairs {
			txn.Success = append(txn.Success, &pb.RequestOp{Request: &pb.RequestOp_RequestPut{RequestPut: &pb.PutRequest{Key: p.Key, Value: p.Value}}})
		}
		_, err := pb.NewKVClient(etcd.Conn).Txn(t.Context(), &txn)
		check(t, err)
	}
	return etcd.URL
}
