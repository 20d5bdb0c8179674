// Package client is an API client that does as little as it can, since it shares the machine with what it measures.
package client

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net/http"
	"os"
	"sync"
)

// Client is one user on one HTTP/2 connection. It asks for no compression, and never retries.
type Client struct {
	transport              *http.Transport
	address, authorization string

	mu   sync.Mutex
	conn *http.ClientConn
}

// Dial connects to address, and trusts the authority in caFile.
func Dial(ctx context.Context, address, caFile, token string) (*Client, error) {
	pem, err := os.ReadFile(caFile)
	if err != nil {
		return nil, err
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(pem)
	transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, DisableCompression: true, Protocols: new(http.Protocols)}
	transport.Protocols.SetHTTP2(true)
	c := &Client{transport: transport, address: address, authorization: "Bearer " + token}
	if _, err := c.connection(ctx); err != nil {
		return nil, err
	}
	return c, nil
}

// connection replaces one that has ended, as a server ends those that are idle for some minutes.
func (c *Client) connection(ctx context.Context) (*http.ClientConn, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.conn == nil || c.conn.Err() != nil {
		conn, err := c.transport.NewClientConn(ctx, "https", c.address)
		if err != nil {
			return nil, err
		}
		c.conn = conn
	}
	return c.conn, nil
}

// Close ends the connection, and every request on it.
func (c *Client) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	_ = c.conn.Close() // it may have ended before
}

// Request is a call, and the status that must answer it. Its zero values mean a GET, JSON and 200.
type Request struct {
	Method, Path        string
	ContentType, Accept string
	Body                []byte
	Want                int
}

// Post returns the request that creates an object.
func Post(path string, object []byte) Request {
	return Request{Method: http.MethodPost, Path: path, Body: object, Want: http.StatusCreated}
}

// Do returns the body of the reply.
func (c *Client) Do(ctx context.Context, r Request) ([]byte, error) {
	body, err := c.Open(ctx, r)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	reply := bytes.NewBuffer(make([]byte, 0, 3<<10))
	if _, err := reply.ReadFrom(body); err != nil {
		return nil, fmt.Errorf("read the reply to %s: %w", r.Path, err)
	}
	return reply.Bytes(), nil
}

// Get returns what is at path.
func (c *Client) Get(ctx context.Context, path string) ([]byte, error) {
	return c.Do(ctx, Request{Path: path})
}

// Open returns once the reply's headers have come. The caller closes its body.
func (c *Client) Open(ctx context.Context, r Request) (io.ReadCloser, error) {
	req, err := http.NewRequestWithContext(ctx, r.Method, "https://"+c.address+r.Path, bytes.NewReader(r.Body))
	if err != nil {
		return nil, err
	}
	req.Header = http.Header{"Authorization": {c.authorization}, "User-Agent": {"bench"}, "Accept": {cmp.Or(r.Accept, "application/json")}}
	if r.Body != nil {
		req.Header.Set("Content-Type", cmp.Or(r.ContentType, "application/json"))
	}
	conn, err := c.connection(ctx)
	if err != nil {
		return nil, err
	}
	resp, err := conn.RoundTrip(req)
	if err != nil {
		return nil, fmt.Errorf("%s %s: %w", req.Method, r.Path, err)
	}
	if want := cmp.Or(r.Want, http.StatusOK); resp.StatusCode != want {
		defer resp.Body.Close()
		text, _ := io.ReadAll(io.LimitReader(resp.Body, 1<<10)) // the status is the news
		return nil, fmt.Errorf("%s %s: got status %d, want %d: %s", req.Method, r.Path, resp.StatusCode, want, text)
	}
	return resp.Body, nil
}
