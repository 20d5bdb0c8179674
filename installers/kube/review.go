package kube

import (
	"context"
	"net"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	netutils "k8s.io/utils/net"

	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/internal/native"
)

// review collects what is wrong with one write. Clients act on the paths and
// types of the errors, so those are the same as in Kubernetes.
type review struct {
	subresource string
	errs        field.ErrorList
	warnings    []string
}

// validator makes a Validate hook of check. On a create old is nil.
func validator[T any](check func(r *review, obj, old *T)) func(context.Context, *installers.Change) error {
	return func(ctx context.Context, change *installers.Change) error {
		obj, old, err := native.Objects[T](change)
		if err != nil {
			return err
		}
		r := review{subresource: change.Subresource}
		// Unlike a custom resource, a built-in kind insists on qualified finalizers.
		for i, name := range change.Object.GetFinalizers() {
			r.finalizer(field.NewPath("metadata", "finalizers").Index(i), name)
		}
		check(&r, obj, old)
		if len(r.errs) > 0 {
			return r.errs.ToAggregate()
		}
		for _, text := range r.warnings {
			request.Warn(ctx, text)
		}
		return nil
	}
}

func (r *review) add(errs ...*field.Error) { r.errs = append(r.errs, errs...) }

func (r *review) warn(texts ...string) { r.warnings = append(r.warnings, texts...) }

// require reports a missing value unless present, which it returns.
func (r *review) require(path *field.Path, present bool) bool {
	if !present {
		r.add(field.Required(path, ""))
	}
	return present
}

func (r *review) forbid(path *field.Path, broken bool, why string) {
	if broken {
		r.add(field.Forbidden(path, why))
	}
}

func (r *review) invalid(path *field.Path, value any, reasons ...string) {
	for _, why := range reasons {
		r.add(field.Invalid(path, value, why))
	}
}

// text holds value to a rule such as validation.IsDNS1123Label.
func (r *review) text(path *field.Path, value string, rule func(string) []string) {
	r.invalid(path, value, rule(value)...)
}

func (r *review) optionalText(path *field.Path, value *string, rule func(string) []string) {
	if value != nil {
		r.text(path, *value, rule)
	}
}

func (r *review) immutable(path *field.Path, value, old any) {
	r.add(apivalidation.ValidateImmutableField(value, old, path)...)
}

// atMost reports a list of more than limit items, and returns whether it fits.
func (r *review) atMost(path *field.Path, items, limit int) bool {
	if items > limit {
		r.add(field.TooMany(path, items, limit))
	}
	return items <= limit
}

// oneOf reports a value that is not supported, and returns whether it is.
func oneOf[S ~string](r *review, path *field.Path, value S, supported ...S) bool {
	ok := slices.Contains(supported, value)
	if !ok {
		r.add(field.NotSupported(path, value, supported))
	}
	return ok
}

// unique reports a value that is among those seen, and adds it to them.
func unique[V comparable](r *review, path *field.Path, value V, seen map[V]bool) {
	if seen[value] {
		r.add(field.Duplicate(path, value))
	}
	seen[value] = true
}

func (r *review) finalizer(path *field.Path, name string) {
	standard := []string{string(corev1.FinalizerKubernetes), metav1.FinalizerOrphanDependents, metav1.FinalizerDeleteDependents}
	if !strings.Contains(name, "/") && !slices.Contains(standard, name) {
		r.invalid(path, name, "must be a standard finalizer or have a domain, as in example.com/cleanup")
	}
}

// portName checks the name of one of count ports. An only port needs none.
func (r *review) portName(path *field.Path, name string, count int) {
	if name == "" {
		r.require(path, count == 1)
		return
	}
	r.text(path, name, validation.IsDNS1123Label)
}

func (r *review) portNumber(path *field.Path, port int32) {
	r.invalid(path, port, validation.IsValidPortNum(int(port))...)
}

// protocols checks the protocol and the appProtocol of the port at path.
func (r *review) protocols(path *field.Path, protocol corev1.Protocol, appProtocol *string) {
	oneOf(r, path.Child("protocol"), protocol, corev1.ProtocolSCTP, corev1.ProtocolTCP, corev1.ProtocolUDP)
	r.optionalText(path.Child("appProtocol"), appProtocol, validation.IsQualifiedName)
}

// ip returns the address in text, or reports it and returns nil. Like
// Kubernetes, it only warns of leading zeros and of IPv4-mapped addresses.
func (r *review) ip(path *field.Path, text string) net.IP {
	if errs := validation.IsValidIPForLegacyField(path, text, false, nil); len(errs) > 0 {
		r.add(errs...)
		return nil
	}
	r.warn(validation.GetWarningsForIP(path, text)...)
	return netutils.ParseIPSloppy(text)
}

// destination reports an address that traffic cannot be sent to. Loopback
// passes, unlike in Kubernetes, since a device's servers often listen there.
func (r *review) destination(path *field.Path, ip net.IP) {
	switch {
	case ip.IsUnspecified():
		r.invalid(path, ip.String(), "must not be the unspecified address")
	case ip.IsLinkLocalUnicast(), ip.IsLinkLocalMulticast():
		r.invalid(path, ip.String(), "must not be a link-local address")
	}
}
