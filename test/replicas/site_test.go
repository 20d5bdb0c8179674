package replicas

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/outrigger-project/outrigger/internal/etcdtest"
	"github.com/outrigger-project/outrigger/test/internal/harness"
	"github.com/outrigger-project/outrigger/test/internal/wire"
)

var clockPlugin = harness.NewProgram("clock", ".", "./examples/clock")

func TestMain(m *testing.M) {
	// The tests mostly wait for leases to run out.
	harness.SetParallel(5)
	m.Run()
}

// site is an etcd, and replicas on it that share their keys.
type site struct {
	t     *testing.T
	etcd  etcdtest.Cluster
	flags []string
	// keys is the first replica's pki folder.
	keys string
}

// newSite takes the flags that all its replicas have.
func newSite(t *testing.T, members int, flags ...string) *site {
	t.Helper()
	t.Parallel()
	return &site{t: t, etcd: etcdtest.Start(t, members), flags: append(flags, "--endpoint-reconcile-interval=3s")}
}

// replica keeps its address, and so its client, across restarts.
type replica struct {
	*harness.Server
	api     wire.Client
	address string
	flags   []string
	links   []*etcdtest.Link
}

// start starts replicas, each with another member of etcd as its first choice.
func (s *site) start(n int) (replicas []*replica) {
	s.t.Helper()
	for i := range n {
		r := s.prepare(i)
		dir := filepath.Join(s.t.TempDir(), "data")
		if keys := filepath.Join(dir, "pki"); s.keys == "" {
			s.keys = keys
		} else {
			s.copyKeys(keys)
		}
		r.Server = harness.StartIn(s.t, dir, r.flags...)
		r.api = r.Client(s.t)
		replicas = append(replicas, r)
	}
	return replicas
}

func (s *site) prepare(firstMember int) *replica {
	s.t.Helper()
	r := new(replica)
	var urls []string
	for i := range s.etcd {
		link := etcdtest.NewLink(s.t, s.etcd[(firstMember+i)%len(s.etcd)])
		r.links, urls = append(r.links, link), append(urls, link.URL)
	}
	addresses, err := etcdtest.FreeAddresses(1)
	harness.Must(s.t, err)
	_, port, err := net.SplitHostPort(addresses[0])
	harness.Must(s.t, err)
	r.address, r.flags = addresses[0], append([]string{"--secure-port=" + port, "--etcd-servers=" + strings.Join(urls, ",")}, s.flags...)
	return r
}

func (s *site) copyKeys(to string) {
	s.t.Helper()
	harness.Must(s.t, os.MkdirAll(filepath.Dir(to), 0o700))
	harness.Run(s.t, exec.Command("cp", "-Rp", s.keys, to)).OK()
}

func (r *replica) restart(t *testing.T) {
	t.Helper()
	r.Server = harness.StartIn(t, r.DataDir, r.flags...)
}

// cut parts the replica from all of etcd, until heal is called.
func (r *replica) cut() (heal func()) {
	for _, link := range r.links {
		link.Cut()
	}
	return func() {
		for _, link := range r.links {
			link.Heal()
		}
	}
}

func (r *replica) configMaps() wire.Resource { return r.api.ConfigMaps("default") }

// awaitEndpoints waits until the Endpoints and their slices list just these replicas.
func awaitEndpoints(t *testing.T, c wire.Client, replicas ...*replica) {
	t.Helper()
	var want []string
	for _, r := range replicas {
		want = append(want, r.address)
	}
	harness.AwaitEndpoints(t, c, want...)
}
