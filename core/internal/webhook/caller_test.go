package webhook_test

import (
	"bytes"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/outrigger-project/outrigger/core/internal/webhook"
	"github.com/outrigger-project/outrigger/core/internal/webhook/webhooktest"
)

func call(t *testing.T, to webhook.Endpoint, timeout time.Duration) error {
	t.Helper()
	var caller webhook.Caller
	defer caller.Close()
	return caller.Call(t.Context(), to, timeout, "hello", new(string))
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("Call = %v, want an error with %q", err, part)
	}
}

func TestCaller_KeepsAConnectionUntilClosed(t *testing.T) {
	to := webhooktest.Review(t, func(r *http.Request, text *string) { *text = r.RemoteAddr + " " + r.URL.RawQuery })
	var caller webhook.Caller
	defer caller.Close()
	ask := func() (reply string) {
		if err := caller.Call(t.Context(), to, 30*time.Second, "hello", &reply); err != nil {
			t.Fatal(err)
		}
		return reply
	}
	// net/http gives a connection up if its own writer is 50 ms late to report.
	first, second := ask(), ask()
	for n := 0; second != first && n < 10; n++ {
		first, second = second, ask()
	}
	if second != first || !strings.HasSuffix(first, " timeout=30s") {
		t.Errorf("replies %q and %q, want one address and the timeout", first, second)
	}
	caller.Close()
	if ask() == first {
		t.Error("the connection outlived Close")
	}
}

func TestCaller_RefusesBadReplies(t *testing.T) {
	for want, handler := range map[string]http.HandlerFunc{
		`status 503: "busy"`: func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "busy", http.StatusServiceUnavailable) },
		"decode reply":       func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "<html>") },
		"larger than": func(w http.ResponseWriter, _ *http.Request) {
			for chunk := bytes.Repeat([]byte(" "), 1<<16); ; {
				if _, err := w.Write(chunk); err != nil {
					return
				}
			}
		},
	} {
		t.Run(want, func(t *testing.T) { wantError(t, call(t, webhooktest.Serve(t, handler), time.Minute), want) })
	}
}

func TestCaller_GivesUpOnAReplyThatNeverEnds(t *testing.T) {
	to := webhooktest.Serve(t, func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	})
	wantError(t, call(t, to, 200*time.Millisecond), "deadline exceeded")
}

func TestCaller_FollowsNoRedirect(t *testing.T) {
	var calls atomic.Int32
	to := webhooktest.Serve(t, func(w http.ResponseWriter, r *http.Request) {
		calls.Add(1)
		http.Redirect(w, r, "/elsewhere", http.StatusTemporaryRedirect)
	})
	wantError(t, call(t, to, time.Minute), "status 307")
	if calls.Load() != 1 {
		t.Errorf("%d calls, want 1", calls.Load())
	}
}

func TestCaller_CleansThePath(t *testing.T) {
	paths := make(chan string, 1)
	root := webhooktest.Serve(t, func(w http.ResponseWriter, r *http.Request) {
		paths <- r.RequestURI
		_, _ = w.Write([]byte(`"done"`))
	})
	for given, want := range map[string]string{"": "/", "//check": "/check", "/check/": "/check", "/a/../b%20c": "/b%20c"} {
		to := root
		to.URL += given
		if err := call(t, to, time.Minute); err != nil {
			t.Fatal(err)
		}
		if got := <-paths; got != want+"?timeout=1m0s" {
			t.Errorf("a URL with the path %q is called at %s, want %s", given, got, want)
		}
	}
}

func TestCaller_RefusesBadEndpoints(t *testing.T) {
	good := webhooktest.Serve(t, func(http.ResponseWriter, *http.Request) { t.Error("the webhook was reached") })
	for want, to := range map[string]webhook.Endpoint{
		"certificate":          {URL: good.URL},
		"no PEM certificate":   {URL: good.URL, CABundle: []byte("\n")},
		"start with https://":  {URL: strings.Replace(good.URL, "https", "http", 1)},
		"set clientConfig.url": {Service: "a/b"},
	} {
		t.Run(want, func(t *testing.T) { wantError(t, call(t, to, time.Minute), want) })
	}
}
