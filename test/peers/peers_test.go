package peers

import (
	"context"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"k8s.io/client-go/rest"

	"github.com/outrigger-project/outrigger/test/internal/harness"
	"github.com/outrigger-project/outrigger/test/internal/wire"
)

func TestKubectl_ShowsAndDeletesPeers(t *testing.T) {
	a, b, c := site(t, slow)
	a.Kubectl(t, "get", "peers").Says(`^NAME +ADDRESS +VERSION +STATE +SELF\na +` + a.address() + ` +v1.34.0\+outrigger\S+ +Alive +true\n` +
		`b +` + b.address() + ` +\S+ +Alive +false\nc +` + c.address() + ` +\S+ +Alive +false$`)
	a.Kubectl(t, "explain", "peers.status.state").Says("once its lease has run out")
	a.Kubectl(t, "get", "endpoints", "kubernetes").Says(`kubernetes +` + a.address() + ` `) // peers serve other stores

	watch := harness.Background(t, a.Command(harness.Kubectl.Path(t), "get", "peers", "-w", "--output-watch-events"))
	watch.AwaitOutput(t, `ADDED +c `)
	b.stop()
	watch.AwaitOutput(t, `MODIFIED +b +\S+ +\S+ +Left`)
	a.Kubectl(t, "get", "peers", "--field-selector=status.state=Left", "-o=name").Is("peer.outrigger.io/b")

	a.Kubectl(t, "delete", "peer", "a").Refuses("remove it on any other member")
	a.Kubectl(t, "delete", "peer", "b", "--dry-run=server").OK()
	c.sees("a b:Left c")
	c.Kubectl(t, "delete", "peer", "b").OK()
	watch.AwaitOutput(t, `DELETED +b `)
	a.peers().Create("d", "").Is(http.StatusMethodNotAllowed)
}

func TestPeers_AreLostWhenKilledOrFrozenAndComeBack(t *testing.T) {
	a, b, c := site(t, quick)
	b.Kill()
	c.Signal(syscall.SIGSTOP)
	defer c.Signal(syscall.SIGCONT)
	a.sees("a b:Lost c:Lost")
	a.peers().Await("b", `status: {message: "connect: connection refused"}`)
	a.peers().Get("c/proxy/version").Fails(503, "ServiceUnavailable").Mentions(`peer "c" at ` + c.address())

	c.Signal(syscall.SIGCONT)
	b.again()
	a.sees("a b c")
	c.sees("a b c")
}

func TestPeers_FindEachOtherWithoutTheInviterOrTheOldAddress(t *testing.T) {
	a, b, c := site(t, slow)
	b.Kill()
	a.Kill()
	c.Kill()
	a.again()
	c.elsewhere()
	a.sees("a b:Lost c")
	a.peers().Await("c", `status: {address: "`+c.address()+`"}`)

	a.Kill()
	c.Kill()
	a.elsewhere()
	c.elsewhere()
	a.sees("a b:Lost c:Lost")
	a.peer("find", "c", b.address()).Refuses(`find peer "c" at .*`)
	a.peer("find", "c", c.address()).Is("found c")
	c.sees("a b:Lost c")
}

func TestRemove_ReachesMembersThatWereDown(t *testing.T) {
	a, b, c := site(t, slow)
	b.Kill()
	c.Kill()
	a.peer("remove", "b").Is("removed b")
	a.Kill()
	a.again()
	c.again()
	c.sees("a c")
	a.sees("a c") // it bids farewell only to those that it knows to be there

	a.stop()
	b.again() // with its join file, as ever
	b.AwaitOutput(t, "has been removed from its site")
	wire.Eventually(t, func() error {
		got := b.view()
		return wire.Holds(!strings.Contains(got, " "), "the removed server sees %q, want only itself", got)
	})
	c.sees("a:Left c")
	c.peer("invite", "b").Refuses("a removed peer had it")
}

func TestJoin_WorksOnceAfterAKilledInviterAndAWindowsCopy(t *testing.T) {
	t.Parallel()
	a := startIn(t, filepath.Join(t.TempDir(), strings.Repeat("long", 50), "data"), "--peer-name=a")
	text := a.peer("invite", "b").OK()
	join := "--join=" + harness.File(t, "b.join", "\ufeff"+strings.ReplaceAll(text, "\n", " \r\n")+"\r\n\r\n")
	fresh := func() harness.Result {
		return harness.Outrigger.Run(t, "serve", "--data-dir", t.TempDir(), "--secure-port=0", join)
	}

	a.Kill()
	a.peer("invite", "c").Refuses("^outrigger: no server is running on the data directory")
	fresh().Refuses(`^outrigger: join with \S+b.join: cannot reach the inviter at ` + a.address() + `[^\n]*\n$`)
	a.again()
	start(t, join).sees("a b")
	fresh().Refuses(`^outrigger: join with \S+b.join: the inviter refuses: the join file has been used[^\n]*\n$`)
	if token := text[strings.LastIndex(text, " ")+1:]; strings.Contains(a.Output(), token) {
		t.Error("the token is in the log")
	}
}

func TestPeer_HasOnlyTheRightsThatAreBoundToItsName(t *testing.T) {
	a, b, c := site(t, slow)
	bindings := b.Client(t).Resource("rbac.authorization.k8s.io/v1", "ClusterRoleBinding", "clusterrolebindings", "")
	bindings.Add("everyone", `roleRef: {kind: ClusterRole, name: cluster-admin}, subjects: [{kind: Group, name: "system:authenticated"}]`)
	for _, path := range []string{"api/v1/secrets", "apis", "apis/outrigger.io/v1/peers"} {
		a.peers().Get("b/proxy/"+path).Fails(403, "Forbidden").Mentions(`User "system:peer:a" cannot`)
	}

	bindings.Add("a", `roleRef: {kind: ClusterRole, name: view}, subjects: [{kind: User, name: "system:peer:a"}]`)
	const configMaps = "b/proxy/api/v1/namespaces/default/configmaps"
	watch := a.Client(t).Stream(a.peers().Path + "/" + configMaps + "?watch=true")
	b.Client(t).ConfigMaps("default").Add("shared", "")
	watch.Sees("ADDED", "shared")
	a.peers().Delete(configMaps + "/shared").Is(403)
	c.peers().Get(configMaps).Is(403)

	plugin := a.peers().Via(a.Client(t).As("system:plugin:x", "system:plugins"))
	plugin.Watch("").Sees("ADDED", "a")
	plugin.Get(configMaps).Fails(403, "Forbidden").Mentions(`"peers/proxy"`)
	plugin.Delete("b").Is(403)
	a.peers().Via(a.Client(t).As("ann")).List("").Is(403)

	c.peer("remove", "a").OK()
	if event, _, err := watch.Read(); err == nil {
		t.Errorf("the removed peer's watch goes on, with a %s event", event)
	}
}

func modified(t *testing.T, dir string) map[string]time.Time {
	times := map[string]time.Time{}
	for path, info := range harness.Files(t, dir) {
		times[path] = info.ModTime()
	}
	return times
}

func TestRenewals_AreNeitherStoredNorLoggedNorCrowdedOut(t *testing.T) {
	t.Parallel()
	flags := []string{"--endpoint-reconcile-interval=10s", "--v=1", "--max-mutating-requests-inflight=1"}
	a := start(t, append(flags, "--peer-name=a")...)
	b := start(t, append(flags, a.invitation("b"))...)
	a.sees("a b")
	a.AwaitOutput(t, "peer is Alive")
	for _, s := range []*server{a, b} {
		s.takeTheOnlyWriteSlot()
	}
	files, log := modified(t, a.DataDir), a.Output()

	// This outlasts a lease, and would show one that ran out.
	a.peers().Watch("timeoutSeconds=16&resourceVersion=" + a.peers().List("").RV()).Ends()
	if now := modified(t, a.DataDir); !maps.Equal(now, files) {
		t.Errorf("the files went from %v to %v", files, now)
	}
	for line := range strings.Lines(a.Output()[len(log):]) {
		if !strings.Contains(line, " user=admin") && !strings.Contains(line, " user=system:apiserver") && !strings.Contains(line, "status=429") {
			t.Errorf("logged: %s", line)
		}
	}
}

// takeTheOnlyWriteSlot starts a write whose body never comes.
func (s *server) takeTheOnlyWriteSlot() {
	s.t.Helper()
	client, err := rest.HTTPClientFor(s.Config)
	if err != nil {
		s.t.Fatal(err)
	}
	configMaps := s.Client(s.t).ConfigMaps("default").With("dryRun=All")
	var writing sync.WaitGroup
	s.t.Cleanup(writing.Wait)
	writing.Go(func() {
		for ctx := s.t.Context(); ctx.Err() == nil; { // a probe below may have had the slot
			body, never := io.Pipe()
			context.AfterFunc(ctx, func() { never.Close() })
			req, _ := http.NewRequestWithContext(ctx, http.MethodPost, s.Config.Host+configMaps.Path, body)
			req.Header.Set("Content-Type", wire.JSON)
			if resp, err := client.Do(req); err == nil {
				resp.Body.Close()
			}
		}
	})
	wire.Until(s.t, http.StatusTooManyRequests, "", func() wire.Reply { return configMaps.Create("probe", "") })
}

func TestCommands_RefuseBadInputInOneLine(t *testing.T) {
	t.Parallel()
	s := start(t, "--peer-name=a")
	if info, err := os.Stat(filepath.Join(s.DataDir, "admin.sock")); err != nil || info.Mode() != fs.ModeSocket|0o600 {
		t.Errorf("admin.sock: %v, %v", info, err)
	}
	serve := func(flag string) harness.Result {
		return harness.Outrigger.Run(t, "serve", "--data-dir", t.TempDir(), "--secure-port=0", flag)
	}
	for want, result := range map[string]harness.Result{
		`--peer-name: "My Box" cannot name a server`:         serve("--peer-name=My Box"),
		"--endpoint-reconciler-type: .*master-count or none": serve("--endpoint-reconciler-type=leases"),
		"--apiserver-count is 0":                             serve("--apiserver-count=0"),
		"--apiserver-count: .*give 1 or more":                serve("--apiserver-count=-1"),
		"--endpoint-reconcile-interval is 0":                 serve("--endpoint-reconcile-interval=0"),
		"--endpoint-reconcile-interval: .*from 100ms to 1h":  serve("--endpoint-reconcile-interval=10ns"),
		"load join file: open missing: no such file":         serve("--join=missing"),
		`join file \S+admin.kubeconfig: line 1: it does not`: serve("--join=" + s.Kubeconfig),
		"NAME is missing":                                    s.peer("invite"),
		"--data-dir is missing":                              harness.Outrigger.Run(t, "peer", "invite", "b"),
		`"b_c" cannot name a server`:                         s.peer("invite", "b_c"),
		`the name "a" is not free`:                           s.peer("invite", "a"),
		`this server has no peer named "b"`:                  s.peer("remove", "b"),
		`"shed" is not a server's address`:                   s.peer("find", "b", "shed"),
	} {
		result.Refuses(`^outrigger: ` + strings.ReplaceAll(want, ".*", `[^\n]*`) + `[^\n]*\n$`)
	}
	if _, err := os.Stat(filepath.Join(s.DataDir, "pki", "peer.key")); err == nil {
		t.Error("a refused command has left a key behind")
	}
}
