package workloads

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/internal/native"
	"github.com/outrigger-project/outrigger/internal/native/review"
)

func pods() installers.Resource {
	return installers.Resource{
		Kind: "Pod", Plural: "pods", ShortNames: []string{"po"}, Categories: inAll(), Namespaced: true, MinRole: installers.RoleView,
		Conventions: installers.Conventions{UnconditionalUpdate: true, StrategicMerge: true, ReturnDeleted: true, AnnotationsWithStatus: true},
		Versions: []installers.Version{{
			Name: "v1", Format: native.Format[corev1.Pod](), Status: true, Columns: podColumns(),
			SelectableFields: []installers.SelectableField{
				{Name: "spec.nodeName"}, {Name: "spec.restartPolicy"}, {Name: "spec.schedulerName"}, {Name: "spec.serviceAccountName"},
				{Name: "spec.hostNetwork", Unset: "false"}, {Name: "status.phase"}, {Name: "status.podIP"}, {Name: "status.nominatedNodeName"},
			},
		}},
		Hooks: installers.Hooks{Default: native.Default(defaultPod), Validate: review.Hook(validatePod)},
	}
}

func defaultPod(pod, old *corev1.Pod) {
	spec, status := &pod.Spec, &pod.Status
	defaultPodSpec(spec)
	fillPointer(&spec.EnableServiceLinks, corev1.DefaultEnableServiceLinks)
	for c := range containersOf(spec) {
		inherit(&c.Resources.Requests, c.Resources.Limits)
		for i := 0; spec.HostNetwork && i < len(c.Ports); i++ {
			fill(&c.Ports[i].HostPort, c.Ports[i].ContainerPort)
		}
	}
	if old == nil {
		*status = corev1.PodStatus{Phase: corev1.PodPending, QOSClass: classOf(spec)}
		return
	}
	fill(&status.QOSClass, old.Status.QOSClass)
	// The single address is the older field, and wins.
	if status.PodIP != "" && (len(status.PodIPs) == 0 || status.PodIPs[0].IP != status.PodIP) {
		status.PodIPs = []corev1.PodIP{{IP: status.PodIP}}
	} else if len(status.PodIPs) > 0 {
		status.PodIP = status.PodIPs[0].IP
	}
}

// classOf returns a pod's quality of service.
func classOf(spec *corev1.PodSpec) corev1.PodQOSClass {
	asks, guaranteed := false, true
	for c := range containersOf(spec) {
		for _, name := range [...]corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory} {
			request, limit := c.Resources.Requests[name], c.Resources.Limits[name]
			asks = asks || request.Sign() > 0 || limit.Sign() > 0
			guaranteed = guaranteed && limit.Sign() > 0 && request.Cmp(limit) == 0
		}
	}
	switch {
	case !asks:
		return corev1.PodQOSBestEffort
	case guaranteed:
		return corev1.PodQOSGuaranteed
	}
	return corev1.PodQOSBurstable
}

func validatePod(r *review.Report, pod, old *corev1.Pod) {
	if writesStatus(r) {
		r.Immutable(field.NewPath("status", "qosClass"), pod.Status.QOSClass, old.Status.QOSClass)
		for i, address := range pod.Status.PodIPs {
			r.IP(field.NewPath("status", "podIPs").Index(i), address.IP)
		}
		return
	}
	validatePodSpec(r, specPath(), &pod.Spec)
	// A template may hold a blank in the place of an image that is yet to be built.
	for i, c := range pod.Spec.Containers {
		if strings.TrimSpace(c.Image) != c.Image {
			r.Invalid(specPath("containers").Index(i).Child("image"), c.Image, "must not have leading or trailing whitespace")
		}
	}
	if old != nil {
		validatePodUpdate(r, &pod.Spec, &old.Spec)
	}
}

func validatePodUpdate(r *review.Report, spec, old *corev1.PodSpec) {
	if len(spec.Containers) != len(old.Containers) {
		r.Add(field.Forbidden(specPath("containers"), "pod updates may not add or remove containers"))
		return
	}
	if was, is := old.ActiveDeadlineSeconds, spec.ActiveDeadlineSeconds; was != nil && (is == nil || *is > *was) {
		r.Invalid(specPath("activeDeadlineSeconds"), is, "may only be lowered")
	}
	for _, was := range old.Tolerations {
		kept := slices.ContainsFunc(spec.Tolerations, func(is corev1.Toleration) bool { return is.MatchToleration(&was) })
		r.Forbid(specPath("tolerations"), !kept, "existing toleration can not be modified except its tolerationSeconds")
	}
	for i, gate := range spec.SchedulingGates {
		r.Forbid(specPath("schedulingGates").Index(i).Child("name"), !slices.Contains(old.SchedulingGates, gate), "gates may only be removed")
	}
	gated := len(old.SchedulingGates) > 0
	r.Forbid(specPath(), !equality.Semantic.DeepEqual(fixedPart(spec, gated), fixedPart(old, gated)),
		"pod updates may not change fields other than images, activeDeadlineSeconds, tolerations and schedulingGates")
}

// fixedPart returns spec without what an update may change. A pod that is gated
// from scheduling may still choose its node.
func fixedPart(spec *corev1.PodSpec, gated bool) *corev1.PodSpec {
	fixed := spec.DeepCopy()
	fixed.ActiveDeadlineSeconds, fixed.Tolerations, fixed.SchedulingGates = nil, nil, nil
	if gated {
		fixed.NodeSelector, fixed.Affinity = nil, nil
	}
	for c := range containersOf(fixed) {
		c.Image = ""
	}
	return fixed
}
