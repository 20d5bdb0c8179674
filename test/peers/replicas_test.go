package peers

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/outrigger-project/outrigger/internal/etcdtest"
	"github.com/outrigger-project/outrigger/test/internal/harness"
)

// steady gives a stopping replica the most time that it can have to unlist itself. The last has nobody to do that for it.
const steady = "--endpoint-reconcile-interval=2500ms"

// firstReplica starts an etcd, and a server on it.
func firstReplica(t *testing.T, flags ...string) *server {
	t.Helper()
	t.Parallel()
	return start(t, append(flags, "--etcd-servers="+etcdtest.Start(t, 1).URLs()[0])...)
}

// replica starts another server like s, on another port.
func (s *server) replica(flags ...string) *server {
	s.t.Helper()
	dir := filepath.Join(s.t.TempDir(), "data")
	if err := os.CopyFS(filepath.Join(dir, "pki"), os.DirFS(filepath.Join(s.DataDir, "pki"))); err != nil {
		s.t.Fatal(err)
	}
	return startIn(s.t, dir, slices.Concat(s.flags, flags)...)
}

func (s *server) lists(servers ...*server) {
	s.t.Helper()
	var want []string
	for _, listed := range servers {
		want = append(want, listed.address())
	}
	harness.AwaitEndpoints(s.t, s.Client(s.t), want...)
}

func TestLease_FollowsReplicasDownToTheLast(t *testing.T) {
	a := firstReplica(t, steady, "--peer-name=a")
	b, c := a.replica("--peer-name=b"), a.replica("--peer-name=c")
	observer := a.replica("--endpoint-reconciler-type=none", "--peer-name=observer")
	observer.lists(a, b, c, observer)
	observer.sees("a b c observer")
	observer.peers().Await("a", `status: {replica: true, self: false, address: "`+a.address()+`"}`)
	observer.stop()

	c.Kill()
	a.lists(a, b)
	a.sees("a b")
	b.stop()
	a.lists(a)
	a.stop()
	observer.elsewhere()
	observer.lists()
}

func TestMasterCount_ReplacesAKilledReplica(t *testing.T) {
	a := firstReplica(t, steady, "--endpoint-reconciler-type=master-count", "--apiserver-count=2")
	b := a.replica()
	a.lists(a, b)
	b.Kill()
	c := a.replica()
	a.lists(a, c)
	c.stop()
	a.lists(a)
	a.stop()
	a.replica("--endpoint-reconciler-type=none").lists()
}

func TestReplica_RefusesToHavePeers(t *testing.T) {
	s := firstReplica(t, "--endpoint-reconciler-type=none", "--apiserver-count=3")
	const refusal = "a replica cannot have peers"
	s.peer("invite", "b").Refuses(refusal)
	harness.Outrigger.Run(t, slices.Concat([]string{"serve", "--data-dir", t.TempDir(), "--secure-port=0", start(t).invitation("b")}, s.flags)...).Refuses(refusal)

	name := strings.NewReplacer(".", "-", ":", "-").Replace(s.address())
	s.sees(name)
	s.peers().Delete(name).Fails(409, "Conflict").Mentions("stop it instead")
	s.Client(t).Resource("v1", "Service", "services", "default").Get("kubernetes").Is(404)
	s.AwaitOutput(t, "the count of servers has no effect")
}
