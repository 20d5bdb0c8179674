package peers_test

import (
	"context"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/outrigger-project/outrigger/core"
	"github.com/outrigger-project/outrigger/core/coretest"
	"github.com/outrigger-project/outrigger/filters"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/installers/peers"
	"github.com/outrigger-project/outrigger/store/lease"
)

const (
	name     = "kubernetes"
	interval = 10 * time.Second
)

type server struct {
	*coretest.Server
	t         *testing.T
	services  installers.ResourceClient[corev1.Service]
	endpoints installers.ResourceClient[corev1.Endpoints] //nolint:staticcheck // deprecated, yet clients read it
	slices    installers.ResourceClient[discoveryv1.EndpointSlice]
}

func start(t *testing.T, cfg core.Config) server {
	s := coretest.StartConfig(t, cfg)
	return server{
		Server: s, t: t,
		services:  installers.ClientFor[corev1.Service](s.Client(), "v1", "services").In("default"),
		endpoints: installers.ClientFor[corev1.Endpoints](s.Client(), "v1", "endpoints").In("default"), //nolint:staticcheck // as above
		slices:    installers.ClientFor[discoveryv1.EndpointSlice](s.Client(), "discovery.k8s.io/v1", "endpointslices").In("default"),
	}
}

// advertise starts a server that opens no socket, and so can run in a synctest bubble.
func advertise(t *testing.T, address string, cfg core.Config) server {
	cfg.HandlerOnly = true
	cfg.Installers = []installers.APIInstaller{inGroup("test.example.com", alone(address))}
	s := start(t, cfg)
	settle()
	return s
}

// alone describes a server with a store of its own.
func alone(address string) peers.Config {
	return peers.Config{Self: lease.Lease{Address: netip.MustParseAddrPort(address)}, Interval: interval, Site: &peers.Site{}}
}

// inGroup moves the kind Peer out of the way of the server's own.
func inGroup(group string, cfg peers.Config) installers.APIInstallFunc {
	return func(ctx context.Context, c *installers.Container) ([]string, error) {
		lines, err := peers.New(cfg).InstallAPI(ctx, c)
		for i := range c.Resources {
			c.Resources[i].Group = group
		}
		return lines, err
	}
}

// settle lets many leases' worth of time pass.
func settle() {
	time.Sleep(10 * time.Minute)
	synctest.Wait()
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// published sums up those of the three objects that can be read.
func (s server) published() string {
	var parts []string
	if service, err := s.services.Get(s.t.Context(), name); err == nil {
		parts = append(parts, fmt.Sprint("service ", service.Labels, " ", service.Spec.Type, " ", service.Spec.Selector))
		for _, p := range service.Spec.Ports {
			parts = append(parts, fmt.Sprintf("%s %d to %s", p.Name, p.Port, &p.TargetPort))
		}
	}
	if endpoints, err := s.endpoints.Get(s.t.Context(), name); err == nil {
		parts = append(parts, fmt.Sprint("endpoints ", endpoints.Labels))
		for _, subset := range endpoints.Subsets {
			for _, address := range subset.Addresses {
				parts = append(parts, fmt.Sprint(address.IP, " ", subset.Ports[0].Name, " ", subset.Ports[0].Port))
			}
		}
	}
	if slice, err := s.slices.Get(s.t.Context(), name); err == nil {
		parts = append(parts, fmt.Sprint("slice ", slice.Labels, " ", slice.AddressType))
		for _, e := range slice.Endpoints {
			parts = append(parts, fmt.Sprint(e.Addresses, " ", *slice.Ports[0].Name, " ", *slice.Ports[0].Port, " ready ", *e.Conditions.Ready))
		}
	}
	return strings.Join(parts, ", ")
}

func serviceAndEndpoints(ip, port string) string {
	return "service map[component:apiserver provider:kubernetes] ClusterIP map[], https 443 to " + port +
		", endpoints map[endpointslice.kubernetes.io/skip-mirror:true], " + ip + " https " + port
}

func slice(family, ip, port string) string {
	return "slice map[kubernetes.io/service-name:kubernetes] " + family + ", [" + ip + "] https " + port + " ready true"
}

func all(family, ip, port string) string {
	return serviceAndEndpoints(ip, port) + ", " + slice(family, ip, port)
}

func (s server) want(published string) {
	s.t.Helper()
	if got := s.published(); got != published {
		s.t.Errorf("published:\n%s\nwant:\n%s", got, published)
	}
}

func (s server) version() string {
	var list metav1.List
	if err := s.Client().Call(s.t.Context(), http.MethodGet, "/api/v1/endpoints", nil, &list); err != nil {
		s.t.Fatal(err)
	}
	return list.ResourceVersion
}

func TestPeers_PublishesTheServerByTheTimeItIsReady(t *testing.T) {
	s := start(t, core.Config{})
	coretest.Eventually(t, func() error { return s.Client().Call(t.Context(), http.MethodGet, "/readyz", nil, nil) })
	s.want(all("IPv4", "127.0.0.1", must(url.Parse(s.URL())).Port()))
	if ip := must(s.services.Get(t.Context(), name)).Spec.ClusterIP; ip != "10.0.0.1" {
		t.Errorf("cluster IP = %s, want the first of the range", ip)
	}
}

func TestPeers_NeitherReadsNorWritesWhileIdle(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var calls atomic.Int32
		count := func(next http.Handler) http.Handler {
			return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if !r.URL.Query().Has("watch") {
					calls.Add(1)
				}
				next.ServeHTTP(w, r)
			})
		}
		s := advertise(t, "192.0.2.1:6443", core.Config{Filters: []filters.Filter{count}})
		before := s.version()
		if calls.Swap(0) < 3 {
			t.Fatal("the filter does not see the installer's calls")
		}
		if settle(); calls.Load() != 0 {
			t.Errorf("%d calls while idle", calls.Load())
		}
		s.want(all("IPv4", "192.0.2.1", "6443"))

		s.Close()
		if after := advertise(t, "192.0.2.1:6443", core.Config{DataDir: s.DataDir}).version(); after != before {
			t.Errorf("idling and a restart took the store from version %s to %s", before, after)
		}
	})
}

func TestPeers_FollowsANewAddress(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir() + "/data"
		for _, step := range [][2]string{
			{"192.0.2.1:6443", all("IPv4", "192.0.2.1", "6443")},
			{"[2001:db8::1]:443", all("IPv6", "2001:db8::1", "443")},
			{"[::ffff:192.0.2.2]:8443", all("IPv4", "192.0.2.2", "8443")},
		} {
			s := advertise(t, step[0], core.Config{DataDir: dir})
			s.want(step[1])
			s.Close()
		}
	})
}

func TestPeers_UndoesChangesButKeepsAnnotations(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, ctx, want := advertise(t, "192.0.2.1:6443", core.Config{}), t.Context(), all("IPv4", "192.0.2.1", "6443")
		for _, spec := range []string{`{"type":"NodePort","selector":{"a":"b"}}`, `{"type":"ExternalName","externalName":"example.com"}`} {
			must(s.services.Patch(ctx, name, types.MergePatchType, []byte(`{"spec":`+spec+`}`)))
			settle()
			s.want(want)
		}
		must(s.endpoints.Patch(ctx, name, types.MergePatchType, []byte(`{"metadata":{"labels":null,"annotations":{"note":"kept"}},"subsets":null}`)))
		must(s.slices.Patch(ctx, name, types.MergePatchType, []byte(`{"endpoints":[{"addresses":["192.0.2.9"]}]}`)))
		settle()
		s.want(want)
		if got := must(s.endpoints.Get(ctx, name)).Annotations; got["note"] != "kept" {
			t.Errorf("annotations = %v, want the note kept", got)
		}

		for _, err := range []error{s.services.Delete(ctx, name), s.endpoints.Delete(ctx, name), s.slices.Delete(ctx, name)} {
			if err != nil {
				t.Fatal(err)
			}
		}
		settle()
		s.want(want)
	})
}

func TestPeers_SkipsAnObjectWhoseAPIIsOff(t *testing.T) {
	for off, want := range map[string]func(port string) string{
		"discovery.k8s.io/v1": func(port string) string { return serviceAndEndpoints("127.0.0.1", port) },
		"v1":                  func(port string) string { return slice("IPv4", "127.0.0.1", port) },
	} {
		t.Run(off, func(t *testing.T) {
			s := start(t, core.Config{RuntimeConfig: map[string]bool{off: false}})
			coretest.Eventually(t, func() error { return s.Client().Call(t.Context(), http.MethodGet, "/readyz", nil, nil) })
			s.want(want(must(url.Parse(s.URL())).Port()))
		})
	}
}

func TestPeers_RefusesAnAddressThatCannotBePublished(t *testing.T) {
	for address, want := range map[string]string{
		"0.0.0.0:6443":        "give an IP address and a port",
		"192.0.2.1:0":         "give an IP address and a port",
		"169.254.0.7:6443":    "link-local",
		"[fe80::1%eth0]:6443": "link-local",
		"224.0.0.1:6443":      "multicast",
	} {
		_, err := peers.New(alone(address)).InstallAPI(t.Context(), &installers.Container{})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: InstallAPI = %v, want %q", address, err, want)
		}
	}
}
