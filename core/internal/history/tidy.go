package history

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/outrigger-project/outrigger/core/internal/catalog"
	"github.com/outrigger-project/outrigger/core/internal/controller"
	"github.com/outrigger-project/outrigger/store"
)

// favoured is how many saved versions of a name outlast all further ones of others.
const favoured = 10

// stock is a segment, as tidy needs to know it.
type stock struct {
	// op is what is to become of it. A Check leaves it alone.
	op   store.Op
	tags []tag
	size int
}

func (s *stock) shelf() shelf {
	name, _, _ := strings.Cut(s.op.Key.ID, "/")
	return shelf(name)
}

func (s *stock) drop() { s.op.Action, s.op.Value, s.tags, s.size = store.Delete, store.Value{}, nil, 0 }

// inventory is all segments by shelf, the newest of each first.
type inventory []*stock

func (all inventory) size() (total int) {
	for _, s := range all {
		total += s.size
	}
	return total
}

// tidy deletes the segments that are damaged or whose namespace is gone, and holds the
// rest to the bound. It returns their size.
func (k *Keeper) tidy(ctx context.Context) (int, error) {
	for {
		all, err := k.takeStock(ctx)
		if err != nil || len(all) == 0 {
			return 0, err
		}
		if err := k.dropOrphans(ctx, all); err != nil {
			return 0, err
		}
		if all.size() > k.cfg.Size {
			target := k.cfg.Size - k.cfg.Size/8 // so that most saves need not tidy
			if err := k.thin(ctx, all, target); err != nil {
				return 0, err
			}
			all.evict(target)
		}
		if err := k.carryOut(ctx, all); !controller.Conflicted(err) {
			return all.size(), err
		}
	}
}

const pageSize = 64

func (k *Keeper) takeStock(ctx context.Context) (all inventory, _ error) {
	for record, err := range k.records(ctx, store.Range{Collection: segments}, 0, pageSize) {
		if err != nil {
			return nil, err
		}
		parsed, ok := parseSegment(record.Body)
		s := &stock{op: store.Op{Key: record.Key, If: record.Version}, tags: parsed.tags, size: cost(&record.Value)}
		if !ok || k.cfg.Size == 0 {
			s.drop()
		}
		all = append(all, s)
	}
	return all, nil
}

// dropOrphans reads the namespaces after the segments, so a shelf that it does not find
// among them is gone for good.
func (k *Keeper) dropOrphans(ctx context.Context, all inventory) error {
	alive := map[shelf]bool{clusterShelf: true}
	for record, err := range k.records(ctx, store.Range{Collection: catalog.Namespaces}, 0, pageSize) {
		if err != nil || record.Version == store.Present {
			return err // any shelf could be the damaged namespace's
		}
		alive[shelf(controller.UID(record))] = true
	}
	for _, s := range all {
		if !alive[s.shelf()] {
			s.drop()
		}
	}
	return nil
}

// surplus marks, for each segment, the entries that have enough newer ones of their name.
func (all inventory) surplus() [][]bool {
	newer, marks := map[tag]int{}, make([][]bool, len(all))
	for i, s := range all {
		marks[i] = make([]bool, len(s.tags))
		for j, t := range slices.Backward(s.tags) {
			marks[i][j] = newer[t] >= favoured
			newer[t]++
		}
	}
	return marks
}

// thin takes out surplus entries, the oldest of a shelf first, until all fit in target.
func (k *Keeper) thin(ctx context.Context, all inventory, target int) error {
	var p packer
	total := all.size()
	for i, surplus := range slices.Backward(all.surplus()) {
		s := all[i]
		if total <= target || !slices.Contains(surplus, true) {
			continue
		}
		var kept []entry
		if slices.Contains(surplus, false) {
			record, err := k.recordAt(ctx, s.op.Key, 0)
			if err != nil {
				return err
			}
			// If it has changed meanwhile, the operation's condition fails.
			if record != nil && record.Version == s.op.If {
				parsed, _ := parseSegment(record.Body)
				for j, e := range parsed.entries() {
					if !surplus[j] {
						kept = append(kept, e)
					}
				}
			}
		}
		total -= s.size
		if s.drop(); len(kept) > 0 {
			s.op.Action, s.op.Value = store.Put, p.pack(kept)
			s.size = cost(&s.op.Value)
			total += s.size
		}
	}
	return nil
}

// evict drops the oldest segment of the fullest shelf until all fit in target, so that
// a busy namespace cannot push out a quiet one.
func (all inventory) evict(target int) {
	type pile struct {
		left inventory
		size int
	}
	var piles []*pile
	for i, s := range all {
		if i == 0 || s.shelf() != all[i-1].shelf() {
			piles = append(piles, &pile{})
		}
		p := piles[len(piles)-1]
		p.left, p.size = append(p.left, s), p.size+s.size
	}
	for total := all.size(); total > target; {
		p := slices.MaxFunc(piles, func(a, b *pile) int { return cmp.Compare(a.size, b.size) })
		oldest := p.left[len(p.left)-1]
		p.left, p.size, total = p.left[:len(p.left)-1], p.size-oldest.size, total-oldest.size
		oldest.drop()
	}
}

// carryOut commits what has been decided. All of that frees room, so it goes ahead in a
// full store.
func (k *Keeper) carryOut(ctx context.Context, all inventory) error {
	all = slices.DeleteFunc(slices.Clone(all), func(s *stock) bool { return s.op.Action == store.Check })
	for len(all) > 0 {
		var ops []store.Op
		for size := 0; len(all) > 0 && len(ops) < store.MaxOps/4 && (size == 0 || size+all[0].size <= 4*segmentBytes); all = all[1:] {
			ops, size = append(ops, all[0].op), size+all[0].size
		}
		if _, err := k.cfg.Store.Commit(store.WithReserve(ctx), ops); err != nil {
			return err
		}
	}
	return nil
}
