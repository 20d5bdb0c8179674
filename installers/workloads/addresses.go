package workloads

import (
	"net/netip"
	"slices"
	"strings"

	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/internal/native"
	"github.com/outrigger-project/outrigger/internal/native/column"
	"github.com/outrigger-project/outrigger/internal/native/review"
)

func ipAddresses() installers.Resource {
	return installers.Resource{
		Group: networkingv1.GroupName, Kind: "IPAddress", Plural: "ipaddresses", ShortNames: []string{"ip"}, NameRule: installers.PathSegment,
		Conventions: installers.Conventions{UnconditionalUpdate: true, StrategicMerge: true, NoGeneration: true},
		Versions: []installers.Version{{
			Name: "v1", Format: native.Format[networkingv1.IPAddress](),
			Columns: []installers.Column{column.Of("ParentRef", "What has the address.", parentCell)},
		}},
		Hooks: installers.Hooks{Validate: review.Hook(validateIPAddress)},
	}
}

func validateIPAddress(r *review.Report, address, old *networkingv1.IPAddress) {
	if ip, err := netip.ParseAddr(address.Name); err != nil || ip.String() != address.Name || ip.Zone() != "" {
		r.Invalid(field.NewPath("metadata", "name"), address.Name, "must be an IP address in its shortest form")
	}
	path, parent := specPath("parentRef"), address.Spec.ParentRef
	if r.Require(path, parent != nil) {
		r.Require(path.Child("resource"), parent.Resource != "")
		r.Require(path.Child("name"), parent.Name != "")
	}
	if old != nil {
		r.Immutable(path, parent, old.Spec.ParentRef)
	}
}

func parentCell(address *networkingv1.IPAddress) string {
	parent := address.Spec.ParentRef
	if parent == nil {
		return column.None
	}
	parts := []string{strings.ToLower(schema.GroupResource{Group: parent.Group, Resource: parent.Resource}.String()), parent.Namespace, parent.Name}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "/")
}

func serviceCIDRs() installers.Resource {
	return installers.Resource{
		Group: networkingv1.GroupName, Kind: "ServiceCIDR", Plural: "servicecidrs",
		Conventions: installers.Conventions{UnconditionalUpdate: true, StrategicMerge: true, NoGeneration: true},
		Versions: []installers.Version{{
			Name: "v1", Format: native.Format[networkingv1.ServiceCIDR](), Status: true,
			Columns: []installers.Column{
				column.Of("CIDRs", "Its ranges.", func(c *networkingv1.ServiceCIDR) string { return strings.Join(c.Spec.CIDRs, ",") }),
				column.Age(),
			},
		}},
		Hooks: installers.Hooks{Validate: review.Hook(validateServiceCIDR)},
	}
}

func validateServiceCIDR(r *review.Report, c, old *networkingv1.ServiceCIDR) {
	path, cidrs := specPath("cidrs"), c.Spec.CIDRs
	r.Require(path, len(cidrs) > 0)
	if len(cidrs) > 2 || len(cidrs) == 2 && strings.Contains(cidrs[0], ":") == strings.Contains(cidrs[1], ":") {
		r.Invalid(path, cidrs, "may hold at most one range of each IP family")
	}
	for i, cidr := range cidrs {
		r.Add(validation.IsValidCIDR(path.Index(i), cidr)...)
	}
	if old == nil {
		return
	}
	if len(cidrs) < len(old.Spec.CIDRs) {
		r.Immutable(path, cidrs, old.Spec.CIDRs)
		return
	}
	for i, was := range old.Spec.CIDRs {
		r.Immutable(path.Index(i), cidrs[i], was)
	}
}
