package work

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	"github.com/outrigger-project/outrigger/test/bench/internal/client"
)

// Clients is how many requests are in progress at once, under load.
const Clients = 32

// Widgets are those on one server. Their methods only keep the replies, and Check reads
// them later, so that the client's decoding does not compete with the server.
type Widgets struct {
	Client *client.Client

	bare bool
	// serials holds, for each widget that exists, how often it was changed.
	serials []int
	// applied counts applies, which take the widgets in turn.
	applied int
	pending []func() error
}

// Len returns how many there are.
func (w *Widgets) Len() int { return len(w.serials) }

// First returns the path of the first widget.
func First() string { return Path + "/" + name(0) }

// Check verifies every reply since the last call.
func (w *Widgets) Check() error {
	pending := w.pending
	w.pending = nil
	for _, check := range pending {
		if err := check(); err != nil {
			return fmt.Errorf("wrong reply: %w", err)
		}
	}
	return nil
}

// call is a request that must be answered with widget i, at a serial.
type call struct {
	client.Request
	i, serial int
}

// send returns how long each call took.
func (w *Widgets) send(ctx context.Context, clients int, calls []call) ([]time.Duration, error) {
	replies, took := make([][]byte, len(calls)), make([]time.Duration, len(calls))
	w.pending = append(w.pending, func() error {
		for n, c := range calls {
			var got object
			if err := json.Unmarshal(replies[n], &got); err != nil {
				return fmt.Errorf("decode widget %s: %w", name(c.i), err)
			}
			if err := got.verify(c.i, c.serial, w.bare); err != nil {
				return err
			}
		}
		return nil
	})
	return took, client.Each(ctx, clients, len(calls), func(ctx context.Context, n int) (err error) {
		start := time.Now()
		replies[n], err = w.Client.Do(ctx, calls[n].Request)
		took[n] = time.Since(start)
		return err
	})
}

// Create adds n widgets, and returns how long each took.
func (w *Widgets) Create(ctx context.Context, clients, n int) ([]time.Duration, error) {
	calls := make([]call, n)
	for k := range calls {
		i := len(w.serials)
		w.serials = append(w.serials, 0)
		calls[k] = call{client.Post(Path, widget(i, 0)), i, 0}
	}
	return w.send(ctx, clients, calls)
}

// scatter maps 0 to Len-1 onto themselves, far apart, so that successive requests share no page of the store.
func (w *Widgets) scatter(k int) int {
	const prime = 1_000_003
	return int(int64(k) * prime % int64(len(w.serials)))
}

// Get reads n widgets.
func (w *Widgets) Get(ctx context.Context, n int) error {
	calls := make([]call, n)
	for k := range calls {
		i := w.scatter(k)
		calls[k] = call{client.Request{Path: Path + "/" + name(i)}, i, w.serials[i]}
	}
	_, err := w.send(ctx, Clients, calls)
	return err
}

// Apply changes one field of n widgets, by server-side apply of the whole object.
// Several clients must not be given more than Len, or two could race for one widget.
func (w *Widgets) Apply(ctx context.Context, clients, n int) error {
	_, err := w.send(ctx, clients, w.applies(n))
	return err
}

func (w *Widgets) applies(n int) []call {
	calls := make([]call, n)
	for k := range calls {
		i := w.scatter(w.applied)
		w.applied++
		w.serials[i]++
		calls[k] = call{client.Request{
			Method: http.MethodPatch, Path: Path + "/" + name(i) + "?fieldManager=bench&force=true",
			ContentType: "application/apply-patch+yaml", Body: widget(i, w.serials[i]),
		}, i, w.serials[i]}
	}
	return calls
}

// PatchAll changes every widget n times by a merge patch, with a client for each. So many replies
// cannot be kept: each is only searched for its serial, and a list at the end is checked in full.
func (w *Widgets) PatchAll(ctx context.Context, n int) error {
	err := client.Each(ctx, w.Len(), w.Len(), func(ctx context.Context, i int) error {
		for range n {
			w.serials[i]++
			field := fmt.Appendf(nil, `"serial":%d`, w.serials[i])
			reply, err := w.Client.Do(ctx, client.Request{
				Method: http.MethodPatch, Path: Path + "/" + name(i),
				ContentType: "application/merge-patch+json", Body: fmt.Appendf(nil, `{"spec":{%s}}`, field),
			})
			if err != nil {
				return err
			}
			if !bytes.Contains(reply, field) {
				return fmt.Errorf("wrong reply: widget %s lacks %s: %s", name(i), field, reply)
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return w.ListAll(ctx)
}
