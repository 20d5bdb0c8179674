// Package profiling serves Go's profiles where go tool pprof expects them. It stands in
// for net/http/pprof, whose import alone would open them on an embedder's DefaultServeMux.
package profiling

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"net/http"
	"runtime"
	"runtime/pprof"
	"runtime/trace"
	"strconv"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/installers"
)

// Root is the path of the list of profiles.
const Root = "/debug/pprof/"

const (
	maxSeconds = 300
	binaryType = "application/octet-stream"
	textType   = "text/plain; charset=utf-8"
)

// Routes returns the routes below Root.
func Routes() []installers.Route {
	return []installers.Route{
		{Path: Root, Handler: handler(snapshot)},
		{Path: Root + "profile", Handler: recording("30", pprof.StartCPUProfile, pprof.StopCPUProfile), LongRunning: true},
		{Path: Root + "trace", Handler: recording("1", trace.Start, trace.Stop), LongRunning: true},
	}
}

// handler returns an error only if it has sent nothing.
type handler func(http.ResponseWriter, *http.Request, *request.Info) error

func (serve handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	info := request.From(r.Context())
	w.Header().Set("X-Content-Type-Options", "nosniff")
	if info.Verb != "get" {
		w.Header().Set("Allow", "GET, HEAD")
		request.Fail(w, apierrors.NewMethodNotSupported(profiles(), info.Verb))
	} else if err := serve(w, r, info); err != nil {
		request.Fail(w, err)
	}
}

func profiles() schema.GroupResource { return schema.GroupResource{Resource: "profiles"} }

func snapshot(w http.ResponseWriter, _ *http.Request, info *request.Info) error {
	name := strings.TrimPrefix(info.Path, Root)
	if name == "" {
		w.Header().Set("Content-Type", textType)
		for _, profile := range pprof.Profiles() {
			fmt.Fprintln(w, Root+profile.Name())
		}
		fmt.Fprint(w, Root+"profile\n"+Root+"trace\n")
		return nil
	}
	profile := pprof.Lookup(name)
	debug, err := strconv.Atoi(cmp.Or(info.Query.Get("debug"), "0"))
	switch {
	case profile == nil:
		return apierrors.NewNotFound(profiles(), name)
	case err != nil || debug < 0 || debug > 2:
		return apierrors.NewBadRequest("debug must be 0, 1 or 2")
	case info.Query.Has("seconds"):
		return apierrors.NewBadRequest("only profile and trace take seconds; fetch this one twice, and compare with go tool pprof -base")
	}
	if cmp.Or(info.Query.Get("gc"), "0") != "0" {
		runtime.GC()
	}
	w.Header().Set("Content-Type", binaryType)
	if debug > 0 {
		w.Header().Set("Content-Type", textType)
	}
	_ = profile.WriteTo(w, debug) // fails only when the client has gone
	return nil
}

// recording holds its result in memory: the runtime would wait for a client that does
// not read, and nobody else could record meanwhile.
func recording(defaultSeconds string, start func(io.Writer) error, stop func()) handler {
	return func(w http.ResponseWriter, r *http.Request, info *request.Info) error {
		seconds, err := strconv.Atoi(cmp.Or(info.Query.Get("seconds"), defaultSeconds))
		if err != nil || seconds < 1 || seconds > maxSeconds {
			return apierrors.NewBadRequest(fmt.Sprintf("seconds must be a whole number from 1 to %d", maxSeconds))
		}
		result := &tape{full: make(chan struct{})}
		if err := start(result); err != nil {
			return apierrors.NewConflict(profiles(), strings.TrimPrefix(info.Path, Root), fmt.Errorf("%w; wait for that to end", err))
		}
		select {
		case <-time.After(time.Duration(seconds) * time.Second):
		case <-result.full:
		case <-r.Context().Done():
		}
		stop()
		w.Header().Set("Content-Type", binaryType)
		_, _ = result.data.WriteTo(w) // fails only when the client has gone
		return nil
	}
}

// maxTape is the size at which a recording ends early.
const maxTape = 16 << 20

type tape struct {
	data bytes.Buffer
	full chan struct{}
}

func (t *tape) Write(p []byte) (int, error) {
	if t.data.Len() < maxTape && t.data.Len()+len(p) >= maxTape {
		close(t.full)
	}
	return t.data.Write(p)
}
