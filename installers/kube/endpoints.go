package kube

import (
	"cmp"
	"net"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/internal/native"
)

type endpointsObject = corev1.Endpoints //nolint:staticcheck // deprecated, but still served

func endpoints() installers.Resource {
	return installers.Resource{
		Kind: "Endpoints", Plural: "endpoints", ShortNames: []string{"ep"}, Namespaced: true,
		Conventions: installers.Conventions{CreateOnUpdate: true, UnconditionalUpdate: true, StrategicMerge: true, NoGeneration: true},
		Versions: []installers.Version{{
			Name: "v1", Format: native.Format[endpointsObject](),
			Columns:     []installers.Column{column("Endpoints", "The ready addresses.", endpointsCell), ageColumn()},
			Deprecation: "v1 Endpoints is deprecated in v1.33+; use discovery.k8s.io/v1 EndpointSlice",
		}},
		Hooks: installers.Hooks{Default: native.Default(defaultEndpoints), Validate: validator(validateEndpoints)},
	}
}

func defaultEndpoints(e, _ *endpointsObject) {
	for _, subset := range e.Subsets {
		for i, port := range subset.Ports {
			subset.Ports[i].Protocol = cmp.Or(port.Protocol, corev1.ProtocolTCP)
		}
	}
}

func validateEndpoints(r *review, e, _ *endpointsObject) {
	for i, subset := range e.Subsets {
		path := field.NewPath("subsets").Index(i)
		if len(subset.Addresses)+len(subset.NotReadyAddresses) == 0 {
			r.add(field.Required(path, "needs addresses or notReadyAddresses"))
		}
		validateEndpointAddresses(r, path.Child("addresses"), subset.Addresses)
		validateEndpointAddresses(r, path.Child("notReadyAddresses"), subset.NotReadyAddresses)
		for j, port := range subset.Ports {
			path := path.Child("ports").Index(j)
			r.portName(path.Child("name"), port.Name, len(subset.Ports))
			r.portNumber(path.Child("port"), port.Port)
			r.protocols(path, port.Protocol, port.AppProtocol)
		}
	}
}

func validateEndpointAddresses(r *review, list *field.Path, addresses []corev1.EndpointAddress) {
	for i, address := range addresses {
		path := list.Index(i)
		r.destination(path.Child("ip"), r.ip(path.Child("ip"), address.IP))
		if address.Hostname != "" {
			r.text(path.Child("hostname"), address.Hostname, validation.IsDNS1123Label)
		}
		r.optionalText(path.Child("nodeName"), address.NodeName, validation.IsDNS1123Subdomain)
	}
}

func endpointsCell(e *endpointsObject) string {
	if len(e.Subsets) == 0 {
		return none
	}
	// Every port pairs with every address, so only the first pairs are spelt out.
	var first []string
	total := 0
	for _, subset := range e.Subsets {
		pairs := len(subset.Addresses) * max(len(subset.Ports), 1)
		total += pairs
		for i := 0; i < pairs && len(first) < maxListed; i++ {
			target := subset.Addresses[i%len(subset.Addresses)].IP
			if len(subset.Ports) > 0 {
				target = net.JoinHostPort(target, strconv.Itoa(int(subset.Ports[i/len(subset.Addresses)].Port)))
			}
			first = append(first, target)
		}
	}
	return abridge(first, total)
}
