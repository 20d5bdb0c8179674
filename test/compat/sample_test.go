package compat

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// The files of a sample, which testdata/samples/README.md describes.
const (
	folderFile   = "data.tar.gz"
	backupFile   = "backup.tar"
	etcdFile     = "etcd.json.gz"
	expectedFile = "expected.json.gz"
)

// expected is what the server that wrote a sample has told its clients.
type expected struct {
	Written time.Time
	// Objects are all that it had before the trial, and Histories some of theirs, by their paths.
	Objects, Histories map[string]json.RawMessage
	// Version is the store's from before those were read, and WatchFrom from before the ConfigMap "edited".
	Version, WatchFrom string
	// Kubeconfigs and Tokens are by their users' names, and by their sorts.
	Kubeconfigs, Tokens map[string]string
	// Invitation is a join file that nobody has used.
	Invitation string
	// Address is where the server was, and PeerAddress where its peer was.
	Address, PeerAddress string
}

func writeCompressed(t *testing.T, path string, write func(io.Writer) error) {
	t.Helper()
	var packed bytes.Buffer
	w, err := gzip.NewWriterLevel(&packed, gzip.BestCompression)
	check(t, err)
	check(t, errors.Join(write(w), w.Close()))
	check(t, os.WriteFile(path, packed.Bytes(), 0o644))
}

func readCompressed(t *testing.T, path string) io.Reader {
	t.Helper()
	packed, err := os.ReadFile(path)
	check(t, err)
	r, err := gzip.NewReader(bytes.NewReader(packed))
	check(t, err)
	return r
}

func writeJSON[T any](t *testing.T, path string, value T) {
	t.Helper()
	writeCompressed(t, path, func(w io.Writer) error { return json.NewEncoder(w).Encode(value) })
}

func readJSON[T any](t *testing.T, path string) (value T) {
	t.Helper()
	check(t, json.NewDecoder(readCompressed(t, path)).Decode(&value))
	return value
}

// dispensable are the large files that a sample does without: the snapshot, whose format the backup
// shares, and what the server remembers of OpenShift's plugin, since Lamp's shows the same.
var dispensable = []string{"store.db.snapshot", "plugins/.installed/openshift/record.json"}

// pack archives the files of a data folder, without their owners and times. It leaves out the
// copies of plugins, which run on one kind of machine.
func pack(t *testing.T, dataDir, archive string) {
	t.Helper()
	writeCompressed(t, archive, func(w io.Writer) error {
		files, out := os.DirFS(dataDir), tar.NewWriter(w)
		err := fs.WalkDir(files, ".", func(path string, entry fs.DirEntry, err error) error {
			if err != nil || slices.Contains(dispensable, path) {
				return err
			}
			info, err := entry.Info()
			if err != nil || !info.Mode().IsRegular() || strings.HasPrefix(path, "plugins/") && info.Mode()&0o100 != 0 {
				return err
			}
			content, err := fs.ReadFile(files, path)
			if err != nil {
				return err
			}
			if err := out.WriteHeader(&tar.Header{Name: path, Mode: int64(info.Mode().Perm()), Size: int64(len(content))}); err != nil {
				return err
			}
			_, err = out.Write(content)
			return err
		})
		return errors.Join(err, out.Close())
	})
}

// unpack returns a new copy of a sample's data folder, which belongs to whoever runs the test.
func unpack(t *testing.T, sample string) (dataDir string) {
	t.Helper()
	return extract(t, readCompressed(t, filepath.Join(sample, folderFile)))
}

func extract(t *testing.T, archive io.Reader) (dir string) {
	t.Helper()
	dir, in := filepath.Join(t.TempDir(), "data"), tar.NewReader(archive)
	for {
		header, err := in.Next()
		if errors.Is(err, io.EOF) {
			return dir
		}
		check(t, err)
		content, err := io.ReadAll(in)
		check(t, err)
		path := filepath.Join(dir, header.Name)
		check(t, os.MkdirAll(filepath.Dir(path), 0o700))
		check(t, os.WriteFile(path, content, header.FileInfo().Mode()))
	}
}

// unpackKeys is unpack without the store.
func unpackKeys(t *testing.T, sample string) (dataDir string) {
	t.Helper()
	dataDir = unpack(t, sample)
	check(t, errors.Join(os.Remove(filepath.Join(dataDir, "store.db")), os.Remove(filepath.Join(dataDir, "store.db.base"))))
	return dataDir
}
