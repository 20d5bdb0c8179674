package main

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/outrigger-project/outrigger/core"
	"github.com/outrigger-project/outrigger/core/coretest"
	"github.com/outrigger-project/outrigger/installers"
)

const lanFile = `# Written by netconfig. To change it: kubectl edit interface lan

[Match]
Name=lan

[Link]
MTUBytes=1500

[Network]
Address=192.0.2.1/24
Address=2001:db8::1/64
`

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func createLAN(t *testing.T, server *coretest.Server) installers.ResourceClient[Interface] {
	t.Helper()
	text, err := os.ReadFile("lan.yaml")
	must(t, err)
	var lan Interface
	must(t, yaml.Unmarshal(text, &lan))
	client := interfaces("").Client(server.Client())
	_, err = client.Create(t.Context(), &lan)
	must(t, err)
	return client
}

func TestNetconfig_KeepsAFileForEachInterface(t *testing.T) {
	plugins := coretest.BuildPlugins(t, ".")
	keepsFile := func(t *testing.T, server *coretest.Server, dir string) {
		client := createLAN(t, server)
		reported := coretest.WaitReady(t, client, "lan").Status.File
		for _, path := range []string{reported, filepath.Join(dir, "10-lan.network")} {
			if text, err := os.ReadFile(path); string(text) != lanFile {
				t.Errorf("%s holds %q, %v; want %q", path, text, err, lanFile)
			}
		}
		must(t, client.Delete(t.Context(), "lan"))
		coretest.WaitGone(t, client, "lan")
		if _, err := os.Stat(reported); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("after the delete, Stat = %v", err)
		}
	}
	t.Run("in its working directory", func(t *testing.T) {
		server := coretest.StartConfig(t, core.Config{PluginDir: plugins})
		keepsFile(t, server, filepath.Join(server.DataDir, "plugins", "netconfig"))
	})
	t.Run("after a reboot that lost it", func(t *testing.T) {
		server := coretest.StartConfig(t, core.Config{PluginDir: plugins})
		file := coretest.WaitReady(t, createLAN(t, server), "lan").Status.File
		server.Close()
		must(t, os.Remove(file))
		coretest.StartConfig(t, core.Config{PluginDir: plugins, DataDir: server.DataDir})
		coretest.Eventually(t, func() error {
			_, err := os.Stat(file)
			return err
		})
	})
	t.Run("where its settings say", func(t *testing.T) {
		dir := filepath.Join(t.TempDir(), "network")
		must(t, os.WriteFile(filepath.Join(plugins, "netconfig.yaml"), fmt.Appendf(nil, "settings: {outputDir: %q}", dir), 0o600))
		keepsFile(t, coretest.StartConfig(t, core.Config{PluginDir: plugins}), dir)
	})
}

func TestInterface_RefusesWhatNoLinkCanHave(t *testing.T) {
	kind := interfaces(folder(t.TempDir()))
	client := kind.Client(coretest.Start(t, kind).Client())
	for name, tc := range map[string]struct {
		name, addresses string
		mtu             int
		want            string
	}{
		"no prefix length":  {"lan", "192.0.2.1", 0, "such as 192.0.2.1/24"},
		"a smuggled line":   {"lan", "192.0.2.1/24\nDNS=192.0.2.9", 0, "such as 192.0.2.1/24"},
		"a group address":   {"lan", "224.0.0.1/4", 0, "must be a unicast address"},
		"an address twice":  {"lan", "192.0.2.1/24,192.0.2.1/25", 0, "spec.addresses[1]: Duplicate value"},
		"a tiny MTU":        {"lan", "192.0.2.1/24", 67, "spec.mtu"},
		"a long name":       {"sixteen-letters0", "192.0.2.1/24", 0, "15 characters at most"},
		"a name that globs": {"eth*", "192.0.2.1/24", 0, "metadata.name"},
	} {
		spec := InterfaceSpec{Addresses: strings.Split(tc.addresses, ","), MTU: tc.mtu}
		_, err := client.Create(t.Context(), &Interface{ObjectMeta: metav1.ObjectMeta{Name: tc.name}, Spec: spec})
		if !apierrors.IsInvalid(err) || !strings.Contains(err.Error(), tc.want) {
			t.Errorf("%s: Create = %v, want 422 with %q", name, err, tc.want)
		}
	}
}

func TestInterface_IsReadyOnceItsFolderCanBeWritten(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "network")
	must(t, os.WriteFile(dir, nil, 0o600)) // in the folder's way
	client := createLAN(t, coretest.Start(t, interfaces(folder(dir))))
	coretest.Eventually(t, func() error {
		lan, err := client.Get(t.Context(), "lan")
		if err == nil && !strings.Contains(fmt.Sprint(lan.Ready()), "make the output folder") {
			err = fmt.Errorf("want the cause in Ready, which is %q", fmt.Sprint(lan.Ready()))
		}
		return err
	})
	must(t, os.Remove(dir))
	coretest.WaitReady(t, client, "lan")
}

func TestFolder_LeavesAFileThatIsRightAlone(t *testing.T) {
	out := folder(t.TempDir())
	write := func(text string) os.FileInfo {
		path, err := out.write("a", text)
		must(t, err)
		info, err := os.Stat(path)
		must(t, err)
		return info
	}
	first := write("one")
	if same, changed := write("one"), write("two"); !os.SameFile(first, same) || os.SameFile(first, changed) {
		t.Error("want the file replaced by a new text, and only by that")
	}
}

func TestLink_ShowsTheMachinesLinks(t *testing.T) {
	var got, want []string
	for link, err := range links().Client(coretest.Start(t, links()).Client()).List(t.Context()) {
		must(t, err)
		got = append(got, fmt.Sprint(link.Name, link.Status.Index, link.Status.MTU))
	}
	found, err := net.Interfaces()
	must(t, err)
	for _, link := range found {
		want = append(want, fmt.Sprint(link.Name, link.Index, link.MTU))
	}
	slices.Sort(got)
	slices.Sort(want)
	if len(got) == 0 || !slices.Equal(got, want) {
		t.Errorf("links = %q, want %q", got, want)
	}
}
