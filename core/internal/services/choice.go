package services

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
)

// choice is a valid Service that is being given its values.
type choice struct {
	*corev1.Service
	old     *corev1.ServiceSpec // nil on a create
	held    sets.Set[claim]     // what the stored Service has
	network network
	ledger  *ledger
}

func (c *choice) fill(ctx context.Context) error {
	if c.Spec.Type == corev1.ServiceTypeExternalName {
		return nil
	}
	if err := c.fillFamilies(); err != nil {
		return err
	}
	if err := c.fillClusterIP(ctx); err != nil || !hasNodePorts(&c.Spec) {
		return err
	}
	if err := c.takeNamedPorts(ctx); err != nil {
		return err
	}
	return c.fillNodePorts(ctx)
}

func (c *choice) fillClusterIP(ctx context.Context) error {
	switch c.Spec.ClusterIP {
	case corev1.ClusterIPNone:
		return nil
	case "":
		addr, err := c.freeAddress(ctx)
		if err != nil {
			return err
		}
		c.Spec.ClusterIP, c.Spec.ClusterIPs = addr.String(), []string{addr.String()}
		return nil
	default:
		return c.takeNamedAddress(ctx)
	}
}

// isServer reports whether this is the Service that the first address is for.
func (c *choice) isServer() bool {
	return c.Namespace == metav1.NamespaceDefault && c.Name == "kubernetes"
}

func (c *choice) freeAddress(ctx context.Context) (netip.Addr, error) {
	if first := c.network.at(0); c.isServer() {
		if free, err := c.ledger.take(ctx, addressClaim(first)); free || err != nil {
			return first, err
		}
	}
	for i := range candidates(1, c.network.size-1, c.network.low-1) {
		addr := c.network.at(i)
		if free, err := c.ledger.take(ctx, addressClaim(addr)); free || err != nil {
			return addr, err
		}
	}
	return netip.Addr{}, c.exhausted("address of " + c.network.prefix.String())
}

func (c *choice) takeNamedAddress(ctx context.Context) error {
	addr, _ := parseAddr(c.Spec.ClusterIP)
	refuse := func(why string) error {
		return c.invalid(specPath("clusterIPs"), c.Spec.ClusterIPs, fmt.Sprintf("failed to allocate IP %s: %s", addr, why))
	}
	if c.held.Has(addressClaim(addr)) {
		return nil
	}
	if !c.network.contains(addr) {
		return refuse("it is not a host address of " + c.network.prefix.String())
	}
	free, err := c.ledger.take(ctx, addressClaim(addr))
	if err == nil && (!free || addr == c.network.at(0) && !c.isServer()) {
		return refuse("provided IP is already allocated")
	}
	return err
}

// takeNamedPorts checks the node ports that the Service asks for by number.
func (c *choice) takeNamedPorts(ctx context.Context) error {
	serves := map[int32]int32{} // the port behind each node port
	for i, port := range c.Spec.Ports {
		behind, seen := serves[port.NodePort]
		// Protocols share a node port. Only an update may give them different ports.
		if port.NodePort == 0 || seen && (behind == port.Port || c.old != nil) {
			continue
		}
		serves[port.NodePort] = port.Port
		if err := c.takePort(ctx, specPath("ports").Index(i).Child("nodePort"), port.NodePort); err != nil {
			return err
		}
	}
	path, port := specPath("healthCheckNodePort"), c.Spec.HealthCheckNodePort
	if port == 0 {
		return nil
	}
	if _, seen := serves[port]; seen {
		return c.invalid(path, port, portTaken)
	}
	return c.takePort(ctx, path, port)
}

const portTaken = "provided port is already allocated"

func (c *choice) takePort(ctx context.Context, path *field.Path, port int32) error {
	if port < firstNodePort || port > lastNodePort {
		return c.invalid(path, port, fmt.Sprintf("provided port is not in the valid range, %d-%d", firstNodePort, lastNodePort))
	}
	if c.held.Has(portClaim(port)) {
		return nil
	}
	free, err := c.ledger.take(ctx, portClaim(port))
	if err == nil && !free {
		return c.invalid(path, port, portTaken)
	}
	return err
}

func (c *choice) fillNodePorts(ctx context.Context) (err error) {
	spec := &c.Spec
	balanced := spec.Type == corev1.ServiceTypeLoadBalancer
	if balanced && spec.ExternalTrafficPolicy == corev1.ServiceExternalTrafficPolicyLocal && spec.HealthCheckNodePort == 0 {
		if spec.HealthCheckNodePort, err = c.freePort(ctx); err != nil {
			return err
		}
	}
	if balanced && !ptr.Deref(spec.AllocateLoadBalancerNodePorts, true) {
		return nil
	}
	// The protocols of one port number share a node port.
	shared := map[int32]int32{}
	for _, port := range spec.Ports {
		shared[port.Port] = cmp.Or(shared[port.Port], port.NodePort)
	}
	for i, port := range spec.Ports {
		if shared[port.Port] == 0 {
			if shared[port.Port], err = c.freePort(ctx); err != nil {
				return err
			}
		}
		spec.Ports[i].NodePort = cmp.Or(port.NodePort, shared[port.Port])
	}
	return nil
}

func (c *choice) freePort(ctx context.Context) (int32, error) {
	for port := range candidates(firstNodePort, lastNodePort, lowNodePorts) {
		if free, err := c.ledger.take(ctx, portClaim(int32(port))); free || err != nil {
			return int32(port), err
		}
	}
	return 0, c.exhausted(fmt.Sprintf("node port from %d to %d", firstNodePort, lastNodePort))
}

func specPath(name string) *field.Path { return field.NewPath("spec", name) }

func (c *choice) invalid(path *field.Path, value any, why string) error {
	return apierrors.NewInvalid(schema.GroupKind{Kind: "Service"}, c.Name, field.ErrorList{field.Invalid(path, value, why)})
}

func (c *choice) exhausted(what string) error {
	return apierrors.NewForbidden(corev1.Resource(collection), c.Name, fmt.Errorf("every %s is in use; delete a Service that holds one", what))
}
