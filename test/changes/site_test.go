package changes

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/outrigger-project/outrigger/internal/etcdtest"
	"github.com/outrigger-project/outrigger/test/internal/harness"
	"github.com/outrigger-project/outrigger/test/internal/wire"
)

func TestMain(m *testing.M) {
	// The tests mostly wait for deadlines and leases to run out.
	harness.SetParallel(4)
	m.Run()
}

// site is a server that can be restarted on its store.
type site struct {
	*harness.Server
	t      *testing.T
	api    wire.Client
	flags  []string
	onEtcd bool
}

func onBothStores(t *testing.T, test func(*testing.T, *site), plugins ...harness.Program) {
	t.Parallel()
	for _, engine := range []string{"bbolt", "etcd"} {
		t.Run(engine, func(t *testing.T) {
			t.Parallel()
			s := &site{t: t, onEtcd: engine == "etcd", flags: []string{"--plugin-dir", harness.PluginDir(t, plugins...)}}
			if s.onEtcd {
				// A killed server leads until its lease ends, which is 1.5 of these.
				s.flags = append(s.flags, "--etcd-servers", etcdtest.Start(t, 1)[0].URL, "--endpoint-reconcile-interval=2s")
			}
			s.Server = harness.Start(t, s.flags...)
			s.api = s.Client(t)
			test(t, s)
		})
	}
}

// restart starts the server again once it has been killed.
func (s *site) restart() {
	s.t.Helper()
	s.Server = harness.StartIn(s.t, s.DataDir, s.flags...)
	s.api = s.Client(s.t)
}

// command is outrigger with documents on its standard input.
func (s *site) command(args string, documents ...string) *exec.Cmd {
	s.t.Helper()
	cmd := s.Command(harness.Outrigger.Path(s.t), strings.Fields(args)...)
	cmd.Stdin = strings.NewReader(strings.Join(documents, "\n---\n"))
	return cmd
}

func (s *site) outrigger(args string, documents ...string) harness.Result {
	s.t.Helper()
	return harness.Run(s.t, s.command(args, documents...))
}

func (s *site) sets() wire.Resource {
	return s.api.Resource("outrigger.io/v1", "ChangeSet", "changesets", "")
}

// configMaps leaves out those that the server makes itself.
func (s *site) configMaps() wire.Resource {
	return s.api.ConfigMaps("").With("labelSelector=test")
}

// watchFromNow returns the query of a watch that sees all that follows.
func (s *site) watchFromNow() string {
	s.t.Helper()
	return "resourceVersion=" + s.configMaps().List("").RV()
}

func configMap(namespace, name, value string) string {
	return fmt.Sprintf(`{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"namespace": %q, "name": %q, "labels": {"test": ""}}, "data": {"k": %q}}`, namespace, name, value)
}

// event is what a watcher has seen of a ConfigMap.
type event struct {
	change  string
	version uint64
}

// mark writes a ConfigMap after all else, and returns what a watch sees before that.
func (s *site) mark(name string, watch wire.Watch) (events []event) {
	s.t.Helper()
	s.api.ConfigMaps("default").Add(name, `metadata: {labels: {test: ""}}`)
	for {
		e := s.next(watch)
		if e.change == "ADDED "+name+"=" {
			return events
		}
		events = append(events, e)
	}
}

func (s *site) next(watch wire.Watch) event {
	s.t.Helper()
	kind, object, err := watch.Read()
	if err != nil || kind == "ERROR" {
		s.t.Fatalf("watch: %v %s", err, object.Body)
	}
	return event{fmt.Sprint(kind, " ", object.String("metadata.name"), "=", object.String("data.k")), object.Version()}
}

func changes(events []event) (all []string) {
	for _, e := range events {
		all = append(all, e.change)
	}
	slices.Sort(all)
	return all
}
