package core_test

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/outrigger-project/outrigger/core"
	"github.com/outrigger-project/outrigger/core/coretest"
)

func (v *vault) backup(opts core.BackupOptions) []byte {
	v.Helper()
	var archive bytes.Buffer
	v.ok(nil, core.Backup(v.Context(), v.cfg.DataDir, &archive, opts))
	return archive.Bytes()
}

// restore returns what a person is told.
func (v *vault) restore(archive []byte) string {
	v.Helper()
	var said strings.Builder
	v.ok(nil, core.Restore(v.Context(), v.cfg.DataDir, bytes.NewReader(archive), core.RestoreOptions{KeyFile: v.cfg.Encryption.KeyFile, Progress: &said}))
	return said.String()
}

func (v *vault) elsewhere() *vault {
	return &vault{T: v.T, cfg: core.Config{DataDir: filepath.Join(v.TempDir(), "new", "data")}}
}

func (v *vault) path(name string) string { return filepath.Join(v.cfg.DataDir, name) }

func (v *vault) refused(err error, want string) {
	v.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		v.Fatalf("got error %v, want %q", err, want)
	}
}

// files returns all that the data directory holds.
func (v *vault) files() map[string]string {
	all := map[string]string{}
	v.ok(nil, filepath.WalkDir(v.cfg.DataDir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			all[path] = string(readFile(v.T, path))
		}
		return err
	}))
	return all
}

func TestRestore_OnTheSameMachineUndoesNoRevocationAndNoRotation(t *testing.T) {
	v := newVault(t, false)
	s, admin := v.start(), core.NewAdmin(v.cfg.DataDir)
	ann, err := admin.AddUser(t.Context(), "ann", []string{"system:masters"})
	v.ok(nil, err)
	v.setSecret(s, "pin", "before")
	archive := v.backup(core.BackupOptions{})
	v.refused(core.Restore(t.Context(), v.cfg.DataDir, bytes.NewReader(archive), core.RestoreOptions{}), "a server is running")

	v.ok(admin.RevokeUser(t.Context(), "ann"))
	v.rotate(s, core.RotateOptions{RenewKeyFile: true})
	issued := v.setSecret(s, "pin", "after").ResourceVersion
	s.Close()
	v.ok(nil, errors.Join(os.Remove(v.path("pki/ca.key")), os.Remove(v.path("pki/ca.crt"))))
	v.start().Close()
	newCA, clientKey := readFile(t, v.path("pki/ca.key")), readFile(t, v.path("pki/client-ca.key"))
	v.ok(nil, os.WriteFile(v.path("pki/client-ca.key"), []byte("rotten"), 0o600))

	v.restore(archive)
	s = v.start()
	v.wantSecret(s, "pin", "before")
	withKubeconfig(t, s, ann).gets(http.StatusUnauthorized, namespacesPath)
	if !bytes.Equal(readFile(t, v.path("pki/ca.key")), newCA) || !bytes.Equal(readFile(t, v.path("pki/client-ca.key")), clientKey) {
		t.Error("a good key was set back, or a bad one kept")
	}
	err = s.Client().Call(t.Context(), http.MethodGet, "/api/v1/secrets?resourceVersionMatch=Exact&resourceVersion="+issued, nil, nil)
	if !apierrors.IsResourceExpired(err) {
		t.Errorf("a list from before the restore gives %v, want 410", err)
	}
}

func TestRestore_MakesAnotherMachineTheSameServer(t *testing.T) {
	v := newVault(t, false)
	s, admin := v.start(), core.NewAdmin(v.cfg.DataDir)
	ann, err := admin.AddUser(t.Context(), "ann", []string{"system:masters"})
	v.ok(nil, err)
	v.setSecret(s, "pin", "1234")
	s.Close()
	archive := v.backup(core.BackupOptions{})

	for _, booted := range []bool{false, true} {
		other := v.elsewhere()
		if booted {
			other.start().Close()
		}
		other.restore(archive)
		s := other.start()
		other.wantSecret(s, "pin", "1234")
		withKubeconfig(t, s, ann).gets(http.StatusOK, namespacesPath)
		if _, err := os.Stat(other.path("before-restore/pki/ca.key")); (err == nil) != booted || !bytes.Equal(readFile(t, other.path("pki/ca.crt")), readFile(t, v.path("pki/ca.crt"))) {
			t.Errorf("booted: %t; the CA differs, or looking for the former one gives %v", booted, err)
		}
	}
}

func TestBackup_TakesAKeyFileFromElsewhereOnlyOnRequest(t *testing.T) {
	v := newVault(t, false)
	keyFile := v.path("key") // the folder's own lock must not get in its way
	v.cfg.Encryption.KeyFile = keyFile
	s := v.start()
	v.setSecret(s, "pin", "1234")
	key := bytes.Fields(readFile(t, keyFile))
	wantKey := func(how string, archive []byte, want bool) []byte {
		t.Helper()
		if bytes.Contains(archive, key[len(key)-1]) != want {
			t.Errorf("%s: the backup holds the key: %t", how, !want)
		}
		return archive
	}
	without := wantKey("live", v.backup(core.BackupOptions{}), false)
	with := wantKey("live, on request", v.backup(core.BackupOptions{IncludeKeyFile: true}), true)
	s.Close()
	wantKey("stopped, on request", v.backup(core.BackupOptions{KeyFile: keyFile, IncludeKeyFile: true}), true)
	v.refused(core.Backup(t.Context(), v.cfg.DataDir, io.Discard, core.BackupOptions{IncludeKeyFile: true}), "--encryption-key-file")
	v.ok(nil, os.Symlink(keyFile, v.keyFile()))
	wantKey("by a link", v.backup(core.BackupOptions{}), false)

	other := v.elsewhere()
	if said := other.restore(without); !strings.Contains(said, "encryption.key is missing") {
		t.Errorf("a restore without the key says %q", said)
	}
	other.cfg.Encryption.KeyFile = filepath.Join(t.TempDir(), "key")
	other.restore(with)
	other.wantSecret(other.start(), "pin", "1234")
	if _, err := os.Stat(other.keyFile()); err == nil {
		t.Error("the key has come into the data directory")
	}
}

// stalled takes one write, and then waits.
type stalled struct{ began, release chan struct{} }

func (s stalled) Write([]byte) (int, error) {
	close(s.began)
	<-s.release
	return 0, errors.New("the stick is full")
}

func TestBackup_WithAStalledReaderHoldsUpNothing(t *testing.T) {
	v := newVault(t, false)
	s := v.start()
	for i := range 4 { // encrypted, they are more than a socket buffers
		post(t, s, namespacesPath+"/default/secrets", fmt.Sprintf(`{"metadata":{"name":"s%d"},"data":{"a":%q}}`, i, strings.Repeat("AAAA", 100_000)), nil)
	}
	reader, done := stalled{make(chan struct{}), make(chan struct{})}, make(chan error)
	go func() { done <- core.Backup(t.Context(), v.cfg.DataDir, reader, core.BackupOptions{}) }()
	<-reader.began
	v.setSecret(s, "pin", "1234")
	v.backup(core.BackupOptions{})
	s.Close() // the store would wait for an open transaction
	close(reader.release)
	v.refused(<-done, "the stick is full")
}

func recordsSize(t *testing.T, archive []byte) int {
	for files := tar.NewReader(bytes.NewReader(archive)); ; {
		header, err := files.Next()
		if noError(t, err); header.Name == "records" {
			return int(header.Size)
		}
	}
}

func TestRestore_ReplacesNothingWithADamagedBackup(t *testing.T) {
	v := newVault(t, false)
	s := v.start()
	v.setSecret(s, "pin", "1234")
	s.Close()
	archive, before := v.backup(core.BackupOptions{}), v.files()
	records := bytes.Index(archive, []byte("outrigger records"))
	flipped := func(at int) []byte {
		damaged := bytes.Clone(archive)
		damaged[at] ^= 4
		return damaged
	}
	// The records are compressed, and differ from run to run. So harm in their midst may
	// read as damage or as an early end, and one bit may change nothing.
	scratched := bytes.Clone(archive)
	clear(scratched[records+500:][:32])
	checksum := records + recordsSize(t, archive) - 8 // gzip ends with that and a length
	for want, damaged := range map[string][]byte{
		"not a backup":              readFile(t, v.path("store.db")),
		"it is cut short":           archive[:2000],
		"records are cut short":     archive[:records+500],
		"records are damaged":       flipped(checksum),
		"its records are":           scratched,
		"fails its checksum":        flipped(bytes.Index(archive, []byte("PRIVATE KEY-----")) + 30),
		"it has format 7":           bytes.Replace(archive, []byte(`"format": 1`), []byte(`"format": 7`), 1),
		`records have format "7"`:   bytes.Replace(archive, []byte("outrigger records 1"), []byte("outrigger records 7"), 1),
		"its manifest is unreadabl": bytes.Replace(archive, []byte(`"taken"`), []byte(`'taken'`), 1),
	} {
		v.refused(core.CheckBackup(t.Context(), bytes.NewReader(damaged), core.CheckOptions{}), want)
		v.refused(core.Restore(t.Context(), v.cfg.DataDir, bytes.NewReader(damaged), core.RestoreOptions{}), want)
		if !maps.Equal(v.files(), before) {
			t.Fatalf("%s: the data directory has changed", want)
		}
	}
}

// Each case puts something in the way of one step, which stops the restore there.
func TestRestore_ThatIsCutShortIsFinishedByTheNextStart(t *testing.T) {
	v := newVault(t, false)
	s := v.start()
	v.setSecret(s, "pin", "1234")
	archive := v.backup(core.BackupOptions{})
	for _, obstacle := range []string{"pki/client-ca.key", "store.db.base"} {
		other := v.elsewhere()
		other.start().Close()
		v.ok(nil, errors.Join(os.Remove(other.path(obstacle)), os.MkdirAll(other.path(obstacle+"/x"), 0o700)))
		v.refused(core.Restore(t.Context(), other.cfg.DataDir, bytes.NewReader(archive), core.RestoreOptions{}), "the next start does the rest")
		v.ok(nil, os.RemoveAll(other.path(obstacle)))
		s := other.start()
		other.wantSecret(s, "pin", "1234")
		withKubeconfig(t, s, readFile(t, v.path("admin.kubeconfig"))).gets(http.StatusOK, namespacesPath)
	}
}

func TestBackup_OfAReplicaIsLeftToEtcd(t *testing.T) {
	v := newVault(t, true)
	lone := v.elsewhere()
	lone.cfg.HandlerOnly = true
	var archive bytes.Buffer
	embedded, err := core.New(lone.cfg)
	v.ok(nil, err)
	v.ok(nil, errors.Join(embedded.Backup(t.Context(), &archive, core.BackupOptions{}), embedded.Close()))

	const want = "this is a replica"
	s := coretest.StartConfig(t, v.cfg)
	v.refused(core.Backup(t.Context(), s.DataDir, io.Discard, core.BackupOptions{}), want)
	s.Close()
	v.refused(core.Backup(t.Context(), s.DataDir, io.Discard, core.BackupOptions{}), want)
	v.refused(core.Restore(t.Context(), s.DataDir, &archive, core.RestoreOptions{}), want)
	v.refused(core.Check(t.Context(), s.DataDir, core.CheckOptions{}), want)
	v.refused(core.Compact(t.Context(), s.DataDir, core.CompactOptions{}), want)
}
