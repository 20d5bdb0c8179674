package kube

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	netutils "k8s.io/utils/net"
	"k8s.io/utils/ptr"
)

// maxAffinitySeconds is a day.
const maxAffinitySeconds = 24 * 60 * 60

// Reasons that several of a Service's fields share. Deployment tools look for
// the first, and then replace the Service.
const (
	setOnce      = "may not change once set"
	onlyBalanced = "is only for the type LoadBalancer"
)

func specPath(name string, more ...string) *field.Path {
	return field.NewPath("spec").Child(name, more...)
}

func validateService(r *review, s, old *corev1.Service) {
	if r.subresource == "status" {
		validateIngress(r, s)
		return
	}
	spec := &s.Spec
	oneOf(r, specPath("type"), spec.Type,
		corev1.ServiceTypeClusterIP, corev1.ServiceTypeExternalName, corev1.ServiceTypeLoadBalancer, corev1.ServiceTypeNodePort)
	if isAlias(spec) {
		validateAlias(r, spec)
	} else {
		validateClusterIPs(r, spec)
		validateIPFamilies(r, spec)
	}
	validateServicePorts(r, spec)
	r.add(metavalidation.ValidateLabels(spec.Selector, specPath("selector"))...)
	validateExternalIPs(r, spec)
	validateBalancer(r, s)
	validateRouting(r, s)
	if old != nil {
		validateServiceUpdate(r, spec, &old.Spec)
	}
	warnOfIgnoredFields(r, spec)
}

func warnOfIgnoredFields(r *review, spec *corev1.ServiceSpec) {
	ignored := func(name string, set bool, where string) {
		if set {
			r.warn("spec." + name + " has no effect " + where)
		}
	}
	if isAlias(spec) {
		ignored("externalIPs", len(spec.ExternalIPs) > 0, "on the type ExternalName")
		return
	}
	ignored("externalName", spec.ExternalName != "", "unless the type is ExternalName")
	if isHeadless(spec) {
		const where = "on a headless service"
		ignored("loadBalancerIP", spec.LoadBalancerIP != "", where)
		ignored("externalIPs", len(spec.ExternalIPs) > 0, where)
		ignored("sessionAffinity", spec.SessionAffinity != corev1.ServiceAffinityNone, where)
	}
}

func validateAlias(r *review, spec *corev1.ServiceSpec) {
	const why = "is not for the type ExternalName"
	r.forbid(specPath("clusterIPs"), len(spec.ClusterIPs) > 0, why)
	r.forbid(specPath("ipFamilies"), len(spec.IPFamilies) > 0, why)
	r.forbid(specPath("ipFamilyPolicy"), spec.IPFamilyPolicy != nil, why)
	if name := strings.TrimSuffix(spec.ExternalName, "."); r.require(specPath("externalName"), name != "") {
		r.text(specPath("externalName"), name, validation.IsDNS1123Subdomain)
	}
}

func validateClusterIPs(r *review, spec *corev1.ServiceSpec) {
	path, ips := specPath("clusterIPs"), spec.ClusterIPs
	switch {
	case len(ips) == 0:
		return
	case spec.ClusterIP == "":
		r.invalid(path, ips, "needs clusterIP to be set too")
	case spec.ClusterIP != ips[0]:
		r.invalid(path, ips, "must start with clusterIP")
	}
	if len(ips) > 2 {
		r.invalid(path, ips, "must hold at most two addresses")
		return
	}
	if ips[0] == corev1.ClusterIPNone {
		if len(ips) > 1 {
			r.invalid(path, ips, "must hold nothing after None")
		} else if hasNodePorts(spec) {
			r.invalid(path.Index(0), ips[0], "cannot be None for the type "+string(spec.Type))
		}
		return
	}
	for i, text := range ips {
		ip := r.ip(path.Index(i), text)
		if ip == nil {
			continue
		}
		family := corev1.IPFamily("IPv" + netutils.IPFamilyOf(ip))
		if i == 1 && netutils.IPFamilyOf(ip) == netutils.IPFamilyOfString(ips[0]) {
			r.invalid(path, ips, "must hold at most one address of each family")
		}
		if i < len(spec.IPFamilies) && knownFamily(spec.IPFamilies[i]) && spec.IPFamilies[i] != family {
			r.invalid(path.Index(i), text, fmt.Sprintf("must be an %s address, as ipFamilies[%d] says", spec.IPFamilies[i], i))
		}
	}
}

func knownFamily(family corev1.IPFamily) bool {
	return family == corev1.IPv4Protocol || family == corev1.IPv6Protocol
}

func validateIPFamilies(r *review, spec *corev1.ServiceSpec) {
	seen := map[corev1.IPFamily]bool{}
	for i, family := range spec.IPFamilies {
		path := specPath("ipFamilies").Index(i)
		oneOf(r, path, family, corev1.IPv4Protocol, corev1.IPv6Protocol)
		unique(r, path, family, seen)
	}
	if policy := spec.IPFamilyPolicy; policy != nil {
		oneOf(r, specPath("ipFamilyPolicy"), *policy,
			corev1.IPFamilyPolicyPreferDualStack, corev1.IPFamilyPolicyRequireDualStack, corev1.IPFamilyPolicySingleStack)
	}
}

func validateServicePorts(r *review, spec *corev1.ServiceSpec) {
	r.require(specPath("ports"), len(spec.Ports) > 0 || isHeadless(spec) || isAlias(spec))
	names, ports, nodePorts := map[string]bool{}, map[string]bool{}, map[string]bool{}
	for i, port := range spec.Ports {
		path := specPath("ports").Index(i)
		r.portName(path.Child("name"), port.Name, len(spec.Ports))
		if port.Name != "" {
			unique(r, path.Child("name"), port.Name, names)
		}
		r.portNumber(path.Child("port"), port.Port)
		r.protocols(path, port.Protocol, port.AppProtocol)
		unique(r, path, fmt.Sprintf("%d/%s", port.Port, port.Protocol), ports)
		if target := port.TargetPort; target.Type == intstr.Int {
			r.portNumber(path.Child("targetPort"), target.IntVal)
		} else {
			r.text(path.Child("targetPort"), target.StrVal, validation.IsValidPortName)
		}
		if port.NodePort != 0 {
			r.forbid(path.Child("nodePort"), spec.Type == corev1.ServiceTypeClusterIP, "is not for the type ClusterIP")
			unique(r, path.Child("nodePort"), fmt.Sprintf("%d/%s", port.NodePort, port.Protocol), nodePorts)
		}
	}
}

func validateExternalIPs(r *review, spec *corev1.ServiceSpec) {
	for i, text := range spec.ExternalIPs {
		path := specPath("externalIPs").Index(i)
		ip := r.ip(path, text)
		r.destination(path, ip)
		if ip.IsLoopback() {
			r.invalid(path, text, "must not be a loopback address")
		}
	}
}

func validateBalancer(r *review, s *corev1.Service) {
	spec, balanced := &s.Spec, isBalanced(&s.Spec)
	r.forbid(specPath("allocateLoadBalancerNodePorts"), !balanced && spec.AllocateLoadBalancerNodePorts != nil, onlyBalanced)
	r.forbid(specPath("loadBalancerClass"), !balanced && spec.LoadBalancerClass != nil, onlyBalanced)
	if balanced {
		r.optionalText(specPath("loadBalancerClass"), spec.LoadBalancerClass, validation.IsQualifiedName)
	}

	sourceRange := func(path *field.Path, text string) {
		r.add(validation.IsValidCIDRForLegacyField(path, strings.TrimSpace(text), false, nil)...)
	}
	const key = corev1.AnnotationLoadBalancerSourceRangesKey
	if len(spec.LoadBalancerSourceRanges) > 0 {
		path := specPath("LoadBalancerSourceRanges") // in upper case in Kubernetes too
		r.forbid(path, !balanced, onlyBalanced)
		for i, text := range spec.LoadBalancerSourceRanges {
			sourceRange(path.Index(i), text)
		}
	} else if list, ok := s.Annotations[key]; ok {
		path := field.NewPath("metadata", "annotations").Key(key)
		r.forbid(path, !balanced, onlyBalanced)
		if strings.TrimSpace(list) != "" {
			for text := range strings.SplitSeq(list, ",") {
				sourceRange(path, text)
			}
		}
	}
}

// validateRouting checks the settings that choose among a Service's backends.
func validateRouting(r *review, s *corev1.Service) {
	spec := &s.Spec
	oneOf(r, specPath("sessionAffinity"), spec.SessionAffinity, corev1.ServiceAffinityClientIP, corev1.ServiceAffinityNone)
	if seconds := affinityTimeout(spec); seconds != nil {
		r.invalid(specPath("sessionAffinityConfig", "clientIP", "timeoutSeconds"), *seconds, validation.IsInRange(int(*seconds), 1, maxAffinitySeconds)...)
	}

	if path, policy := specPath("externalTrafficPolicy"), spec.ExternalTrafficPolicy; isExternal(spec) {
		oneOf(r, path, policy, corev1.ServiceExternalTrafficPolicyCluster, corev1.ServiceExternalTrafficPolicyLocal)
	} else if policy != "" {
		r.invalid(path, policy, "needs node ports, a load balancer or external IPs")
	}
	if spec.HealthCheckNodePort != 0 && !hasHealthCheck(spec) {
		r.invalid(specPath("healthCheckNodePort"), spec.HealthCheckNodePort, onlyBalanced+" with the externalTrafficPolicy Local")
	}
	if policy := spec.InternalTrafficPolicy; policy != nil {
		oneOf(r, specPath("internalTrafficPolicy"), *policy, corev1.ServiceInternalTrafficPolicyCluster, corev1.ServiceInternalTrafficPolicyLocal)
	}
	if preference := spec.TrafficDistribution; preference != nil {
		oneOf(r, specPath("trafficDistribution"), *preference, "PreferClose", "PreferSameZone", "PreferSameNode")
	}

	const modeKey, hintsKey = corev1.AnnotationTopologyMode, corev1.DeprecatedAnnotationTopologyAwareHints
	mode, hasMode := s.Annotations[modeKey]
	if hints, hasHints := s.Annotations[hintsKey]; hasMode && hasHints && mode != hints {
		r.invalid(field.NewPath("metadata", "annotations").Key(modeKey), mode, "must agree with the annotation "+hintsKey)
	}
}

func validateServiceUpdate(r *review, spec, old *corev1.ServiceSpec) {
	if isAlias(spec) || isAlias(old) {
		return
	}
	if len(spec.ClusterIPs) > 0 && len(old.ClusterIPs) > 0 && spec.ClusterIPs[0] != old.ClusterIPs[0] {
		r.invalid(specPath("clusterIPs").Index(0), spec.ClusterIPs, setOnce)
	}
	if isBalanced(spec) && isBalanced(old) && !ptr.Equal(spec.LoadBalancerClass, old.LoadBalancerClass) {
		r.invalid(specPath("loadBalancerClass"), spec.LoadBalancerClass, setOnce)
	}
	r.forbid(specPath("healthCheckNodePort"),
		hasHealthCheck(spec) && hasHealthCheck(old) && spec.HealthCheckNodePort != old.HealthCheckNodePort, "field is immutable")
}

func validateIngress(r *review, s *corev1.Service) {
	list, ingress := field.NewPath("status", "loadBalancer", "ingress"), s.Status.LoadBalancer.Ingress
	if !isBalanced(&s.Spec) {
		r.forbid(list, len(ingress) > 0, onlyBalanced)
		return
	}
	for i, point := range ingress {
		path := list.Index(i)
		if point.IP != "" {
			r.ip(path.Child("ip"), point.IP)
			oneOf(r, path.Child("ipMode"), ptr.Deref(point.IPMode, ""), corev1.LoadBalancerIPModeProxy, corev1.LoadBalancerIPModeVIP)
		} else {
			r.forbid(path.Child("ipMode"), point.IPMode != nil, "needs ip to be set")
		}
		if point.Hostname != "" {
			r.text(path.Child("hostname"), point.Hostname, validation.IsDNS1123Subdomain)
			if netutils.ParseIPSloppy(point.Hostname) != nil {
				r.invalid(path.Child("hostname"), point.Hostname, "must be a DNS name; put an address in ip")
			}
		}
	}
}
