package installers

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	kjson "k8s.io/apimachinery/pkg/util/json"
)

const (
	jsonType = "application/json"
	// maxRefusal bounds what is read of a reply that reports an error.
	maxRefusal = 1 << 20
)

// Client calls the server's API. ClientFor gives it a type. What the server
// refuses comes back as an apierrors error. It is safe for concurrent use.
type Client struct {
	transport http.RoundTripper
	asCaller  bool
}

// NewClient returns a client that sends its requests through transport. They
// are addressed to http://outrigger, and transport supplies the server's real
// address and the credentials. An installer needs none: it has Container.Client.
func NewClient(transport http.RoundTripper) *Client {
	return &Client{transport: transport}
}

// AsCaller returns a client that acts with the name and the rights of whoever
// sent the request that a call's context belongs to. Its calls fail outside a
// request, and once that request has ended.
func (c *Client) AsCaller() *Client {
	return &Client{transport: c.transport, asCaller: true}
}

// Call sends in to path as JSON, and decodes the reply into out. Either may be
// nil. It reaches what ClientFor does not, such as subresources and routes.
func (c *Client) Call(ctx context.Context, method, path string, in, out any) error {
	var body []byte
	if in != nil {
		var err error
		if body, err = json.Marshal(in); err != nil {
			return fmt.Errorf("encode request to %s: %w", path, err)
		}
	}
	return c.exchange(ctx, method, path, jsonType, body, out)
}

// RoundTrip sends req to the server, whatever host it names, and returns the
// reply as it is. So a Client can carry streams, or be client-go's transport.
func (c *Client) RoundTrip(req *http.Request) (*http.Response, error) {
	req = req.Clone(req.Context())
	req.URL.Scheme, req.URL.Host, req.Host = "http", "outrigger", "outrigger"
	if c.asCaller {
		req.Header.Set("Outrigger-As-Caller", "true")
	}
	return c.transport.RoundTrip(req)
}

func (c *Client) exchange(ctx context.Context, method, path, contentType string, body []byte, out any) error {
	reply, err := c.open(ctx, method, path, contentType, body)
	if err != nil {
		return err
	}
	defer reply.Close()
	data, err := io.ReadAll(reply)
	if err == nil && out != nil {
		err = unmarshal(data, out)
	}
	if err != nil {
		return fmt.Errorf("read reply to %s %s: %w", method, path, err)
	}
	return nil
}

// open returns the body of a successful reply.
func (c *Client) open(ctx context.Context, method, path, contentType string, body []byte) (io.ReadCloser, error) {
	req, err := http.NewRequestWithContext(ctx, method, path, bytes.NewReader(body))
	if err != nil {
		return nil, fmt.Errorf("build request: %w", err)
	}
	req.Header.Set("Accept", jsonType)
	req.Header.Set("User-Agent", "outrigger-client") // the field manager of its writes
	if body != nil {
		req.Header.Set("Content-Type", contentType)
	}
	resp, err := c.RoundTrip(req)
	if err != nil {
		return nil, fmt.Errorf("send %s %s: %w", method, path, err)
	}
	if resp.StatusCode >= http.StatusMultipleChoices {
		defer resp.Body.Close()
		return nil, refusal(method, resp)
	}
	return resp.Body, nil
}

func refusal(method string, resp *http.Response) error {
	data, _ := io.ReadAll(io.LimitReader(resp.Body, maxRefusal)) // the code alone will do
	var status metav1.Status
	if json.Unmarshal(data, &status) == nil && status.Kind == "Status" {
		return &apierrors.StatusError{ErrStatus: status}
	}
	text := strings.TrimSpace(string(data))
	err := apierrors.NewGenericServerResponse(resp.StatusCode, method, schema.GroupResource{}, "", text, 0, false)
	if text != "" {
		err.ErrStatus.Message = text
	}
	return err
}

// unmarshal keeps integers exact, and lets an Unstructured lack its kind, as
// the items of some lists do.
func unmarshal(data []byte, out any) error {
	if obj, ok := out.(*unstructured.Unstructured); ok {
		obj.Object = nil
		out = &obj.Object
	}
	return kjson.Unmarshal(data, out)
}
