// Package review is the vocabulary in which Kubernetes' own kinds are validated.
package review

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

// Report collects what is wrong with one write. Clients act on the paths and
// types of the errors, so those are the same as in Kubernetes.
type Report struct {
	// Subresource is the one that is written, or empty.
	Subresource string
	errs        field.ErrorList
	warnings    []string
}

// Hook makes a Validate hook of check. On a create old is nil.
func Hook[T any](check func(r *Report, obj, old *T)) func(context.Context, *installers.Change) error {
	return func(ctx context.Context, change *installers.Change) error {
		obj, old, err := native.Objects[T](change)
		if err != nil {
			return err
		}
		r := Report{Subresource: change.Subresource}
		// Unlike a custom resource, a built-in kind insists on qualified finalizers.
		for i, name := range change.Object.GetFinalizers() {
			r.Finalizer(field.NewPath("metadata", "finalizers").Index(i), name)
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

// Errors returns what has been reported.
func (r *Report) Errors() field.ErrorList { return r.errs }

// Add reports errors that were found elsewhere.
func (r *Report) Add(errs ...*field.Error) { r.errs = append(r.errs, errs...) }

// Warn has texts sent to the client, if the write is accepted.
func (r *Report) Warn(texts ...string) { r.warnings = append(r.warnings, texts...) }

// Require reports a missing value unless present, which it returns.
func (r *Report) Require(path *field.Path, present bool) bool {
	if !present {
		r.Add(field.Required(path, ""))
	}
	return present
}

// Forbid reports why a field is not allowed, if broken.
func (r *Report) Forbid(path *field.Path, broken bool, why string) {
	if broken {
		r.Add(field.Forbidden(path, why))
	}
}

// Invalid reports a value once for each reason, and so not at all for none.
func (r *Report) Invalid(path *field.Path, value any, reasons ...string) {
	for _, why := range reasons {
		r.Add(field.Invalid(path, value, why))
	}
}

// Text holds value to a rule such as validation.IsDNS1123Label.
func (r *Report) Text(path *field.Path, value string, rule func(string) []string) {
	r.Invalid(path, value, rule(value)...)
}

// OptionalText is Text for a value that may be unset.
func (r *Report) OptionalText(path *field.Path, value *string, rule func(string) []string) {
	if value != nil {
		r.Text(path, *value, rule)
	}
}

// Immutable reports a value that differs from the old one.
func (r *Report) Immutable(path *field.Path, value, old any) {
	r.Add(apivalidation.ValidateImmutableField(value, old, path)...)
}

// AtMost reports a list of more than limit items, and returns whether it fits.
func (r *Report) AtMost(path *field.Path, items, limit int) bool {
	if items > limit {
		r.Add(field.TooMany(path, items, limit))
	}
	return items <= limit
}

// OneOf reports a value that is not supported, and returns whether it is.
func OneOf[S ~string](r *Report, path *field.Path, value S, supported ...S) bool {
	ok := slices.Contains(supported, value)
	if !ok {
		r.Add(field.NotSupported(path, value, supported))
	}
	return ok
}

// Unique reports a value that is among those seen, and adds it to them.
func Unique[V comparable](r *Report, path *field.Path, value V, seen map[V]bool) {
	if seen[value] {
		r.Add(field.Duplicate(path, value))
	}
	seen[value] = true
}

// Finalizer checks the name of a finalizer.
func (r *Report) Finalizer(path *field.Path, name string) {
	standard := []string{string(corev1.FinalizerKubernetes), metav1.FinalizerOrphanDependents, metav1.FinalizerDeleteDependents}
	if !strings.Contains(name, "/") && !slices.Contains(standard, name) {
		r.Invalid(path, name, "must be a standard finalizer or have a domain, as in example.com/cleanup")
	}
}

// PortName checks the name of one of count ports. An only port needs none.
func (r *Report) PortName(path *field.Path, name string, count int) {
	if name == "" {
		r.Require(path, count == 1)
		return
	}
	r.Text(path, name, validation.IsDNS1123Label)
}

// PortNumber checks that a port is from 1 to 65535.
func (r *Report) PortNumber(path *field.Path, port int32) {
	r.Invalid(path, port, validation.IsValidPortNum(int(port))...)
}

// Protocols checks the protocol and the appProtocol of the port at path.
func (r *Report) Protocols(path *field.Path, protocol corev1.Protocol, appProtocol *string) {
	OneOf(r, path.Child("protocol"), protocol, corev1.ProtocolSCTP, corev1.ProtocolTCP, corev1.ProtocolUDP)
	r.OptionalText(path.Child("appProtocol"), appProtocol, validation.IsQualifiedName)
}

// IP returns the address in text, or reports it and returns nil. Like
// Kubernetes, it only warns of leading zeros and of IPv4-mapped addresses.
func (r *Report) IP(path *field.Path, text string) net.IP {
	if errs := validation.IsValidIPForLegacyField(path, text, false, nil); len(errs) > 0 {
		r.Add(errs...)
		return nil
	}
	r.Warn(validation.GetWarningsForIP(path, text)...)
	return netutils.ParseIPSloppy(text)
}

// Destination reports an address that traffic cannot be sent to. Loopback
// passes, unlike in Kubernetes, since a device's servers often listen there.
func (r *Report) Destination(path *field.Path, ip net.IP) {
	switch {
	case ip.IsUnspecified():
		r.Invalid(path, ip.String(), "must not be the unspecified address")
	case ip.IsLinkLocalUnicast(), ip.IsLinkLocalMulticast():
		r.Invalid(path, ip.String(), "must not be a link-local address")
	}
}
