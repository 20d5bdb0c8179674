package clients

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/outrigger-project/outrigger/test/internal/harness"
	"github.com/outrigger-project/outrigger/test/internal/wire"
)

func TestHelm_TakesAReleaseThroughItsLife(t *testing.T) {
	t.Parallel()
	for _, apply := range []string{"--server-side=true", "--server-side=false"} {
		t.Run(apply, func(t *testing.T) {
			t.Parallel()
			testRelease(t, apply)
		})
	}
}

func testRelease(t *testing.T, apply string) {
	path := harness.Installed(t, "helm")
	s := harness.Start(t, "--plugin-dir", harness.PluginDir(t, harness.Netconfig))
	helm := func(args ...string) harness.Result {
		t.Helper()
		return harness.Run(t, s.Command(path, append(args, "--namespace", "branch")...))
	}
	c := s.Client(t)
	settings := c.ConfigMaps("branch")
	uplinks := c.Resource("site.example.com/v1", "Uplink", "uplinks", "branch")
	interfaces := c.Resource("net.example.com/v1", "Interface", "interfaces", "")
	interfaces.Await("", "")

	file := filepath.Join(s.DataDir, "plugins", "netconfig", "10-lan.network")
	hasMTU := func(mtu string) {
		t.Helper()
		settings.Get("lan").Has(`data: {mtu: "` + mtu + `"}`)
		wire.Eventually(t, func() error {
			text, err := os.ReadFile(file)
			return wire.Holds(strings.Contains(string(text), "MTUBytes="+mtu), "the file holds %q (%v)", text, err)
		})
	}

	const chart = "testdata/site"
	helm("install", "lan", chart, "--create-namespace", "--wait", apply).Says("STATUS: deployed")
	hasMTU("1500")
	settings.Get("lan").Has(`data: {hasInterfaces: "true", upgraded: "false"}`)
	uplinks.Get("lan").Has(`spec: {host: gateway.example.com, port: 443}`)

	helm("upgrade", "lan", chart, "--set", "mtu=9000,uplink=", "--wait", apply).Says("REVISION: 2")
	hasMTU("9000")
	settings.Get("lan").Has(`data: {upgraded: "true"}`)
	uplinks.Get("lan").Is(404)

	helm("rollback", "lan", "1", "--wait", apply).Says("Rollback was a success")
	hasMTU("1500")
	uplinks.Get("lan").Is(200)

	helm("upgrade", "lan", chart, "--set", "mtu=1", "--rollback-on-failure", apply).Refuses("rolled back.*spec.mtu")
	hasMTU("1500")
	helm("history", "lan").Says("superseded.*Install complete.*Upgrade complete.*Rollback to 1.*failed.*deployed.*Rollback to 3")
	helm("list").Says(`lan\s+branch\s+5\s.*deployed`)

	helm("uninstall", "lan", "--wait").Says(`release "lan" uninstalled`)
	for _, r := range []wire.Resource{settings, uplinks, c.Resource("v1", "Secret", "secrets", "branch")} {
		r.List("").Lists()
	}
	interfaces.Await("", "items: []") // the plugin's finalizer can outlast helm's wait
	if _, err := os.Stat(file); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("after the uninstall, Stat(%s) = %v, want it gone", file, err)
	}
}
