package client

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	kjson "sigs.k8s.io/json"

	"github.com/outrigger-project/outrigger/cmd/outrigger/internal/plain"
)

// Client sends one request at a time.
type Client struct {
	// Namespace is that of --namespace, or else the context's.
	Namespace string
	// NamespaceGiven is set in the first case.
	NamespaceGiven bool

	server    string
	http      *http.Client
	timeout   time.Duration
	saying    sync.Mutex
	warnings  io.Writer
	warned    map[string]bool
	encrypted map[schema.GroupVersionKind]bool
}

// Get reads path into out.
func (c *Client) Get(ctx context.Context, path string, out any) error {
	return c.Do(ctx, http.MethodGet, path, nil, out)
}

// Do sends in as JSON and reads the answer into out; either may be nil. A refusal is an
// *apierrors.StatusError, and silence a *LinkError.
func (c *Client) Do(ctx context.Context, method, path string, in, out any) error {
	return c.do(ctx, method, path, "application/json", in, out)
}

func (c *Client) do(ctx context.Context, method, path, accept string, in, out any) error {
	var body bytes.Buffer
	if in != nil {
		encoder := json.NewEncoder(&body)
		encoder.SetEscapeHTML(false) // it would count sixfold against the server's limit
		if err := encoder.Encode(in); err != nil {
			return err
		}
	}
	// A busy server has done nothing with a request that it turns away.
	for tries := 1; ; tries++ {
		answer, err := c.exchange(ctx, method, path, accept, body.Bytes())
		if apierrors.IsTooManyRequests(err) && tries < 5 && Pause(ctx, time.Second) == nil {
			continue
		}
		if err != nil || out == nil {
			return err
		}
		if err := kjson.UnmarshalCaseSensitivePreserveInts(answer, out); err != nil {
			return fmt.Errorf("read the answer of %s: %w; check that this is an API server", c.server, err)
		}
		return nil
	}
}

func (c *Client) exchange(ctx context.Context, method, path, accept string, body []byte) ([]byte, error) {
	if c.timeout > 0 {
		var cancel func()
		ctx, cancel = context.WithTimeoutCause(ctx, c.timeout, fmt.Errorf("waited for %s", c.timeout))
		defer cancel()
	}
	var sent atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { sent.Store(true) }})
	req, err := http.NewRequestWithContext(ctx, method, c.server+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Accept", accept)
	if len(body) > 0 {
		req.Header.Set("Content-Type", "application/json")
	}
	resp, err := c.http.Do(req)
	if err != nil {
		return nil, c.lost(ctx, err, sent.Load())
	}
	defer resp.Body.Close()
	answer, err := io.ReadAll(resp.Body)
	if err != nil {
		return nil, c.lost(ctx, err, true)
	}
	c.warn(resp.Header.Values("Warning"))
	if resp.StatusCode/100 != 2 {
		return nil, c.refusal(resp, answer)
	}
	return answer, nil
}

func (c *Client) lost(ctx context.Context, err error, sent bool) error {
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	} else if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err
	}
	return &LinkError{Sent: sent, server: c.server, cause: err}
}

func (c *Client) refusal(resp *http.Response, answer []byte) error {
	var status metav1.Status
	if json.Unmarshal(answer, &status) != nil || status.Kind != "Status" { // from a proxy, say
		status = metav1.Status{Code: int32(resp.StatusCode), Message: c.server + " answers " + resp.Status}
	}
	if resp.StatusCode == http.StatusUnauthorized {
		status.Message = c.server + " does not accept the kubeconfig's credentials (" + status.Message + "); log in again, or ask for new ones"
	}
	return &apierrors.StatusError{ErrStatus: status}
}

func (c *Client) warn(headers []string) {
	warnings, _ := utilnet.ParseWarningHeaders(headers) // one that is garbled is no reason to fail
	for _, w := range warnings {
		if !c.warned[w.Text] {
			c.warned[w.Text] = true
			c.say("Warning: " + w.Text)
		}
	}
}

func (c *Client) say(text string) {
	c.saying.Lock()
	defer c.saying.Unlock()
	fmt.Fprintln(c.warnings, plain.Line(text))
}
