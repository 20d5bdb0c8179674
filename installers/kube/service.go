package kube

import (
	"cmp"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/internal/native"
	"github.com/outrigger-project/outrigger/internal/native/column"
	"github.com/outrigger-project/outrigger/internal/native/review"
)

// services describes the kind. The server itself fills in a Service's IP
// families, cluster IP and node ports, between Default and Validate.
func services() installers.Resource {
	return installers.Resource{
		Kind: "Service", Plural: "services", ShortNames: []string{"svc"}, Categories: []string{"all"}, Namespaced: true,
		NameRule: installers.DNS1035Label,
		Conventions: installers.Conventions{
			CreateOnUpdate: true, UnconditionalUpdate: true, StrategicMerge: true, ReturnDeleted: true, NoGeneration: true,
		},
		Versions: []installers.Version{{
			Name: "v1", Format: native.Format[corev1.Service](), Status: true,
			Columns: []installers.Column{
				column.Text("Type", "How the service is exposed.", "spec", "type"),
				column.Of("Cluster-IP", "The allocated address.", func(s *corev1.Service) string { return cmp.Or(s.Spec.ClusterIP, column.None) }),
				column.Of("External-IP", "The addresses for outside clients.", externalIPCell),
				column.Of("Port(s)", "Each port, with its node port and protocol.", servicePortsCell),
				column.Age(),
				column.Wide(column.Of("Selector", "The labels of the backends.", func(s *corev1.Service) string { return labels.FormatLabels(s.Spec.Selector) })),
			},
			SelectableFields: []installers.SelectableField{{Name: "spec.clusterIP"}, {Name: "spec.type"}},
		}},
		Hooks: installers.Hooks{Default: defaultService, Validate: review.Hook(validateService)},
	}
}

func isBalanced(spec *corev1.ServiceSpec) bool { return spec.Type == corev1.ServiceTypeLoadBalancer }

func isAlias(spec *corev1.ServiceSpec) bool { return spec.Type == corev1.ServiceTypeExternalName }

func isHeadless(spec *corev1.ServiceSpec) bool {
	return len(spec.ClusterIPs) == 1 && spec.ClusterIPs[0] == corev1.ClusterIPNone
}

func isExternal(spec *corev1.ServiceSpec) bool {
	return hasNodePorts(spec) || spec.Type == corev1.ServiceTypeClusterIP && len(spec.ExternalIPs) > 0
}

func hasNodePorts(spec *corev1.ServiceSpec) bool {
	return spec.Type == corev1.ServiceTypeNodePort || isBalanced(spec)
}

func hasHealthCheck(spec *corev1.ServiceSpec) bool {
	return isBalanced(spec) && spec.ExternalTrafficPolicy == corev1.ServiceExternalTrafficPolicyLocal
}

func externalIPCell(s *corev1.Service) string {
	switch {
	case isAlias(&s.Spec):
		return s.Spec.ExternalName
	case isBalanced(&s.Spec):
		ingress := sets.New[string]()
		for _, point := range s.Status.LoadBalancer.Ingress {
			ingress.Insert(cmp.Or(point.IP, point.Hostname))
		}
		return cmp.Or(strings.Join(append(sets.List(ingress.Delete("")), s.Spec.ExternalIPs...), ","), "<pending>")
	default:
		return cmp.Or(strings.Join(s.Spec.ExternalIPs, ","), column.None)
	}
}

func servicePortsCell(s *corev1.Service) string {
	var ports []string
	for _, port := range s.Spec.Ports {
		if port.NodePort > 0 {
			ports = append(ports, fmt.Sprintf("%d:%d/%s", port.Port, port.NodePort, port.Protocol))
		} else {
			ports = append(ports, fmt.Sprintf("%d/%s", port.Port, port.Protocol))
		}
	}
	return cmp.Or(strings.Join(ports, ","), column.None)
}
