// Package kube installs those of Kubernetes' own kinds that need no pods:
// Namespace, ConfigMap, Secret, ServiceAccount, Service, Endpoints,
// EndpointSlice, ResourceQuota, Event, Lease and the RBAC kinds. They are
// defaulted, validated and printed as in Kubernetes 1.34.
//
// Every server has them: core installs them, and adds what they need of the store,
// such as the counts of a quota and the addresses of Services.
package kube

import (
	"context"
	"path"
	"slices"

	"github.com/outrigger-project/outrigger/installers"
)

// New returns the installer. It is not for core.Config, which has it already.
func New() installers.APIInstaller {
	return installers.APIInstallFunc(install)
}

func install(_ context.Context, c *installers.Container) ([]string, error) {
	resources := []installers.Resource{
		namespaces(), configMaps(), secrets(), serviceAccounts(), services(), endpoints(), resourceQuotas(), coreEvents(),
		leases(), endpointSlices(), events(),
		roles(), roleBindings(), clusterRoles(), clusterRoleBindings(),
	}
	c.Resources = append(c.Resources, resources...)

	var lines []string
	for _, r := range resources {
		root := "/apis"
		if r.Group == "" {
			root = "/api"
		}
		lines = append(lines, "Kubernetes API at "+path.Join(root, r.Group, r.Versions[0].Name))
	}
	return slices.Compact(lines), nil
}
