package peers

import (
	"cmp"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

const portName = "https"

//nolint:staticcheck // deprecated, yet clients read them
type (
	endpointsObject = corev1.Endpoints
	endpointSubset  = corev1.EndpointSubset
)

// sorted returns each server once, in Kubernetes' order: by IP address, as text.
func sorted(servers []netip.AddrPort) []netip.AddrPort {
	return slices.Compact(slices.SortedFunc(slices.Values(servers), func(a, b netip.AddrPort) int {
		return cmp.Or(cmp.Compare(a.Addr().String(), b.Addr().String()), cmp.Compare(a.Port(), b.Port()))
	}))
}

// serverGroup is servers that one subset or slice can hold, which has a single port.
type serverGroup struct {
	family discoveryv1.AddressType
	port   int32
	ips    []string
}

func familyOf(ip netip.Addr) discoveryv1.AddressType {
	if ip.Is6() {
		return discoveryv1.AddressTypeIPv6
	}
	return discoveryv1.AddressTypeIPv4
}

// groupsOf returns the groups in order of family, and then of port.
func groupsOf(servers []netip.AddrPort) (groups []serverGroup) {
	for _, server := range servers {
		g := serverGroup{family: familyOf(server.Addr()), port: int32(server.Port())}
		i, found := slices.BinarySearchFunc(groups, g, func(a, b serverGroup) int {
			return cmp.Or(cmp.Compare(a.family, b.family), cmp.Compare(a.port, b.port))
		})
		if !found {
			groups = slices.Insert(groups, i, g)
		}
		groups[i].ips = append(groups[i].ips, server.Addr().String())
	}
	return groups
}

// listedIn reads what shapeEndpoints has written.
func listedIn(endpoints *endpointsObject) (servers []netip.AddrPort) {
	for _, subset := range endpoints.Subsets {
		i := slices.IndexFunc(subset.Ports, func(p corev1.EndpointPort) bool { return p.Name == portName })
		for _, address := range subset.Addresses {
			if ip, err := netip.ParseAddr(address.IP); err == nil && i >= 0 {
				servers = append(servers, netip.AddrPortFrom(ip, uint16(subset.Ports[i].Port))) //nolint:gosec // validation bounds it
			}
		}
	}
	return servers
}

// shapeService names one port as the target. That is only a hint: the traffic of a
// Service without a selector goes to the ports of its endpoints.
func shapeService(service *corev1.Service, port int32) {
	metav1.SetMetaDataLabel(&service.ObjectMeta, "component", "apiserver")
	metav1.SetMetaDataLabel(&service.ObjectMeta, "provider", "kubernetes")
	service.Spec.Type = corev1.ServiceTypeClusterIP
	service.Spec.Selector = nil
	service.Spec.ExternalName = ""
	service.Spec.Ports = []corev1.ServicePort{{Name: portName, Protocol: corev1.ProtocolTCP, Port: 443, TargetPort: intstr.FromInt32(port)}}
}

func shapeEndpoints(endpoints *endpointsObject, servers []netip.AddrPort) {
	metav1.SetMetaDataLabel(&endpoints.ObjectMeta, discoveryv1.LabelSkipMirror, "true")
	endpoints.Subsets = nil
	for _, g := range groupsOf(servers) {
		subset := endpointSubset{Ports: []corev1.EndpointPort{{Name: portName, Protocol: corev1.ProtocolTCP, Port: g.port}}}
		for _, ip := range g.ips {
			subset.Addresses = append(subset.Addresses, corev1.EndpointAddress{IP: ip})
		}
		endpoints.Subsets = append(endpoints.Subsets, subset)
	}
}

func shapeSlice(slice *discoveryv1.EndpointSlice, g serverGroup) {
	metav1.SetMetaDataLabel(&slice.ObjectMeta, discoveryv1.LabelServiceName, name)
	slice.Endpoints, slice.Ports = nil, nil
	if len(g.ips) == 0 { // an empty slice keeps its family, which replicas may not agree on
		slice.AddressType = cmp.Or(slice.AddressType, g.family)
		return
	}
	slice.AddressType = g.family
	for _, ip := range g.ips {
		slice.Endpoints = append(slice.Endpoints, discoveryv1.Endpoint{Addresses: []string{ip}, Conditions: discoveryv1.EndpointConditions{Ready: new(true)}})
	}
	slice.Ports = []discoveryv1.EndpointPort{{Name: new(portName), Protocol: new(corev1.ProtocolTCP), Port: new(g.port)}}
}
