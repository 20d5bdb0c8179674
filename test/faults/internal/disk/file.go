//go:build linux

package disk

import (
	"maps"
	"slices"
)

// file is a file or a folder, both as programs see it and as the medium holds it.
type file struct {
	mode   uint32
	number uint64

	data, durable []byte
	unsynced      []edit

	entries, durableEntries map[string]*file
}

func newFile(mode uint32) *file {
	return &file{mode: mode, entries: map[string]*file{}, durableEntries: map[string]*file{}}
}

// edit writes data at an offset or, with no data, sets the size to that.
type edit struct {
	offset int
	data   []byte
}

func (e edit) apply(data []byte) []byte {
	if end := e.offset + len(e.data); end > len(data) {
		data = append(data, make([]byte, end-len(data))...)
	} else if e.data == nil {
		data = data[:end]
	}
	copy(data[e.offset:], e.data)
	return data
}

// pieces cuts a write at each multiple of size.
func (e edit) pieces(size int) []edit {
	var pieces []edit
	for first := size - e.offset%size; len(e.data) > first; first = size {
		pieces = append(pieces, edit{e.offset, e.data[:first]})
		e = edit{e.offset + first, e.data[first:]}
	}
	return append(pieces, e)
}

func (f *file) change(e edit) {
	f.data, f.unsynced = e.apply(f.data), append(f.unsynced, e)
}

func (f *file) sync() {
	for _, e := range f.unsynced {
		f.durable = e.apply(f.durable)
	}
	f.unsynced = nil
}

// recover makes f, and all below it, what the medium holds after a power cut.
func (f *file) recover(kept func() bool, pieceSize int) {
	var lasting []edit
	for _, e := range f.unsynced {
		lasting = append(lasting, slices.DeleteFunc(e.pieces(pieceSize), func(edit) bool { return !kept() })...)
	}
	f.unsynced = lasting
	f.sync()
	f.data, f.entries = slices.Clone(f.durable), maps.Clone(f.durableEntries)
	for _, name := range slices.Sorted(maps.Keys(f.entries)) {
		f.entries[name].recover(kept, pieceSize)
	}
}

// place is a name in a folder, or nowhere.
type place struct {
	folder *file
	name   string
}

// move is a creation, a rename or a removal. It lasts whole or not at all.
type move struct {
	file     *file
	from, to place
	synced   bool
}

func (m *move) apply(entriesOf func(*file) map[string]*file) {
	if m.from.folder != nil && entriesOf(m.from.folder)[m.from.name] == m.file {
		delete(entriesOf(m.from.folder), m.from.name)
	}
	if m.to.folder != nil {
		entriesOf(m.to.folder)[m.to.name] = m.file
	}
}

func (m *move) persist() { m.apply(func(f *file) map[string]*file { return f.durableEntries }) }

func (d *Disk) move(f *file, from, to place) {
	m := &move{file: f, from: from, to: to}
	m.apply(func(f *file) map[string]*file { return f.entries })
	d.moves = append(d.moves, m)
}

// syncFolder makes the folder's names last, and so the moves that led up to them.
func (d *Disk) syncFolder(folder *file) {
	lasting := map[*file]bool{}
	for _, m := range slices.Backward(d.moves) {
		if m.from.folder == folder || m.to.folder == folder || lasting[m.file] {
			m.synced, lasting[m.file] = true, true
		}
	}
}

// number returns a file's inode number. The root's is 1.
func (d *Disk) number(f *file) uint64 {
	if f.number == 0 {
		d.numbered++
		f.number = 1 + d.numbered
	}
	return f.number
}
