package services

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// fillFamilies settles ipFamilyPolicy and ipFamilies, for a server whose cluster
// IPs are all of one family.
func (c *choice) fillFamilies() error {
	spec, own := &c.Spec, familyOf(c.network.prefix.Addr())
	// With no address and no selector, nothing ties a Service to our family.
	unbound := spec.ClusterIP == corev1.ClusterIPNone && len(spec.Selector) == 0
	policy := c.policy(unbound)
	spec.IPFamilyPolicy = &policy
	if err := c.checkStacks(policy); err != nil {
		return err
	}

	if addr, ok := parseAddr(spec.ClusterIP); ok && c.held.Has(addressClaim(addr)) {
		own = familyOf(addr) // it keeps its address, even if the network has changed
	}
	for i, text := range spec.ClusterIPs {
		if addr, ok := parseAddr(text); ok && i >= len(spec.IPFamilies) && familyOf(addr) != own {
			return c.invalid(specPath("clusterIPs").Index(i), spec.ClusterIPs, "this server has no "+string(familyOf(addr))+" cluster IPs")
		}
	}
	if len(spec.IPFamilies) == 0 {
		spec.IPFamilies = []corev1.IPFamily{own}
	}
	if unbound {
		if len(spec.IPFamilies) == 1 && policy != corev1.IPFamilyPolicySingleStack {
			spec.IPFamilies = append(spec.IPFamilies, otherFamily(spec.IPFamilies[0]))
		}
		return nil
	}
	if policy == corev1.IPFamilyPolicyRequireDualStack {
		return c.invalid(specPath("ipFamilyPolicy"), policy, "this server has only "+string(own)+" cluster IPs")
	}
	if i := slices.Index(spec.IPFamilies, otherFamily(own)); i >= 0 {
		return c.invalid(specPath("ipFamilies").Index(i), spec.IPFamilies[i], "this server has only "+string(own)+" cluster IPs")
	}
	return nil
}

func (c *choice) policy(unbound bool) corev1.IPFamilyPolicy {
	switch {
	case c.Spec.IPFamilyPolicy != nil:
		return *c.Spec.IPFamilyPolicy
	case c.old != nil && c.old.IPFamilyPolicy != nil:
		return *c.old.IPFamilyPolicy
	case unbound:
		return corev1.IPFamilyPolicyRequireDualStack
	default:
		return corev1.IPFamilyPolicySingleStack
	}
}

// checkStacks holds the number of families to the policy. The way to give up a
// second family is to change the policy.
func (c *choice) checkStacks(policy corev1.IPFamilyPolicy) error {
	spec, path := &c.Spec, specPath("ipFamilyPolicy")
	wasDual := c.old != nil && len(c.old.IPFamilies) == 2
	if policy != corev1.IPFamilyPolicySingleStack {
		if wasDual && len(spec.IPFamilies) == 1 {
			return c.invalid(path, policy, "must be SingleStack to give up the second family")
		}
		return nil
	}
	if wasDual && slices.Equal(spec.IPFamilies, c.old.IPFamilies) {
		spec.IPFamilies = spec.IPFamilies[:1]
	}
	if len(spec.IPFamilies) > 1 || len(spec.ClusterIPs) > 1 {
		return c.invalid(path, policy, "must be PreferDualStack or RequireDualStack for two families")
	}
	return nil
}

func otherFamily(family corev1.IPFamily) corev1.IPFamily {
	if family == corev1.IPv4Protocol {
		return corev1.IPv6Protocol
	}
	return corev1.IPv4Protocol
}
