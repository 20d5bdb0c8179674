package kube

import (
	"cmp"
	"net"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	netutils "k8s.io/utils/net"
	"k8s.io/utils/ptr"

	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/internal/native"
	"github.com/outrigger-project/outrigger/internal/native/column"
	"github.com/outrigger-project/outrigger/internal/native/review"
)

// The limits of an EndpointSlice.
const (
	maxSliceEndpoints    = 1000
	maxSlicePorts        = 20000
	maxEndpointAddresses = 100
	maxEndpointHints     = 8
)

func endpointSlices() installers.Resource {
	return installers.Resource{
		Group: discoveryv1.GroupName, Kind: "EndpointSlice", Plural: "endpointslices", Namespaced: true,
		Conventions: installers.Conventions{UnconditionalUpdate: true, StrategicMerge: true},
		Versions: []installers.Version{{
			Name: "v1", Format: native.Format[discoveryv1.EndpointSlice](),
			Columns: []installers.Column{
				column.Text("AddressType", "IPv4, IPv6 or FQDN.", "addressType"),
				column.Of("Ports", "The ports of every endpoint.", slicePortsCell),
				column.Of("Endpoints", "The endpoints' addresses.", sliceAddressesCell),
				column.Age(),
			},
		}},
		Hooks: installers.Hooks{Default: native.Default(defaultEndpointSlice), Validate: review.Hook(validateEndpointSlice)},
	}
}

func defaultEndpointSlice(slice, _ *discoveryv1.EndpointSlice) {
	for i := range slice.Endpoints {
		slice.Endpoints[i].DeprecatedTopology = nil // v1 cannot write it
	}
	for i, port := range slice.Ports {
		slice.Ports[i].Name = cmp.Or(port.Name, new(""))
		slice.Ports[i].Protocol = cmp.Or(port.Protocol, new(corev1.ProtocolTCP))
	}
}

func validateEndpointSlice(r *review.Report, slice, old *discoveryv1.EndpointSlice) {
	addressType := field.NewPath("addressType")
	if r.Require(addressType, slice.AddressType != "") {
		review.OneOf(r, addressType, slice.AddressType, discoveryv1.AddressTypeFQDN, discoveryv1.AddressTypeIPv4, discoveryv1.AddressTypeIPv6)
	}
	if slice.AddressType == discoveryv1.AddressTypeFQDN {
		r.Warn("addressType FQDN is deprecated")
	}
	if old != nil {
		r.Immutable(addressType, slice.AddressType, old.AddressType)
	}
	if list := field.NewPath("endpoints"); r.AtMost(list, len(slice.Endpoints), maxSliceEndpoints) {
		for i, endpoint := range slice.Endpoints {
			validateSliceEndpoint(r, list.Index(i), endpoint, slice.AddressType)
		}
	}
	if list := field.NewPath("ports"); r.AtMost(list, len(slice.Ports), maxSlicePorts) {
		names := map[string]bool{}
		for i, port := range slice.Ports {
			path, name := list.Index(i), ptr.Deref(port.Name, "")
			if name != "" {
				r.Text(path.Child("name"), name, validation.IsDNS1123Label)
			}
			review.Unique(r, path.Child("name"), name, names)
			r.Protocols(path, ptr.Deref(port.Protocol, ""), port.AppProtocol)
		}
	}
}

func validateSliceEndpoint(r *review.Report, path *field.Path, endpoint discoveryv1.Endpoint, addressType discoveryv1.AddressType) {
	addresses := path.Child("addresses")
	r.Require(addresses, len(endpoint.Addresses) > 0)
	r.AtMost(addresses, len(endpoint.Addresses), maxEndpointAddresses)
	for i, address := range endpoint.Addresses {
		validateSliceAddress(r, addresses, i, address, addressType)
	}
	r.OptionalText(path.Child("nodeName"), endpoint.NodeName, validation.IsDNS1123Subdomain)
	r.OptionalText(path.Child("hostname"), endpoint.Hostname, validation.IsDNS1123Label)
	if hints := endpoint.Hints; hints != nil {
		validateHints(r, path.Child("hints", "forZones"), hints.ForZones, validation.IsValidLabelValue)
		validateHints(r, path.Child("hints", "forNodes"), hints.ForNodes, validation.IsDNS1123Subdomain)
	}
}

func validateSliceAddress(r *review.Report, list *field.Path, i int, address string, addressType discoveryv1.AddressType) {
	path := list.Index(i)
	var ip net.IP
	switch addressType {
	case discoveryv1.AddressTypeFQDN:
		r.Add(validation.IsFullyQualifiedDomainName(path, address)...)
	case discoveryv1.AddressTypeIPv4:
		ip = r.IP(path, address)
	case discoveryv1.AddressTypeIPv6: // these have always had to be canonical
		r.Add(validation.IsValidIP(path, address)...)
		ip = net.ParseIP(address)
	}
	if ip != nil && netutils.IsIPv6(ip) != (addressType == discoveryv1.AddressTypeIPv6) {
		r.Invalid(list, address, "must be an "+string(addressType)+" address")
	}
	r.Destination(path, ip)
}

func validateHints[H discoveryv1.ForZone | discoveryv1.ForNode](r *review.Report, list *field.Path, hints []H, rule func(string) []string) {
	if !r.AtMost(list, len(hints), maxEndpointHints) {
		return
	}
	names := map[string]bool{}
	for i, hint := range hints {
		path, name := list.Index(i).Child("name"), discoveryv1.ForZone(hint).Name
		review.Unique(r, path, name, names)
		r.Text(path, name, rule)
	}
}

func slicePortsCell(slice *discoveryv1.EndpointSlice) string {
	var ports []string
	for _, port := range slice.Ports {
		if port.Port != nil {
			ports = append(ports, strconv.Itoa(int(*port.Port)))
		} else {
			ports = append(ports, ptr.Deref(port.Name, "*"))
		}
	}
	return cmp.Or(column.Abridge(ports, len(ports)), column.Unset)
}

func sliceAddressesCell(slice *discoveryv1.EndpointSlice) string {
	var addresses []string
	for _, endpoint := range slice.Endpoints {
		addresses = append(addresses, endpoint.Addresses...)
	}
	return cmp.Or(column.Abridge(addresses, len(addresses)), column.Unset)
}
