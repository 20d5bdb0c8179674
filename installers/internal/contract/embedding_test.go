package contract

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/outrigger-project/outrigger/core"
	"github.com/outrigger-project/outrigger/core/coretest"
	"github.com/outrigger-project/outrigger/filters"
	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/internal/leaktest"
)

// fetch returns a reply's status code and body, as one text.
func fetch(t *testing.T, client *http.Client, url, user string) string {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
	must(t, err)
	req.Header.Set("Authorization", "Bearer "+tokenPrefix+user)
	resp, err := client.Do(req)
	must(t, err)
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	must(t, err)
	return fmt.Sprint(resp.StatusCode, " ", string(body))
}

// wantGuarded shows that a way into the server has the whole filter chain.
func (s *suite) wantGuarded(t *testing.T, client *http.Client, url string) {
	t.Helper()
	s.grant(t, "moana", "tides")
	for user, want := range map[string]string{"stowaway": "401 ", "maui": "403 ", "moana": "200 "} {
		if got := fetch(t, client, url+api+"/tides", user); !strings.HasPrefix(got, want) {
			t.Errorf("%s gets %s, want %s", user, got, want)
		}
	}
}

func TestEmbedding_FiltersSeeAuthorizedRequestsInOrder(t *testing.T) {
	s := newSuite(t, inProcess)
	filter := func(name string) filters.Filter {
		return func(next http.Handler) http.Handler {
			return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				info := request.From(r.Context())
				if info.Resource == "tides" {
					_ = s.note("filtered", fmt.Sprint(name, ": ", info.User.Name, " ", info.Verb)) // it is read below
				}
				if info.Name == "low" {
					request.Fail(w, apierrors.NewServiceUnavailable("aground"))
					return
				}
				next.ServeHTTP(w, r)
			})
		}
	}
	s.config.Filters = []filters.Filter{filter("first"), filter("second")}
	s.start(t)
	s.wantGuarded(t, s.server.HTTPClient(), s.server.URL())
	s.expect(t, call{user: "moana", path: api + "/tides/low"}, 503, "aground")
	if got, want := s.notes("filtered"), "first: moana list\nsecond: moana list\nfirst: moana get\n"; got != want {
		t.Errorf("the filters saw %q, want %q", got, want)
	}
}

func TestEmbedding_ServesAndClosesItsListener(t *testing.T) {
	t.Chdir(t.TempDir()) // a socket's path must be short
	for network, address := range map[string]string{"tcp": "127.0.0.1:0", "unix": "api.sock"} {
		t.Run(network, func(t *testing.T) {
			listener, err := net.Listen(network, address)
			must(t, err)
			dial := func(context.Context, string, string) (net.Conn, error) {
				return net.Dial(network, listener.Addr().String())
			}
			s := newSuite(t, inProcess)
			s.config.Listener = listener
			s.start(t)
			transport, _ := s.server.HTTPClient().Transport.(*http.Transport)
			transport.DialContext = dial
			s.wantGuarded(t, s.server.HTTPClient(), "https://localhost")

			s.server.Close()
			if _, err := listener.Accept(); !errors.Is(err, net.ErrClosed) {
				t.Errorf("after Close, Accept = %v", err)
			}
		})
	}
}

func TestEmbedding_IsJustAHandler(t *testing.T) {
	for name, w := range map[string]way{"in process": inProcess, "in a plugin": inAPlugin} {
		t.Run(name, func(t *testing.T) {
			s := newSuite(t, w)
			s.config.HandlerOnly = true
			s.start(t)
			mux := http.NewServeMux()
			mux.Handle("/device/", http.StripPrefix("/device", s.server.Handler()))
			own := httptest.NewServer(mux)
			defer own.Close()
			s.wantGuarded(t, own.Client(), own.URL+"/device")

			s.expect(t, post(boats, "dinghy", "{skipper: a}"), 201)
			coretest.WaitReady(t, s.boatClient(), "dinghy")
			if _, err := os.Stat(filepath.Join(s.server.DataDir, "admin.kubeconfig")); err == nil || s.server.URL() != "" {
				t.Errorf("it has a kubeconfig, or the URL %q", s.server.URL())
			}

			s.grant(t, "moana", "boats")
			s.server.Close()
			for _, path := range []string{boats, api + "/tides"} {
				if got := fetch(t, own.Client(), own.URL+"/device"+path, "moana"); !strings.HasPrefix(got, "503 ") {
					t.Errorf("after Close, %s answers %s, want 503", path, got)
				}
			}
		})
	}
}

func TestEmbedding_TwoServersShareNothing(t *testing.T) {
	one, other := newSuite(t, inProcess), newSuite(t, inAPlugin)
	one.start(t)
	other.start(t)
	one.expect(t, post(boats, "castor", "{skipper: a}"), 201)
	one.grant(t, "moana", "boats")
	other.expect(t, call{path: boats + "/castor"}, 404)
	other.expect(t, call{user: "moana", path: boats}, 403)
	if resp, err := one.server.HTTPClient().Get(other.server.URL() + "/version"); err == nil {
		resp.Body.Close()
		t.Error("one server's CA vouches for the other")
	}
	if _, err := core.New(one.config); err == nil || !strings.Contains(err.Error(), "store.db") {
		t.Errorf("New on a data directory in use = %v", err)
	}

	one.server.Close()
	other.expect(t, post(boats, "pollux", "{skipper: a}"), 201)
	coretest.WaitReady(t, other.boatClient(), "pollux")
}

func TestEmbedding_ACallDuringTheInstallIsExplained(t *testing.T) {
	early := installers.APIInstallFunc(func(ctx context.Context, c *installers.Container) ([]string, error) {
		return nil, c.Client.Call(ctx, http.MethodGet, "/version", nil, nil)
	})
	_, err := core.New(core.Config{DataDir: t.TempDir(), HandlerOnly: true, Installers: []installers.APIInstaller{early}, Logger: slog.New(slog.DiscardHandler)})
	if err == nil || !strings.Contains(err.Error(), "from a Task") {
		t.Errorf("New = %v, want the way out", err)
	}
}

func TestEmbedding_CloseLeavesNoGoroutine(t *testing.T) {
	for name, w := range map[string]way{"in process": inProcess, "in a plugin": inAPlugin} {
		t.Run(name+", with streams open and a retry due", func(t *testing.T) {
			defer leaktest.Watch(t)()
			s := newSuite(t, w)
			s.start(t)
			must(t, s.note("blocked-stuck", ""))
			s.expect(t, post(boats, "stuck", "{skipper: a}"), 201)
			s.awaitNote(t, "turned-away", "stuck")
			s.grant(t, "moana", "*", "/channel/16")
			for _, user := range []string{"moana", ""} {
				for _, path := range []string{boats + "?watch=true", buoys + "?watch=true"} {
					defer s.open(t, call{user: user, path: path}, nil).Body.Close()
				}
				for _, path := range []string{boats + "/stuck/radio", "/channel/16"} {
					body, speak := io.Pipe()
					defer speak.Close()
					defer s.open(t, call{user: user, method: "POST", path: path}, body).Body.Close()
				}
			}
			s.server.Close()

			if strings.Contains(s.log.String(), "have not finished") {
				t.Error("Close has waited for a stream until its time was up")
			}
			if err := s.boatClient().Watch(t.Context(), func(watch.EventType, *boat) error { return nil }); err == nil {
				t.Error("the client of a closed server has watched")
			}
		})
		t.Run(name+", never run", func(t *testing.T) {
			defer leaktest.Watch(t)()
			cfg := newSuite(t, w).config
			cfg.SecurePort, cfg.Logger = core.AnyPort, slog.New(slog.DiscardHandler)
			server, err := core.New(cfg)
			must(t, err)
			must(t, server.Close())
			must(t, server.Close())
		})
	}
}
