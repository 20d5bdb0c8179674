package history

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/outrigger-project/outrigger/store"
)

// These keep a batch within one transaction, however badly it compresses.
const (
	batchBytes = 768 << 10
	batchHomes = 24
	// segmentBytes is what DEFLATE looks back over, so more would gain little.
	segmentBytes = 32 << 10
	// A shelf's newest segment is added to while it has less than openBytes.
	openBytes = 8 << 10
)

// batch is the revisions that a stretch of the log has ended.
type batch struct {
	entries []entry
	// end is the last change of the stretch.
	end store.Version
	// erases says that a namespace may have been deleted in it.
	erases bool
}

// gather reads the log after a version, up to until or for as long as a batch has room.
func (k *Keeper) gather(ctx context.Context, after, until store.Version) (batch, error) {
	b := batch{end: until}
	size, homes, reached := 0, map[string]bool{}, after
	for change, err := range k.replay(ctx, store.Range{}, after, until) {
		if err != nil {
			return b, err
		}
		e, ends := endedBy(change)
		full := ends && (size+e.size() > batchBytes || len(homes) == batchHomes && !homes[homeOf(e.key)])
		// Beyond a gap, a namespace's name may be another's.
		if len(b.entries) > 0 && (full || isGap(change)) {
			b.end = reached
			break
		}
		if ends {
			b.entries, size, homes[homeOf(e.key)] = append(b.entries, e), size+e.size(), true
		}
		if turnsOver(change) {
			b.entries = slices.DeleteFunc(b.entries, func(e entry) bool { return homeOf(e.key) == change.Key.ID })
		}
		b.erases = b.erases || mayErase(change)
		if reached = change.Version; len(b.entries) == 0 {
			size = 0
			clear(homes)
		}
	}
	return b, k.signDeletions(ctx, b.entries, until)
}

func mayErase(change *store.Event) bool {
	return isGap(change) || turnsOver(change) && change.New == nil
}

// shelve returns the operations that add a batch to its shelves, and what those cost.
func (k *Keeper) shelve(ctx context.Context, b batch, p *packer) (ops []store.Op, growth int, _ error) {
	byHome := map[string][]entry{}
	for _, e := range b.entries {
		byHome[homeOf(e.key)] = append(byHome[homeOf(e.key)], e)
	}
	for _, home := range slices.Sorted(maps.Keys(byHome)) {
		s, err := k.shelfAt(ctx, home, b.end)
		if err != nil && !errors.Is(err, store.ErrExpired) {
			return nil, 0, err
		}
		if s == "" {
			continue
		}
		newest, err := k.first(ctx, s.span(), 0)
		if err != nil {
			return nil, 0, err
		}
		puts, added := k.extend(s, newest, byHome[home], p)
		ops, growth = append(ops, puts...), growth+added
	}
	return ops, growth, nil
}

// extend puts entries after the newest segment of a shelf, which is nil if it has none.
func (k *Keeper) extend(s shelf, newest *store.Record, entries []entry, p *packer) (ops []store.Op, growth int) {
	var previous store.Key
	if newest != nil {
		previous = newest.Key
		n := fitting(entries, segmentBytes-openBytes)
		if open, ok := parseSegment(newest.Body); ok && open.length < openBytes && n > 0 {
			value := p.pack(append(open.entries(), entries[:n]...))
			ops = append(ops, store.Op{Action: store.Put, Key: newest.Key, If: newest.Version, Value: value})
			entries, growth = entries[n:], cost(&value)-cost(&newest.Value)
		}
	}
	for len(entries) > 0 {
		n := max(fitting(entries, segmentBytes), 1)
		// One huge version is not worth most of the others.
		if value := p.pack(entries[:n]); cost(&value) <= k.cfg.Size/2 {
			previous = s.after(previous)
			ops = append(ops, store.Op{Action: store.Put, Key: previous, If: store.Absent, Value: value})
			growth += cost(&value)
		}
		entries = entries[n:]
	}
	return ops, growth
}

// fitting returns how many of the first entries there is room for.
func fitting(entries []entry, room int) int {
	for i := range entries {
		if room -= entries[i].size(); room < 0 {
			return i
		}
	}
	return len(entries)
}
