package installers

import "net/http"

// Client calls the server's API.
type Client struct {
	transport http.RoundTripper
}

// NewClient returns a client that sends its requests through transport, which
// supplies the server's address and the credentials.
func NewClient(transport http.RoundTripper) *Client {
	return &Client{transport: transport}
}
