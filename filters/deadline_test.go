package filters_test

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/outrigger-project/outrigger/filters"
	"github.com/outrigger-project/outrigger/filters/request"
)

func TestDeadline_IsTheShorterOfTheServersAndTheClients(t *testing.T) {
	for name, tc := range map[string]struct {
		timeout time.Duration
		path    string
		want    string
	}{
		"a minute by default":           {0, configMaps, "1m0s"},
		"as configured":                 {5 * time.Second, configMaps, "5s"},
		"a client shortens it":          {0, configMaps + "?timeout=2s", "2s"},
		"a client cannot lengthen it":   {0, configMaps + "?timeout=1h", "1m0s"},
		"a client cannot lift it":       {0, configMaps + "?timeout=0s", "1m0s"},
		"the operator lifts it":         {-1, configMaps, "none"},
		"a client sets its own":         {-1, configMaps + "?timeout=1h", "1h0m0s"},
		"a watch has none":              {0, configMaps + "?watch=true", "none"},
		"a stream has none":             {0, configMaps + "/a/log", "none"},
		"an object called watchdog has": {0, configMaps + "/watchdog?watch=true", "1m0s"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				cfg := filters.ContextConfig{Timeout: tc.timeout, LongRunning: func(i *request.Info) bool { return i.Subresource == "log" }}
				got := httptest.NewRecorder()
				filters.Context(cfg)(answer(func(r *http.Request) string {
					if deadline, ok := r.Context().Deadline(); ok {
						return time.Until(deadline).String()
					}
					return "none"
				})).ServeHTTP(got, httptest.NewRequest(http.MethodGet, tc.path, nil))
				if got.Body.String() != tc.want {
					t.Errorf("time left = %s, want %s", got.Body, tc.want)
				}
			})
		})
	}
}

func TestDeadline_RefusesATimeoutThatIsNoDuration(t *testing.T) {
	serve(t, filters.Context(filters.ContextConfig{})(answer(ok))).get("/?timeout=30").fails(400, "such as 30s")
}

func TestDeadline_TurnsSilenceInto504AndSparesTheNextRequest(t *testing.T) {
	eachProtocol(t, func(t *testing.T, p protocol) {
		s := p.serve(t, filters.Context(filters.ContextConfig{})(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if _, _ = io.Copy(io.Discard, r.Body); r.URL.Path == "/slow" {
				<-r.Context().Done()
			} else if err := r.Context().Err(); err != nil {
				request.Fail(w, err)
			}
		})))
		s.send("POST", "/slow?timeout=20ms", strings.NewReader("body")).fails(504, "did not finish in time")
		s.send("POST", "/", strings.NewReader("body")).is(200)
	})
}

func TestDeadline_EndsABodyThatNeverComes(t *testing.T) {
	eachProtocol(t, func(t *testing.T, p protocol) {
		s := p.serve(t, filters.Context(filters.ContextConfig{})(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Query().Has("watch") {
				request.Fail(w, apierrors.NewUnauthorized("who are you"))
			} else if _, err := io.ReadAll(r.Body); err != nil {
				request.Fail(w, err)
			}
		})))
		s.send("POST", "/?timeout=20ms", stalled(t)).fails(504, "did not finish in time")
		// On HTTP/1 even a refusal waits for the body.
		s.send("POST", "/a//b", stalled(t)).fails(400, "two slashes")
		s.send("GET", configMaps+"?watch=true", stalled(t)).fails(401, "who are you")
	})
}

func TestDeadline_FreesAHandlerWhoseClientDoesNotRead(t *testing.T) {
	eachProtocol(t, func(t *testing.T, p protocol) {
		ended := make(chan error, 1)
		s := p.serve(t, filters.Context(filters.ContextConfig{})(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			var err error
			for chunk, sent := make([]byte, 1<<20), 0; err == nil && sent < 256; sent++ {
				_, err = w.Write(chunk)
			}
			ended <- err
		})))
		s.stream("GET", "/?timeout=1s")
		if err := <-ended; err == nil || errors.Is(err, http.ErrNotSupported) {
			t.Errorf("write = %v, want it cut off", err)
		}
	})
}

func TestDeadline_DoesNotWaitForABodyThatNobodyReads(t *testing.T) {
	eachProtocol(t, func(t *testing.T, p protocol) {
		s := p.serve(t, filters.Context(filters.ContextConfig{Timeout: time.Hour})(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodPost {
				w.WriteHeader(http.StatusForbidden)
			}
		})))
		for method, want := range map[string]int{http.MethodPost: http.StatusForbidden, http.MethodGet: http.StatusOK} {
			s.send(method, "/", stalled(t)).is(want)
		}
	})
}
