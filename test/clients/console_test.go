package clients

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/outrigger-project/outrigger/test/internal/harness"
	"github.com/outrigger-project/outrigger/test/internal/wire"
)

// consoleTokens are those that the browser tests sign in with.
const consoleTokens = `admin-token-0123456789,root,1,"system:masters"
vera-token-0123456789,vera,2
`

// The steps are in installers/console/web/test/browser.
func TestConsole_WorksInChromium(t *testing.T) {
	npm, chromium := harness.Installed(t, "npm"), harness.Installed(t, "chromium")
	s := harness.Start(t, "--plugin-dir", harness.PluginDir(t, harness.Netconfig), "--token-auth-file", harness.File(t, "tokens", consoleTokens),
		"--enable", "openshift", "--htpasswd-file", harness.File(t, "htpasswd", htpasswd))
	addConfigMaps(s.Client(t), "many", 10_000)

	cmd := exec.CommandContext(t.Context(), npm, "run", "--silent", "test:browser")
	cmd.Dir = filepath.Join(harness.Root(), "installers", "console", "web")
	cmd.Env = append(os.Environ(), "CONSOLE_SERVER="+s.Config.Host, "CONSOLE_DATA_DIR="+s.DataDir,
		"CONSOLE_OUTRIGGER="+harness.Outrigger.Path(t), "CONSOLE_CHROMIUM="+chromium)
	// Each step has a time-out of its own, and together they may outlast the harness's patience.
	out, err := cmd.CombinedOutput()
	t.Logf("%s", out)
	if err != nil {
		t.Errorf("browser tests: %v", err)
	}
}

func addConfigMaps(c wire.Client, namespace string, count int) {
	c.Resource("v1", "Namespace", "namespaces", "").Add(namespace, "")
	const perSet = 100
	for first := 0; first < count; first += perSet {
		operations := make([]string, perSet)
		for i := range operations {
			operations[i] = fmt.Sprintf("{apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: item-%d}}}", first+i)
		}
		c.Resource("outrigger.io/v1", "ChangeSet", "changesets", "").
			Add(fmt.Sprint("fill-", first), fmt.Sprintf("spec: {namespace: %s, operations: [%s]}", namespace, strings.Join(operations, ",")))
	}
}

func TestConsole_FollowsItsFlags(t *testing.T) {
	const vendors = "https://console.example.com/"
	for name, tc := range map[string]struct {
		flags          []string
		redirect, link string
		page           int
	}{
		"by default":        {nil, "/console/", `127\.0\.0\.1:\d+/console/#link=\w+`, http.StatusOK},
		"beside a vendor's": {[]string{"--console-url", vendors}, vendors, `127\.0\.0\.1:\d+/console/#link=\w+`, http.StatusOK},
		"a vendor's alone":  {[]string{"--console-url", vendors, "--disable-console"}, vendors, vendors + `#link=\w+`, http.StatusNotFound},
		"none":              {[]string{"--disable-console"}, "", "", http.StatusNotFound},
	} {
		t.Run(name, func(t *testing.T) {
			s := harness.Start(t, tc.flags...)
			s.Client(t).Fetch("/console/").Is(tc.page)
			if got := redirectOfIndex(t, s); got != tc.redirect {
				t.Errorf("a browser is sent from / to %q, want %q", got, tc.redirect)
			}
			printed := harness.Outrigger.Run(t, "console", "--data-dir", s.DataDir)
			if tc.link == "" {
				printed.Refuses("has no console")
			} else {
				printed.Says(tc.link)
			}
		})
	}
	harness.Outrigger.Run(t, "config", "--data-dir", t.TempDir(), "--console-url", "console.example.com").
		Refuses(`console-url.*give one such as https://`)
}

func redirectOfIndex(t *testing.T, s *harness.Server) string {
	t.Helper()
	transport, err := rest.TransportFor(rest.AnonymousClientConfig(s.Config))
	if err != nil {
		t.Fatal(err)
	}
	req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, s.Config.Host+"/", nil)
	if err != nil {
		t.Fatal(err)
	}
	req.Header.Set("Accept", "text/html,*/*;q=0.8")
	resp, err := transport.RoundTrip(req)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	return resp.Header.Get("Location")
}
