package store

import (
	"encoding/binary"
	"maps"
	"slices"
)

// Pairs is a small string map, packed so that it can be searched where it lies:
// each name and each value follows its length, as a uvarint, in name order.
type Pairs []byte

// Pack returns m as Pairs. Equal maps give equal bytes.
func Pack(m map[string]string) Pairs {
	var p Pairs
	for _, name := range slices.Sorted(maps.Keys(m)) {
		p = append(binary.AppendUvarint(p, uint64(len(name))), name...)
		p = append(binary.AppendUvarint(p, uint64(len(m[name]))), m[name]...)
	}
	return p
}

// Lookup returns the value of name, and whether it is there.
func (p Pairs) Lookup(name string) (string, bool) {
	for len(p) > 0 {
		var n, value []byte
		n, p = p.cut()
		value, p = p.cut()
		if value != nil && string(n) == name {
			return string(value), true
		}
	}
	return "", false
}

// Get returns the value of name, or "".
func (p Pairs) Get(name string) string {
	value, _ := p.Lookup(name)
	return value
}

// Has reports whether name is there.
func (p Pairs) Has(name string) bool {
	_, ok := p.Lookup(name)
	return ok
}

// cut takes one string off the front. Malformed bytes read as nil, and as the end.
func (p Pairs) cut() (text []byte, rest Pairs) {
	size, n := binary.Uvarint(p)
	if n <= 0 {
		return nil, nil
	}
	if p = p[n:]; size > uint64(len(p)) {
		return nil, nil
	}
	return p[:size], p[size:]
}
