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
)

// Client is one user on one HTTP/2 connection. It asks for no compression, and never retries.
type Client struct {
	conn          *http.ClientConn
	url           string
	authorization string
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
	conn, err := transport.NewClientConn(ctx, "https", address)
	if err != nil {
		return nil, err
	}
	return &Client{conn: conn, url: "https://" + address, authorization: "Bearer " + token}, nil
}

// Close ends the connection, and every request on it.
func (c *Client) Close() { _ = c.conn.Close() }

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
	req, err := http.NewRequestWithContext(ctx, r.Method, c.url+r.Path, bytes.NewReader(r.Body))
	if err != nil {
		return nil, err
	}
	req.Header = http.Header{"Authorization": {c.authorization}, "User-Agent": {"bench"}, "Accept": {cmp.Or(r.Accept, "application/json")}}
	if r.Body != nil {
		req.Header.Set("Content-Type", cmp.Or(r.ContentType, "application/json"))
	}
	resp, err := c.conn.RoundTrip(req)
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
