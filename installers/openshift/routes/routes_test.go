package routes

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/outrigger-project/outrigger/core/coretest"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/installers/openshift/internal/kit/kittest"
)

const (
	collection = "/apis/route.openshift.io/v1/namespaces/shop/routes"
	typeMeta   = "apiVersion: route.openshift.io/v1, kind: Route"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func asJSON(t *testing.T, text string) json.RawMessage {
	t.Helper()
	data, err := yaml.YAMLToJSON([]byte(text))
	check(t, err)
	return data
}

// create posts a route to the Service web, with more fields in its spec.
func create(t *testing.T, c *installers.Client, name, spec string) (*route, error) {
	t.Helper()
	if !strings.Contains(spec, "to:") {
		spec = "to: {name: web}, " + spec
	}
	r := &route{}
	return r, c.Call(t.Context(), http.MethodPost, collection, asJSON(t, `{`+typeMeta+`, metadata: {name: `+name+`}, spec: {`+spec+`}}`), r)
}

func patch(t *testing.T, c *installers.Client, name, text string) (*route, error) {
	t.Helper()
	return kind().Client(c).In("shop").Patch(t.Context(), name, types.MergePatchType, asJSON(t, text))
}

// refused returns the fields that a 422 names.
func refused(t *testing.T, err error) string {
	t.Helper()
	refusal, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok || !apierrors.IsInvalid(err) {
		check(t, err)
		return ""
	}
	var fields []string
	for _, cause := range refusal.ErrStatus.Details.Causes {
		fields = append(fields, cause.Field)
	}
	slices.Sort(fields)
	return strings.Join(fields, " ")
}

func start(t *testing.T, cfg Config) kittest.Server {
	t.Helper()
	s := kittest.Start(t, New(cfg))
	s.Project(t, "shop", "alice")
	return s
}

func TestRoute_GetsAHostAndKeepsIt(t *testing.T) {
	t.Parallel()
	alice := start(t, Config{Subdomain: "apps.example.com"}).As("alice")
	r, err := create(t, alice, "web.v2", `host: "", to: {kind: "", name: web, weight: null}, tls: {termination: ""}, wildcardPolicy: ""`)
	check(t, err)
	const want = `{"host":"web-v2-shop.apps.example.com","to":{"kind":"Service","name":"web","weight":100},"tls":{"termination":"edge"},"wildcardPolicy":"None"}`
	if got, _ := json.Marshal(r.Spec); string(got) != want || r.Annotations[generatedHost] != "true" || r.Status.Ingress != nil {
		t.Errorf("route = %s with %v and %+v, want %s, marked as generated, and no status", got, r.Annotations, r.Status, want)
	}
	if r, err = patch(t, alice, r.Name, `{spec: {host: null}}`); err != nil || r.Spec.Host != "web-v2-shop.apps.example.com" {
		t.Errorf("after an update without a host: %+v, %v", r, err)
	}
	if r, err = patch(t, alice, r.Name, `{spec: {host: "", wildcardPolicy: Subdomain}}`); refused(t, err) != "spec.wildcardPolicy" {
		t.Errorf("after a new wildcard policy: %+v, %v", r, err)
	}
	if r, err = create(t, alice, "sub", `subdomain: sub`); err != nil || r.Spec.Host != "" {
		t.Errorf("with a subdomain: %+v, %v; want no host", r, err)
	}
	if _, err = create(t, alice, strings.Repeat("a", 59), ""); refused(t, err) != "spec.host" {
		t.Errorf("with a name that makes too long a host: %v", err)
	}
	for r, err := range kind().Client(alice).In("shop").MatchingFields("spec.to.name=web,spec.host=").List(t.Context()) {
		if check(t, err); r.Name == "sub" {
			return
		}
	}
	t.Error("the field selector misses the route with no host")
}

func TestRoute_TakesItsHostFromAnAllocator(t *testing.T) {
	t.Parallel()
	s := start(t, Config{Allocate: func(_ context.Context, r HostRequest) (string, error) {
		if r.Name == "admin" {
			return "", errors.New("that name is reserved")
		}
		return r.Name + "." + r.Namespace + ".local", nil
	}})
	if r, err := create(t, s.As("alice"), "web", ""); err != nil || r.Spec.Host != "web.shop.local" {
		t.Errorf("Create = %+v, %v; want the host web.shop.local", r, err)
	}
	if _, err := create(t, s.As("alice"), "admin", ""); !apierrors.IsInvalid(err) || !strings.Contains(err.Error(), "reserved") {
		t.Errorf("Create = %v, want the allocator's refusal", err)
	}
}

func TestNew_RefusesABadConfig(t *testing.T) {
	t.Parallel()
	allocate := func(context.Context, HostRequest) (string, error) { return "a", nil }
	for _, cfg := range []Config{{Subdomain: "*.example.com"}, {Subdomain: strings.Repeat("a", 64)}, {Subdomain: "example.com", Allocate: allocate}} {
		if _, err := New(cfg).InstallAPI(t.Context(), &installers.Container{}); err == nil {
			t.Errorf("the subdomain %q is accepted", cfg.Subdomain)
		}
	}
}

func TestRoute_IsValidated(t *testing.T) {
	t.Parallel()
	alice, n := start(t, Config{}).As("alice"), 0
	for spec, want := range map[string]string{
		`host: A_b, subdomain: "-", path: x`:                                    "spec.host spec.path spec.subdomain",
		`to: {kind: Pod, name: "", weight: 257}`:                                "spec.to.kind spec.to.name spec.to.weight",
		`alternateBackends: [{name: a}, {name: b}, {name: c}]`:                  "",
		`alternateBackends: [{name: a}, {name: b}, {name: c}, {name: d}]`:       "spec.alternateBackends",
		`port: {targetPort: 0}`:                                                 "spec.port.targetPort",
		`port: {targetPort: http}, host: a.b, wildcardPolicy: Subdomain`:        "",
		`wildcardPolicy: Subdomain`:                                             "spec.host",
		`tls: {termination: other}`:                                             "spec.tls.termination",
		`tls: {destinationCACertificate: hunter2}`:                              "spec.tls.termination",
		`tls: {termination: edge, destinationCACertificate: hunter2}`:           "spec.tls.destinationCACertificate",
		`tls: {termination: reencrypt, destinationCACertificate: hunter2}`:      "",
		`path: /a, tls: {termination: passthrough, key: hunter2}`:               "spec.path spec.tls.key",
		`tls: {termination: passthrough, insecureEdgeTerminationPolicy: Allow}`: "spec.tls.insecureEdgeTerminationPolicy",
	} {
		n++
		if _, err := create(t, alice, fmt.Sprint("r", n), spec); refused(t, err) != want || strings.Contains(fmt.Sprint(err), "hunter2") {
			t.Errorf("{%s}: %v, want errors at %q that quote no secret", spec, err, want)
		}
	}
}

func TestRoute_NeedsTheRightToACustomHost(t *testing.T) {
	t.Parallel()
	s := start(t, Config{})
	role := &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: "routes"}, Rules: []rbacv1.PolicyRule{
		{APIGroups: []string{"route.openshift.io"}, Resources: []string{"routes"}, Verbs: []string{"*"}},
	}}
	_, err := installers.ClientFor[rbacv1.ClusterRole](s.Client(), "rbac.authorization.k8s.io/v1", "clusterroles").Create(t.Context(), role)
	check(t, err)
	s.Grant(t, "shop", "routes", "bob")
	alice, bob := s.As("alice"), s.As("bob")
	coretest.Eventually(t, func() error {
		_, err := create(t, bob, "plain", "")
		return err
	})
	_, err = create(t, alice, "own", `host: shop.example.com, tls: {key: a}`)
	check(t, err)

	forged := asJSON(t, `{`+typeMeta+`, metadata: {name: forged, annotations: {`+generatedHost+`: "true"}}, spec: {host: bank.example.com, to: {name: web}}}`)
	second := func(_ *route, err error) error { return err }
	for i, step := range []struct {
		err  error
		want string
	}{
		{bob.Call(t.Context(), http.MethodPost, collection, forged, nil), "spec.host"},
		{second(create(t, bob, "wild", `host: wild-shop.`+DefaultSubdomain+`, wildcardPolicy: Subdomain`)), "spec.host"},
		{second(create(t, bob, "keyed", `tls: {key: a}`)), "spec.tls"},
		{second(patch(t, bob, "own", `{spec: {tls: {key: b}}}`)), "spec.tls"},
		{second(patch(t, bob, "own", `{spec: {path: /a}}`)), ""},
		{second(patch(t, alice, "own", `{spec: {tls: {key: b}}}`)), ""},
		{second(patch(t, alice, "plain", `{spec: {host: bank.example.com, subdomain: a}}`)), "spec.host spec.subdomain"},
		{second(patch(t, s.Client(), "plain", `{spec: {host: bank.example.com}}`)), ""},
	} {
		if refused(t, step.err) != step.want {
			t.Errorf("step %d: %v, want errors at %q", i, step.err, step.want)
		}
	}
	if r, err := kind().Client(alice).In("shop").Get(t.Context(), "plain"); err != nil || r.Annotations[generatedHost] != "" {
		t.Errorf("a route whose host was changed = %+v, %v; want it not marked as generated", r, err)
	}
}

func TestRoute_LeavesItsStatusToARouter(t *testing.T) {
	t.Parallel()
	s := start(t, Config{})
	s.Grant(t, "shop", "system:router", "router")
	r, err := create(t, s.As("alice"), "web", `subdomain: web, port: {targetPort: 80}, alternateBackends: [{name: next, weight: 25}], tls: {insecureEdgeTerminationPolicy: Redirect}`)
	check(t, err)
	r.Status.Ingress = []ingress{{Host: "web.example.com", Conditions: []condition{{Type: "Admitted", Status: "True"}}}}
	if _, err := kind().Client(s.As("alice")).UpdateStatus(t.Context(), r); !apierrors.IsForbidden(err) {
		t.Errorf("an admin's UpdateStatus = %v, want 403", err)
	}
	if kept, err := kind().Client(s.As("alice")).Update(t.Context(), r); err != nil || kept.Status.Ingress != nil {
		t.Errorf("an admin's Update = %+v, %v; want no status", kept, err)
	}
	coretest.Eventually(t, func() error {
		_, err := kind().Client(s.As("router")).UpdateStatus(t.Context(), r)
		return err
	})
	_, err = create(t, s.As("alice"), "plain", "path: /a")
	check(t, err)

	want := []string{"plain|plain-shop." + DefaultSubdomain + "|/a|web|<all>||None", "web|web.example.com||web(80%),next(20%)|80|edge/Redirect|None"}
	if got := s.Rows(t, collection); !slices.Equal(got, want) {
		t.Errorf("rows = %q, want %q", got, want)
	}
}
