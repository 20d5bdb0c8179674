package backup

import (
	"bytes"
	"context"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/outrigger-project/outrigger/core/internal/pki"
	"github.com/outrigger-project/outrigger/internal/atomicfile"
	"github.com/outrigger-project/outrigger/internal/crypt"
	"github.com/outrigger-project/outrigger/store/bolt"
)

// A restore builds all it needs in stagingDir. The rename to readyDir decides it:
// before, nothing has been replaced, and after, Finish can do the rest at any time.
const (
	stagingDir = "restore.new"
	readyDir   = "restore.ready"
	// FormerDir holds what the last restore has replaced.
	FormerDir = "before-restore"
)

// ErrUnfinished is in the error of a restore that has begun to replace files.
var ErrUnfinished = errors.New("a restore is half done")

// Restored says what a restore has done.
type Restored struct {
	bolt.Report
	// SameMachine says that the directory had keys in common with the backup, and so
	// has kept its own.
	SameMachine bool
	// Locked says why the encrypted records cannot be read.
	Locked error
}

// Restore makes dataDir hold the backup. The caller has the directory to itself.
// keyFile is empty for the default.
func (a *Archive) Restore(ctx context.Context, dataDir, keyFile string, progress bolt.Progress) (done Restored, err error) {
	stage := filepath.Join(dataDir, stagingDir)
	defer os.RemoveAll(stage)
	if err := errors.Join(os.RemoveAll(stage), os.MkdirAll(filepath.Join(stage, keysDir), 0o700), os.MkdirAll(filepath.Join(dataDir, keysDir), 0o700)); err != nil {
		return done, err
	}
	if done.Report, err = replacement(stage, dataDir).Stage(ctx, a.Records, progress); err != nil {
		return done, err
	}
	if done.SameMachine, err = a.stageKeys(stage, dataDir); err != nil {
		return done, err
	}

	// These two only gain lines, which does no harm if the restore goes no further.
	if err := addRevoked(filepath.Join(dataDir, revokedName), a.files[revokedName]); err != nil {
		return done, err
	}
	if keyFile = keyPath(dataDir, keyFile); a.HasKeyFile() {
		if err := crypt.AddKeys(keyFile, a.files[keyName], !done.SameMachine); err != nil {
			return done, err
		}
	}
	done.Locked = tryKey(ctx, filepath.Join(stage, storeName), keyFile)

	if err := errors.Join(ctx.Err(), atomicfile.SyncDir(stage)); err != nil {
		return done, err
	}
	if err := os.RemoveAll(filepath.Join(dataDir, FormerDir)); err != nil {
		return done, err
	}
	if err := atomicfile.Rename(stage, filepath.Join(dataDir, readyDir)); err != nil {
		return done, err
	}
	_, err = Finish(dataDir, keyFile)
	return done, err
}

func replacement(stage, dataDir string) bolt.Replacement {
	return bolt.Replacement{Path: filepath.Join(dataDir, storeName), Staged: filepath.Join(stage, storeName)}
}

// stageKeys writes the keys that the directory is to have. On the machine that the
// backup is from, those are its present ones, or a restore would undo a rotation.
func (a *Archive) stageKeys(stage, dataDir string) (sameMachine bool, _ error) {
	present, err := readKeys(dataDir)
	if err != nil {
		return false, err
	}
	keys := maps.Clone(a.files)
	delete(keys, keyName)
	delete(keys, revokedName)
	for name, data := range keys {
		sameMachine = sameMachine || isKey(data) && strings.HasSuffix(name, ".key") && bytes.Equal(data, present[name])
	}
	if sameMachine {
		// A key and the files that follow from it, such as ca.key and ca.crt, stay together.
		ours := func(name string) bool {
			stem, _, _ := strings.Cut(name, ".")
			return a.files[stem+".key"] == nil || isKey(present[stem+".key"])
		}
		maps.DeleteFunc(keys, func(name string, _ []byte) bool { return ours(name) })
		for name, data := range present {
			if ours(name) {
				keys[name] = data
			}
		}
	}
	for name, data := range keys {
		if err := atomicfile.Write(filepath.Join(stage, name), data, 0o600); err != nil {
			return false, err
		}
	}
	if _, err := pki.Open(stage); err != nil {
		return false, fmt.Errorf("no server would start with its keys: %w", err)
	}
	return sameMachine, nil
}

func isKey(text []byte) bool {
	block, _ := pem.Decode(text)
	if block == nil {
		return false
	}
	_, err := x509.ParsePKCS8PrivateKey(block.Bytes)
	return err == nil
}

func addRevoked(path string, more []byte) error {
	known, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	keys := strings.Fields(string(known) + "\n" + string(more))
	if slices.Sort(keys); len(keys) == 0 {
		return nil
	}
	return atomicfile.Write(path, []byte(strings.Join(slices.Compact(keys), "\n")+"\n"), 0o600)
}

func tryKey(ctx context.Context, storePath, keyFile string) error {
	engine, err := bolt.Open(storePath, bolt.Options{})
	if err != nil {
		return err
	}
	defer engine.Close()
	return crypt.Try(ctx, engine, keyFile)
}

// Finish completes a restore that was cut short, and reports whether there was one.
// The caller has the directory to itself.
func Finish(dataDir, keyFile string) (found bool, err error) {
	ready, former, stage := filepath.Join(dataDir, readyDir), filepath.Join(dataDir, FormerDir), filepath.Join(dataDir, stagingDir)
	defer os.RemoveAll(stage) // whatever it holds is of no more use
	if _, err := os.Lstat(ready); err != nil {
		return false, nil // the caller meets any other trouble with the directory
	}
	defer func() {
		if err != nil {
			err = fmt.Errorf("%w: %w; mend that, and the next start does the rest", ErrUnfinished, err)
		}
	}()
	if err := errors.Join(os.MkdirAll(filepath.Join(former, keysDir), 0o700), atomicfile.SyncDir(dataDir)); err != nil {
		return true, err
	}
	if err := replaceKeys(ready, dataDir, former, keyPath(dataDir, keyFile)); err != nil {
		return true, err
	}
	if err := replacement(ready, dataDir).Finish(filepath.Join(former, storeName)); err != nil {
		return true, err
	}
	os.Remove(filepath.Join(former, keysDir)) // if they are empty
	os.Remove(former)
	// Half a folder must never be taken for a restore.
	return true, errors.Join(os.RemoveAll(stage), atomicfile.Rename(ready, stage))
}

// replaceKeys goes file by file, since pki may be a link or a mount.
func replaceKeys(ready, dataDir, former, keyFile string) error {
	staged, err := readKeys(ready)
	if err != nil {
		return err
	}
	present, err := readKeys(dataDir)
	if err != nil {
		return err
	}
	for name, data := range present {
		if bytes.Equal(data, staged[name]) || keyPath("", filepath.Join(dataDir, name)) == keyFile {
			delete(staged, name)
			continue
		}
		if err := atomicfile.Write(filepath.Join(former, name), data, 0o600); err != nil {
			return err
		}
		if err := os.Remove(filepath.Join(dataDir, name)); err != nil {
			return err
		}
	}
	for name, data := range staged {
		if err := atomicfile.Write(filepath.Join(dataDir, name), data, 0o600); err != nil {
			return err
		}
	}
	return atomicfile.SyncDir(filepath.Join(dataDir, keysDir))
}
