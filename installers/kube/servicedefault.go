package kube

import (
	"cmp"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/internal/native"
)

func defaultService(_ context.Context, change *installers.Change) error {
	return native.Edit(change, func(s, old *corev1.Service) error {
		if change.Subresource == "status" {
			defaultIngress(s.Status.LoadBalancer.Ingress)
			return nil
		}
		spec := &s.Spec
		defaultServiceSpec(spec)
		if old != nil {
			keepAllocated(spec, &old.Spec)
			followClusterIP(spec, &old.Spec)
			dropLeftovers(spec, &old.Spec)
		}
		if spec.ClusterIP != "" && len(spec.ClusterIPs) == 0 {
			spec.ClusterIPs = []string{spec.ClusterIP}
		}
		if !isBalanced(spec) {
			s.Status.LoadBalancer = corev1.LoadBalancerStatus{}
		}
		return nil
	})
}

func defaultIngress(ingress []corev1.LoadBalancerIngress) {
	for i, point := range ingress {
		if point.IP != "" {
			ingress[i].IPMode = cmp.Or(point.IPMode, new(corev1.LoadBalancerIPModeVIP))
		}
	}
}

func defaultServiceSpec(spec *corev1.ServiceSpec) {
	spec.Type = cmp.Or(spec.Type, corev1.ServiceTypeClusterIP)
	for i := range spec.Ports {
		port := &spec.Ports[i]
		port.Protocol = cmp.Or(port.Protocol, corev1.ProtocolTCP)
		if port.TargetPort.IntVal == 0 && port.TargetPort.StrVal == "" {
			port.TargetPort = intstr.FromInt32(port.Port)
		}
	}

	spec.SessionAffinity = cmp.Or(spec.SessionAffinity, corev1.ServiceAffinityNone)
	switch {
	case spec.SessionAffinity == corev1.ServiceAffinityNone:
		spec.SessionAffinityConfig = nil
	case affinityTimeout(spec) == nil:
		timeout := corev1.DefaultClientIPServiceAffinitySeconds
		spec.SessionAffinityConfig = &corev1.SessionAffinityConfig{ClientIP: &corev1.ClientIPConfig{TimeoutSeconds: &timeout}}
	}

	if isExternal(spec) {
		spec.ExternalTrafficPolicy = cmp.Or(spec.ExternalTrafficPolicy, corev1.ServiceExternalTrafficPolicyCluster)
	}
	spec.InternalTrafficPolicy = cmp.Or(spec.InternalTrafficPolicy, new(corev1.ServiceInternalTrafficPolicyCluster))
	if isAlias(spec) {
		spec.InternalTrafficPolicy = nil
	}
	if isBalanced(spec) {
		spec.AllocateLoadBalancerNodePorts = cmp.Or(spec.AllocateLoadBalancerNodePorts, new(true))
	}
}

func affinityTimeout(spec *corev1.ServiceSpec) *int32 {
	if config := spec.SessionAffinityConfig; config != nil && config.ClientIP != nil {
		return config.ClientIP.TimeoutSeconds
	}
	return nil
}

// keepAllocated restores the allocated values that an update leaves out, so that
// a manifest can be sent again as it was written.
func keepAllocated(spec, old *corev1.ServiceSpec) {
	if !isAlias(spec) && !isAlias(old) {
		spec.ClusterIP = cmp.Or(spec.ClusterIP, old.ClusterIP)
		if len(spec.ClusterIPs) == 0 {
			spec.ClusterIPs = old.ClusterIPs
		}
	}
	if hasHealthCheck(spec) && hasHealthCheck(old) {
		spec.HealthCheckNodePort = cmp.Or(spec.HealthCheckNodePort, old.HealthCheckNodePort)
	}
	if !allocatesNodePorts(spec) || !allocatesNodePorts(old) {
		return
	}
	named, byName := nodePorts(spec), map[string]int32{}
	for _, port := range old.Ports {
		if !named.Has(port.NodePort) { // else it has moved to another port
			byName[port.Name] = port.NodePort
		}
	}
	for i, port := range spec.Ports {
		spec.Ports[i].NodePort = cmp.Or(port.NodePort, byName[port.Name])
	}
}

func allocatesNodePorts(spec *corev1.ServiceSpec) bool {
	return hasNodePorts(spec) && (!isBalanced(spec) || ptr.Deref(spec.AllocateLoadBalancerNodePorts, true))
}

func nodePorts(spec *corev1.ServiceSpec) sets.Set[int32] {
	ports := sets.New[int32]()
	for _, port := range spec.Ports {
		ports.Insert(port.NodePort)
	}
	return ports.Delete(0)
}

// followClusterIP serves clients that change clusterIP and know nothing of
// clusterIPs: the list is dropped, to be derived again.
func followClusterIP(spec, old *corev1.ServiceSpec) {
	switch {
	case spec.ClusterIP == old.ClusterIP && len(spec.ClusterIPs) == 0:
		spec.ClusterIPs = old.ClusterIPs
	case spec.ClusterIP != old.ClusterIP && slices.Equal(spec.ClusterIPs, old.ClusterIPs):
		spec.ClusterIPs = nil
	}
}

// dropLeftovers clears the fields that only the old type could have, so that
// changing the type is enough. A field that the update changes stays, to be
// refused.
func dropLeftovers(spec, old *corev1.ServiceSpec) {
	if isAlias(spec) && !isAlias(old) {
		if spec.ClusterIP == old.ClusterIP && slices.Equal(spec.ClusterIPs, old.ClusterIPs) {
			spec.ClusterIP, spec.ClusterIPs = "", nil
		}
		dropUnchanged(&spec.IPFamilies, old.IPFamilies)
		dropUnchanged(&spec.IPFamilyPolicy, old.IPFamilyPolicy)
	}
	if hasNodePorts(old) && !hasNodePorts(spec) && nodePorts(old).IsSuperset(nodePorts(spec)) {
		for i := range spec.Ports {
			spec.Ports[i].NodePort = 0
		}
	}
	if hasHealthCheck(old) && !hasHealthCheck(spec) {
		dropUnchanged(&spec.HealthCheckNodePort, old.HealthCheckNodePort)
	}
	if isBalanced(old) && !isBalanced(spec) {
		dropUnchanged(&spec.AllocateLoadBalancerNodePorts, old.AllocateLoadBalancerNodePorts)
		dropUnchanged(&spec.LoadBalancerClass, old.LoadBalancerClass)
	}
	if isExternal(old) && !isExternal(spec) {
		dropUnchanged(&spec.ExternalTrafficPolicy, old.ExternalTrafficPolicy)
	}
}

func dropUnchanged[T any](value *T, old T) {
	if equality.Semantic.DeepEqual(*value, old) {
		var zero T
		*value = zero
	}
}
