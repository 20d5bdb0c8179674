package filters_test

import (
	"context"
	"io"
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/outrigger-project/outrigger/filters"
	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/internal/standing"
)

// warden lets ann do everything, until it loses her groups or one verb.
type warden struct {
	grounds standing.Grounds
	lost    atomic.Value
}

func (w *warden) lose(what string) {
	w.lost.Store(what)
	w.grounds.ChangedAll()
}

func (w *warden) before(t *testing.T, h http.HandlerFunc) http.Handler {
	chain, err := filters.Chain(filters.Config{
		Context: filters.ContextConfig{LongRunning: func(*request.Info) bool { return true }},
		Authenticate: func(r *http.Request) (*request.User, error) {
			switch w.grounds.Note(r.Context(), "user"); {
			case r.Header.Get("Authorization") == "" || w.lost.Load() == "token":
				return nil, nil
			case w.lost.Load() == "groups":
				return &request.User{Name: "ann"}, nil
			}
			return &request.User{Name: "ann", Groups: []string{"ops"}}, nil
		},
		Authorize: func(ctx context.Context, a filters.Access) (filters.Decision, error) {
			w.grounds.Note(ctx, "rights")
			return filters.Decision{Allowed: w.lost.Load() != a.Verb}, nil
		},
	}, h)
	if err != nil {
		t.Fatal(err)
	}
	return chain
}

func TestChain_SendsNothingOnceAStreamHasLostItsStanding(t *testing.T) {
	eachProtocol(t, func(t *testing.T, p protocol) {
		for lost, want := range map[string]string{"nothing": "before after", "token": "before ", "groups": "before ", "get": "before ", "impersonate": "before "} {
			var w warden
			s := p.serve(t, w.before(t, func(out http.ResponseWriter, _ *http.Request) {
				_, _ = io.WriteString(out, "before ")
				w.lose(lost)
				_, _ = io.WriteString(out, "after")
			}))
			if got := s.get("/log", "Authorization: Bearer ann", "Impersonate-User: bob").is(200).body; got != want {
				t.Errorf("with %s lost, the stream is %q, want %q", lost, got, want)
			}
		}
	})
}

func TestChain_SaysWhyAStreamEndsThatHasNotBegun(t *testing.T) {
	eachProtocol(t, func(t *testing.T, p protocol) {
		var w warden
		s := p.serve(t, w.before(t, func(out http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodGet {
				w.lose("get")
				<-r.Context().Done()
			}
			if err := r.Context().Err(); err != nil {
				request.Fail(out, err)
			}
		}))
		s.get("/log", "Authorization: Bearer ann").fails(403, "cannot get")
		s.send(http.MethodPost, "/log", nil, "Authorization: Bearer ann").is(200) // the connection is still good
	})
}

func TestChain_WakesAStreamThatWaitsForItsClient(t *testing.T) {
	eachProtocol(t, func(t *testing.T, p protocol) {
		var w warden
		s := p.serve(t, w.before(t, func(_ http.ResponseWriter, r *http.Request) {
			w.lose("post")
			_, _ = io.Copy(io.Discard, r.Body)
		}))
		body, silent := io.Pipe()
		defer silent.Close()
		s.send(http.MethodPost, "/console", body, "Authorization: Bearer ann").fails(403, "cannot post")
	})
}

func TestChain_ClosesAHijackedStream(t *testing.T) {
	var w warden
	s := protocol(1).serve(t, w.before(t, func(out http.ResponseWriter, _ *http.Request) {
		conn, _, err := http.NewResponseController(out).Hijack()
		if err != nil {
			t.Error(err)
			return
		}
		_, _ = io.WriteString(conn, "HTTP/1.1 200 OK\r\n\r\nhello")
		w.lose("token")
		_, _ = io.Copy(io.Discard, conn)
	}))
	s.get("/console", "Authorization: Bearer ann").says("hello")
}
