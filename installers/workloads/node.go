package workloads

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/internal/native"
	"github.com/outrigger-project/outrigger/internal/native/column"
	"github.com/outrigger-project/outrigger/internal/native/review"
)

func nodes() installers.Resource {
	info := func(name, description, key string) installers.Column {
		return column.Wide(textOr(column.Unknown, name, description, "status", "nodeInfo", key))
	}
	return installers.Resource{
		Kind: "Node", Plural: "nodes", ShortNames: []string{"no"},
		Conventions: installers.Conventions{UnconditionalUpdate: true, StrategicMerge: true, NoGeneration: true, StatusOnCreate: true, AnnotationsWithStatus: true},
		Versions: []installers.Version{{
			Name: "v1", Format: native.Format[corev1.Node](), Status: true,
			Columns: []installers.Column{
				column.Of("Status", "Whether it is ready, and takes pods.", nodeStatusCell),
				{Name: "Roles", Type: "string", Description: "The roles that its labels name.", Cell: rolesCell},
				column.Age(),
				column.Text("Version", "The version of its agent.", "status", "nodeInfo", "kubeletVersion"),
				addressColumn("Internal-IP", "Its address inside the cluster.", corev1.NodeInternalIP),
				addressColumn("External-IP", "Its address outside.", corev1.NodeExternalIP),
				info("OS-Image", "Its operating system.", "osImage"),
				info("Kernel-Version", "Its kernel.", "kernelVersion"),
				info("Container-Runtime", "What runs its containers.", "containerRuntimeVersion"),
			},
			SelectableFields: []installers.SelectableField{{Name: "spec.unschedulable", Unset: "false"}},
		}},
		Hooks: installers.Hooks{Default: native.Default(defaultNode), Validate: review.Hook(validateNode)},
	}
}

func defaultNode(node, _ *corev1.Node) {
	spec, status := &node.Spec, &node.Status
	// The single range is the older field, and wins.
	if spec.PodCIDR != "" && (len(spec.PodCIDRs) == 0 || spec.PodCIDRs[0] != spec.PodCIDR) {
		spec.PodCIDRs = []string{spec.PodCIDR}
	} else if len(spec.PodCIDRs) > 0 {
		spec.PodCIDR = spec.PodCIDRs[0]
	}
	if status.Allocatable == nil {
		status.Allocatable = maps.Clone(status.Capacity)
	}
	roundUp(status.Capacity, status.Allocatable)
}

func validateNode(r *review.Report, node, old *corev1.Node) {
	spec := &node.Spec
	validateAmounts(r, field.NewPath("status", "capacity"), node.Status.Capacity)
	validateAmounts(r, field.NewPath("status", "allocatable"), node.Status.Allocatable)
	for i, cidr := range spec.PodCIDRs {
		r.Add(validation.IsValidCIDRForLegacyField(specPath("podCIDRs").Index(i), cidr, false, nil)...)
	}
	taints := map[string]bool{}
	for i, taint := range spec.Taints {
		path := field.NewPath("metadata", "taints").Index(i) // where Kubernetes reports them
		r.Text(path.Child("key"), taint.Key, validation.IsQualifiedName)
		r.Text(path.Child("value"), taint.Value, validation.IsValidLabelValue)
		if r.Require(path.Child("effect"), taint.Effect != "") {
			validateEffect(r, path.Child("effect"), taint.Effect)
		}
		review.Unique(r, path, taint.Key+":"+string(taint.Effect), taints)
	}
	if old != nil {
		const why = "may not change once set"
		r.Forbid(specPath("podCIDRs"), len(old.Spec.PodCIDRs) > 0 && !slices.Equal(spec.PodCIDRs, old.Spec.PodCIDRs), why)
		r.Forbid(specPath("providerID"), old.Spec.ProviderID != "" && spec.ProviderID != old.Spec.ProviderID, why)
	}
}

func nodeStatusCell(node *corev1.Node) string {
	cell := "Unknown"
	for _, c := range node.Status.Conditions {
		switch {
		case c.Type != corev1.NodeReady:
		case c.Status == corev1.ConditionTrue:
			cell = "Ready"
		default:
			cell = "NotReady"
		}
	}
	if node.Spec.Unschedulable {
		cell += ",SchedulingDisabled"
	}
	return cell
}

func rolesCell(node *unstructured.Unstructured) string {
	roles := sets.New[string]()
	for key, value := range node.GetLabels() {
		if role, ok := strings.CutPrefix(key, "node-role.kubernetes.io/"); ok {
			roles.Insert(role)
		} else if key == "kubernetes.io/role" {
			roles.Insert(value)
		}
	}
	return cmp.Or(strings.Join(sets.List(roles.Delete("")), ","), column.None)
}

func addressColumn(name, description string, kind corev1.NodeAddressType) installers.Column {
	return column.Wide(column.Of(name, description, func(node *corev1.Node) string {
		for _, address := range node.Status.Addresses {
			if address.Type == kind {
				return address.Address
			}
		}
		return column.None
	}))
}
