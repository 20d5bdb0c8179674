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

	"github.com/outrigger-project/outrigger/internal/native/review"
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

func validateService(r *review.Report, s, old *corev1.Service) {
	if r.Subresource == "status" {
		validateIngress(r, s)
		return
	}
	spec := &s.Spec
	review.OneOf(r, specPath("type"), spec.Type,
		corev1.ServiceTypeClusterIP, corev1.ServiceTypeExternalName, corev1.ServiceTypeLoadBalancer, corev1.ServiceTypeNodePort)
	if isAlias(spec) {
		validateAlias(r, spec)
	} else {
		validateClusterIPs(r, spec)
		validateIPFamilies(r, spec)
	}
	validateServicePorts(r, spec)
	r.Add(metavalidation.ValidateLabels(spec.Selector, specPath("selector"))...)
	validateExternalIPs(r, spec)
	validateBalancer(r, s)
	validateRouting(r, s)
	if old != nil {
		validateServiceUpdate(r, spec, &old.Spec)
	}
	warnOfIgnoredFields(r, spec)
}

func warnOfIgnoredFields(r *review.Report, spec *corev1.ServiceSpec) {
	ignored := func(name string, set bool, where string) {
		if set {
			r.Warn("spec." + name + " has no effect " + where)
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

func validateAlias(r *review.Report, spec *corev1.ServiceSpec) {
	const why = "is not for the type ExternalName"
	r.Forbid(specPath("clusterIPs"), len(spec.ClusterIPs) > 0, why)
	r.Forbid(specPath("ipFamilies"), len(spec.IPFamilies) > 0, why)
	r.Forbid(specPath("ipFamilyPolicy"), spec.IPFamilyPolicy != nil, why)
	if name := strings.TrimSuffix(spec.ExternalName, "."); r.Require(specPath("externalName"), name != "") {
		r.Text(specPath("externalName"), name, validation.IsDNS1123Subdomain)
	}
}

func validateClusterIPs(r *review.Report, spec *corev1.ServiceSpec) {
	path, ips := specPath("clusterIPs"), spec.ClusterIPs
	switch {
	case len(ips) == 0:
		return
	case spec.ClusterIP == "":
		r.Invalid(path, ips, "needs clusterIP to be set too")
	case spec.ClusterIP != ips[0]:
		r.Invalid(path, ips, "must start with clusterIP")
	}
	if len(ips) > 2 {
		r.Invalid(path, ips, "must hold at most two addresses")
		return
	}
	if ips[0] == corev1.ClusterIPNone {
		if len(ips) > 1 {
			r.Invalid(path, ips, "must hold nothing after None")
		} else if hasNodePorts(spec) {
			r.Invalid(path.Index(0), ips[0], "cannot be None for the type "+string(spec.Type))
		}
		return
	}
	for i, text := range ips {
		ip := r.IP(path.Index(i), text)
		if ip == nil {
			continue
		}
		family := corev1.IPFamily("IPv" + netutils.IPFamilyOf(ip))
		if i == 1 && netutils.IPFamilyOf(ip) == netutils.IPFamilyOfString(ips[0]) {
			r.Invalid(path, ips, "must hold at most one address of each family")
		}
		if i < len(spec.IPFamilies) && knownFamily(spec.IPFamilies[i]) && spec.IPFamilies[i] != family {
			r.Invalid(path.Index(i), text, fmt.Sprintf("must be an %s address, as ipFamilies[%d] says", spec.IPFamilies[i], i))
		}
	}
}

func knownFamily(family corev1.IPFamily) bool {
	return family == corev1.IPv4Protocol || family == corev1.IPv6Protocol
}

func validateIPFamilies(r *review.Report, spec *corev1.ServiceSpec) {
	seen := map[corev1.IPFamily]bool{}
	for i, family := range spec.IPFamilies {
		path := specPath("ipFamilies").Index(i)
		review.OneOf(r, path, family, corev1.IPv4Protocol, corev1.IPv6Protocol)
		review.Unique(r, path, family, seen)
	}
	if policy := spec.IPFamilyPolicy; policy != nil {
		review.OneOf(r, specPath("ipFamilyPolicy"), *policy,
			corev1.IPFamilyPolicyPreferDualStack, corev1.IPFamilyPolicyRequireDualStack, corev1.IPFamilyPolicySingleStack)
	}
}

func validateServicePorts(r *review.Report, spec *corev1.ServiceSpec) {
	r.Require(specPath("ports"), len(spec.Ports) > 0 || isHeadless(spec) || isAlias(spec))
	names, ports, nodePorts := map[string]bool{}, map[string]bool{}, map[string]bool{}
	for i, port := range spec.Ports {
		path := specPath("ports").Index(i)
		r.PortName(path.Child("name"), port.Name, len(spec.Ports))
		if port.Name != "" {
			review.Unique(r, path.Child("name"), port.Name, names)
		}
		r.PortNumber(path.Child("port"), port.Port)
		r.Protocols(path, port.Protocol, port.AppProtocol)
		review.Unique(r, path, fmt.Sprintf("%d/%s", port.Port, port.Protocol), ports)
		if target := port.TargetPort; target.Type == intstr.Int {
			r.PortNumber(path.Child("targetPort"), target.IntVal)
		} else {
			r.Text(path.Child("targetPort"), target.StrVal, validation.IsValidPortName)
		}
		if port.NodePort != 0 {
			r.Forbid(path.Child("nodePort"), spec.Type == corev1.ServiceTypeClusterIP, "is not for the type ClusterIP")
			review.Unique(r, path.Child("nodePort"), fmt.Sprintf("%d/%s", port.NodePort, port.Protocol), nodePorts)
		}
	}
}

func validateExternalIPs(r *review.Report, spec *corev1.ServiceSpec) {
	for i, text := range spec.ExternalIPs {
		path := specPath("externalIPs").Index(i)
		ip := r.IP(path, text)
		r.Destination(path, ip)
		if ip.IsLoopback() {
			r.Invalid(path, text, "must not be a loopback address")
		}
	}
}

func validateBalancer(r *review.Report, s *corev1.Service) {
	spec, balanced := &s.Spec, isBalanced(&s.Spec)
	r.Forbid(specPath("allocateLoadBalancerNodePorts"), !balanced && spec.AllocateLoadBalancerNodePorts != nil, onlyBalanced)
	r.Forbid(specPath("loadBalancerClass"), !balanced && spec.LoadBalancerClass != nil, onlyBalanced)
	if balanced {
		r.OptionalText(specPath("loadBalancerClass"), spec.LoadBalancerClass, validation.IsQualifiedName)
	}

	sourceRange := func(path *field.Path, text string) {
		r.Add(validation.IsValidCIDRForLegacyField(path, strings.TrimSpace(text), false, nil)...)
	}
	const key = corev1.AnnotationLoadBalancerSourceRangesKey
	if len(spec.LoadBalancerSourceRanges) > 0 {
		path := specPath("LoadBalancerSourceRanges") // in upper case in Kubernetes too
		r.Forbid(path, !balanced, onlyBalanced)
		for i, text := range spec.LoadBalancerSourceRanges {
			sourceRange(path.Index(i), text)
		}
	} else if list, ok := s.Annotations[key]; ok {
		path := field.NewPath("metadata", "annotations").Key(key)
		r.Forbid(path, !balanced, onlyBalanced)
		if strings.TrimSpace(list) != "" {
			for text := range strings.SplitSeq(list, ",") {
				sourceRange(path, text)
			}
		}
	}
}

// validateRouting checks the settings that choose among a Service's backends.
func validateRouting(r *review.Report, s *corev1.Service) {
	spec := &s.Spec
	review.OneOf(r, specPath("sessionAffinity"), spec.SessionAffinity, corev1.ServiceAffinityClientIP, corev1.ServiceAffinityNone)
	if seconds := affinityTimeout(spec); seconds != nil {
		r.Invalid(specPath("sessionAffinityConfig", "clientIP", "timeoutSeconds"), *seconds, validation.IsInRange(int(*seconds), 1, maxAffinitySeconds)...)
	}

	if path, policy := specPath("externalTrafficPolicy"), spec.ExternalTrafficPolicy; isExternal(spec) {
		review.OneOf(r, path, policy, corev1.ServiceExternalTrafficPolicyCluster, corev1.ServiceExternalTrafficPolicyLocal)
	} else if policy != "" {
		r.Invalid(path, policy, "needs node ports, a load balancer or external IPs")
	}
	if spec.HealthCheckNodePort != 0 && !hasHealthCheck(spec) {
		r.Invalid(specPath("healthCheckNodePort"), spec.HealthCheckNodePort, onlyBalanced+" with the externalTrafficPolicy Local")
	}
	if policy := spec.InternalTrafficPolicy; policy != nil {
		review.OneOf(r, specPath("internalTrafficPolicy"), *policy, corev1.ServiceInternalTrafficPolicyCluster, corev1.ServiceInternalTrafficPolicyLocal)
	}
	if preference := spec.TrafficDistribution; preference != nil {
		review.OneOf(r, specPath("trafficDistribution"), *preference, "PreferClose", "PreferSameZone", "PreferSameNode")
	}

	const modeKey, hintsKey = corev1.AnnotationTopologyMode, corev1.DeprecatedAnnotationTopologyAwareHints
	mode, hasMode := s.Annotations[modeKey]
	if hints, hasHints := s.Annotations[hintsKey]; hasMode && hasHints && mode != hints {
		r.Invalid(field.NewPath("metadata", "annotations").Key(modeKey), mode, "must agree with the annotation "+hintsKey)
	}
}

func validateServiceUpdate(r *review.Report, spec, old *corev1.ServiceSpec) {
	if isAlias(spec) || isAlias(old) {
		return
	}
	if len(spec.ClusterIPs) > 0 && len(old.ClusterIPs) > 0 && spec.ClusterIPs[0] != old.ClusterIPs[0] {
		r.Invalid(specPath("clusterIPs").Index(0), spec.ClusterIPs, setOnce)
	}
	if isBalanced(spec) && isBalanced(old) && !ptr.Equal(spec.LoadBalancerClass, old.LoadBalancerClass) {
		r.Invalid(specPath("loadBalancerClass"), spec.LoadBalancerClass, setOnce)
	}
	r.Forbid(specPath("healthCheckNodePort"),
		hasHealthCheck(spec) && hasHealthCheck(old) && spec.HealthCheckNodePort != old.HealthCheckNodePort, "field is immutable")
}

func validateIngress(r *review.Report, s *corev1.Service) {
	list, ingress := field.NewPath("status", "loadBalancer", "ingress"), s.Status.LoadBalancer.Ingress
	if !isBalanced(&s.Spec) {
		r.Forbid(list, len(ingress) > 0, onlyBalanced)
		return
	}
	for i, point := range ingress {
		path := list.Index(i)
		if point.IP != "" {
			r.IP(path.Child("ip"), point.IP)
			review.OneOf(r, path.Child("ipMode"), ptr.Deref(point.IPMode, ""), corev1.LoadBalancerIPModeProxy, corev1.LoadBalancerIPModeVIP)
		} else {
			r.Forbid(path.Child("ipMode"), point.IPMode != nil, "needs ip to be set")
		}
		if point.Hostname != "" {
			r.Text(path.Child("hostname"), point.Hostname, validation.IsDNS1123Subdomain)
			if netutils.ParseIPSloppy(point.Hostname) != nil {
				r.Invalid(path.Child("hostname"), point.Hostname, "must be a DNS name; put an address in ip")
			}
		}
	}
}
