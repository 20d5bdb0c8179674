package routes

import (
	"context"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/outrigger-project/outrigger/installers/openshift/internal/kit"
)

func (h hooks) validate(ctx context.Context, r, old *route) error {
	errs := validateSpec(&r.Spec)
	if old != nil && r.Spec.WildcardPolicy != old.Spec.WildcardPolicy {
		errs = append(errs, field.Invalid(specPath("wildcardPolicy"), r.Spec.WildcardPolicy, "field is immutable"))
	}
	for _, need := range h.needs(ctx, r, old) {
		allowed, err := kit.CallerMay(ctx, h.client, authorizationv1.ResourceAttributes{
			Verb: need.verb, Group: kind().GVR().Group, Resource: "routes", Subresource: "custom-host", Namespace: r.Namespace, Name: r.Name,
		})
		if err != nil {
			return err
		}
		if !allowed {
			errs = append(errs, field.Forbidden(specPath(need.field), "you do not have permission to "+need.action+"; that takes "+need.verb+" on routes/custom-host"))
		}
	}
	return errs.ToAggregate()
}

// need is a right on routes/custom-host that a write takes. Without that rule,
// whoever may write a route could take over another's host.
type need struct{ verb, field, action string }

func (h hooks) needs(ctx context.Context, r, old *route) (needs []need) {
	var had tls
	if old != nil {
		had = old.Spec.TLS.certificates()
		if r.Spec.Host != old.Spec.Host {
			needs = append(needs, need{"update", "host", "change the host"})
		}
		if r.Spec.Subdomain != old.Spec.Subdomain {
			needs = append(needs, need{"update", "subdomain", "change the subdomain"})
		}
	} else if r.Spec.Host != "" {
		// The annotation proves nothing, since a client can send it.
		if allocated, err := h.allocate(ctx, r); err != nil || r.Spec.Host != allocated || r.Spec.WildcardPolicy == wildcardSubdomain {
			needs = append(needs, need{"create", "host", "set the host"})
		}
	}
	if has := r.Spec.TLS.certificates(); has != had && has != (tls{}) {
		needs = append(needs, need{"create", "tls", "set certificates"})
	}
	return needs
}

func specPath(name string, more ...string) *field.Path {
	return field.NewPath("spec").Child(name, more...)
}

// isHost also holds each label to its length, which IsDNS1123Subdomain does not.
func isHost(host string) []string {
	for label := range strings.SplitSeq(host, ".") {
		if len(label) > validation.DNS1123LabelMaxLength {
			return []string{"must have at most 63 characters between its dots; an allocated host starts with NAME-NAMESPACE"}
		}
	}
	return validation.IsDNS1123Subdomain(host)
}

func validateSpec(spec *routeSpec) (errs field.ErrorList) {
	for _, f := range [...]struct{ name, value string }{{"host", spec.Host}, {"subdomain", spec.Subdomain}} {
		if reasons := isHost(f.value); f.value != "" && len(reasons) > 0 {
			errs = append(errs, field.Invalid(specPath(f.name), f.value, reasons[0]))
		}
	}
	if spec.Path != "" && !strings.HasPrefix(spec.Path, "/") {
		errs = append(errs, field.Invalid(specPath("path"), spec.Path, "must begin with /"))
	}
	if spec.WildcardPolicy == wildcardSubdomain && spec.Host == "" {
		errs = append(errs, field.Required(specPath("host"), "the wildcard policy Subdomain needs one"))
	}
	if spec.Port != nil {
		target := spec.Port.TargetPort
		if target.Type == intstr.Int && validation.IsValidPortNum(target.IntValue()) != nil || target == intstr.FromString("") {
			errs = append(errs, field.Invalid(specPath("port", "targetPort"), target.String(), "must be a port's name, or a number from 1 to 65535"))
		}
	}
	if spec.TLS != nil {
		errs = append(errs, validateTLS(spec.TLS, spec.Path)...)
	}
	return errs
}

// validateTLS never quotes a value, which may be a key.
func validateTLS(t *tls, path string) (errs field.ErrorList) {
	forbid := func(at *field.Path, set bool) {
		if set {
			errs = append(errs, field.Forbidden(at, "is not for the termination "+t.Termination))
		}
	}
	switch t.Termination {
	case "":
		errs = append(errs, field.Required(specPath("tls", "termination"), "a destinationCACertificate is for reencrypt"))
	case edge:
		forbid(specPath("tls", "destinationCACertificate"), t.DestinationCACertificate != "")
	case passthrough:
		forbid(specPath("path"), path != "")
		forbid(specPath("tls", "certificate"), t.Certificate != "")
		forbid(specPath("tls", "key"), t.Key != "")
		forbid(specPath("tls", "caCertificate"), t.CACertificate != "")
		forbid(specPath("tls", "destinationCACertificate"), t.DestinationCACertificate != "")
		forbid(specPath("tls", "insecureEdgeTerminationPolicy"), t.InsecurePolicy == "Allow")
	}
	return errs
}
