package peering

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/internal/identity"
)

// A peer says in the TLS handshake what it has come for. So the protocol has no
// path in the API, and nobody can reach it through the proxy subresource.
const (
	protocolHost = "site.outrigger.invalid"
	apiHost      = "api.outrigger.invalid"
)

// patience bounds making a connection, and a renewal.
const patience = 5 * time.Second

// link is the way to one other member.
type link struct {
	key  key
	name string
	user *request.User
	// open ends when the member is removed, and so does all traffic with it.
	open  context.Context
	close context.CancelFunc

	address atomic.Pointer[netip.AddrPort]
	// protocol speaks HTTP/1, which costs less to keep open, and drops a connection
	// that times out. api speaks HTTP/2, for streams, and is made on first use.
	protocol *http.Transport
	api      func() *http.Transport

	// called is signalled when the member has called, and moved when it has a new address.
	called, moved chan struct{}

	// Site.mu guards these. ended is the member's last process to say that it stops.
	left, kept bool
	ended      string
	// failure says why the last call to it failed, if it did.
	failure string
}

func newLink(cfg *Config, own *credential, e *entry) *link {
	l := &link{key: e.Key, name: e.Name, user: identity.Peer(e.Name), called: make(chan struct{}, 1), moved: make(chan struct{}, 1)}
	l.open, l.close = context.WithCancel(context.Background())
	l.address.Store(new(e.Card.Address))
	transport := func(host string) *http.Transport {
		return &http.Transport{
			DialContext: l.dialer(cfg), TLSClientConfig: pinned(host, own, l.key), TLSHandshakeTimeout: patience,
			IdleConnTimeout: 2 * cfg.Interval, DisableCompression: true, MaxResponseHeaderBytes: 64 << 10,
		}
	}
	l.protocol = transport(protocolHost)
	l.protocol.MaxIdleConnsPerHost, l.protocol.ReadBufferSize, l.protocol.WriteBufferSize = 1, 512, 512
	l.api = sync.OnceValue(func() *http.Transport {
		t := transport(apiHost)
		// Pings end the streams of a member that is cut off at about the time that it is Lost.
		t.ForceAttemptHTTP2, t.HTTP2 = true, &http.HTTP2Config{SendPingTimeout: cfg.Interval, PingTimeout: patience}
		return t
	})
	return l
}

var errWrongKey = errors.New("another server answers there")

// pinned trusts the holder of one key, and looks at neither issuer, names nor dates.
func pinned(host string, own *credential, want key) *tls.Config {
	return &tls.Config{
		ServerName: host, MinVersion: tls.VersionTLS13,
		GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &own.cert, nil },
		InsecureSkipVerify:   true, //nolint:gosec // VerifyConnection takes its place
		VerifyConnection: func(state tls.ConnectionState) error {
			if keyShown(&state) != want {
				return errWrongKey
			}
			return nil
		},
	}
}

// dialer makes connections that end with the link.
func (l *link) dialer(cfg *Config) func(ctx context.Context, network, address string) (net.Conn, error) {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		ctx, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		defer context.AfterFunc(l.open, cancel)()
		conn, err := cfg.Dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return tiedConn{conn, context.AfterFunc(l.open, func() { _ = conn.Close() })}, nil
	}
}

type tiedConn struct {
	net.Conn
	untie func() bool
}

func (c tiedConn) Close() error {
	c.untie()
	return c.Conn.Close()
}

func (l *link) moveTo(address netip.AddrPort) {
	if *l.address.Swap(&address) != address {
		signal(l.moved)
	}
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
