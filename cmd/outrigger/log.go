package main

import (
	"io"
	"sync"
)

// heldWriter keeps back the log of a start-up, so that one that fails says a
// single line, and never that it is serving.
type heldWriter struct {
	to io.Writer

	mu       sync.Mutex
	held     []byte
	released bool
}

func (w *heldWriter) Write(data []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.released {
		return w.to.Write(data)
	}
	w.held = append(w.held, data...)
	return len(data), nil
}

func (w *heldWriter) release() {
	w.mu.Lock()
	defer w.mu.Unlock()
	_, _ = w.to.Write(w.held) // there is nowhere else to say that the log is broken
	w.held, w.released = nil, true
}
