package peering

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/grpc/test/bufconn"

	"github.com/outrigger-project/outrigger/core/internal/pki"
	"github.com/outrigger-project/outrigger/internal/testlog"
	"github.com/outrigger-project/outrigger/store"
	"github.com/outrigger-project/outrigger/store/bolt"
)

const (
	interval = 10 * time.Second
	ttl      = 15 * time.Second
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// network carries real TLS and HTTP between servers, in memory and on a fake clock.
type network struct {
	*testing.T
	dials, writes atomic.Int64

	mu        sync.Mutex
	listeners map[string]*bufconn.Listener
	hosts     int
	// cut holds the addresses whose packets vanish.
	cut map[string]bool
}

func test(t *testing.T, run func(*network)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		run(&network{T: t, listeners: map[string]*bufconn.Listener{}, cut: map[string]bool{}})
	})
}

func (n *network) newAddress() netip.AddrPort {
	n.hosts++
	return netip.MustParseAddrPort(fmt.Sprintf("192.0.2.%d:6443", n.hosts))
}

func (n *network) setCut(s *server, cut bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.cut[s.cfg.Address.String()] = cut
}

func (n *network) drops(from, to string) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.cut[from] || n.cut[to]
}

func (n *network) dial(ctx context.Context, from, to string) (net.Conn, error) {
	n.dials.Add(1)
	if n.drops(from, to) {
		<-ctx.Done()
		return nil, ctx.Err()
	}
	n.mu.Lock()
	listener := n.listeners[to]
	n.mu.Unlock()
	if listener == nil {
		return nil, syscall.ECONNREFUSED
	}
	conn, err := listener.DialContext(ctx)
	if err != nil {
		return nil, err
	}
	return &cable{conn, n, from, to}, nil
}

type cable struct {
	net.Conn
	network  *network
	from, to string
}

func (c *cable) Write(data []byte) (int, error) {
	if c.network.writes.Add(1); c.network.drops(c.from, c.to) {
		return len(data), nil
	}
	return c.Conn.Write(data)
}

// socket gives bufconn's timeouts the error of real ones, after which TLS can go on.
type socket struct {
	net.Conn

	mu       sync.Mutex
	deadline time.Time
}

func (s *socket) SetReadDeadline(deadline time.Time) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.deadline = deadline
	return s.Conn.SetReadDeadline(deadline)
}

func (s *socket) Read(data []byte) (int, error) {
	for {
		if n, err := s.Conn.Read(data); !os.IsTimeout(err) {
			return n, err
		}
		if s.expired() {
			return 0, os.ErrDeadlineExceeded
		}
	}
}

// expired also clears a false timeout: bufconn's timer can fire after its deadline was lifted.
func (s *socket) expired() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.deadline.IsZero() && time.Until(s.deadline) <= 0 {
		return true
	}
	return s.Conn.SetReadDeadline(s.deadline) != nil
}

type sockets struct{ net.Listener }

func (l sockets) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	return &socket{Conn: conn}, err
}

// pass lets time go by.
func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// server is a data directory, and whichever process runs on it.
type server struct {
	*Site
	n    *network
	dir  string
	cfg  Config
	disk *disk
	log  testlog.Buffer
	stop func()
}

// disk is a store that can be full.
type disk struct {
	store.Store
	full    atomic.Bool
	commits atomic.Int64
}

func (d *disk) Commit(ctx context.Context, ops []store.Op) (store.Version, error) {
	if d.full.Load() {
		return 0, syscall.ENOSPC
	}
	d.commits.Add(1)
	return d.Store.Commit(ctx, ops)
}

// prepare returns a server that has not started yet.
func (n *network) prepare() *server {
	s := &server{n: n, dir: n.TempDir(), disk: &disk{}, stop: func() {}}
	s.cfg = Config{DefaultName: "machine", Address: n.newAddress(), Version: "v1", Interval: interval, Store: s.disk, Log: slog.New(slog.NewTextHandler(&s.log, nil))}
	n.Cleanup(func() {
		if s.stop(); n.Failed() {
			n.Logf("log of %s:\n%s", s.cfg.Address, &s.log)
		}
	})
	return s
}

func (n *network) found(name string) *server {
	s := n.prepare()
	s.cfg.Name = name
	return s.start()
}

// invited returns a server that has a join file from s, and has not started yet.
func (s *server) invited(name string) *server {
	joiner := s.n.prepare()
	joiner.cfg.JoinFile = filepath.Join(joiner.dir, "join")
	s.n.check(os.WriteFile(joiner.cfg.JoinFile, must(s.Invite(s.n.Context(), name)), 0o600))
	return joiner
}

func (s *server) invite(name string) *server { return s.invited(name).start() }

// site returns a, b and c, each invited by the one before.
func (n *network) site() (a, b, c *server) {
	a = n.found("a")
	b = a.invite("b")
	return a, b, b.invite("c")
}

func (n *network) check(err error) {
	n.Helper()
	if err != nil {
		n.Fatal(err)
	}
}

func (n *network) refuses(err error, want string) {
	n.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		n.Errorf("got the error %v, want one with %q", err, want)
	}
}

func (s *server) start() *server {
	s.n.Helper()
	s.n.check(s.try())
	return s
}

// try starts the server, and lets all happen that takes no time.
func (s *server) try() error {
	n, address, cfg := s.n, s.cfg.Address.String(), s.cfg
	s.disk.Store = must(bolt.Open(filepath.Join(s.dir, "store.db"), bolt.Options{}))
	cfg.Certificate = must(pki.Open(s.dir)).Peer
	cfg.Dial = func(ctx context.Context, _, to string) (net.Conn, error) { return n.dial(ctx, address, to) }
	site, err := Open(n.Context(), cfg)
	if err != nil {
		return errors.Join(err, s.disk.Close())
	}
	s.Site = site

	listener := bufconn.Listen(64 << 10)
	n.mu.Lock()
	n.listeners[address] = listener
	n.mu.Unlock()
	web := &http.Server{Handler: site.Serve(api(site)), TLSConfig: &tls.Config{GetConfigForClient: site.TLS}, ErrorLog: log.New(io.Discard, "", 0)}
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { _ = web.ServeTLS(sockets{listener}, "", "") })
	running.Go(func() { _ = site.Run(ctx) })
	s.stop = sync.OnceFunc(func() {
		n.mu.Lock()
		delete(n.listeners, address)
		n.mu.Unlock()
		cancel()
		_ = web.Close()
		running.Wait()
		n.check(errors.Join(site.Close(), s.disk.Close()))
		synctest.Wait()
	})
	synctest.Wait()
	return nil
}

// api names the caller, and holds the reply to /watch open.
func api(site *Site) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		user, err := site.Authenticate(r)
		if err != nil {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		fmt.Fprint(w, user.Name, " ", r.URL.Path)
		if r.URL.Path == "/watch" {
			_ = http.NewResponseController(w).Flush()
			<-r.Context().Done()
		}
	}
}

// kill stops the server with no farewell. It takes a little time.
func (s *server) kill() {
	s.n.setCut(s, true)
	s.stop()
	s.n.setCut(s, false)
}

// move starts a server again, at another address.
func (s *server) move() {
	s.stop()
	s.cfg.Address = s.n.newAddress()
	s.start()
}

// view sums up the members, as in "a b:Lost". The state Alive goes without saying.
func (s *server) view() string {
	var words []string
	for _, m := range s.Members(s.n.Context()) {
		words = append(words, strings.TrimSuffix(m.Name+":"+string(m.State), ":Alive"))
	}
	slices.Sort(words)
	return strings.Join(words, " ")
}

func (n *network) sees(want string, servers ...*server) {
	n.Helper()
	synctest.Wait()
	for _, s := range servers {
		if got := s.view(); got != want {
			n.Errorf("%s sees %q, want %q", s.ownName(s.standing.Load()), got, want)
		}
	}
}

func (s *server) logged(want string) {
	s.n.Helper()
	if got := s.log.String(); strings.Count(got, want) != 1 {
		s.n.Errorf("want %q once in the log:\n%s", want, got)
	}
}

// get asks a peer's API for a path.
func (s *server) get(peer, path string) (*http.Response, error) {
	return s.Send(peer, must(http.NewRequestWithContext(s.n.Context(), http.MethodGet, path, nil)))
}
