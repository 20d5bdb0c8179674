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
	"github.com/outrigger-project/outrigger/internal/native/column"
	"github.com/outrigger-project/outrigger/internal/native/review"
)

type endpointsObject = corev1.Endpoints //nolint:staticcheck // deprecated, but still served

func endpoints() installers.Resource {
	return installers.Resource{
		Kind: "Endpoints", Plural: "endpoints", ShortNames: []string{"ep"}, Namespaced: true,
		Conventions: installers.Conventions{CreateOnUpdate: true, UnconditionalUpdate: true, StrategicMerge: true, NoGeneration: true},
		Versions: []installers.Version{{
			Name: "v1", Format: native.Format[endpointsObject](),
			Columns:     []installers.Column{column.Of("Endpoints", "The ready addresses.", endpointsCell), column.Age()},
			Deprecation: "v1 Endpoints is deprecated in v1.33+; use discovery.k8s.io/v1 EndpointSlice",
		}},
		Hooks: installers.Hooks{Default: native.Default(defaultEndpoints), Validate: review.Hook(validateEndpoints)},
	}
}

func defaultEndpoints(e, _ *endpointsObject) {
	for _, subset := range e.Subsets {
		for i, port := range subset.Ports {
			subset.Ports[i].Protocol = cmp.Or(port.Protocol, corev1.ProtocolTCP)
		}
	}
}

func validateEndpoints(r *review.Report, e, _ *endpointsObject) {
	for i, subset := range e.Subsets {
		path := field.NewPath("subsets").Index(i)
		if len(subset.Addresses)+len(subset.NotReadyAddresses) == 0 {
			r.Add(field.Required(path, "needs addresses or notReadyAddresses"))
		}
		validateEndpointAddresses(r, path.Child("addresses"), subset.Addresses)
		validateEndpointAddresses(r, path.Child("notReadyAddresses"), subset.NotReadyAddresses)
		for j, port := range subset.Ports {
			path := path.Child("ports").Index(j)
			r.PortName(path.Child("name"), port.Name, len(subset.Ports))
			r.PortNumber(path.Child("port"), port.Port)
			r.Protocols(path, port.Protocol, port.AppProtocol)
		}
	}
}

func validateEndpointAddresses(r *review.Report, list *field.Path, addresses []corev1.EndpointAddress) {
	for i, address := range addresses {
		path := list.Index(i)
		r.Destination(path.Child("ip"), r.IP(path.Child("ip"), address.IP))
		if address.Hostname != "" {
			r.Text(path.Child("hostname"), address.Hostname, validation.IsDNS1123Label)
		}
		r.OptionalText(path.Child("nodeName"), address.NodeName, validation.IsDNS1123Subdomain)
	}
}

func endpointsCell(e *endpointsObject) string {
	if len(e.Subsets) == 0 {
		return column.None
	}
	// Every port pairs with every address, so only the first pairs are spelt out.
	var first []string
	total := 0
	for _, subset := range e.Subsets {
		pairs := len(subset.Addresses) * max(len(subset.Ports), 1)
		total += pairs
		for i := 0; i < pairs && len(first) < column.MaxListed; i++ {
			target := subset.Addresses[i%len(subset.Addresses)].IP
			if len(subset.Ports) > 0 {
				target = net.JoinHostPort(target, strconv.Itoa(int(subset.Ports[i/len(subset.Addresses)].Port)))
			}
			first = append(first, target)
		}
	}
	return column.Abridge(first, total)
}
