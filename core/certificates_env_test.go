package core_test

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"google.golang.org/grpc/test/bufconn"
	"sigs.k8s.io/yaml"

	"github.com/outrigger-project/outrigger/core"
	"github.com/outrigger-project/outrigger/core/coretest"
	"github.com/outrigger-project/outrigger/core/internal/machine"
)

func succeed(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// device is a machine whose addresses a test sets, on a network in memory.
type device struct {
	*bufconn.Listener
	announce chan struct{}

	mu       sync.Mutex
	address  netip.Addr
	dialled  netip.Addr
	logLines strings.Builder
}

func newDevice(address string) *device {
	return &device{Listener: bufconn.Listen(64 << 10), announce: make(chan struct{}), address: netip.MustParseAddr(address)}
}

func (d *device) start(t *testing.T, cfg core.Config) *coretest.Server {
	// A folder takes the place of admin.sock, since a wait on a real socket stops a bubble's clock.
	cfg.DataDir = cmp.Or(cfg.DataDir, t.TempDir())
	succeed(t, os.MkdirAll(filepath.Join(cfg.DataDir, "admin.sock", "taken"), 0o700))
	cfg.Listener, cfg.Logger = d, slog.New(slog.NewTextHandler(io.MultiWriter(d, t.Output()), nil))
	cfg.TLS = core.OnSystem(machine.System{Hostname: os.Hostname, Addresses: d.addresses, Watch: d.watch})
	return coretest.StartConfig(t, cfg)
}

func (d *device) Addr() net.Addr { return &net.TCPAddr{IP: net.IPv4zero, Port: 6443} }

type deviceConn struct {
	net.Conn
	local netip.Addr
}

func (c deviceConn) LocalAddr() net.Addr {
	return net.TCPAddrFromAddrPort(netip.AddrPortFrom(c.local, 6443))
}

func (d *device) Accept() (net.Conn, error) {
	conn, err := d.Listener.Accept()
	d.mu.Lock()
	defer d.mu.Unlock()
	return deviceConn{conn, d.dialled}, err
}

func (d *device) dial(ctx context.Context, _, address string) (net.Conn, error) {
	d.mu.Lock()
	d.dialled = netip.MustParseAddrPort(address).Addr()
	d.mu.Unlock()
	return d.DialContext(ctx)
}

func (d *device) addresses() ([]netip.Addr, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return []netip.Addr{netip.MustParseAddr("127.0.0.1"), d.address}, nil
}

func (d *device) watch(ctx context.Context, changed func()) error {
	for {
		select {
		case <-d.announce:
			changed()
		case <-ctx.Done():
			return nil
		}
	}
}

func (d *device) moveTo(address string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.address = netip.MustParseAddr(address)
}

func (d *device) Write(line []byte) (int, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.logLines.Write(line)
}

func (d *device) logged(text string) int {
	d.mu.Lock()
	defer d.mu.Unlock()
	return strings.Count(d.logLines.String(), text)
}

// holder is a client with a kubeconfig. It makes a new connection for each request.
type holder struct{ *http.Transport }

func holderOf(t *testing.T, kubeconfig []byte) holder {
	t.Helper()
	var config struct {
		Clusters []struct {
			Cluster struct {
				CA   []byte `json:"certificate-authority-data"`
				Name string `json:"tls-server-name"`
			}
		}
		Users []struct {
			User struct {
				Cert []byte `json:"client-certificate-data"`
				Key  []byte `json:"client-key-data"`
			}
		}
	}
	succeed(t, yaml.Unmarshal(kubeconfig, &config))
	cluster, user, roots := config.Clusters[0].Cluster, config.Users[0].User, x509.NewCertPool()
	roots.AppendCertsFromPEM(cluster.CA)
	pair, err := tls.X509KeyPair(user.Cert, user.Key)
	succeed(t, err)
	return holder{&http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{
		RootCAs: roots, ServerName: cluster.Name,
		GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &pair, nil },
	}}}
}

// adminOf returns a client with a copy of admin.kubeconfig as it is now.
func adminOf(t *testing.T, s *coretest.Server) holder {
	t.Helper()
	text, err := os.ReadFile(s.KubeconfigFile())
	succeed(t, err)
	return holderOf(t, text)
}

func (h holder) via(d *device) holder {
	h.DialContext = d.dial
	return h
}

// finds returns nil if a GET succeeds, with a reply that has the text.
func (h holder) finds(url, text string) error {
	resp, err := (&http.Client{Transport: h}).Get(url)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if body, err := io.ReadAll(resp.Body); err != nil || resp.StatusCode != http.StatusOK || !strings.Contains(string(body), text) {
		return fmt.Errorf("GET %s: %s, %.900s; want %q", url, resp.Status, body, text)
	}
	return nil
}

func (h holder) signsIn(server string) error { return h.finds(server+"/api", "v1") }
