package compat

import (
	"encoding/base64"
	"flag"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/outrigger-project/outrigger/test/internal/harness"
	"github.com/outrigger-project/outrigger/test/internal/wire"
)

const samples = "testdata/samples"

var keep = flag.String("keep", "", "save today's sample as a new folder of this `name` in "+samples)

func TestStored_ByEachReleaseOpensWhole(t *testing.T) {
	found, _ := filepath.Glob(filepath.Join(samples, "*", folderFile)) // the pattern is well formed
	if len(found) == 0 {
		t.Fatalf("%s has no sample", samples)
	}
	for _, path := range found {
		sample := filepath.Dir(path)
		t.Run(filepath.Base(sample), func(t *testing.T) { openEachWay(t, sample) })
	}
}

// This keeps the writer working, for the next format.
func TestStored_TodayOpensWhole(t *testing.T) {
	sample, kept := t.TempDir(), filepath.Join(samples, *keep)
	var flags, peerFlags []string
	if *keep != "" {
		if _, err := os.Stat(kept); err == nil {
			t.Fatalf("%s exists, and a sample is never replaced; choose another name", kept)
		}
		// Whoever opens the sample must get these ports, so they are of those that no system hands out.
		flags, peerFlags = []string{"--secure-port=26443"}, []string{"--secure-port=26444"}
	}
	whole := t.Run("write", func(t *testing.T) { writeSample(t, sample, flags, peerFlags) }) &&
		t.Run("open", func(t *testing.T) { openEachWay(t, sample) })
	if whole && *keep != "" {
		check(t, os.CopyFS(kept, os.DirFS(sample)))
	}
}

// openEachWay opens each form that a sample's data has.
func openEachWay(t *testing.T, sample string) {
	want := readJSON[expected](t, filepath.Join(sample, expectedFile))
	occupy(t, want.Address)
	occupy(t, want.PeerAddress)
	way := func(name string, open func(*testing.T)) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			open(t)
		})
	}

	way("data folder", func(t *testing.T) {
		dataDir := unpack(t, sample)
		outrigger(t, "check", "--data-dir", dataDir).OK()
		if strings.Contains(readFile(t, filepath.Join(dataDir, "store.db")), base64.StdEncoding.EncodeToString([]byte(password))) {
			t.Error("the sample's Secrets are not encrypted")
		}
		s := opened{site: startSite(t, dataDir), want: want, sameVersions: true}
		s.resumesAWatch()
		s.isWhole("Restarted")
		s.hasPeers()
		check(t, s.Stop())
		s.administer("check").OK()
	})
	way("data folder without the plugin", func(t *testing.T) {
		server := harness.StartIn(t, unpack(t, sample))
		s := site{Server: server, t: t, admin: server.Client(t)}
		s.global("outrigger.io/v1", "Plugin").Get("lamps").Has(`status: {state: Absent, groups: [lamps.example.com]}`)
		s.definitions().Create("gadgets.lamps.example.com", definition("lamps.example.com", version("v1", true))).Invalid("spec.group")
	})
	way("snapshot", func(t *testing.T) {
		dataDir, backup := unpack(t, sample), extract(t, strings.NewReader(readFile(t, filepath.Join(sample, backupFile))))
		check(t, os.Remove(filepath.Join(dataDir, "store.db")))
		check(t, os.Rename(filepath.Join(backup, "records"), filepath.Join(dataDir, "store.db.snapshot")))
		s := opened{site: startSite(t, dataDir, "--recover=auto"), want: want}
		s.isWhole("Restarted")
	})
	way("backup", func(t *testing.T) {
		dataDir, backup := filepath.Join(t.TempDir(), "data"), filepath.Join(sample, backupFile)
		outrigger(t, "check", backup).OK()
		outrigger(t, "restore", "--data-dir", dataDir, backup).OK()
		s := opened{site: startSite(t, dataDir), want: want}
		s.isWhole("Restarted")
		s.hasPeers()
	})
	way("etcd", func(t *testing.T) {
		s := opened{site: startSite(t, unpackKeys(t, sample), "--etcd-servers", loadEtcd(t, sample)), want: want}
		s.in("v1", "Secret").Get("by-replica").Has(`data: {k: dg==}`)
		// Here a trial outlasts a restart, and ages only while a replica runs.
		configMaps(s.admin, "default").Merge("tried", `data: {mtu: "1"}`).Is(409)
		s.endTrial("trial", "revert")
		s.isWhole("Requested")
	})
}

// occupy hangs up on whoever calls an address, until the test ends. A sample's kubeconfig and its
// list of peers name old addresses, and those calls must reach no other program.
func occupy(t *testing.T, address string) {
	t.Helper()
	var listener net.Listener
	wire.Eventually(t, func() (err error) { // another run of this test may have it
		listener, err = net.Listen("tcp", address)
		return err
	})
	t.Cleanup(func() { listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			conn.Close()
		}
	}()
}
