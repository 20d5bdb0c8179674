package faults

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/outrigger-project/outrigger/test/faults/internal/disk"
	"github.com/outrigger-project/outrigger/test/internal/harness"
	"github.com/outrigger-project/outrigger/test/internal/wire"
)

// smallDisk mounts a real file system of 24 MiB, until the test ends.
func smallDisk(t *testing.T, kind string) (dir string) {
	image, dir := filepath.Join(t.TempDir(), "image"), t.TempDir()
	run := func(name string, args ...string) {
		harness.Run(t, exec.Command(harness.Installed(t, name), args...)).OK()
	}
	if kind == "tmpfs" {
		run("mount", "-t", kind, "-o", "size=24m", kind, dir)
	} else {
		run("mkfs."+kind, "-q", "-m", "0", image, "24m")
		run("mount", "-o", "loop", image, dir)
	}
	t.Cleanup(func() {
		if err := syscall.Unmount(dir, syscall.MNT_DETACH); err != nil {
			t.Error(err)
		}
	})
	return dir
}

// fill takes the last byte of a disk, as another program's log would.
func fill(t *testing.T, path string) {
	f, err := os.OpenFile(path, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	for size := 1 << 20; size > 0; {
		if _, err := f.Write(make([]byte, size)); errors.Is(err, syscall.ENOSPC) {
			size /= 4
		} else if err != nil {
			t.Fatal(err)
		}
	}
}

func TestFullDisk_RefusesWritesAloneUntilThereIsRoom(t *testing.T) {
	for _, kind := range []string{"tmpfs", "ext4"} {
		t.Run(kind, func(t *testing.T) {
			dir := smallDisk(t, kind)
			dataDir, hog, bulk := filepath.Join(dir, "data"), filepath.Join(dir, "hog"), "data: {a: "+strings.Repeat("x", 30_000)+"}"
			s := harness.StartIn(t, dataDir)
			var names []string
			var created int
			untilRefused := func() {
				fill(t, hog)
				for {
					created++
					name := fmt.Sprintf("n%04d", created)
					if reply := configMaps(t, s).Create(name, bulk); reply.Code != http.StatusCreated {
						reply.Fails(http.StatusInsufficientStorage, "InsufficientStorage").Mentions("no space left on device")
						return
					}
					names = append(names, name)
				}
			}
			names = append(names, configMaps(t, s).Add("first", bulk).String("metadata.name"))
			untilRefused()

			s.Kill()
			fill(t, hog)
			s = harness.StartIn(t, dataDir)
			untilRefused()
			api := configMaps(t, s)
			watch := api.Watch("resourceVersion=" + api.List("").Lists(names...).RV())
			api.Delete("first").Is(http.StatusOK)
			watch.Sees("DELETED", "first")
			api.Fetch("/livez").Is(http.StatusOK)
			names = names[1:]
			untilRefused()

			if err := os.Remove(hog); err != nil {
				t.Fatal(err)
			}
			// ext4 hands out freed blocks only once its journal has them.
			wire.Until(t, http.StatusCreated, "", func() wire.Reply { return api.Create("room", bulk) })
			harness.Must(t, s.Stop())
			harness.Outrigger.Run(t, "check", "--data-dir", dataDir).OK()
			configMaps(t, harness.StartIn(t, dataDir)).List("").Lists(append(names, "room")...)
		})
	}
}

// No sync ends until the reads have, so the disk is slower than any number of seconds.
func TestSlowDisk_LeavesReadsAndLivenessAnswering(t *testing.T) {
	for name, size := range map[string]int{"in a commit": 1, "while the file grows": 900_000} {
		t.Run(name, func(t *testing.T) {
			medium := disk.New(t)
			s := harness.StartIn(t, filepath.Join(medium.Dir, "data"), "--request-timeout=10m")
			api := configMaps(t, s)
			before := api.Add("old", "").RV()

			resume := medium.Stall()
			defer resume()
			written := make(chan wire.Reply, 1)
			go func() { written <- api.Create("new", "data: {a: "+strings.Repeat("x", size)+"}") }()
			wire.Eventually(t, func() error { return wire.Holds(medium.Stalled() > 0, "no sync is waiting") })
			api.Get("old").Is(http.StatusOK)
			api.List("").Lists("old")
			watch := api.Watch("resourceVersion=" + before)
			for _, path := range []string{"/livez", "/readyz", "/metrics"} {
				api.Fetch(path).Is(http.StatusOK)
			}
			harness.Outrigger.Run(t, "status", "--data-dir", s.DataDir).OK()
			if len(written) > 0 {
				t.Fatal("a write was answered before its sync")
			}

			resume()
			(<-written).Is(http.StatusCreated)
			watch.Sees("ADDED", "new")
		})
	}
}
