package crd

import (
	"bytes"
	"compress/flate"
	"context"
	"io"
	"maps"
	"slices"
	"sync"
)

// schemaText is a schema as JSON. It is nearly all that an unused definition costs, and
// shrinks severalfold, so it is compressed as soon as there is time.
type schemaText struct {
	size int

	mu     sync.Mutex
	data   []byte
	packed bool
}

func newSchemaText(text []byte) *schemaText {
	return &schemaText{size: len(text), data: bytes.Clone(text)}
}

// read returns the JSON, which must not be changed.
func (t *schemaText) read() ([]byte, error) {
	t.mu.Lock()
	data, packed := t.data, t.packed
	t.mu.Unlock()
	if !packed {
		return data, nil
	}
	text := make([]byte, t.size)
	_, err := io.ReadFull(flate.NewReader(bytes.NewReader(data)), text)
	return text, err
}

func (t *schemaText) equal(other *schemaText) bool {
	if t.size != other.size {
		return false
	}
	a, errA := t.read()
	b, errB := other.read()
	return errA == nil && errB == nil && bytes.Equal(a, b)
}

// pack calls compressor only if there is work for it.
func (t *schemaText) pack(compressor func() *flate.Writer) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.packed {
		return
	}
	var buf bytes.Buffer
	w := compressor()
	w.Reset(&buf)
	if _, err := w.Write(t.data); err == nil && w.Close() == nil {
		t.data, t.packed = bytes.Clone(buf.Bytes()), true
	}
}

// packSchemas compresses the schemas of new definitions until ctx ends, so that neither
// a start nor a write waits for it.
func (d *Definitions) packSchemas(ctx context.Context) error {
	for {
		select {
		case <-d.unpacked:
		case <-ctx.Done():
			return nil
		}
		d.mu.RLock()
		known := slices.Collect(maps.Values(d.known))
		d.mu.RUnlock()
		compressor := sync.OnceValue(func() *flate.Writer { // it takes a megabyte
			w, _ := flate.NewWriter(nil, flate.BestSpeed) // the level is valid
			return w
		})
		for i := 0; i < len(known) && ctx.Err() == nil; i++ {
			for _, text := range known[i].schemas {
				text.pack(compressor)
			}
		}
	}
}
