// Package wire speaks plain HTTP to a Kubernetes-style API and checks the
// replies. A failed check ends the test, so checks belong on its goroutine.
//
// Bodies and patterns are written as the inside of a YAML flow mapping:
//
//	maps.Create("a", `data: {k: v}`).Is(201).Has(`metadata: {name: a}`)
package wire

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/rest"
)

// Patience bounds every wait. It only decides when a broken test gives up.
const Patience = 90 * time.Second

// The time between two tries doubles within these bounds.
const firstPause, longestPause = 5 * time.Millisecond, 250 * time.Millisecond

// Media types.
const (
	JSON           = "application/json"
	YAML           = "application/yaml"
	Protobuf       = "application/vnd.kubernetes.protobuf"
	MergePatch     = "application/merge-patch+json"
	JSONPatch      = "application/json-patch+json"
	StrategicPatch = "application/strategic-merge-patch+json"
	ApplyPatch     = "application/apply-patch+yaml"
	Table          = JSON + ";as=Table;v=v1;g=meta.k8s.io"
	Metadata       = JSON + ";as=PartialObjectMetadata;v=v1;g=meta.k8s.io"
)

// Client sends requests as one user. Its methods return changed copies.
type Client struct {
	t      testing.TB
	host   string
	http   *http.Client
	header http.Header
	// patient has Do wait for its turn at a busy server.
	patient bool
}

// New returns a client that follows no redirect and retries nothing.
func New(t testing.TB, config *rest.Config) Client {
	t.Helper()
	transport, err := rest.TransportFor(config)
	if err != nil {
		t.Fatal(err)
	}
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return Client{t: t, host: config.Host, http: &http.Client{Transport: transport, CheckRedirect: stay}, header: http.Header{}}
}

// WithToken returns a client whose only credential is token, which may be empty.
func WithToken(t testing.TB, config *rest.Config, token string) Client {
	t.Helper()
	config = rest.AnonymousClientConfig(config)
	config.BearerToken = token
	return New(t, config)
}

// Header adds a header to every request.
func (c Client) Header(name string, values ...string) Client {
	c.header = c.header.Clone()
	for _, v := range values {
		c.header.Add(name, v)
	}
	return c
}

// Patient repeats a request for as long as it is answered with 429. It is for tests
// that share a server, and so its limits.
func (c Client) Patient() Client {
	c.patient = true
	return c
}

// As impersonates a user.
func (c Client) As(user string, groups ...string) Client {
	return c.Header("Impersonate-User", user).Header("Impersonate-Group", groups...)
}

// Fetch gets a path.
func (c Client) Fetch(path string) Reply {
	c.t.Helper()
	return c.Do(http.MethodGet, path, "", "")
}

// Do sends body as it is. It is safe on any goroutine: a request that gets no
// answer returns a Reply with Err set, which fails every check.
func (c Client) Do(method, path, contentType, body string) Reply {
	// Not the test's context: clean-ups send requests after that has ended.
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		if reply := c.send(ctx, method, path, contentType, body); !c.patient || reply.Code != http.StatusTooManyRequests {
			return reply
		}
		time.Sleep(pause)
	}
}

func (c Client) send(ctx context.Context, method, path, contentType, body string) Reply {
	reply := Reply{t: c.t, origin: method + " " + path}
	resp, err := c.open(ctx, method, path, contentType, body)
	if err != nil {
		reply.Err = err
		return reply
	}
	defer resp.Body.Close()
	reply.read(resp)
	return reply
}

func (c Client) open(ctx context.Context, method, path, contentType, body string) (*http.Response, error) {
	var reader io.Reader
	if body != "" {
		reader = strings.NewReader(body)
	}
	req, err := http.NewRequestWithContext(ctx, method, c.host+strings.ReplaceAll(path, " ", "%20"), reader)
	if err != nil {
		return nil, err
	}
	req.Header = c.header.Clone()
	if contentType != "" {
		req.Header.Set("Content-Type", contentType)
	}
	return c.http.Do(req)
}

// Eventually calls check until it returns nil.
func Eventually(t testing.TB, check func() error) {
	t.Helper()
	deadline := time.Now().Add(Patience)
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("after %s: %v", Patience, err)
		}
		time.Sleep(pause)
	}
}

// Holds turns a condition into an error, for Eventually.
func Holds(condition bool, format string, args ...any) error {
	if condition {
		return nil
	}
	return fmt.Errorf(format, args...)
}
