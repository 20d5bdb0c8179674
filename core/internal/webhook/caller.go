// Package webhook makes the server's calls to other people's HTTPS servers. The
// packages below it speak the conversion and admission protocols.
package webhook

import (
	"bytes"
	"context"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/json"
)

const (
	// A reply may hold replyFactor times its request, and replySlack bytes more.
	replyFactor = 4
	replySlack  = 4 << 20
	// maxPools keeps rotated CA bundles from piling up.
	maxPools = 64
	// maxExcerpt bounds what an error quotes of a reply.
	maxExcerpt = 256
)

// Caller posts JSON to webhooks, with bounds on time and size. It follows no
// redirect and uses no proxy, so a review goes only where it was addressed. The
// zero value is ready, and safe for concurrent use.
type Caller struct {
	mu    sync.Mutex
	pools map[[sha256.Size]byte]*http.Transport // by CA bundle
}

// Call posts request to the endpoint, and decodes the answer into reply.
func (c *Caller) Call(ctx context.Context, to Endpoint, timeout time.Duration, request, reply any) error {
	if err := to.Callable(); err != nil {
		return err
	}
	pool, err := c.pool(to.CABundle)
	if err != nil {
		return err
	}
	body, err := json.Marshal(request)
	if err != nil {
		return fmt.Errorf("encode request: %w", err)
	}
	target, err := url.Parse(to.URL)
	if err != nil {
		return err
	}
	// As in Kubernetes, the query tells the webhook how long it has, and the path is
	// cleaned: envtest writes //validate, which a Go server would redirect.
	target.Path, target.RawPath, target.RawQuery = path.Join("/", target.Path), "", "timeout="+timeout.String()
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	answer, err := post(ctx, pool, target.String(), body)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(answer, reply); err != nil {
		return fmt.Errorf("decode reply: %w", err)
	}
	return nil
}

// Close drops the idle connections, and those in use once their calls end.
func (c *Caller) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.dropPools()
}

func (c *Caller) dropPools() {
	for _, pool := range c.pools {
		pool.CloseIdleConnections()
	}
	c.pools = nil
}

func (c *Caller) pool(caBundle []byte) (*http.Transport, error) {
	key := sha256.Sum256(caBundle)
	c.mu.Lock()
	defer c.mu.Unlock()
	if pool := c.pools[key]; pool != nil {
		return pool, nil
	}
	roots, err := Roots(caBundle)
	if err != nil {
		return nil, err
	}
	if len(c.pools) >= maxPools {
		c.dropPools()
	}
	if c.pools == nil {
		c.pools = map[[sha256.Size]byte]*http.Transport{}
	}
	c.pools[key] = &http.Transport{
		TLSClientConfig:        &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12},
		TLSHandshakeTimeout:    30 * time.Second, // a dial outlives the call that began it
		IdleConnTimeout:        90 * time.Second,
		MaxIdleConnsPerHost:    16,
		MaxResponseHeaderBytes: 64 << 10,
		DisableCompression:     true,
	}
	return c.pools[key], nil
}

// Roots reads a caBundle. For an empty one it returns nil, which stands for the
// system's roots.
func Roots(caBundle []byte) (*x509.CertPool, error) {
	if len(caBundle) == 0 {
		return nil, nil
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(caBundle) {
		return nil, errors.New("caBundle holds no PEM certificate")
	}
	return roots, nil
}

func post(ctx context.Context, pool *http.Transport, target string, body []byte) ([]byte, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, target, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header = http.Header{
		"Accept":       {"application/json"},
		"Content-Type": {"application/json"},
		"User-Agent":   {"outrigger"},
		// This is not sent. It allows a second try when the webhook has just
		// closed an idle connection.
		"Idempotency-Key": nil,
	}
	client := http.Client{
		Transport:     pool,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	resp, err := client.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	limit := replySlack + replyFactor*int64(len(body))
	answer, err := io.ReadAll(io.LimitReader(resp.Body, limit+1))
	if err == nil {
		err = ctx.Err() // a webhook that sees us hang up may end its reply in good form
	}
	switch {
	case resp.StatusCode/100 != 2:
		return nil, fmt.Errorf("the webhook answered with status %d: %q", resp.StatusCode, bytes.TrimSpace(answer[:min(len(answer), maxExcerpt)]))
	case err != nil:
		return nil, fmt.Errorf("read reply: %w", err)
	case int64(len(answer)) > limit:
		return nil, fmt.Errorf("read reply: it is larger than %d bytes", limit)
	}
	return answer, nil
}
