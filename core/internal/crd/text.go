package crd

import (
	"bytes"
	"compress/flate"
	"context"
	"io"
	"sync"
)

// schemaText is a schema as JSON. It is most of what an unused definition costs, and
// shrinks severalfold, so it is compressed as soon as there is time.
type schemaText struct {
	mu   sync.Mutex
	data []byte
	// size is that of the JSON once data is compressed, and zero before.
	size int
}

// read returns the JSON, which must not be changed.
func (t *schemaText) read() ([]byte, error) {
	t.mu.Lock()
	data, size := t.data, t.size
	t.mu.Unlock()
	if size == 0 {
		return data, nil
	}
	text := make([]byte, size)
	_, err := io.ReadFull(flate.NewReader(bytes.NewReader(data)), text)
	return text, err
}

func (t *schemaText) pack(w *flate.Writer) {
	var buf bytes.Buffer
	w.Reset(&buf)
	if _, err := w.Write(t.data); err == nil && w.Close() == nil {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.data, t.size = bytes.Clone(buf.Bytes()), len(t.data)
	}
}

// packer compresses schemas in the background, so that neither a start nor a write
// waits for that.
type packer struct {
	wake chan struct{}

	mu      sync.Mutex
	waiting []*schemaText
}

func newPacker() *packer { return &packer{wake: make(chan struct{}, 1)} }

// hold returns a copy of text.
func (p *packer) hold(text []byte) *schemaText {
	t := &schemaText{data: bytes.Clone(text)}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.waiting = append(p.waiting, t)
	select {
	case p.wake <- struct{}{}:
	default:
	}
	return t
}

func (p *packer) run(ctx context.Context) error {
	for {
		select {
		case <-p.wake:
		case <-ctx.Done():
			return nil
		}
		p.mu.Lock()
		texts := p.waiting
		p.waiting = nil
		p.mu.Unlock()
		w, err := flate.NewWriter(nil, flate.BestSpeed) // not kept, since it takes a megabyte
		if err != nil {
			return err
		}
		for i := 0; i < len(texts) && ctx.Err() == nil; i++ {
			texts[i].pack(w)
		}
	}
}
