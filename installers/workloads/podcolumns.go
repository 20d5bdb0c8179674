package workloads

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/internal/native/column"
)

func podColumns() []installers.Column {
	return []installers.Column{
		column.Of("Ready", "How many containers are ready, of those that stay running.", readyCell),
		terminating(column.Of("Status", "The phase, or what holds the pod up.", podStatusCell)),
		column.Of("Restarts", "How often the containers have restarted.", restartsCell),
		column.Age(),
		column.Wide(textOr(column.None, "IP", "The pod's address.", "status", "podIP")),
		column.Wide(textOr(column.None, "Node", "The node that it is assigned to.", "spec", "nodeName")),
		column.Wide(textOr(column.None, "Nominated Node", "The node on which room is being made for it.", "status", "nominatedNodeName")),
		column.Wide(column.Of("Readiness Gates", "How many of its extra conditions hold.", gatesCell)),
	}
}

// lastingStatuses returns the statuses of the containers and of the sidecars, and
// how many of those the pod has.
func lastingStatuses(pod *corev1.Pod) (statuses []corev1.ContainerStatus, total int) {
	statuses, total = slices.Clone(pod.Status.ContainerStatuses), len(pod.Spec.Containers)
	for i := range pod.Spec.InitContainers {
		if c := &pod.Spec.InitContainers[i]; isSidecar(c) {
			total++
			if at := slices.IndexFunc(pod.Status.InitContainerStatuses, func(s corev1.ContainerStatus) bool { return s.Name == c.Name }); at >= 0 {
				statuses = append(statuses, pod.Status.InitContainerStatuses[at])
			}
		}
	}
	return statuses, total
}

func readyCell(pod *corev1.Pod) string {
	statuses, total := lastingStatuses(pod)
	ready := slices.DeleteFunc(statuses, func(s corev1.ContainerStatus) bool { return !s.Ready || s.State.Running == nil })
	return fmt.Sprintf("%d/%d", len(ready), total)
}

func podStatusCell(pod *corev1.Pod) string {
	for i, s := range pod.Status.InitContainerStatuses {
		done := s.State.Terminated != nil && s.State.Terminated.ExitCode == 0
		sidecar := i < len(pod.Spec.InitContainers) && isSidecar(&pod.Spec.InitContainers[i])
		if done || sidecar && s.Started != nil && *s.Started {
			continue
		}
		if reason := reasonOf(s.State); reason != "" && reason != "PodInitializing" {
			return "Init:" + reason
		}
		return fmt.Sprintf("Init:%d/%d", i, len(pod.Spec.InitContainers))
	}
	running := slices.ContainsFunc(pod.Status.ContainerStatuses, func(s corev1.ContainerStatus) bool { return s.Ready && s.State.Running != nil })
	for _, s := range pod.Status.ContainerStatuses {
		if reason := reasonOf(s.State); reason != "" && (reason != "Completed" || !running) {
			return reason
		}
	}
	if pod.Status.Phase == corev1.PodPending && len(pod.Spec.SchedulingGates) > 0 {
		return corev1.PodReasonSchedulingGated
	}
	return cmp.Or(pod.Status.Reason, string(pod.Status.Phase))
}

// reasonOf says why a container does not run.
func reasonOf(state corev1.ContainerState) string {
	switch ended := state.Terminated; {
	case state.Waiting != nil:
		return state.Waiting.Reason
	case ended == nil:
		return ""
	case ended.Reason != "":
		return ended.Reason
	case ended.Signal != 0:
		return fmt.Sprintf("Signal:%d", ended.Signal)
	default:
		return fmt.Sprintf("ExitCode:%d", ended.ExitCode)
	}
}

func restartsCell(pod *corev1.Pod) string {
	var restarts int64
	var last time.Time
	statuses, _ := lastingStatuses(pod)
	for _, s := range statuses {
		restarts += int64(s.RestartCount)
		if ended := s.LastTerminationState.Terminated; ended != nil && ended.FinishedAt.After(last) {
			last = ended.FinishedAt.Time
		}
	}
	if restarts == 0 || last.IsZero() {
		return strconv.FormatInt(restarts, 10)
	}
	return fmt.Sprintf("%d (%s ago)", restarts, column.Since(last))
}

func gatesCell(pod *corev1.Pod) string {
	if len(pod.Spec.ReadinessGates) == 0 {
		return column.None
	}
	open := 0
	for _, gate := range pod.Spec.ReadinessGates {
		if slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
			return c.Type == gate.ConditionType && c.Status == corev1.ConditionTrue
		}) {
			open++
		}
	}
	return fmt.Sprintf("%d/%d", open, len(pod.Spec.ReadinessGates))
}
