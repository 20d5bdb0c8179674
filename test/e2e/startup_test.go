package e2e

import (
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/outrigger-project/outrigger/test/internal/harness"
	"github.com/outrigger-project/outrigger/test/internal/wire"
)

// refusesToStart checks that the server exits with one line, which matches pattern.
func refusesToStart(t *testing.T, pattern string, flags ...string) {
	t.Helper()
	args := append([]string{"serve", "--data-dir", filepath.Join(t.TempDir(), "data"), "--secure-port=0"}, flags...)
	result := harness.Outrigger.Run(t, args...)
	result.Refuses(pattern)
	if strings.Count(result.Output, "\n") != 1 {
		t.Errorf("want one line, got:\n%s", result.Output)
	}
}

func TestStartup_StopsAtABadFlag(t *testing.T) {
	t.Parallel()
	for flag, says := range map[string]string{
		"--secure-prot=1":                       `--secure-prot`,
		"--secure-port=https":                   `--secure-port`,
		"--secure-port=65536":                   `65536.*65535`,
		"--secure-port=-1":                      `--secure-port is -1`,
		"--bind-address=127.0.0.1:6443":         `127.0.0.1:6443.*IP address`,
		"--advertise-address=nonsense":          `nonsense.*IP address`,
		"--data-dir=":                           `data.dir`,
		"--request-timeout=soon":                `--request-timeout`,
		"--request-timeout=-1s":                 `request.timeout`,
		"--max-requests-inflight=many":          `--max-requests-inflight`,
		"--plugin-idle-timeout=5":               `--plugin-idle-timeout`,
		"--controllers=sometimes":               `sometimes.*paused`,
		"--runtime-config=leases=false":         `--runtime-config.*leases.*GROUP/VERSION`,
		"--runtime-config=events.k8s.io/v1=no!": `events.k8s.io/v1.*false`,
		"--cors-allowed-origins=https://(":      `https://\(`,
		"--cors-allowed-origins=https://.*":     `every site`,
		"stray":                                 `stray`,
	} {
		t.Run(flag, func(t *testing.T) { refusesToStart(t, says, flag) })
	}
}

func TestStartup_StopsAtABadFile(t *testing.T) {
	t.Parallel()
	absent, open := filepath.Join(t.TempDir(), "absent"), t.TempDir()
	harness.Must(t, os.Chmod(open, 0o777))
	foreign := filepath.Dir(harness.File(t, "store.db", strings.Repeat("not a database\n", 1000)))
	for name, tc := range map[string]struct{ flag, path, says string }{
		"no token file":          {"--token-auth-file", absent, "no such file"},
		"token file is a folder": {"--token-auth-file", t.TempDir(), "folder|directory"},
		"short token line":       {"--token-auth-file", harness.File(t, "tokens.csv", "t1,ann,1\n\nt2\n"), "line 3.*token,user,uid"},
		"no client CA":           {"--client-ca-file", absent, "no such file"},
		"client CA is not PEM":   {"--client-ca-file", harness.File(t, "ca.crt", "text"), "PEM"},
		"no plugin folder":       {"--plugin-dir", absent, "no such file|does not exist"},
		"open plugin folder":     {"--plugin-dir", open, "chmod"},
		"data folder is a file":  {"--data-dir", harness.File(t, "data", ""), "folder|directory"},
		"foreign store":          {"--data-dir", foreign, "store.db"},
	} {
		t.Run(name, func(t *testing.T) {
			refusesToStart(t, regexp.QuoteMeta(tc.path)+".*(?:"+tc.says+")", tc.flag, tc.path)
		})
	}
}

func TestStartup_StopsAtWhatAnotherServerHolds(t *testing.T) {
	t.Parallel()
	s := start(t)
	address := strings.TrimPrefix(s.Config.Host, "https://")
	_, port, err := net.SplitHostPort(address)
	harness.Must(t, err)
	refusesToStart(t, address+".*in use", "--secure-port", port)
	refusesToStart(t, regexp.QuoteMeta(s.DataDir)+".*another", "--data-dir", s.DataDir)
	s.kubectl("create", "configmap", "unharmed").OK()
}

func TestStartup_NeedsNoInput(t *testing.T) {
	t.Parallel()
	s := start(t)
	port, onLoopback := strings.CutPrefix(s.Config.Host, "https://127.0.0.1:")
	if !onLoopback {
		t.Errorf("the server is at %s, want loopback", s.Config.Host)
	}
	if c := s.Config; c.Insecure || c.CAFile+c.CertFile+c.KeyFile != "" {
		t.Errorf("the kubeconfig is not self-contained: %v", c)
	}
	for _, name := range []string{"store.db", "pki/ca.crt"} {
		_, err := os.Stat(filepath.Join(s.DataDir, name))
		harness.Must(t, err)
	}
	for path, info := range harness.Files(t, s.DataDir) {
		if info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has mode %s, want it private", path, info.Mode())
		}
	}

	s.cluster("v1", "Namespace").List("").Has(`items: [..., {metadata: {name: default}}, {metadata: {name: kube-system}}]`)
	s.namespaced("v1", "Service").Get("kubernetes").Has(`spec: {ports: [{name: https, targetPort: ` + port + `}]}`)
	s.namespaced("v1", "Endpoints").Get("kubernetes").Has(`subsets: [{addresses: [{ip: 127.0.0.1}], ports: [{port: ` + port + `}]}]`)
}

func TestStartup_LogsEachAPIWithItsURL(t *testing.T) {
	t.Parallel()
	s := start(t, withPlugins(t, harness.Netconfig))
	s.interfaces()
	s.AwaitOutput(t, `kubectl --kubeconfig '?`+regexp.QuoteMeta(s.Kubeconfig))
	paths := []string{"/api/v1", "/apis/net.example.com/v1/interfaces", "/apis/net.example.com/v1/links"}
	for _, version := range s.Fetch("/apis").Strings("groups", "preferredVersion.groupVersion") {
		paths = append(paths, "/apis/"+version)
	}
	for _, path := range paths {
		if !strings.Contains(s.Output(), s.Config.Host+path) {
			t.Errorf("no line names %s", s.Config.Host+path)
		}
	}
	if trouble := regexp.MustCompile(`.*(WARN|ERROR).*`).FindString(s.Output()); trouble != "" {
		t.Errorf("a clean start logged %s", trouble)
	}
}

func TestRestart_KeepsCredentialsAndMendsDefaults(t *testing.T) {
	t.Parallel()
	s := start(t)
	roles := s.cluster("rbac.authorization.k8s.io/v1", "ClusterRole")
	untouched := roles.Get("cluster-admin").RV()
	roles.Delete("system:basic-user").Is(200)
	s.kubectl("create", "serviceaccount", "agent").OK()
	token, old := s.kubectl("create", "token", "agent").OK(), s.Config
	s.stop()

	s = s.again()
	old.Host = s.Config.Host
	roles = roles.Via(wire.New(t, old))
	roles.Get("cluster-admin").Has(`metadata: {resourceVersion: "` + untouched + `"}`)
	roles.Get("system:basic-user").Is(200)
	s.withToken(token).Fetch("/apis").Is(200)
}

func TestVersion_IsTheSameOnTheCommandLineAndTheWire(t *testing.T) {
	t.Parallel()
	version := start(t).Fetch("/version").Has(`gitVersion: '~^v1\.34\.0\+outrigger\.'`).String("gitVersion")
	harness.Outrigger.Run(t, "version").Says(regexp.QuoteMeta(version))
}
