package guest

import (
	"context"
	"net"
	"net/http"

	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/plugins/internal/pb"
	"github.com/outrigger-project/outrigger/plugins/internal/wire"
)

// idleConnections are kept open to the server, for a few calls at once.
const idleConnections = 8

type handleKey struct{}

// withCaller gives a function the context that it would have inside the server.
func withCaller(ctx context.Context, caller *pb.Caller) context.Context {
	if caller == nil {
		return ctx
	}
	return request.NewContext(context.WithValue(ctx, handleKey{}, caller.Handle), wire.DecodeCaller(caller))
}

// transport carries a Client's requests to the server's socket for this process.
type transport struct {
	socket *http.Transport
}

func newTransport(path string) transport {
	return transport{&http.Transport{
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "unix", path)
		},
		DisableCompression:  true,
		MaxIdleConnsPerHost: idleConnections,
	}}
}

func (t transport) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.Header.Get(wire.HeaderAsCaller) != "" {
		handle, _ := req.Context().Value(handleKey{}).(string) // the server refuses an empty one
		req = req.Clone(req.Context())
		req.Header.Set(wire.HeaderHandle, handle)
	}
	return t.socket.RoundTrip(req)
}
