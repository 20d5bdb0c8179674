package peers

import (
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/outrigger-project/outrigger/installers"
)

const portName = "https"

func (s *server) objects(c *installers.Client) []*object {
	return []*object{
		newObject(c, "v1", "services", s.shapeService),
		newObject(c, "v1", "endpoints", s.shapeEndpoints),
		newObject(c, "discovery.k8s.io/v1", "endpointslices", s.shapeSlice),
	}
}

func (s *server) port() int32 { return int32(s.self.Address.Port()) }

func (s *server) shapeService(service *corev1.Service) {
	metav1.SetMetaDataLabel(&service.ObjectMeta, "component", "apiserver")
	metav1.SetMetaDataLabel(&service.ObjectMeta, "provider", "kubernetes")
	service.Spec.Type = corev1.ServiceTypeClusterIP
	service.Spec.Selector = nil
	service.Spec.ExternalName = ""
	service.Spec.Ports = []corev1.ServicePort{{Name: portName, Protocol: corev1.ProtocolTCP, Port: 443, TargetPort: intstr.FromInt32(s.port())}}
}

func (s *server) shapeEndpoints(endpoints *corev1.Endpoints) { //nolint:staticcheck // deprecated, yet clients read it
	metav1.SetMetaDataLabel(&endpoints.ObjectMeta, discoveryv1.LabelSkipMirror, "true")
	var addresses []corev1.EndpointAddress
	for _, ip := range s.addresses() {
		addresses = append(addresses, corev1.EndpointAddress{IP: ip})
	}
	endpoints.Subsets = []corev1.EndpointSubset{{ //nolint:staticcheck // as above
		Addresses: addresses,
		Ports:     []corev1.EndpointPort{{Name: portName, Protocol: corev1.ProtocolTCP, Port: s.port()}},
	}}
}

func (s *server) shapeSlice(slice *discoveryv1.EndpointSlice) {
	metav1.SetMetaDataLabel(&slice.ObjectMeta, discoveryv1.LabelServiceName, name)
	slice.AddressType = discoveryv1.AddressTypeIPv4
	if s.self.Address.Addr().Is6() {
		slice.AddressType = discoveryv1.AddressTypeIPv6
	}
	slice.Endpoints = nil
	for _, ip := range s.addresses() {
		slice.Endpoints = append(slice.Endpoints, discoveryv1.Endpoint{Addresses: []string{ip}, Conditions: discoveryv1.EndpointConditions{Ready: new(true)}})
	}
	slice.Ports = []discoveryv1.EndpointPort{{Name: new(portName), Protocol: new(corev1.ProtocolTCP), Port: new(s.port())}}
}
