package authz

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/outrigger-project/outrigger/filters"
	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/internal/standing"
)

const (
	allow   = `{"status":{"allowed":true}}`
	deny    = `{"status":{"allowed":false,"denied":true,"reason":"not on Sundays"}}`
	abstain = `{"status":{"allowed":false}}`
	hang    = "hang"
)

func write(t *testing.T, path, text string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func kubeconfigOf(cluster, user string) string {
	return "\ufeffapiVersion: v1\r\nkind: Config\r\ncurrent-context: c\r\ncontexts: [{name: c, context: {cluster: a, user: b}}]\r\n" +
		"clusters: [{name: a, cluster: {" + cluster + "}}]\r\nusers: [{name: b, user: {" + user + "}}]\r\n"
}

// hook is a webhook on pipes, so that it can run on a bubble's clock.
type hook struct {
	*Remote
	answer atomic.Value
	calls  atomic.Int64
	log    strings.Builder
	conns  chan net.Conn
}

func (h *hook) Accept() (net.Conn, error) {
	if conn, ok := <-h.conns; ok {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func (h *hook) Close() error   { close(h.conns); return nil }
func (h *hook) Addr() net.Addr { return &net.UnixAddr{} }

func (h *hook) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	h.calls.Add(1)
	_, _ = io.Copy(io.Discard, r.Body)
	time.Sleep(time.Microsecond) // all callers arrive first
	if h.answer.Load() == hang {
		<-r.Context().Done()
	}
	fmt.Fprint(w, h.answer.Load())
}

func startHook(t *testing.T, answer string, allowedTTL time.Duration) *hook {
	h := &hook{conns: make(chan net.Conn)}
	h.answer.Store(answer)
	var err error
	h.Remote, err = NewRemote(RemoteConfig{
		File:       write(t, filepath.Join(t.TempDir(), "config"), kubeconfigOf("server: http://localhost", "")),
		AllowedTTL: allowedTTL, RefusedTTL: 30 * time.Second, Log: slog.New(slog.NewTextHandler(&h.log, nil)),
	})
	if err != nil {
		t.Fatal(err)
	}
	h.target.transport.DialContext = func(context.Context, string, string) (net.Conn, error) {
		near, far := net.Pipe()
		h.conns <- far
		return near, nil
	}
	server := &http.Server{Handler: h}
	go func() { _ = server.Serve(h) }()
	synctest.Wait()
	t.Cleanup(func() { server.Close() })
	return h
}

func getsSecret(name string, groups ...string) filters.Access {
	return filters.Access{User: &request.User{Name: name, Groups: groups}, Verb: "get", Version: "v1", Resource: "secrets", Namespace: "lab", Name: "a"}
}

func TestRemote_KeepsEachAnswerForItsTime(t *testing.T) {
	for answer, ttl := range map[string]time.Duration{allow: 5 * time.Minute, deny: 30 * time.Second, abstain: 30 * time.Second} {
		synctest.Test(t, func(t *testing.T) {
			h := startHook(t, answer, 5*time.Minute)
			for _, step := range []struct {
				wait  time.Duration
				user  string
				calls int64
			}{{0, "ann", 1}, {ttl - time.Second, "ann", 1}, {0, "bob", 2}, {2 * time.Second, "ann", 3}} {
				time.Sleep(step.wait)
				var group sync.WaitGroup
				for range 10 {
					group.Go(func() {
						if d, err := h.Authorize(t.Context(), getsSecret(step.user)); err != nil || d.Allowed != (answer == allow) || d.Denied != (answer == deny) {
							t.Errorf("%s reads as %+v, %v", answer, d, err)
						}
					})
				}
				if group.Wait(); h.calls.Load() != step.calls {
					t.Errorf("%s, %+v: %d calls", answer, step, h.calls.Load())
				}
			}
		})
	}
}

func TestRemote_FailsInBoundedTimeAndHeals(t *testing.T) {
	for _, answer := range []string{hang, "", "<html>", "{}", `{"status":{"allowed":"yes"}}`, strings.Repeat(" ", maxAnswer) + allow} {
		synctest.Test(t, func(t *testing.T) {
			h := startHook(t, answer, time.Minute)
			for range 2 {
				start := time.Now()
				if d, err := h.Authorize(t.Context(), getsSecret("ann")); d.Allowed || !apierrors.IsServiceUnavailable(err) || time.Since(start) > callTimeout {
					t.Errorf("%.20q: %+v, %v after %v; want a 503", answer, d, err, time.Since(start))
				}
			}
			h.answer.Store(allow)
			if d, err := h.Authorize(t.Context(), getsSecret("ann")); !d.Allowed || strings.Count(h.log.String(), "\n") != 2 {
				t.Errorf("%.20q: once mended, %+v, %v, with the log %s", answer, d, err, &h.log)
			}
		})
	}
}

func TestRemote_EndsAStreamWhenItsConsentRunsOut(t *testing.T) {
	for ttl, want := range map[time.Duration]time.Duration{time.Minute: time.Minute, -1: minStanding} {
		synctest.Test(t, func(t *testing.T) {
			h, start := startHook(t, allow, ttl), time.Now()
			ctx, stream := standing.Open(t.Context())
			defer stream.Close()
			if err := standing.Check(ctx, func(ctx context.Context) error {
				return filters.Authorizer(h.Authorize).Require(ctx, getsSecret("ann"))
			}); err != nil {
				t.Fatal(err)
			}
			h.answer.Store(deny)
			<-ctx.Done()
			if got := time.Since(start).Round(time.Second); got != want || !apierrors.IsForbidden(context.Cause(ctx)) {
				t.Errorf("the stream ended after %v with %v, want %v", got, context.Cause(ctx), want)
			}
		})
	}
}

func TestRemote_CallsAsItsKubeconfigSays(t *testing.T) {
	seen := make(chan string, 1)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		seen <- fmt.Sprintf("%s %s %s", r.URL.Path, r.Header.Get("Authorization"), body)
		fmt.Fprint(w, allow)
	}))
	server.TLS = &tls.Config{ClientAuth: tls.RequireAnyClientCert}
	server.StartTLS()
	defer server.Close()
	dir := t.TempDir()
	cert := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	key, _ := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	write(t, dir+"/cert.pem", string(cert)+string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	write(t, dir+"/token", "s3cret\r\n")
	remote, err := NewRemote(RemoteConfig{File: write(t, dir+"/config", kubeconfigOf(
		"server: "+server.URL+"/review, certificate-authority-data: "+base64.StdEncoding.EncodeToString(cert),
		"client-certificate: cert.pem, client-key: cert.pem, tokenFile: token",
	)), Log: slog.New(slog.NewTextHandler(t.Output(), nil))})
	if err != nil {
		t.Fatal(err)
	}
	if d, err := remote.Authorize(t.Context(), getsSecret("ann", "ops")); !d.Allowed {
		t.Fatalf("Authorize = %+v, %v", d, err)
	}
	const want = `/review Bearer s3cret {"kind":"SubjectAccessReview","apiVersion":"authorization.k8s.io/v1","metadata":{},"spec":{"resourceAttributes":` +
		`{"namespace":"lab","verb":"get","version":"v1","resource":"secrets","name":"a"},"user":"ann","groups":["ops"]},"status":{"allowed":false}}`
	if got := <-seen; got != want {
		t.Errorf("the webhook got %s, want %s", got, want)
	}
}

func TestNewRemote_RefusesWhatItCannotFollow(t *testing.T) {
	const server = "server: https://localhost"
	for want, text := range map[string]string{
		`no context named ""`:      "",
		`no user named "b"`:        strings.Replace(kubeconfigOf(server, ""), "name: b", "name: x", 1),
		`unknown field "exec"`:     kubeconfigOf(server, "token: s3cret, exec: {command: login}"),
		"insecure-skip-tls-verify": kubeconfigOf(server+", insecure-skip-tls-verify: true", ""),
		"use https":                kubeconfigOf("server: http://192.0.2.1", ""),
		"without a password":       kubeconfigOf("server: 'https://ann:s3cret@localhost'", ""),
		"holds no certificate":     kubeconfigOf(server+", certificate-authority: config", ""),
		"and its key":              kubeconfigOf(server, "client-certificate: config"),
		"remove one":               kubeconfigOf(server, "token: s3cret, tokenFile: config"),
		"no such file":             kubeconfigOf(server, "tokenFile: absent"),
	} {
		path := write(t, filepath.Join(t.TempDir(), "config"), text)
		_, err := NewRemote(RemoteConfig{File: path})
		if text := fmt.Sprint(err); !strings.Contains(text, want) || !strings.Contains(text, path) || strings.Contains(text, "s3cret") {
			t.Errorf("error = %v, want %q with the path and no secret", err, want)
		}
	}
}
