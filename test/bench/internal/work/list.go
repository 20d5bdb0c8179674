package work

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
)

// ListAll lists every widget, in one reply.
func (w *Widgets) ListAll(ctx context.Context) error { return w.list(ctx, "", 0, 1) }

// ListShard lists 1% of the widgets, by a label. Any number names a shard.
func (w *Widgets) ListShard(ctx context.Context, shard int) error {
	shard %= shards
	return w.list(ctx, fmt.Sprintf("?labelSelector=shard%%3Ds%02d", shard), shard, shards)
}

// list expects every step-th widget, from first on.
func (w *Widgets) list(ctx context.Context, query string, first, step int) error {
	reply, err := w.Client.Get(ctx, Path+query)
	serials := slices.Clone(w.serials)
	w.pending = append(w.pending, func() error { return w.verifyList(reply, serials, first, step) })
	return err
}

func (w *Widgets) verifyList(reply []byte, serials []int, first, step int) error {
	var list struct{ Items []object }
	if err := json.Unmarshal(reply, &list); err != nil {
		return fmt.Errorf("decode list: %w", err)
	}
	return w.verifyItems(list.Items, serials, first, step)
}

func (w *Widgets) verifyItems(items []object, serials []int, first, step int) error {
	if want := (len(serials) - first + step - 1) / step; len(items) != want {
		return fmt.Errorf("the list has %d widgets, want %d", len(items), want)
	}
	for k, got := range items {
		i := first + k*step
		if err := got.verify(i, serials[i], w.bare); err != nil {
			return err
		}
	}
	return nil
}
