package work

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"io"
	"time"

	"github.com/outrigger-project/outrigger/test/bench/internal/client"
)

// Watchers are open watches. They end with the context that opened them.
type Watchers []io.Reader

// Watch opens n watches of what happens at path from now on.
func Watch(ctx context.Context, c *client.Client, path string, n int) (Watchers, error) {
	reply, err := c.Get(ctx, path+"?limit=1")
	if err != nil {
		return nil, err
	}
	var list struct{ Metadata metadata }
	if err := json.Unmarshal(reply, &list); err != nil {
		return nil, fmt.Errorf("decode list: %w", err)
	}
	watchers := make(Watchers, n)
	for i := range watchers {
		if watchers[i], err = c.Open(ctx, client.Request{Path: path + "?watch=true&resourceVersion=" + list.Metadata.ResourceVersion}); err != nil {
			return nil, err
		}
	}
	return watchers, nil
}

// ApplyWatched has one client make n applies, and returns when every watcher has seen them all.
// The first watcher's events are checked like replies, and the others must get the same bytes.
func (w *Widgets) ApplyWatched(ctx context.Context, watchers Watchers, n int) error {
	calls := w.applies(n)
	var events bytes.Buffer
	sums := make([]uint32, len(watchers))
	seen := make(chan error, len(watchers))
	for i, stream := range watchers {
		go func() {
			sum := crc32.NewIEEE()
			to := io.Writer(sum)
			if i == 0 {
				to = io.MultiWriter(sum, &events)
			}
			err := copyLines(to, stream, n)
			sums[i] = sum.Sum32()
			seen <- err
		}()
	}
	if _, err := w.send(ctx, 1, calls); err != nil {
		return err
	}
	late := time.After(client.Patience)
	for range watchers {
		select {
		case err := <-seen:
			if err != nil {
				return err
			}
		case <-late:
			return fmt.Errorf("a watcher still lacks events after %s", client.Patience)
		}
	}
	w.pending = append(w.pending, func() error { return w.verifyEvents(&events, sums, calls) })
	return nil
}

func copyLines(to io.Writer, from io.Reader, n int) error {
	lines := bufio.NewReaderSize(from, 16<<10)
	for i := range n {
		line, err := lines.ReadSlice('\n')
		if err != nil {
			return fmt.Errorf("read event %d of %d: %w", i+1, n, err)
		}
		if _, err := to.Write(line); err != nil {
			return err
		}
	}
	return nil
}

func (w *Widgets) verifyEvents(events io.Reader, sums []uint32, calls []call) error {
	decoder := json.NewDecoder(events)
	for _, c := range calls {
		var event struct {
			Type   string
			Object object
		}
		if err := decoder.Decode(&event); err != nil {
			return fmt.Errorf("decode event: %w", err)
		}
		if event.Type != "MODIFIED" {
			return fmt.Errorf("the event for widget %s is %s, want MODIFIED", name(c.i), event.Type)
		}
		if err := event.Object.verify(c.i, c.serial, w.bare); err != nil {
			return err
		}
	}
	return verifySame(sums)
}

func verifySame(sums []uint32) error {
	for i, sum := range sums {
		if sum != sums[0] {
			return fmt.Errorf("reader %d got other bytes than the first", i+1)
		}
	}
	return nil
}
