package e2e

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/outrigger-project/outrigger/test/internal/harness"
	"github.com/outrigger-project/outrigger/test/internal/wire"
)

func (s server) storeFile() string { return filepath.Join(s.DataDir, "store.db") }

func (s server) readStore() []byte {
	s.t.Helper()
	data, err := os.ReadFile(s.storeFile())
	harness.Must(s.t, err)
	return data
}

// spoil changes the store's file in place, as flash would.
func (s server) spoil(harm func(file []byte)) {
	s.t.Helper()
	data := s.readStore()
	harm(data)
	file, err := os.OpenFile(s.storeFile(), os.O_WRONLY, 0)
	harness.Must(s.t, err)
	defer file.Close()
	_, err = file.Write(data)
	harness.Must(s.t, err)
}

// zeroPagesWith wipes each page that holds text.
func zeroPagesWith(text string) func([]byte) {
	return func(file []byte) {
		for at := 0; at < len(file); at += 4096 {
			if page := file[at:][:4096]; bytes.Contains(page, []byte(text)) {
				clear(page)
			}
		}
	}
}

func (s server) reports(metric string) {
	s.t.Helper()
	if text := s.kubectl("get", "--raw", "/metrics").OK(); !strings.Contains(text, "\n"+metric+"\n") {
		s.t.Errorf("the metrics lack %q", metric)
	}
}

func TestStore_AtItsLimitStillStartsReadsAndDeletes(t *testing.T) {
	t.Parallel()
	s := start(t, "--max-store-size=2Mi")
	s.cluster("v1", "Namespace").Add("big", "")
	s.Resource("v1", "ResourceQuota", "resourcequotas", "big").Add("quota", `spec: {hard: {configmaps: "1000"}}`)
	s.configMaps().Add("held", `metadata: {finalizers: [example.com/hold]}`)
	s.configMaps().Add("child", ownedBy(s.configMaps().Add("parent", "")))
	s.define("Gadget").Await("", "")
	bulk := "data: {a: " + strings.Repeat("x", 20_000) + "}"
	fill := func(prefix string) {
		big := s.ConfigMaps("big")
		for i, size := 0, 20_000; size > 0; i++ {
			if reply := big.Create(fmt.Sprint(prefix, i), "data: {a: "+strings.Repeat("x", size)+"}"); reply.Check(http.StatusCreated, "") != nil {
				reply.Fails(http.StatusInsufficientStorage, "InsufficientStorage").Mentions("size limit of 2 MiB")
				size /= 200
			}
		}
	}
	fill("a")
	s.reports("outrigger_store_full 1")
	s.stop()

	s = s.again()
	fill("b")
	watch := s.configMaps().Watch("resourceVersion=" + s.configMaps().List("").RV())
	s.configMaps().Delete("held").Is(http.StatusOK)
	watch.Sees("MODIFIED", "held")
	s.configMaps().Merge("held", `metadata: {finalizers: null}`).Is(http.StatusOK)
	watch.Sees("DELETED", "held")
	s.configMaps().DeleteWith("parent", `propagationPolicy: Orphan`)
	s.configMaps().AwaitGone("parent")
	s.configMaps().Get("child").Is(http.StatusOK)
	s.kubectl("delete", "crd", "gadgets.test.example.com").OK()
	s.kubectl("delete", "namespace", "big").OK()
	s.configMaps().Add("again", bulk)
	s.reports("outrigger_store_full 0")

	s.stop()
	harness.Outrigger.Run(t, "compact", "--data-dir", s.DataDir).Says(`had 2\.0 MiB, and has 0\.\d MiB`)
	s.again().configMaps().List("").Lists("again", "child")
}

func TestStore_NamesOneBadRecordAndLetsItGo(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.configMaps().Add("bad", "data: {a: soon-rotten}")
	s.configMaps().Add("good", "")
	s.stop()
	s.spoil(func(file []byte) { copy(file, bytes.ReplaceAll(file, []byte("soon-rotten"), []byte("soon-rOtten"))) })
	harness.Outrigger.Run(t, "check", "--data-dir", s.DataDir).Refuses("configmaps/default/bad")

	s = s.again()
	s.configMaps().Get("bad").Mentions("configmaps/default/bad is damaged")
	s.configMaps().List("").Lists("good")
	s.reports("outrigger_store_damaged_records 1")
	s.configMaps().Delete("bad").Is(http.StatusOK)
	s.stop()
	harness.Outrigger.Run(t, "check", "--data-dir", s.DataDir).Says("Checked every page")
}

func TestStore_WithABadFileSaysOneLineOrRecovers(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.configMaps().Add("kept", "")
	s.stop()
	whole, random := s.readStore(), rand.New(rand.NewPCG(8, 1))
	record := bytes.LastIndex(whole, []byte("configmaps\x00default/kept"))
	for name, harm := range map[string]func([]byte) []byte{
		"emptied":     func([]byte) []byte { return nil },
		"cut short":   func(file []byte) []byte { return file[:8192+random.IntN(record-8192)] },
		"zeroed page": func(file []byte) []byte { zeroPagesWith("default/kept")(file); return file },
		"flipped name": func(file []byte) []byte {
			return bytes.ReplaceAll(file, []byte("configmaps\x00default/kept"), []byte("configmaps\x00default/kepu"))
		},
	} {
		damaged := harm(bytes.Clone(whole))
		harness.Must(t, os.WriteFile(s.storeFile(), damaged, 0o600))
		refusesToStart(t, `store\.db: the store file is damaged \(.*--recover=auto`, "--data-dir", s.DataDir)
		if !bytes.Equal(s.readStore(), damaged) {
			t.Errorf("%s: the file has changed", name)
		}
		recovered := startIn(t, s.DataDir, "--recover=auto")
		recovered.configMaps().List("").Lists("kept")
		recovered.stop()
		if kept, err := os.ReadFile(s.storeFile() + ".damaged"); err != nil || !bytes.Equal(kept, damaged) {
			t.Errorf("%s: the file is not kept: %v", name, err)
		}
	}
}

func TestStore_MeetsDamageWhileItRuns(t *testing.T) {
	t.Parallel()
	const still = "--endpoint-reconciler-type=none" // so that no write moves the pages that we spoil
	s := start(t, "--recover=auto", still)
	s.configMaps().Add("kept", "")
	s.stop()
	meet := func(s server) {
		s.spoil(zeroPagesWith("default/kept"))
		s.kubectl("get", "configmap", "kept", "--request-timeout=30s") // it fails, one way or another
	}

	s = s.again()
	meet(s)
	s.AwaitOutput(t, `(?s)recovered the store.*restored the snapshot.*is serving at`)
	var err error
	s.Config, err = harness.LoadConfig(s.Kubeconfig)
	harness.Must(t, err)
	s = s.in(t)
	s.configMaps().List("").Lists("kept")
	s.reports("outrigger_store_recoveries_total 1")
	wire.Until(t, http.StatusOK, `items: [{type: Warning, reason: StoreRecovered}]`, func() wire.Reply { return s.namespaced("v1", "Event").List("") })
	s.stop()

	s = startIn(t, s.DataDir, still)
	meet(s)
	s.AwaitOutput(t, `outrigger: .*the store file is damaged.*outrigger check`)
	s.Kill()
}

func TestBackup_MovesAServerAndMakesWatchersListAgain(t *testing.T) {
	t.Parallel()
	s, file := start(t), filepath.Join(t.TempDir(), "backup.tar")
	s.kubectl("create", "secret", "generic", "pin", "--from-literal", "a=1234").OK()
	harness.Outrigger.Run(t, "backup", "--data-dir", s.DataDir, file).OK()
	harness.Outrigger.Run(t, "backup", "--data-dir", s.DataDir, file).Refuses("exists already")
	harness.Outrigger.Run(t, "check", file).Says("The backup is whole")
	harness.Outrigger.Run(t, "restore", "--data-dir", s.DataDir, file).Refuses("a server is running")
	if info, err := os.Stat(file); err != nil || info.Mode() != 0o600 {
		t.Errorf("the backup is %v, %v", info, err)
	}
	lost := s.configMaps().Add("lost", "").RV()
	s.stop()

	for _, dir := range []string{s.DataDir, filepath.Join(t.TempDir(), "new")} {
		harness.Outrigger.Run(t, "restore", "--data-dir", dir, file).Says(`Restored \d+ records`)
		restored := startIn(t, dir)
		restored.kubectl("get", "secret", "pin", "-o", "jsonpath={.data.a}").Is("MTIzNA==")
		for i := range 5 {
			restored.configMaps().Add(fmt.Sprint("later", i), "")
		}
		restored.configMaps().Get("lost").Is(http.StatusNotFound)
		restored.configMaps().Watch("resourceVersion="+lost).Next("ERROR", "code: 410")
	}
}
