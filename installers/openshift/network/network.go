// Package network serves OpenShift's ClusterNetworks and HostSubnets, as checked
// data for a network agent. The server itself configures no network.
package network

import (
	"context"
	"net/netip"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/installers/openshift/internal/kit"
)

type clusterNetwork struct {
	_                 struct{} `doc:"The address ranges of a cluster. It is usually named default."`
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Network          string         `json:"network,omitempty" doc:"The first of clusterNetworks, for older clients."`
	HostSubnetLength int32          `json:"hostsubnetlength,omitempty" min:"2" max:"30" doc:"How many bits of network each host gets."`
	ServiceNetwork   string         `json:"serviceNetwork" doc:"The range of Services' addresses."`
	PluginName       string         `json:"pluginName,omitempty" doc:"The network plugin in use."`
	ClusterNetworks  []networkEntry `json:"clusterNetworks,omitempty" doc:"The ranges of pods' addresses."`
	VXLANPort        *int32         `json:"vxlanPort,omitempty" min:"1" max:"65535"`
	MTU              *int32         `json:"mtu,omitempty" min:"576" max:"65536"`
}

type networkEntry struct {
	CIDR             string `json:"CIDR"`
	HostSubnetLength int32  `json:"hostSubnetLength" min:"2" max:"30" doc:"How many bits of it each host gets."`
}

type hostSubnet struct {
	_                 struct{} `doc:"The part of the cluster's network that one host has."`
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Host        string   `json:"host" minLength:"1" doc:"The name of the node."`
	HostIP      string   `json:"hostIP" doc:"Where the other hosts reach it."`
	Subnet      string   `json:"subnet" doc:"The range of its pods' addresses."`
	EgressIPs   []string `json:"egressIPs,omitempty" doc:"The addresses that it sends from."`
	EgressCIDRs []string `json:"egressCIDRs,omitempty" doc:"The ranges that those may be drawn from."`
}

// Config has no settings yet.
type Config struct {
	_ [0]func() // not comparable, so that it can gain any field
}

// New returns the installer of cluster networks and host subnets.
func New(Config) installers.APIInstaller {
	return installers.APIInstallFunc(func(_ context.Context, c *installers.Container) ([]string, error) {
		return kit.Add(c,
			clusterNetworks().Stored(kit.Hooks[clusterNetwork]{Validate: validateNetwork}),
			hostSubnets().Stored(kit.Hooks[hostSubnet]{Validate: validateSubnet}))
	})
}

func clusterNetworks() kit.Kind[clusterNetwork] {
	return kit.Kind[clusterNetwork]{Group: "network", Name: "ClusterNetwork", Columns: []installers.Column{
		kit.TextColumn("Cluster Network", `has(self.clusterNetworks) ? self.clusterNetworks.map(n, n.CIDR).join(',') : self.network`),
		kit.TextColumn("Service Network", `self.serviceNetwork`),
		kit.TextColumn("Plugin Name", `self.?pluginName.orValue('')`),
	}}
}

func hostSubnets() kit.Kind[hostSubnet] {
	return kit.Kind[hostSubnet]{Group: "network", Name: "HostSubnet", Columns: []installers.Column{
		kit.TextColumn("Host", `self.host`),
		kit.TextColumn("Host IP", `self.hostIP`),
		kit.TextColumn("Subnet", `self.subnet`),
		kit.TextColumn("Egress CIDRs", `self.?egressCIDRs.orValue([]).join(',')`),
		kit.TextColumn("Egress IPs", `self.?egressIPs.orValue([]).join(',')`),
	}}
}

func validateNetwork(_ context.Context, n, _ *clusterNetwork) error {
	var p problems
	p.cidr(field.NewPath("serviceNetwork"), n.ServiceNetwork)
	if n.Network != "" {
		p.cidr(field.NewPath("network"), n.Network)
	} else if len(n.ClusterNetworks) == 0 {
		p.errs = append(p.errs, field.Required(field.NewPath("clusterNetworks"), "give it, or network"))
	}
	for i, entry := range n.ClusterNetworks {
		p.cidr(field.NewPath("clusterNetworks").Index(i).Child("CIDR"), entry.CIDR)
	}
	return p.errs.ToAggregate()
}

func validateSubnet(_ context.Context, s, _ *hostSubnet) error {
	var p problems
	p.address(field.NewPath("hostIP"), s.HostIP)
	p.cidr(field.NewPath("subnet"), s.Subnet)
	for i, ip := range s.EgressIPs {
		p.address(field.NewPath("egressIPs").Index(i), ip)
	}
	for i, cidr := range s.EgressCIDRs {
		p.cidr(field.NewPath("egressCIDRs").Index(i), cidr)
	}
	return p.errs.ToAggregate()
}

type problems struct{ errs field.ErrorList }

func (p *problems) address(path *field.Path, text string) {
	if ip, err := netip.ParseAddr(text); err != nil || !ip.Is4() {
		p.errs = append(p.errs, field.Invalid(path, text, "must be an IPv4 address, such as 192.0.2.1"))
	}
}

func (p *problems) cidr(path *field.Path, text string) {
	if prefix, err := netip.ParsePrefix(text); err != nil || !prefix.Addr().Is4() {
		p.errs = append(p.errs, field.Invalid(path, text, "must be an IPv4 range, such as 10.128.0.0/14"))
	}
}
