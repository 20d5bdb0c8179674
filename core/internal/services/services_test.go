package services

import (
	"context"
	"errors"
	"fmt"
	"math/bits"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/outrigger-project/outrigger/core/internal/registry"
	"github.com/outrigger-project/outrigger/core/internal/registry/registrytest"
	"github.com/outrigger-project/outrigger/internal/native"
	"github.com/outrigger-project/outrigger/store"
)

type env struct {
	*registrytest.Env
	t *testing.T
}

// newEnv allocates from prefix, or from the default if that is empty.
func newEnv(t *testing.T, prefix string) env {
	t.Helper()
	return env{registrytest.New(t), t}.restart(prefix)
}

// restart returns a new registry and allocator over the same store.
func (e env) restart(prefix string) env {
	e.t.Helper()
	var parsed netip.Prefix
	if prefix != "" {
		parsed = netip.MustParsePrefix(prefix)
	}
	e.Registry = registry.New(e.Store, e.Catalog, time.Now)
	if err := Register(e.Registry, parsed); err != nil {
		e.t.Fatal(err)
	}
	return e
}

func (e env) ref(name string) registry.Ref {
	return e.Registry.Ref(corev1.Resource("services"), "default", name)
}

// put creates or replaces a Service. It has one port, unless spec lists some.
func (e env) put(name, spec string, opts registry.Options) (*corev1.ServiceSpec, error) {
	if !strings.Contains(spec, "ports:") {
		spec = "ports: [{port: 80}], " + spec
	}
	obj := e.Parse(fmt.Sprintf("{metadata: {name: %s}, spec: {%s}}", name, spec))
	result, err := e.Registry.Replace(e.t.Context(), e.ref(name), obj, opts)
	if err != nil {
		return nil, err
	}
	s, err := native.Decode[corev1.Service](result.Object)
	if err != nil {
		return nil, err
	}
	return &s.Spec, nil
}

func (e env) mustPut(name, spec string) *corev1.ServiceSpec {
	e.t.Helper()
	stored, err := e.put(name, spec, registry.Options{})
	if err != nil {
		e.t.Fatal(err)
	}
	return stored
}

// refuses checks that a put is invalid because of one field.
func (e env) refuses(name, spec, path string) {
	e.t.Helper()
	_, err := e.put(name, spec, registry.Options{})
	status, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok || !apierrors.IsInvalid(err) || status.ErrStatus.Details.Causes[0].Field != path {
		e.t.Errorf("put {%s} = %v, want it refused for %s", spec, err, path)
	}
}

func (e env) delete(name string) {
	e.t.Helper()
	if _, err := e.Registry.Delete(e.t.Context(), e.ref(name), metav1.DeleteOptions{}, registry.Options{}); err != nil {
		e.t.Fatal(err)
	}
}

// wantClaims checks how many addresses and ports the store has as claimed.
func (e env) wantClaims(want int) {
	e.t.Helper()
	page, err := e.Store.List(e.t.Context(), store.Query{Range: store.Range{Collection: claimCollection}})
	if err != nil {
		e.t.Fatal(err)
	}
	got := 0
	for _, record := range page.Records {
		for _, b := range record.Body {
			got += bits.OnesCount8(b)
		}
	}
	if got != want || want == 0 && len(page.Records) > 0 {
		e.t.Errorf("%d claims in %d records, want %d claims", got, len(page.Records), want)
	}
}

func TestAllocator_ClaimsWhatEachTypeNeeds(t *testing.T) {
	const local = "type: LoadBalancer, externalTrafficPolicy: Local"
	const alias = "type: ExternalName, externalName: example.com"
	types := map[string]int{
		"type: ClusterIP":    1,
		"type: NodePort":     2,
		"type: LoadBalancer": 2,
		"type: LoadBalancer, allocateLoadBalancerNodePorts: false": 1,
		local: 3,
		alias: 0,
	}
	e := newEnv(t, "")
	for from, before := range types {
		for to, after := range types {
			old := e.mustPut("a", from)
			e.wantClaims(before)
			changed := e.mustPut("a", to)
			e.wantClaims(after)
			if from != alias && to != alias && changed.ClusterIP != old.ClusterIP {
				t.Errorf("the address went from %s to %s", old.ClusterIP, changed.ClusterIP)
			}
			e.delete("a")
			e.wantClaims(0)
			if t.Failed() {
				t.Fatalf("in the change from {%s} to {%s}", from, to)
			}
		}
	}
}

func TestAllocator_RefusesWhatItCannotGive(t *testing.T) {
	e := newEnv(t, "")
	e.mustPut("holder", "type: NodePort, clusterIP: 10.0.0.9, ports: [{port: 80, nodePort: 30009}]")
	const local = "type: LoadBalancer, externalTrafficPolicy: Local, "
	const twoPorts = "type: NodePort, ports: [{name: a, port: 1, nodePort: 30001}, {name: b, port: 2, protocol: UDP, nodePort: 30001}]"
	for spec, path := range map[string]string{
		"clusterIP: 10.0.0.9":   "spec.clusterIPs",
		"clusterIP: 10.0.0.09":  "spec.clusterIPs",
		"clusterIP: 10.0.0.0":   "spec.clusterIPs",
		"clusterIP: 10.0.0.1":   "spec.clusterIPs",
		"clusterIP: 10.0.0.255": "spec.clusterIPs",
		"clusterIP: 10.0.1.1":   "spec.clusterIPs",
		"clusterIP: 'fd00::1'":  "spec.clusterIPs[0]",
		"clusterIP: nonsense":   "spec.clusterIPs[0]",

		"ipFamilies: [IPv6]":               "spec.ipFamilies[0]",
		"ipFamilies: [IPv4, IPv6]":         "spec.ipFamilyPolicy",
		"ipFamilyPolicy: RequireDualStack": "spec.ipFamilyPolicy",

		"type: NodePort, ports: [{port: 1, nodePort: 30009}]": "spec.ports[0].nodePort",
		"type: NodePort, ports: [{port: 1, nodePort: 29999}]": "spec.ports[0].nodePort",
		"type: NodePort, ports: [{port: 1, nodePort: 32768}]": "spec.ports[0].nodePort",
		twoPorts: "spec.ports[1].nodePort",

		local + "healthCheckNodePort: 30009":                                      "spec.healthCheckNodePort",
		local + "healthCheckNodePort: 30001, ports: [{port: 1, nodePort: 30001}]": "spec.healthCheckNodePort",
	} {
		e.refuses("a", spec, path)
	}
	e.wantClaims(2)
	e.mustPut("edges", "type: NodePort, clusterIP: 10.0.0.254, ports: [{name: a, port: 1, nodePort: 30000}, {name: b, port: 2, nodePort: 32767}]")
}

func TestAllocator_SettlesFamilies(t *testing.T) {
	const headless = "clusterIP: None, "
	for name, tc := range map[string]struct{ prefix, before, spec, want string }{
		"by default":                   {want: "SingleStack [IPv4]"},
		"on IPv6":                      {prefix: "fd00::/112", want: "SingleStack [IPv6]"},
		"two are only preferred":       {spec: "ipFamilyPolicy: PreferDualStack", want: "PreferDualStack [IPv4]"},
		"an update keeps the policy":   {before: "ipFamilyPolicy: PreferDualStack", want: "PreferDualStack [IPv4]"},
		"headless with a selector":     {spec: headless + "selector: {a: b}", want: "SingleStack [IPv4]"},
		"headless without":             {spec: headless, want: "RequireDualStack [IPv4 IPv6]"},
		"headless, starting with IPv6": {spec: headless + "ipFamilies: [IPv6]", want: "RequireDualStack [IPv6 IPv4]"},
		"headless, down to one":        {before: headless, spec: "ipFamilyPolicy: SingleStack, ipFamilies: [IPv4, IPv6]", want: "SingleStack [IPv4]"},
	} {
		t.Run(name, func(t *testing.T) {
			e := newEnv(t, tc.prefix)
			if tc.before != "" {
				e.mustPut("a", tc.before)
			}
			spec := e.mustPut("a", tc.spec)
			if got := fmt.Sprint(*spec.IPFamilyPolicy, " ", spec.IPFamilies); got != tc.want {
				t.Errorf("families = %s, want %s", got, tc.want)
			}
		})
	}
}

func TestAllocator_GivesUpAFamilyOnlyByPolicy(t *testing.T) {
	e := newEnv(t, "")
	e.mustPut("a", "clusterIP: None")
	e.wantClaims(0)
	e.refuses("a", "ipFamilies: [IPv4]", "spec.ipFamilyPolicy")
}

func TestAllocator_KeepsTheFirstAddressForTheServer(t *testing.T) {
	for prefix, want := range map[string]struct {
		first  string
		others []string
	}{
		"192.0.2.5/30": {"192.0.2.5", []string{"192.0.2.6"}},
		"fd00::/126":   {"fd00::1", []string{"fd00::2", "fd00::3"}},
	} {
		e := newEnv(t, prefix)
		var others []string
		for i := range want.others {
			others = append(others, e.mustPut(fmt.Sprint("s", i), "").ClusterIP)
		}
		if slices.Sort(others); !slices.Equal(others, want.others) {
			t.Errorf("addresses of %s = %q, want %q", prefix, others, want.others)
		}
		if _, err := e.put("late", "", registry.Options{}); !apierrors.IsForbidden(err) {
			t.Errorf("put into a full %s = %v, want forbidden", prefix, err)
		}
		if got := e.mustPut("kubernetes", "").ClusterIP; got != want.first {
			t.Errorf("the server's address = %s, want %s", got, want.first)
		}
		e.delete("s0")
		e.mustPut("late", "")
	}
}

func TestAllocator_SharesANodePortBetweenProtocols(t *testing.T) {
	e := newEnv(t, "")
	ports := e.mustPut("a", "type: NodePort, ports: [{name: a, port: 53}, {name: b, port: 53, protocol: UDP}, {name: c, port: 54}]").Ports
	if ports[0].NodePort != ports[1].NodePort || ports[0].NodePort == ports[2].NodePort {
		t.Errorf("ports = %v, want only the first two on one node port", ports)
	}
	e.wantClaims(3)
}

func TestAllocator_HandsOutEveryNodePortLowBandLast(t *testing.T) {
	const all = lastNodePort - firstNodePort + 1
	var ports []string
	for i := range all {
		ports = append(ports, fmt.Sprintf("{name: p%d, port: %[1]d}", i+1))
	}
	e := newEnv(t, "")
	for i, port := range e.mustPut("a", "type: NodePort, ports: ["+strings.Join(ports, ",")+"]").Ports {
		if low := port.NodePort < firstNodePort+lowNodePorts; low != (i >= all-lowNodePorts) {
			t.Fatalf("node port number %d is %d", i, port.NodePort)
		}
	}
	e.wantClaims(all + 1)
	if _, err := e.put("b", "type: NodePort", registry.Options{}); !apierrors.IsForbidden(err) {
		t.Errorf("put with no port left = %v, want forbidden", err)
	}
	e.delete("a")
	e.wantClaims(0)
}

func TestAllocator_WritesNothingForDryRunsAndRepeats(t *testing.T) {
	e := newEnv(t, "")
	e.mustPut("a", "type: NodePort")
	before, _ := e.Store.Version(t.Context())

	e.mustPut("a", "type: NodePort")
	if spec, err := e.put("b", "type: NodePort", registry.Options{DryRun: true}); err != nil || spec.ClusterIP == "" || spec.Ports[0].NodePort == 0 {
		t.Errorf("dry run = %v, %v; want an address and a node port", spec, err)
	}
	if _, err := e.Registry.Delete(t.Context(), e.ref("a"), metav1.DeleteOptions{}, registry.Options{DryRun: true}); err != nil {
		t.Fatal(err)
	}
	if after, err := e.Store.Version(t.Context()); err != nil || after != before {
		t.Errorf("the store went from version %v to %v (%v)", before, after, err)
	}
}

func TestAllocator_ReleasesOnceFinalizersAreGone(t *testing.T) {
	e := newEnv(t, "")
	e.Create("{apiVersion: v1, kind: Service, metadata: {name: a, namespace: default, finalizers: [example.com/hold]}, spec: {ports: [{port: 80}]}}")
	e.delete("a")
	e.wantClaims(1)
	err := e.Registry.EditMetadata(t.Context(), e.ref("a").Key(), func(meta *metav1.ObjectMeta) error {
		meta.Finalizers = nil
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	e.wantClaims(0)
}

func TestAllocator_RemembersAcrossRestartsAndNetworks(t *testing.T) {
	e := newEnv(t, "")
	e.mustPut("a", "clusterIP: 10.0.0.9")
	e.restart("10.0.0.0/16").refuses("b", "clusterIP: 10.0.0.9", "spec.clusterIPs")

	e = e.restart("fd00::/112")
	if got := e.mustPut("a", "selector: {a: b}").ClusterIP; got != "10.0.0.9" {
		t.Errorf("address after an update = %s, want it kept", got)
	}
	e.delete("a")
	e.wantClaims(0)
}

func TestAllocator_KeepsConcurrentCreatesApart(t *testing.T) {
	const writers, room = 20, 13
	e := newEnv(t, "10.0.0.0/28")
	specs, errs := make([]*corev1.ServiceSpec, writers), make([]error, writers)
	var wg sync.WaitGroup
	for i := range writers {
		wg.Go(func() { specs[i], errs[i] = e.put(fmt.Sprint("s", i), "type: NodePort", registry.Options{}) })
	}
	wg.Wait()

	addresses, ports, refused := sets.New[string](), sets.New[int32](), 0
	for i, spec := range specs {
		if apierrors.IsForbidden(errs[i]) {
			refused++
			continue
		} else if errs[i] != nil {
			t.Fatal(errs[i])
		}
		addresses.Insert(spec.ClusterIP)
		ports.Insert(spec.Ports[0].NodePort)
	}
	if addresses.Len() != room || ports.Len() != room || refused != writers-room {
		t.Errorf("%d addresses, %d ports and %d refusals; want %d, %[4]d and %d", addresses.Len(), ports.Len(), refused, room, writers-room)
	}
	e.wantClaims(2 * room)
}

func TestAllocator_ChoosesAgainWhenOvertaken(t *testing.T) {
	e := newEnv(t, "")
	var taken string
	e.Registry.Use(registry.Validate, func(_ context.Context, w *registry.Write) error {
		if taken == "" {
			taken, _, _ = unstructured.NestedString(w.Object.Object, "spec", "clusterIP")
			e.mustPut("quick", "clusterIP: "+taken)
		}
		return nil
	})
	if got := e.mustPut("slow", "").ClusterIP; got == taken {
		t.Errorf("both Services have %s", got)
	}
	e.wantClaims(2)
}

func TestRegister_RefusesUnusablePrefixes(t *testing.T) {
	for _, prefix := range []string{"10.0.0.0/11", "10.0.0.0/31", "fd00::/64", "::ffff:10.0.0.0/120"} {
		err := Register(registry.New(nil, nil, time.Now), netip.MustParsePrefix(prefix))
		if err == nil || !strings.Contains(err.Error(), prefix) {
			t.Errorf("Register(%s) = %v, want an error that names it", prefix, err)
		}
	}
}
