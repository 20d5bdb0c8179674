package loopback

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"

	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/internal/leaktest"
)

func TestMain(m *testing.M) { os.Exit(leaktest.Run(m)) }

func call(ctx context.Context, t *testing.T, wire *Wire, body io.Reader, handler http.HandlerFunc) (*http.Response, error) {
	t.Helper()
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://outrigger/", body)
	if err != nil {
		t.Fatal(err)
	}
	return wire.To(handler).RoundTrip(req)
}

func TestWire_StreamsBothWays(t *testing.T) {
	wire := NewWire()
	defer wire.Close()
	body, speak := io.Pipe()
	resp, err := call(t.Context(), t, wire, body, func(w http.ResponseWriter, r *http.Request) {
		w.WriteHeader(http.StatusAccepted)
		_, _ = io.Copy(w, r.Body)
	})
	if err != nil || resp.StatusCode != http.StatusAccepted {
		t.Fatalf("reply = %v, %v", resp, err)
	}
	defer resp.Body.Close()
	echo := bufio.NewScanner(resp.Body)
	for _, word := range []string{"one", "two"} {
		fmt.Fprintln(speak, word)
		if echo.Scan(); echo.Text() != word {
			t.Fatalf("heard %q, %v; want %q", echo.Text(), echo.Err(), word)
		}
	}
	_ = speak.Close()
	if echo.Scan() || echo.Err() != nil {
		t.Errorf("heard %q, %v; want a clean end", echo.Text(), echo.Err())
	}
}

func TestWire_NeverShowsAnAbortedReplyAsWhole(t *testing.T) {
	wire := NewWire()
	defer wire.Close()
	resp, err := call(t.Context(), t, wire, nil, func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, "half")
		panic(http.ErrAbortHandler)
	})
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	if text, err := io.ReadAll(resp.Body); err == nil {
		t.Errorf("read %q and no error", text)
	}
}

func TestWire_EndsAHandlerWhoseClientHasLeft(t *testing.T) {
	for name, leave := range map[string]func(*Wire, *http.Response, context.CancelFunc){
		"by closing the body":   func(_ *Wire, resp *http.Response, _ context.CancelFunc) { _ = resp.Body.Close() },
		"by ending its context": func(_ *Wire, _ *http.Response, cancel context.CancelFunc) { cancel() },
		"with the server":       func(wire *Wire, _ *http.Response, _ context.CancelFunc) { wire.Close() },
	} {
		t.Run(name, func(t *testing.T) {
			wire, failure := NewWire(), make(chan error, 1)
			defer wire.Close()
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			resp, err := call(ctx, t, wire, nil, func(w http.ResponseWriter, _ *http.Request) { //nolint:bodyclose // one way to leave
				_, err := fmt.Fprint(w, "never read")
				failure <- err
			})
			if err != nil {
				t.Fatal(err)
			}
			if leave(wire, resp, cancel); <-failure == nil {
				t.Error("the write succeeded")
			}
		})
	}
}

func TestWire_TellsAWriterThatItsClientHasLeft(t *testing.T) {
	wire, written := NewWire(), make(chan error, 1)
	defer wire.Close()
	resp, err := call(t.Context(), t, wire, nil, func(w http.ResponseWriter, _ *http.Request) {
		_, err := io.WriteString(w, "never read")
		written <- err
	})
	if err != nil {
		t.Fatal(err)
	}
	resp.Body.Close()
	if err := <-written; !errors.Is(err, context.Canceled) || request.StatusOf(err).Code == http.StatusInternalServerError {
		t.Errorf("the write gave %v, which passes for a fault of the server", err)
	}
}

func TestWire_RefusesCallsOnceClosed(t *testing.T) {
	wire := NewWire()
	wire.Close()
	if _, err := call(t.Context(), t, wire, nil, http.NotFound); !errors.Is(err, ErrClosed) { //nolint:bodyclose // there is none
		t.Errorf("call = %v, want ErrClosed", err)
	}
}

func TestAs_LendsACallerOnlyWhileItsRequestLasts(t *testing.T) {
	api := As(&request.User{Name: "plugin"}, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, From(r.Context()).User.Name, " ", request.From(r.Context()))
	}))
	ask := func(ctx context.Context, asCaller string) string {
		w, r := httptest.NewRecorder(), httptest.NewRequestWithContext(ctx, http.MethodGet, "/", http.NoBody)
		r.Header.Set(asCallerHeader, asCaller)
		if api.ServeHTTP(w, r); w.Code != http.StatusOK {
			return http.StatusText(w.Code)
		}
		return w.Body.String()
	}
	ctx, end := context.WithCancel(request.NewContext(t.Context(), &request.Info{User: &request.User{Name: "ann"}}))
	var kept context.Context
	keeper := Track(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { kept = context.WithoutCancel(r.Context()) }))
	keeper.ServeHTTP(nil, httptest.NewRequestWithContext(ctx, http.MethodGet, "/", http.NoBody))

	got := []string{ask(kept, ""), ask(kept, "true"), ask(t.Context(), "true")}
	end()
	if got, want := fmt.Sprint(append(got, ask(kept, "true"))), "[plugin <nil> ann <nil> Forbidden Forbidden]"; got != want {
		t.Errorf("answers = %s, want %s", got, want)
	}
}
