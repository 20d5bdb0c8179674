package core_test

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/outrigger-project/outrigger/core"
	"github.com/outrigger-project/outrigger/filters"
	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/installers"
)

// pipes is a network in memory, on which a fake clock can run.
type pipes struct {
	incoming chan net.Conn
	closed   chan struct{}
	close    func()
}

func newPipes() *pipes {
	p := &pipes{incoming: make(chan net.Conn), closed: make(chan struct{})}
	p.close = sync.OnceFunc(func() { close(p.closed) })
	return p
}

func (p *pipes) Accept() (net.Conn, error) {
	select {
	case conn := <-p.incoming:
		return conn, nil
	case <-p.closed:
		return nil, net.ErrClosed
	}
}

func (p *pipes) Close() error { p.close(); return nil }

func (*pipes) Addr() net.Addr { return &net.UnixAddr{Net: "pipe"} }

// link is a client's end of a connection. Once stalled, it takes in nothing more.
type link struct {
	net.Conn
	stalled *atomic.Bool
	over    <-chan struct{}
}

func (l link) Read(p []byte) (int, error) {
	n, err := l.Conn.Read(p)
	if l.stalled.Load() {
		<-l.over
		return 0, net.ErrClosed
	}
	return n, err
}

// stage is a whole server on a fake clock.
type stage struct {
	*testing.T
	*core.Server
	network *pipes
	// watching counts the handlers of watches, and stalled stops the clients that are to stall.
	watching atomic.Int64
	stalled  atomic.Bool
	// stop begins the shutdown, and returns how long that took.
	stop func() time.Duration
}

// newStage returns a server on which a request with the header Delay takes that long.
func newStage(t *testing.T) *stage {
	t.Helper()
	s, dir := &stage{T: t, network: newPipes()}, t.TempDir()
	// A real socket would keep the clock still, so a folder takes its place.
	s.must(os.MkdirAll(filepath.Join(dir, "admin.sock", "taken"), 0o700))
	var err error
	s.Server, err = core.New(core.Config{
		DataDir: dir, Listener: s.network, Filters: []filters.Filter{s.filter}, Installers: []installers.APIInstaller{installers.APIInstallFunc(admitAll)},
		Logger: slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelError})),
	})
	s.must(err)
	ended := make(chan error)
	go func() { ended <- s.Server.Run(context.Background()) }()
	s.stop = sync.OnceValue(func() time.Duration {
		start := time.Now()
		if err := errors.Join(s.Close(), <-ended); err != nil {
			t.Error(err)
		}
		return time.Since(start)
	})
	t.Cleanup(func() { s.stop() })
	<-s.Ready()
	return s
}

func admitAll(_ context.Context, c *installers.Container) ([]string, error) {
	c.Authenticators = append(c.Authenticators, installers.Authenticator{TokenPrefix: "stage_", Authenticate: func(context.Context, string) (*request.User, error) {
		return &request.User{Name: "ann", Groups: []string{request.GroupMasters}}, nil
	}})
	return nil, nil
}

func (s *stage) filter(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if request.From(r.Context()).Verb == "watch" && r.TLS != nil {
			s.watching.Add(1)
			defer s.watching.Add(-1)
		}
		if delay, err := time.ParseDuration(r.Header.Get("Delay")); err == nil {
			select {
			case <-time.After(delay):
			case <-r.Context().Done():
				return
			}
		}
		next.ServeHTTP(w, r)
	})
}

func (s *stage) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *stage) client(http2, stalls bool) *http.Client {
	stalled := new(atomic.Bool)
	if stalls {
		stalled = &s.stalled
	}
	transport := &http.Transport{
		ForceAttemptHTTP2:   http2,
		MaxIdleConnsPerHost: 1000, // on a pipe, two ends that hang up at once wait for each other
		TLSClientConfig:     &tls.Config{InsecureSkipVerify: true, CurvePreferences: []tls.CurveID{tls.X25519}},
		DialContext: func(context.Context, string, string) (net.Conn, error) {
			ours, theirs := net.Pipe()
			s.network.incoming <- theirs
			return link{ours, stalled, s.Context().Done()}, nil
		},
	}
	s.Cleanup(transport.CloseIdleConnections)
	return &http.Client{Transport: transport}
}

const stagedConfigMaps = "https://outrigger/api/v1/namespaces/default/configmaps"

func (s *stage) send(client *http.Client, method, query, body string, delay time.Duration) (*http.Response, error) {
	req, err := http.NewRequestWithContext(s.Context(), method, stagedConfigMaps+query, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header = http.Header{"Authorization": {"Bearer stage_1"}, "Content-Type": {"application/json"}, "Delay": {delay.String()}}
	return client.Do(req)
}

// watch opens watches, and returns what waits for their ends.
func (s *stage) watch(client *http.Client, count int) (wait func() error) {
	ends := make(chan error, count)
	for range count {
		resp, err := s.send(client, http.MethodGet, "?watch=true", "", 0) //nolint:bodyclose // its reader closes it
		if err == nil && resp.StatusCode != http.StatusOK {
			err = errors.New(resp.Status)
		}
		s.must(err)
		go func() {
			defer resp.Body.Close()
			_, err := io.Copy(io.Discard, resp.Body)
			ends <- err
		}()
	}
	return func() (err error) {
		for range count {
			err = errors.Join(err, <-ends)
		}
		return err
	}
}

func (s *stage) create(client *http.Client, name string, delay time.Duration) error {
	resp, err := s.send(client, http.MethodPost, "", `{"metadata": {"name": "`+name+`"}}`, delay)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if _, err := io.Copy(io.Discard, resp.Body); err != nil || resp.StatusCode != http.StatusCreated {
		return errors.Join(err, errors.New(resp.Status))
	}
	return nil
}

// stall has the clients that are to stall leave the server with something to send.
func (s *stage) stall() {
	s.stalled.Store(true)
	for _, name := range []string{"taken-in", "unread"} {
		s.must(s.create(s.client(true, false), name, 0))
		synctest.Wait()
	}
}

func TestShutdown_FinishesWritesDespiteAThousandWatches(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newStage(t)
		reading := []func() error{s.watch(s.client(false, false), 80), s.watch(s.client(true, false), 700)}
		s.watch(s.client(false, true), 20)
		s.watch(s.client(true, true), 200)
		s.stall()
		if open := s.watching.Load(); open != 1000 {
			t.Fatalf("%d watches are open", open)
		}

		var writing sync.WaitGroup
		for _, http2 := range []bool{false, true} {
			writing.Go(func() {
				if err := s.create(s.client(http2, false), fmt.Sprint("late-", http2), 900*time.Millisecond); err != nil {
					t.Errorf("a write in flight, with HTTP/2 %t: %v", http2, err)
				}
			})
			writing.Go(func() {
				if s.create(s.client(http2, false), "hung", time.Hour) == nil {
					t.Errorf("a write that hangs has succeeded, with HTTP/2 %t", http2)
				}
			})
		}
		synctest.Wait()
		// The other half is for plugins and the store.
		if took := s.stop(); took != time.Second || s.watching.Load() != 0 {
			t.Errorf("the shutdown took %v, and left %d watches; want a second, and none", took, s.watching.Load())
		}
		writing.Wait()
		for _, wait := range reading {
			if err := wait(); err != nil {
				t.Errorf("a watch that was read did not end cleanly: %.200v", err)
			}
		}
	})
}

func TestShutdown_WaitsForNoWatchThatIsRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newStage(t)
		s.watch(s.client(false, false), 2) // with HTTP/2, net/http may wait for the client to hang up
		if took := s.stop(); took > 10*time.Millisecond {
			t.Errorf("the shutdown took %v", took)
		}
	})
}

func TestServer_FreesTheWatchOfADeadClientWithinAMinute(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newStage(t)
		s.watch(s.client(true, false), 1)
		s.watch(s.client(true, true), 2)
		s.stalled.Store(true)
		// A pipe has no buffer, so TLS spends five seconds more on its parting message.
		for _, step := range []struct {
			after time.Duration
			open  int64
		}{{59 * time.Second, 3}, {7 * time.Second, 1}, {10 * time.Minute, 1}} {
			if time.Sleep(step.after); s.watching.Load() != step.open {
				t.Fatalf("after another %v, %d watches are open, want %d", step.after, s.watching.Load(), step.open)
			}
		}
	})
}
