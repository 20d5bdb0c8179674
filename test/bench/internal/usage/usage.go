// Package usage reads what processes have cost, from Linux's own accounts.
package usage

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// Processes are the ids of those that make up one server. Every figure is their sum.
type Processes []int

// Time returns the processor time of all their threads, ended ones too. It reads the
// scheduler's clock, which counts nanoseconds where /proc/PID/stat counts ticks.
func (p Processes) Time() (total time.Duration, err error) {
	for _, pid := range p {
		var t unix.Timespec
		clock := int32(^pid<<3 | 2) // what clock_getcpuclockid(3) computes
		if err := unix.ClockGettime(clock, &t); err != nil {
			return 0, fmt.Errorf("read the processor time of process %d: %w", pid, err)
		}
		total += time.Duration(t.Nano())
	}
	return total, nil
}

// Memory is resident memory, in bytes.
type Memory struct {
	// Resident includes mapped files, such as the program and its database.
	Resident int64
	// Anonymous is the part that the kernel cannot drop.
	Anonymous int64
	// Peak is the most that Resident has been.
	Peak int64
}

// Memory returns what they hold now.
func (p Processes) Memory() (Memory, error) {
	kib, err := p.sum("status", "VmRSS", "RssAnon", "VmHWM")
	if err != nil {
		return Memory{}, err
	}
	return Memory{Resident: kib[0] << 10, Anonymous: kib[1] << 10, Peak: kib[2] << 10}, nil
}

// Written returns the bytes that they have caused to be sent to a disk.
func (p Processes) Written() (int64, error) {
	n, err := p.sum("io", "write_bytes")
	if err != nil {
		return 0, err
	}
	return n[0], nil
}

// Descendants returns the processes that they have started, and those that these have.
func (p Processes) Descendants() (found Processes) {
	all, _ := filepath.Glob("/proc/[0-9]*") // the pattern is sound
	for _, dir := range all {
		pid, _ := strconv.Atoi(filepath.Base(dir))
		// A stranger may have ended meanwhile.
		if parent, err := (Processes{pid}).sum("status", "PPid"); err == nil && slices.Contains(p, int(parent[0])) {
			found = append(found, pid)
		}
	}
	if len(found) == 0 {
		return nil
	}
	return append(found, found.Descendants()...)
}

func (p Processes) sum(file string, keys ...string) ([]int64, error) {
	sums := make([]int64, len(keys))
	for _, pid := range p {
		path := fmt.Sprintf("/proc/%d/%s", pid, file)
		text, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		for i, key := range keys {
			_, rest, _ := strings.Cut(string(text), "\n"+key+":")
			var n int64
			if _, err := fmt.Sscan(rest, &n); err != nil {
				return nil, fmt.Errorf("read %s from %s: %w", key, path, err)
			}
			sums[i] += n
		}
	}
	return sums, nil
}

// CountsWrites tells whether Written sees writes in dir. On tmpfs it does not, and every server would seem to write nothing.
func CountsWrites(dir string) bool {
	self, probe := Processes{os.Getpid()}, filepath.Join(dir, "probe")
	before, err1 := self.Written()
	err2 := os.WriteFile(probe, bytes.Repeat([]byte{1}, 1<<16), 0o600)
	after, err3 := self.Written()
	return errors.Join(err1, err2, err3, os.Remove(probe)) == nil && after-before >= 1<<16
}
