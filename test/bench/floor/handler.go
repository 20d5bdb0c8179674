package main

import (
	"bufio"
	"bytes"
	"io"
	"net/http"
	"strings"
)

// handler keeps objects under their paths. It ignores errors in writing a reply, which mean that the client has gone.
type handler struct {
	authorized map[string]bool
	store      *store
}

func (h handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	switch {
	case !h.authorized[r.Header.Get("Authorization")]:
		w.WriteHeader(http.StatusUnauthorized)
	case r.Method != http.MethodGet:
		h.write(w, r)
	case r.URL.Query().Has("watch"):
		h.watch(w, r)
	default:
		h.read(w, r)
	}
}

func (h handler) write(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	key, status := r.URL.Path, http.StatusOK
	if r.Method == http.MethodPost {
		_, name, _ := bytes.Cut(body, []byte(`"name":"`))
		name, _, _ = bytes.Cut(name, []byte(`"`))
		key, status = key+"/"+string(name), http.StatusCreated
	}
	if err := h.store.put(key, body); err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.WriteHeader(status)
	_, _ = w.Write(body)
}

// read serves the object at a path, or else those below it.
func (h handler) read(w http.ResponseWriter, r *http.Request) {
	if object := h.store.get(r.URL.Path); object != nil {
		_, _ = w.Write(object)
		return
	}
	query := r.URL.Query()
	var label []byte
	if key, value, ok := strings.Cut(query.Get("labelSelector"), "="); ok {
		label = []byte(`"` + key + `":"` + value + `"`)
	}
	out := bufio.NewWriterSize(w, 64<<10)
	_, _ = out.WriteString(`{"items":[`)
	separator := ""
	h.store.scan(r.URL.Path+"/", func(object []byte) bool {
		if metadata, _, _ := bytes.Cut(object, []byte("}")); bytes.Contains(metadata, label) {
			_, _ = out.WriteString(separator)
			_, _ = out.Write(object)
			separator = ","
		}
		return !query.Has("limit")
	})
	_, _ = out.WriteString("]}")
	_ = out.Flush()
}

func (h handler) watch(w http.ResponseWriter, r *http.Request) {
	flusher := http.NewResponseController(w)
	for e := h.store.upcoming.Load(); flusher.Flush() == nil; e = e.next {
		select {
		case <-e.ready:
			_, _ = w.Write(e.lines)
		case <-r.Context().Done():
			return
		}
	}
}
