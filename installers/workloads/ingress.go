package workloads

import (
	"cmp"
	"slices"
	"strings"

	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	netutils "k8s.io/utils/net"

	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/internal/native"
	"github.com/outrigger-project/outrigger/internal/native/column"
	"github.com/outrigger-project/outrigger/internal/native/review"
)

func ingresses() installers.Resource {
	return installers.Resource{
		Group: networkingv1.GroupName, Kind: "Ingress", Plural: "ingresses", ShortNames: []string{"ing"},
		Namespaced: true, MinRole: installers.RoleView, Conventions: usual(),
		Versions: []installers.Version{{
			Name: "v1", Format: native.Format[networkingv1.Ingress](), Status: true,
			Columns: []installers.Column{
				textOr(column.None, "Class", "The class of its controller.", "spec", "ingressClassName"),
				column.Of("Hosts", "The hosts that it matches.", hostsCell),
				column.Of("Address", "Where it is served.", ingressAddressCell),
				column.Of("Ports", "On which ports.", func(in *networkingv1.Ingress) string {
					if len(in.Spec.TLS) > 0 {
						return "80, 443"
					}
					return "80"
				}),
				column.Age(),
			},
		}},
		// The round trip through the type spells out status.loadBalancer, as Kubernetes does.
		Hooks: installers.Hooks{Default: native.Default(func(_, _ *networkingv1.Ingress) {}), Validate: review.Hook(validateIngress)},
	}
}

func validateIngress(r *review.Report, in, _ *networkingv1.Ingress) {
	if writesStatus(r) {
		for i, point := range in.Status.LoadBalancer.Ingress {
			path := field.NewPath("status", "loadBalancer", "ingress").Index(i)
			ifSet(r, path.Child("hostname"), point.Hostname, validation.IsDNS1123Subdomain)
			if point.IP != "" {
				r.IP(path.Child("ip"), point.IP)
			}
		}
		return
	}
	spec := &in.Spec
	if spec.DefaultBackend != nil {
		validateBackend(r, specPath("defaultBackend"), spec.DefaultBackend)
	} else if len(spec.Rules) == 0 {
		r.Invalid(specPath(), field.OmitValueType{}, "either `defaultBackend` or `rules` must be specified")
	}
	r.OptionalText(specPath("ingressClassName"), spec.IngressClassName, validation.IsDNS1123Subdomain)
	for i, rule := range spec.Rules {
		path := specPath("rules").Index(i)
		ifSet(r, path.Child("host"), rule.Host, isHost)
		if rule.HTTP != nil && r.Require(path.Child("http", "paths"), len(rule.HTTP.Paths) > 0) {
			for j := range rule.HTTP.Paths {
				validateIngressPath(r, path.Child("http", "paths").Index(j), &rule.HTTP.Paths[j])
			}
		}
	}
	for i, tls := range spec.TLS {
		ifSet(r, specPath("tls").Index(i).Child("secretName"), tls.SecretName, validation.IsDNS1123Subdomain)
		for j, host := range tls.Hosts {
			r.Text(specPath("tls").Index(i).Child("hosts").Index(j), host, isHost)
		}
	}
}

func isHost(host string) []string {
	switch {
	case netutils.ParseIPSloppy(host) != nil:
		return []string{"must be a DNS name, not an IP address"}
	case strings.Contains(host, "*"):
		return validation.IsWildcardDNS1123Subdomain(host)
	}
	return validation.IsDNS1123Subdomain(host)
}

func validateIngressPath(r *review.Report, path *field.Path, p *networkingv1.HTTPIngressPath) {
	if !r.Require(path.Child("pathType"), p.PathType != nil) {
		return
	}
	known := review.OneOf(r, path.Child("pathType"), *p.PathType, networkingv1.PathTypeExact, networkingv1.PathTypeImplementationSpecific, networkingv1.PathTypePrefix)
	strict := *p.PathType != networkingv1.PathTypeImplementationSpecific
	if known && (strict || p.Path != "") && !strings.HasPrefix(p.Path, "/") {
		r.Invalid(path.Child("path"), p.Path, "must be an absolute path")
	}
	if known && strict && slices.ContainsFunc([]string{"//", "/./", "/../", "%2f", "%2F"}, func(bad string) bool {
		return strings.Contains(strings.TrimSuffix(p.Path, "/")+"/", bad)
	}) {
		r.Invalid(path.Child("path"), p.Path, "must have no empty, '.' or '..' segment, and no escaped slash")
	}
	validateBackend(r, path.Child("backend"), &p.Backend)
}

func validateBackend(r *review.Report, path *field.Path, backend *networkingv1.IngressBackend) {
	service := backend.Service
	if len(chosen(backend)) != 1 {
		r.Invalid(path, "", "must have either a resource or a service")
		return
	} else if service == nil {
		return
	}
	required(r, path.Child("service", "name"), service.Name, validation.IsDNS1035Label)
	switch port := service.Port; {
	case port.Name != "" && port.Number != 0:
		r.Invalid(path, "", "cannot set both port name & port number")
	case port.Name != "":
		r.Text(path.Child("service", "port", "name"), port.Name, validation.IsValidPortName)
	case port.Number != 0:
		r.PortNumber(path.Child("service", "port", "number"), port.Number)
	default:
		r.Add(field.Required(path, "port name or number is required"))
	}
}

func hostsCell(in *networkingv1.Ingress) string {
	var hosts []string
	for _, rule := range in.Spec.Rules {
		if rule.Host != "" {
			hosts = append(hosts, rule.Host)
		}
	}
	return cmp.Or(column.Abridge(hosts, len(hosts)), "*")
}

func ingressAddressCell(in *networkingv1.Ingress) string {
	addresses := sets.New[string]()
	for _, point := range in.Status.LoadBalancer.Ingress {
		addresses.Insert(cmp.Or(point.IP, point.Hostname))
	}
	return strings.Join(sets.List(addresses.Delete("")), ",")
}

func ingressClasses() installers.Resource {
	return installers.Resource{
		Group: networkingv1.GroupName, Kind: "IngressClass", Plural: "ingressclasses", Conventions: usual(),
		Versions: []installers.Version{{
			Name: "v1", Format: native.Format[networkingv1.IngressClass](),
			Columns: []installers.Column{
				column.Text("Controller", "What serves the Ingresses of this class.", "spec", "controller"),
				column.Of("Parameters", "The object that configures it.", parametersCell),
				column.Age(),
			},
		}},
		Hooks: installers.Hooks{Default: native.Default(defaultIngressClass), Validate: review.Hook(validateIngressClass)},
	}
}

func defaultIngressClass(class, _ *networkingv1.IngressClass) {
	if parameters := class.Spec.Parameters; parameters != nil {
		fillPointer(&parameters.Scope, networkingv1.IngressClassParametersReferenceScopeCluster)
	}
}

func validateIngressClass(r *review.Report, class, old *networkingv1.IngressClass) {
	r.Add(validation.IsDomainPrefixedPath(specPath("controller"), class.Spec.Controller)...)
	if parameters := class.Spec.Parameters; parameters != nil {
		r.Require(specPath("parameters", "kind"), parameters.Kind != "")
		r.Require(specPath("parameters", "name"), parameters.Name != "")
	}
	if old != nil {
		r.Immutable(specPath("controller"), class.Spec.Controller, old.Spec.Controller)
	}
}

func parametersCell(class *networkingv1.IngressClass) string {
	switch p := class.Spec.Parameters; {
	case p == nil:
		return column.None
	case p.APIGroup == nil:
		return p.Kind + "/" + p.Name
	default:
		return p.Kind + "." + *p.APIGroup + "/" + p.Name
	}
}
