package filters_test

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/outrigger-project/outrigger/filters"
	"github.com/outrigger-project/outrigger/filters/request"
)

const configMaps = "/api/v1/namespaces/lab/configmaps"

// protocol is a major version of HTTP.
type protocol int

func eachProtocol(t *testing.T, test func(*testing.T, protocol)) {
	t.Parallel()
	for name, p := range map[string]protocol{"HTTP1": 1, "HTTP2": 2} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, p)
		})
	}
}

// site is a TLS server on loopback, and its client.
type site struct {
	*httptest.Server
	t        *testing.T
	protocol protocol
}

func (p protocol) serve(t *testing.T, h http.Handler) site {
	server := httptest.NewUnstartedServer(h)
	server.EnableHTTP2 = p == 2
	server.TLS = &tls.Config{ClientAuth: tls.RequestClientCert}
	server.Config.ErrorLog = log.New(t.Output(), "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	return site{server, t, p}
}

func serve(t *testing.T, h http.Handler) site { return protocol(2).serve(t, h) }

// open returns a response whose body is unread. Headers are like "Name: value".
func (s site) open(method, path string, body io.Reader, headers ...string) (*http.Response, error) {
	r, err := http.NewRequestWithContext(s.t.Context(), method, s.URL+path, body)
	if err != nil {
		return nil, err
	}
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		r.Header.Add(name, value)
	}
	response, err := s.Client().Do(r)
	if err == nil && response.ProtoMajor != int(s.protocol) {
		s.t.Errorf("the server spoke %s, want HTTP/%d", response.Proto, s.protocol)
	}
	return response, err
}

// stream returns a response that stays open until the test ends.
func (s site) stream(method, path string, headers ...string) io.ReadCloser {
	s.t.Helper()
	response, err := s.open(method, path, nil, headers...)
	if err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(func() { response.Body.Close() })
	if response.StatusCode != http.StatusOK {
		s.t.Fatalf("%s %s = %s, want 200", method, path, response.Status)
	}
	return response.Body
}

type reply struct {
	t      *testing.T
	code   int
	header http.Header
	body   string
}

func (s site) get(path string, headers ...string) reply {
	s.t.Helper()
	return s.send(http.MethodGet, path, nil, headers...)
}

func (s site) send(method, path string, body io.Reader, headers ...string) reply {
	s.t.Helper()
	response, err := s.open(method, path, body, headers...)
	if err != nil {
		s.t.Fatal(err)
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		s.t.Fatal(err)
	}
	return reply{s.t, response.StatusCode, response.Header, string(text)}
}

func (r reply) is(code int) reply {
	r.t.Helper()
	if r.code != code {
		r.t.Fatalf("reply = %d %s, want %d", r.code, r.body, code)
	}
	return r
}

func (r reply) says(body string) {
	r.t.Helper()
	if r.is(http.StatusOK).body != body {
		r.t.Errorf("body = %s, want %s", r.body, body)
	}
}

func (r reply) has(header string, values ...string) reply {
	r.t.Helper()
	if got, want := strings.Join(r.header.Values(header), "\n"), strings.Join(values, "\n"); got != want {
		r.t.Errorf("%s = %q, want %q", header, got, want)
	}
	return r
}

// fails wants a Status whose message holds text.
func (r reply) fails(code int, text string) metav1.Status {
	r.t.Helper()
	r.is(code).has("Content-Type", "application/json")
	var status metav1.Status
	if err := json.Unmarshal([]byte(r.body), &status); err != nil || status.Kind != "Status" || int(status.Code) != code || !strings.Contains(status.Message, text) {
		r.t.Errorf("body = %s, want a Status that says %q", r.body, text)
	}
	return status
}

// answer is a handler that replies with what text returns.
type answer func(*http.Request) string

func (text answer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	_, _ = io.WriteString(w, text(r))
}

func ok(*http.Request) string { return "ok" }

func userName(r *http.Request) string { return request.UserFrom(r.Context()).Name }

// tokenIsName takes a bearer token for a user's name, but for the token "bad".
func tokenIsName(r *http.Request) (*request.User, error) {
	switch name := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "); name {
	case "":
		return nil, nil
	case "bad":
		return nil, errors.New("a reason that is not for the client")
	default:
		return &request.User{Name: name}, nil
	}
}

func as(user string) string { return "Authorization: Bearer " + user }

func allowIf(rule func(filters.Access) bool) filters.Authorizer {
	return func(_ context.Context, a filters.Access) (filters.Decision, error) {
		return filters.Decision{Allowed: rule(a)}, nil
	}
}

// holder keeps a request in progress, for as long as its client likes, if it has ?hold.
func holder(w http.ResponseWriter, r *http.Request) {
	if r.URL.Query().Has("hold") {
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	}
}

// stalled returns a request body that sends nothing.
func stalled(t *testing.T) io.Reader {
	body, writer := io.Pipe()
	context.AfterFunc(t.Context(), func() { writer.Close() })
	return body
}
