//go:build linux

// Package disk is a file system in memory that can lose power, and whose syncs can
// stall. It promises no more than POSIX does: data lasts once its file is synced,
// and a name once its folder is.
package disk

import (
	"fmt"
	"math/rand/v2"
	"sync"
	"syscall"
	"testing"

	"github.com/hanwen/go-fuse/v2/fs"
	"github.com/hanwen/go-fuse/v2/fuse"
)

// Disk is a mounted file system. A test that uses one must not be parallel: a fork
// while this process has one of its files open can wait for itself.
type Disk struct {
	// Dir is where it is mounted.
	Dir string

	server *fuse.Server

	mu       sync.Mutex
	root     *file
	numbered uint64
	// moves holds every change of a name, in order.
	moves []*move
	// steps counts the operations that change something, and the power fails before
	// the one numbered cutAt.
	steps, cutAt int
	dead         chan struct{}
	// stall, while it is set, holds up syncs, of which stalled are waiting.
	stall   chan struct{}
	stalled int
}

// New mounts an empty disk, until the test ends.
func New(t testing.TB) *Disk {
	t.Helper()
	d := &Disk{Dir: t.TempDir(), root: newFile(syscall.S_IFDIR | 0o700)}
	d.mount(t)
	t.Cleanup(func() { d.unmount(t) })
	return d
}

func (d *Disk) mount(t testing.TB) {
	t.Helper()
	d.steps, d.cutAt, d.dead = 0, 0, make(chan struct{})
	options := &fs.Options{MountOptions: fuse.MountOptions{DirectMount: true, DisableXAttrs: true, FsName: "faults"}}
	var err error
	if d.server, err = fs.Mount(d.Dir, &node{disk: d, file: d.root}, options); err != nil {
		t.Fatalf("mount a FUSE file system: %v; run as root, or install fuse3", err)
	}
}

func (d *Disk) unmount(t testing.TB) {
	t.Helper()
	if err := d.server.Unmount(); err != nil {
		t.Errorf("unmount %s: %v", d.Dir, err)
		_ = syscall.Unmount(d.Dir, syscall.MNT_DETACH)
	}
}

// Steps returns how many operations have changed or synced something since the last boot.
func (d *Disk) Steps() int {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.steps
}

// CutAfter has the power fail once n more steps are done. The next step, and each
// after it, fails without effect, and the channel is closed.
func (d *Disk) CutAfter(n int) <-chan struct{} {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.cutAt = d.steps + n + 1
	return d.dead
}

// step does change, unless the power has failed.
func (d *Disk) step(change func() syscall.Errno) syscall.Errno {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.steps++; d.cutAt == 0 || d.steps < d.cutAt {
		return change()
	}
	if d.steps == d.cutAt {
		close(d.dead)
	}
	return syscall.EIO
}

// Loss says what a power cut does to whatever was not synced.
type Loss struct {
	// Kept is the chance that each piece of it lasts.
	Kept float64
	// Piece is the size in bytes of what is written whole or not at all.
	Piece int
}

func (l Loss) String() string { return fmt.Sprintf("keeping %g of %d-byte pieces", l.Kept, l.Piece) }

// Reboot mounts what a power cut leaves. Whatever used the disk must have ended.
func (d *Disk) Reboot(t testing.TB, random *rand.Rand, loss Loss) {
	t.Helper()
	d.unmount(t)
	d.mu.Lock()
	kept := func() bool { return random.Float64() < loss.Kept }
	for _, m := range d.moves {
		if m.synced || kept() {
			m.persist()
		}
	}
	d.moves = nil
	d.root.recover(kept, loss.Piece)
	d.mu.Unlock()
	d.mount(t)
}

// Stall holds up every sync until resume is called.
func (d *Disk) Stall() (resume func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.stall = make(chan struct{})
	return sync.OnceFunc(func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		close(d.stall)
		d.stall = nil
	})
}

// Stalled returns how many syncs are waiting.
func (d *Disk) Stalled() int {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.stalled
}

func (d *Disk) awaitTurn() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if stall := d.stall; stall != nil {
		d.stalled++
		d.mu.Unlock()
		<-stall
		d.mu.Lock()
		d.stalled--
	}
}
