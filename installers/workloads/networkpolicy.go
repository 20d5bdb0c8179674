package workloads

import (
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation/field"
	netutils "k8s.io/utils/net"

	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/internal/native"
	"github.com/outrigger-project/outrigger/internal/native/column"
	"github.com/outrigger-project/outrigger/internal/native/review"
)

func networkPolicies() installers.Resource {
	return installers.Resource{
		Group: networkingv1.GroupName, Kind: "NetworkPolicy", Plural: "networkpolicies", ShortNames: []string{"netpol"},
		Namespaced: true, MinRole: installers.RoleView, Conventions: usual(),
		Versions: []installers.Version{{
			Name: "v1", Format: native.Format[networkingv1.NetworkPolicy](),
			Columns: []installers.Column{
				column.Of("Pod-Selector", "The labels of the pods that it covers.", func(p *networkingv1.NetworkPolicy) string {
					return metav1.FormatLabelSelector(&p.Spec.PodSelector)
				}),
				column.Age(),
			},
		}},
		Hooks: installers.Hooks{Default: native.Default(defaultNetworkPolicy), Validate: review.Hook(validateNetworkPolicy)},
	}
}

func defaultNetworkPolicy(policy, _ *networkingv1.NetworkPolicy) {
	spec := &policy.Spec
	if len(spec.PolicyTypes) == 0 {
		spec.PolicyTypes = []networkingv1.PolicyType{networkingv1.PolicyTypeIngress}
		if len(spec.Egress) > 0 {
			spec.PolicyTypes = append(spec.PolicyTypes, networkingv1.PolicyTypeEgress)
		}
	}
	defaultPorts := func(ports []networkingv1.NetworkPolicyPort) {
		for i := range ports {
			fillPointer(&ports[i].Protocol, corev1.ProtocolTCP)
		}
	}
	for _, rule := range spec.Ingress {
		defaultPorts(rule.Ports)
	}
	for _, rule := range spec.Egress {
		defaultPorts(rule.Ports)
	}
}

func validateNetworkPolicy(r *review.Report, policy, _ *networkingv1.NetworkPolicy) {
	spec := &policy.Spec
	validateSelector(r, specPath("podSelector"), &spec.PodSelector)
	for i, kind := range spec.PolicyTypes {
		review.OneOf(r, specPath("policyTypes").Index(i), kind, networkingv1.PolicyTypeIngress, networkingv1.PolicyTypeEgress)
	}
	for i, rule := range spec.Ingress {
		validatePolicyPorts(r, specPath("ingress").Index(i).Child("ports"), rule.Ports)
		validatePeers(r, specPath("ingress").Index(i).Child("from"), rule.From)
	}
	for i, rule := range spec.Egress {
		validatePolicyPorts(r, specPath("egress").Index(i).Child("ports"), rule.Ports)
		validatePeers(r, specPath("egress").Index(i).Child("to"), rule.To)
	}
}

func validatePolicyPorts(r *review.Report, list *field.Path, ports []networkingv1.NetworkPolicyPort) {
	for i, p := range ports {
		path := list.Index(i)
		if p.Protocol != nil {
			r.Protocols(path, *p.Protocol, nil)
		}
		if p.Port != nil {
			validatePort(r, path.Child("port"), *p.Port)
		}
		switch {
		case p.EndPort == nil:
		case p.Port == nil || p.Port.Type != intstr.Int:
			r.Invalid(path.Child("endPort"), *p.EndPort, "needs a `port` that is a number")
		case *p.EndPort < p.Port.IntVal:
			r.Invalid(path.Child("endPort"), *p.EndPort, "must be greater than or equal to `port`")
		default:
			r.PortNumber(path.Child("endPort"), *p.EndPort)
		}
	}
}

func validatePeers(r *review.Report, list *field.Path, peers []networkingv1.NetworkPolicyPeer) {
	for i := range peers {
		path, peer := list.Index(i), &peers[i]
		r.Require(path, len(chosen(peer)) > 0)
		validateSelector(r, path.Child("podSelector"), peer.PodSelector)
		validateSelector(r, path.Child("namespaceSelector"), peer.NamespaceSelector)
		if peer.IPBlock != nil {
			r.Forbid(path, len(chosen(peer)) > 1, "may not specify both ipBlock and another peer")
			validateBlock(r, path.Child("ipBlock"), peer.IPBlock)
		}
	}
}

func validateBlock(r *review.Report, path *field.Path, block *networkingv1.IPBlock) {
	if !r.Require(path.Child("cidr"), block.CIDR != "") {
		return
	}
	_, outer, err := netutils.ParseCIDRSloppy(block.CIDR)
	if err != nil {
		r.Invalid(path.Child("cidr"), block.CIDR, "must be a range of addresses, as in 192.0.2.0/24")
		return
	}
	outerBits, _ := outer.Mask.Size()
	for i, except := range block.Except {
		_, inner, err := netutils.ParseCIDRSloppy(except)
		if err == nil {
			if bits, _ := inner.Mask.Size(); bits > outerBits && outer.Contains(inner.IP) {
				continue
			}
		}
		r.Invalid(path.Child("except").Index(i), except, "must be a strict subset of `cidr`")
	}
}
