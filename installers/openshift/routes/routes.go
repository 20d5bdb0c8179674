// Package routes serves OpenShift's Routes, and gives each a host name. It routes
// nothing: a router reads them, and reports in their status.
package routes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/installers/openshift/internal/kit"
)

// DefaultSubdomain is the default of Config.Subdomain.
const DefaultSubdomain = "router.default.svc.cluster.local"

// generatedHost marks a route whose host was allocated.
const generatedHost = "openshift.io/host.generated"

// Config says which host a route gets if it asks for none. The zero value works.
type Config struct {
	// Subdomain follows NAME-NAMESPACE in the host.
	Subdomain string
	// Allocate, if set, chooses the host instead. It runs several times for one
	// route, and in dry runs, so it must give the same answer each time. An
	// error refuses the route.
	Allocate func(context.Context, HostRequest) (host string, err error) `json:"-"`
}

// HostRequest names the route that Config.Allocate is to find a host for.
type HostRequest struct {
	_ [0]func() // not comparable, so that it can gain any field

	// Namespace and Name are the route's.
	Namespace, Name string
}

// Validate reports a setting that New's installer would refuse.
func (cfg Config) Validate() error {
	if cfg.Subdomain != "" && cfg.Allocate != nil {
		return errors.New("a subdomain has no effect beside an allocator; set only one")
	}
	if reasons := isHost(cmp.Or(cfg.Subdomain, DefaultSubdomain)); len(reasons) > 0 {
		return fmt.Errorf("%q is no DNS name, such as apps.example.com: %s", cfg.Subdomain, reasons[0])
	}
	return nil
}

func (cfg Config) allocate(ctx context.Context, r *route) (string, error) {
	if cfg.Allocate != nil {
		return cfg.Allocate(ctx, HostRequest{Namespace: r.Namespace, Name: r.Name})
	}
	return strings.ReplaceAll(r.Name, ".", "-") + "-" + r.Namespace + "." + cmp.Or(cfg.Subdomain, DefaultSubdomain), nil
}

// New returns the installer of routes.
func New(cfg Config) installers.APIInstaller {
	return installers.APIInstallFunc(func(_ context.Context, c *installers.Container) ([]string, error) {
		if err := cfg.Validate(); err != nil {
			return nil, fmt.Errorf("choose routes' hosts: %w", err)
		}
		h := hooks{cfg, c.Client}
		r := kind().Stored(kit.Hooks[route]{Default: h.setDefaults, Validate: h.validate})
		r.MinRole, r.Encrypted = installers.RoleView, true // it can hold a private key
		r.Versions[0].Status = true
		r.Versions[0].SelectableFields = []installers.SelectableField{{Name: "spec.host"}, {Name: "spec.path"}, {Name: "spec.to.name"}}
		return kit.Add(c, r)
	})
}

func kind() kit.Kind[route] {
	return kit.Kind[route]{Group: "route", Name: "Route", Namespaced: true, Categories: []string{"all"}, Columns: []installers.Column{
		kit.TextColumn("Host/Port", `self.spec.?host.or(self.?status.ingress[0].host).orValue('')`),
		kit.TextColumn("Path", `self.spec.?path.orValue('')`),
		kit.TextColumn("Services", servicesCell),
		kit.TextColumn("Port", `self.spec.?port.targetPort.orValue('<all>')`),
		kit.TextColumn("Termination", `[?self.spec.?tls.termination, ?self.spec.?tls.insecureEdgeTerminationPolicy].join('/')`),
		kit.TextColumn("Wildcard", `self.spec.wildcardPolicy`),
	}}
}

// servicesCell shows each backend's share, if there are several. CEL has no sum.
const servicesCell = `!has(self.spec.alternateBackends) ? self.spec.to.name :
	[([self.spec.to] + self.spec.alternateBackends).map(b, b.weight) + [0, 0]].map(w, w[0] + w[1] + w[2] + w[3]).map(total,
		([self.spec.to] + self.spec.alternateBackends).map(b, b.name + '(' + string(total == 0 ? 0 : b.weight * 100 / total) + '%)').join(','))[0]`

type hooks struct {
	Config
	client *installers.Client
}

func (h hooks) setDefaults(ctx context.Context, r, old *route) (err error) {
	spec := &r.Spec
	spec.WildcardPolicy = cmp.Or(spec.WildcardPolicy, "None")
	spec.To.setDefaults()
	for i := range spec.AlternateBackends {
		spec.AlternateBackends[i].setDefaults()
	}
	if t := spec.TLS; t != nil && t.DestinationCACertificate == "" {
		t.Termination = cmp.Or(t.Termination, edge)
	}
	switch {
	case old != nil:
		if spec.Host = cmp.Or(spec.Host, old.Spec.Host); spec.Host != old.Spec.Host {
			delete(r.Annotations, generatedHost)
		}
	case spec.Host == "" && spec.Subdomain == "" && spec.WildcardPolicy != wildcardSubdomain && r.Name != "":
		spec.Host, err = h.allocate(ctx, r)
		metav1.SetMetaDataAnnotation(&r.ObjectMeta, generatedHost, "true")
	}
	return err
}

func (b *backend) setDefaults() {
	b.Kind, b.Weight = cmp.Or(b.Kind, "Service"), cmp.Or(b.Weight, new(int32(100)))
}
