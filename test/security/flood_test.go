package security

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/outrigger-project/outrigger/core"
	"github.com/outrigger-project/outrigger/core/coretest"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/test/internal/harness"
)

// Each flood comes from the address of its victims, which is the harder case.

// target is a server with small limits, and a peer that is switched off.
type target struct {
	*site
	peer core.Config
}

func startSmall(t *testing.T, cfg core.Config) target {
	t.Parallel()
	cfg.MaxRequestsInFlight, cfg.MaxMutatingRequestsInFlight = 16, 16
	cfg.Connections.MaxPerSource = cmp.Or(cfg.Connections.MaxPerSource, 32)
	s := start(t, cfg)
	for _, user := range []string{"ann", "bob"} {
		s.grant(user, `{"verbs":["*"],"apiGroups":["*"],"resources":["configmaps","leases"]},{"verbs":["get"],"nonResourceURLs":["/hold"]}`)
	}
	s.as("admin").want(201, "POST", leases, named("lead"))

	invitation, err := core.NewAdmin(s.DataDir).InvitePeer(t.Context(), "peer")
	if err != nil {
		t.Fatal(err)
	}
	peer := core.Config{DataDir: t.TempDir(), Peers: core.PeersConfig{JoinFile: harness.File(t, "join", string(invitation))}}
	coretest.StartConfig(t, peer).Close()
	return target{s, peer}
}

func (s target) awaitPeer(alive bool) {
	s.t.Helper()
	coretest.Eventually(s.t, func() error {
		if text := s.as("admin").want(200, "GET", "/apis/outrigger.io/v1/peers/peer", ""); strings.Contains(text, `"state":"Alive"`) != alive {
			return errors.New(text)
		}
		return nil
	})
}

// stillServes checks, on new connections, all that a flood by ann or by a stranger must leave alone.
func (s target) stillServes() {
	s.t.Helper()
	s.awaitPeer(false)
	coretest.StartConfig(s.t, s.peer)
	s.awaitPeer(true)
	s.as("").anew().want(200, "GET", "/readyz", "")
	bob := s.as("bob").anew()
	bob.want(200, "GET", configMaps, "")
	bob.want(201, "POST", configMaps, `{"metadata":{"name":"large"},"data":{"a":"`+strings.Repeat("x", 200<<10)+`"}}`)
	for _, holder := range []client{bob, s.as("ann").anew()} {
		holder.want(200, "GET", leases+"/lead", "")
		holder.want(200, "PATCH", leases+"/lead", `{"spec":{"holderIdentity":"`+holder.user+`"}}`)
	}
}

// flood keeps requests in progress until the test ends, and returns once the server has
// refused as many as it should.
func (c client) flood(count, refusals int, request func() *http.Request) {
	c.t.Helper()
	var senders sync.WaitGroup
	c.t.Cleanup(senders.Wait)
	codes := make(chan int, count)
	for range count {
		r := request()
		senders.Go(func() {
			reply, err := c.http.Do(r)
			if err != nil {
				codes <- 0
				return
			}
			codes <- reply.StatusCode
			reply.Body.Close()
		})
	}
	for range refusals {
		if code := <-codes; code != http.StatusTooManyRequests {
			c.t.Fatalf("a request of the flood = %d, want 429", code)
		}
	}
}

// stalled returns a request that promises a body, and sends none of it.
func (c client) stalled(length int64) *http.Request {
	body, writer := io.Pipe()
	go func() {
		<-c.t.Context().Done()
		writer.Close()
	}()
	r := c.request("POST", configMaps, body)
	r.ContentLength = length
	return r
}

func TestFlood_OfRequests(t *testing.T) {
	hold := http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	s := startSmall(t, core.Config{
		Installers: routes(installers.Route{Path: "/hold", Handler: hold}), UnprotectedInstallers: routes(installers.Route{Path: "/public", Handler: hold}),
	})
	ann, stranger := s.as("ann"), s.as("")
	ann.flood(100, 88, func() *http.Request { return ann.request("GET", "/hold", nil) })
	ann.flood(100, 88, func() *http.Request { return ann.stalled(100) })
	stranger.flood(100, 88, func() *http.Request { return stranger.request("GET", "/public", nil) })
	s.stillServes()
}

func TestFlood_OfLargeBodies(t *testing.T) {
	s := startSmall(t, core.Config{})
	ann := s.as("ann")
	ann.flood(10, 6, func() *http.Request { return ann.stalled(3 << 20) })
	s.stillServes()
}

func TestFlood_OfConnections(t *testing.T) {
	for name, misuse := range map[string]func(*site, net.Conn) error{
		"silent":           func(*site, net.Conn) error { return nil },
		"half a handshake": func(_ *site, conn net.Conn) error { return send(conn, "\x16\x03\x01\x02\x00\x01") },
		"slow headers": func(s *site, conn net.Conn) error {
			return send(tls.Client(conn, s.tlsConfig()), "GET / HTTP/1.1\r\nA")
		},
		"signed in": func(s *site, conn net.Conn) error {
			secured := tls.Client(conn, s.tlsConfig())
			err := send(secured, "GET /api HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer "+canary+"-ann\r\n\r\n")
			_, readErr := secured.Read(make([]byte, 1))
			return errors.Join(err, readErr)
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := startSmall(t, core.Config{})
			bob := s.as("bob").anew()
			watch, err := bob.http.Do(bob.request("GET", configMaps+"?watch=1&fieldSelector=metadata.name=large", nil))
			if err != nil {
				t.Fatal(err)
			}
			defer watch.Body.Close()
			for range 100 {
				if err := misuse(s.site, s.dial()); err != nil {
					t.Fatal(err)
				}
			}
			s.stillServes()
			if _, err := watch.Body.Read(make([]byte, 1)); err != nil {
				t.Errorf("bob's watch has ended: %v", err)
			}
			coretest.Eventually(t, func() error {
				_, rest, _ := strings.Cut(s.as("admin").want(200, "GET", "/metrics", ""), "\noutrigger_connections_evicted_total ")
				if evicted, _ := strconv.Atoi(strings.Fields(rest)[0]); evicted < 100-32 {
					return fmt.Errorf("only %d connections were closed", evicted)
				}
				return nil
			})
		})
	}
}

func send(conn net.Conn, text string) error {
	_, err := io.WriteString(conn, text)
	return err
}

func TestFlood_OfHandshakes(t *testing.T) {
	// The server may be slow to see a connection end. At its limit it would then close
	// the oldest on which nobody has signed in yet, which can be a victim's.
	const dialers, each = 16, 20
	s := startSmall(t, core.Config{Connections: core.ConnectionsConfig{MaxPerSource: 2 * dialers * each}})
	var flood sync.WaitGroup
	defer flood.Wait()
	for range dialers {
		flood.Go(func() {
			dialer := tls.Dialer{Config: s.tlsConfig()}
			for range each {
				if conn, err := dialer.DialContext(t.Context(), "tcp", strings.TrimPrefix(s.URL(), "https://")); err == nil {
					conn.Close()
				}
			}
		})
	}
	s.stillServes()
}

func TestLimits_RefuseLongHeadersAndSelectors(t *testing.T) {
	t.Parallel()
	s := start(t, core.Config{})
	admin := s.as("admin")
	admin.want(400, "GET", configMaps+"?labelSelector=a"+strings.Repeat(",a", 100), "")
	admin.want(400, "GET", configMaps+"?watch=1&fieldSelector=metadata.name!="+strings.Repeat("a", 17<<10), "")
	admin.want(200, "GET", "/api", "", "Padding: "+strings.Repeat("a", 60<<10))
	admin.http = &http.Client{Transport: &http.Transport{TLSClientConfig: s.tlsConfig()}} // HTTP/2 clients refuse by themselves
	admin.want(431, "GET", "/api", "", "Padding: "+strings.Repeat("a", 70<<10))
}
