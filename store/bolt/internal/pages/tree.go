package pages

import (
	"bytes"
	"io"
	"slices"
)

const (
	// maxRun bounds a page with its overflow, so that a bad header costs no memory.
	maxRun = 64 << 20
	// maxDepth is more than a tree of any size has.
	maxDepth = 64
)

// Tree reads what one commit holds. Its memory is a bit for each page, and a page
// for each level. Its errors are a DamageError, or a visitor's own.
type Tree struct {
	file    io.ReaderAt
	meta    Meta
	claimed []uint64
	levels  [maxDepth]page
	longest int
}

// Bucket is the root of a tree of keys: a page of the file, or one within a value.
type Bucket struct {
	root   uint64
	inline page
}

// Visitor is shown a key and its value, which die when it returns.
type Visitor func(key, value []byte) error

// Open returns the tree of meta, whose pages must stay as they are while it is read.
func Open(file io.ReaderAt, meta Meta) *Tree {
	return &Tree{file: file, meta: meta, claimed: make([]uint64, meta.Pages/64+1)}
}

// Buckets returns those at the top, by name.
func (t *Tree) Buckets() (map[string]Bucket, error) {
	buckets := map[string]Bucket{}
	w := walk{Tree: t, flags: bucketElement, visit: func(name, value []byte) error {
		const header = 16
		if len(value) < header || uint64At(value, 0) == 0 && len(value) < header+headerSize {
			return damagef("the bucket %.20q is garbled", name)
		}
		buckets[string(name)] = Bucket{root: uint64At(value, 0), inline: bytes.Clone(value[header:])}
		return nil
	}}
	return buckets, w.descend(t.meta.Root, 0, nil)
}

// Walk visits the keys of a bucket in order. It can be called once for each.
func (t *Tree) Walk(b Bucket, visit Visitor) error {
	w := walk{Tree: t, visit: visit}
	if b.root != 0 {
		return w.descend(b.root, 0, nil)
	}
	// Unlike a page of the file, this one is no longer than its entries.
	if p := b.inline; p.kind() != leafPage || p.id() != 0 || p.count() == 0 && len(p) != headerSize {
		return damagef("page %d is garbled", t.meta.Root)
	}
	return w.entries(t.meta.Root, b.inline, 0, nil)
}

// CheckFreelist makes sure that no page which has been walked counts as free, and
// so awaits being overwritten.
func (t *Tree) CheckFreelist() error {
	p, err := t.read(t.meta.Freelist, 0)
	if err != nil {
		return err
	}
	count, start := p.freeCount()
	if p.kind() != freelistPage || count > uint64(len(p)-start)/8 {
		return damagef("page %d, the list of free pages, is garbled", t.meta.Freelist)
	}
	for i := range int(count) {
		if id := uint64At(p, start+8*i); !t.claim(id) {
			return damagef("page %d is wrongly listed as free", id)
		}
	}
	return nil
}

// Longest returns the size of the longest value so far.
func (t *Tree) Longest() int { return t.longest }

// claim reports whether a page exists, and nothing else has claimed it.
func (t *Tree) claim(id uint64) bool {
	if id < 2 || id >= t.meta.Pages || t.claimed[id/64]&(1<<(id%64)) != 0 {
		return false
	}
	t.claimed[id/64] |= 1 << (id % 64)
	return true
}

func (t *Tree) read(id uint64, depth int) (page, error) {
	if depth == maxDepth || !t.claim(id) {
		return nil, damagef("a pointer to page %d is garbled", id)
	}
	p := slices.Grow(t.levels[depth][:0], Size)[:Size]
	if _, err := t.file.ReadAt(p, int64(id)*Size); err != nil {
		return nil, damagef("page %d is unreadable: %v", id, err)
	}
	if p.id() != id || p.overflow() >= maxRun/Size {
		return nil, damagef("page %d has a bad header", id)
	}
	for i := range p.overflow() {
		if !t.claim(id + 1 + i) {
			return nil, damagef("page %d overlaps another", id)
		}
	}
	if more := int(p.overflow()) * Size; more > 0 {
		p = slices.Grow(p, more)[:Size+more]
		if _, err := t.file.ReadAt(p[Size:], int64(id+1)*Size); err != nil {
			return nil, damagef("page %d is unreadable: %v", id, err)
		}
	}
	t.levels[depth] = p
	return p, nil
}

// walk is the way through one bucket.
type walk struct {
	*Tree
	visit Visitor
	flags uint64 // of every entry in a leaf
	last  []byte
}

// descend visits what lies below a page, whose parent says that it starts with first.
func (w *walk) descend(id uint64, depth int, first []byte) error {
	p, err := w.read(id, depth)
	if err != nil {
		return err
	}
	return w.entries(id, p, depth, first)
}

func (w *walk) entries(id uint64, p page, depth int, first []byte) error {
	leaf := p.kind() == leafPage
	if !leaf && p.kind() != branchPage || !p.packed() || p.count() == 0 && (!leaf || depth > 0) {
		return damagef("page %d is garbled", id)
	}
	for i := range p.count() {
		var err error
		e := p.element(i)
		switch key := p[e.key:e.value]; {
		case i == 0 && first != nil && !bytes.Equal(key, first), leaf && bytes.Compare(key, w.last) <= 0:
			err = damagef("the keys of page %d are out of order", id)
		case !leaf:
			err = w.descend(e.child, depth+1, key)
		case e.flags != w.flags:
			err = damagef("page %d is garbled", id)
		default:
			w.last, w.longest = append(w.last[:0], key...), max(w.longest, int(e.end-e.value))
			err = w.visit(key, p[e.value:e.end])
		}
		if err != nil {
			return err
		}
	}
	return nil
}
