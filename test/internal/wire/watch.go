package wire

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"testing"
	"time"

	kjson "k8s.io/apimachinery/pkg/util/json"
)

// Watch is an open watch. Nothing is read from it until a test asks.
type Watch struct {
	t      testing.TB
	origin string
	events *json.Decoder
	cancel func()
}

// Watch opens a watch that lasts until the test ends.
func (r Resource) Watch(query string) Watch {
	r.t.Helper()
	return r.Stream(r.With("watch=true").With(query).url(""))
}

// Stream opens a watch at any path.
func (c Client) Stream(path string) Watch {
	c.t.Helper()
	ctx, cancel := context.WithCancel(c.t.Context())
	defer time.AfterFunc(Patience, cancel).Stop()
	resp, err := c.open(ctx, http.MethodGet, path, "", "")
	if err != nil {
		c.t.Fatalf("GET %s: %v", path, err)
	}
	c.t.Cleanup(func() { resp.Body.Close() })
	if resp.StatusCode != http.StatusOK {
		reply := Reply{t: c.t, origin: "GET " + path}
		reply.read(resp)
		reply.Is(http.StatusOK)
	}
	return Watch{t: c.t, origin: "GET " + path, events: json.NewDecoder(resp.Body), cancel: cancel}
}

// Read returns the next event's type and object. The error is io.EOF once the
// server has ended the stream in good order.
func (w Watch) Read() (string, Reply, error) {
	defer time.AfterFunc(Patience, w.cancel).Stop()
	var event struct {
		Type   string          `json:"type"`
		Object json.RawMessage `json:"object"`
	}
	if err := w.events.Decode(&event); err != nil {
		return "", Reply{}, err
	}
	reply := Reply{Code: http.StatusOK, Body: event.Object, t: w.t, origin: w.origin + ": " + event.Type + " event"}
	err := kjson.Unmarshal(event.Object, &reply.Object)
	return event.Type, reply, err
}

// Next checks the next event's type, and its object against a pattern. It
// passes over bookmarks, which may come at any time, unless it expects one.
func (w Watch) Next(eventType, pattern string) Reply {
	w.t.Helper()
	for {
		got, object, err := w.Read()
		switch {
		case err != nil:
			w.t.Fatalf("%s: %v, want a %s event", w.origin, err, eventType)
		case got == eventType:
			return object.Has(pattern)
		case got != "BOOKMARK":
			w.t.Fatal(object.errorf("want %s", eventType))
		}
	}
}

// Sees is Next for an object of this name.
func (w Watch) Sees(eventType, name string) Reply {
	w.t.Helper()
	return w.Next(eventType, "metadata: {name: "+name+"}")
}

// Ends checks that the server ends the stream, with only bookmarks before that.
func (w Watch) Ends() {
	w.t.Helper()
	for {
		got, object, err := w.Read()
		switch {
		case errors.Is(err, io.EOF):
			return
		case err != nil:
			w.t.Fatalf("%s: %v, want a clean end", w.origin, err)
		case got != "BOOKMARK":
			w.t.Fatal(object.errorf("want the end of the stream"))
		}
	}
}
