package services

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"strconv"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/outrigger-project/outrigger/core/internal/registry"
	"github.com/outrigger-project/outrigger/store"
)

// claimCollection holds a record for each page on which anything is claimed.
const claimCollection = "server:service-claims"

// claim is an address or a port, as a bit on a page of 256 neighbours. With a
// record for each, a Service with many ports would not fit in a transaction.
//
// Pages are named for what they cover, and not for their place in a range, so
// that they stay right when the range is changed.
type claim struct {
	page string
	bit  uint8
}

// addressClaim lies on a page like address/10.0.0.0.
func addressClaim(addr netip.Addr) claim {
	first := netip.PrefixFrom(addr, addr.BitLen()-8).Masked().Addr()
	return claim{"address/" + first.String(), addr.As16()[15]}
}

// portClaim lies on a page like port/30208.
func portClaim(port int32) claim {
	return claim{"port/" + strconv.Itoa(int(port&^0xff)), uint8(port)}
}

type bitmap [256 / 8]byte

func (b *bitmap) has(bit uint8) bool { return b[bit/8]&(1<<(bit%8)) != 0 }
func (b *bitmap) set(bit uint8)      { b[bit/8] |= 1 << (bit % 8) }
func (b *bitmap) clear(bit uint8)    { b[bit/8] &^= 1 << (bit % 8) }

type page struct {
	key     store.Key
	version store.Version
	bitmap
}

// ledger is one write's working copy of the pages that it has looked at.
type ledger struct {
	view  *registry.View
	pages map[string]*page
}

func newLedger(view *registry.View) *ledger {
	return &ledger{view: view, pages: map[string]*page{}}
}

func (l *ledger) page(ctx context.Context, id string) (*page, error) {
	if p, ok := l.pages[id]; ok {
		return p, nil
	}
	p := &page{key: store.Key{Collection: claimCollection, ID: id}, version: store.Absent}
	switch record, err := l.view.Get(ctx, p.key); {
	case err == nil:
		p.version = record.Version
		copy(p.bitmap[:], record.Body)
	case !errors.Is(err, store.ErrNotFound):
		return nil, fmt.Errorf("read service claims: %w", err)
	}
	l.pages[id] = p
	return p, nil
}

// take marks c in the working copy, and reports whether it was free.
func (l *ledger) take(ctx context.Context, c claim) (bool, error) {
	p, err := l.page(ctx, c.page)
	if err != nil || p.has(c.bit) {
		return false, err
	}
	p.set(c.bit)
	return true, nil
}

// exchange adds the changed pages to the transaction. If another write has got
// to one of the wanted claims first, it fails with the conflict that makes the
// registry start again.
func (l *ledger) exchange(ctx context.Context, released, wanted sets.Set[claim]) error {
	for c := range released {
		p, err := l.page(ctx, c.page)
		if err != nil {
			return err
		}
		p.clear(c.bit)
	}
	for c := range wanted {
		if free, err := l.take(ctx, c); err != nil {
			return err
		} else if !free {
			p := l.pages[c.page]
			return &store.ConflictError{Key: p.key, Got: p.version}
		}
	}
	for _, p := range l.pages {
		if p.bitmap == (bitmap{}) {
			l.view.Remove(p.key, p.version)
		} else {
			l.view.Put(p.key, p.version, store.Value{Body: p.bitmap[:]})
		}
	}
	return nil
}
