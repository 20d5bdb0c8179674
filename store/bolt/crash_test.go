package bolt

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"testing"

	"github.com/outrigger-project/outrigger/store"
)

const victimVariable = "OUTRIGGER_TEST_STORE"

// writeUntilKilled has several writers each create pairs of records, and print
// every version that is acknowledged.
func writeUntilKilled(path string) {
	s := must(Open(path, Options{}))
	for writer := range 4 {
		go func() {
			for i := 0; ; i++ {
				id := fmt.Sprintf("%d-%d-%d", os.Getpid(), writer, i)
				fmt.Println(must(s.Commit(context.Background(), []store.Op{put(id+"a", store.Absent, id), put(id+"b", store.Absent, id)})))
			}
		}()
	}
	io.Copy(io.Discard, os.Stdin) //nolint:errcheck // however it ends, the test is gone
	os.Exit(1)
}

// runAndKill returns the versions that a process acknowledged before SIGKILL.
func runAndKill(t *testing.T, path string, after int) (acknowledged []store.Version) {
	t.Helper()
	child := exec.Command(must(os.Executable()))
	child.Env = append(os.Environ(), victimVariable+"="+path)
	child.Stderr = t.Output()
	defer must(child.StdinPipe()).Close()
	lines := bufio.NewScanner(must(child.StdoutPipe()))
	check(t, child.Start())
	for lines.Scan() {
		acknowledged = append(acknowledged, store.Version(must(strconv.ParseUint(lines.Text(), 10, 64))))
		if len(acknowledged) == after {
			check(t, child.Process.Kill())
		}
	}
	wantError(t, child.Wait(), "killed")
	return acknowledged
}

func TestStore_KeepsEveryAcknowledgedWriteThroughAKill(t *testing.T) {
	ctx, path := t.Context(), newPath(t)
	var position store.Version
	total := 0
	for _, after := range []int{1, 7, 30, 100, 3} {
		acknowledged := runAndKill(t, path, after)
		s := open(t, path, Options{})

		// The watch resumes from before the crash.
		seen := map[store.Version]bool{}
		w := must(s.Watch(ctx, things(), position))
		for w.Position() < s.hub.Version() {
			for _, e := range must(w.Next(ctx)) {
				seen[e.Version] = must(s.Get(ctx, e.Key)).Version == e.Version
			}
		}
		position, total = w.Position(), total+len(seen)
		w.Close()

		for _, v := range acknowledged {
			if !seen[v] {
				t.Errorf("version %s is lost", v)
			}
		}
		for v := range seen {
			if !seen[v^1] {
				t.Errorf("version %s is half of a transaction", v)
			}
		}
		records, hits := must(s.Count(ctx, store.Query{Range: things()})), must(s.Scan(ctx, store.IndexQuery{Index: "owner", Limit: 1 << 30}))
		if records != total || len(hits) != total {
			t.Errorf("%d records and %d index entries for %d events", records, len(hits), total)
		}
		check(t, s.Close())
	}
}
