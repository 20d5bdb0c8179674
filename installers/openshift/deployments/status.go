package deployments

import (
	"context"
	"fmt"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
)

const (
	availableCondition   = "Available"
	progressingCondition = "Progressing"
)

// report saves the status. Its counts are only what an agent has put in the rollouts' own.
func (p *pass) report(ctx context.Context) error {
	c := p.config
	sum := func(count func(*rollout) int32) int32 {
		var total int64
		for _, r := range p.history {
			total += int64(count(r))
		}
		return int32(min(total, math.MaxInt32))
	}
	status := configStatus{
		LatestVersion: c.Status.LatestVersion, Details: c.Status.Details, ObservedGeneration: c.Generation,
		Replicas:          sum(func(r *rollout) int32 { return r.Status.Replicas }),
		ReadyReplicas:     sum(func(r *rollout) int32 { return r.Status.ReadyReplicas }),
		AvailableReplicas: sum(func(r *rollout) int32 { return r.Status.AvailableReplicas }),
		Conditions:        slices.Clone(c.Status.Conditions),
	}
	status.UnavailableReplicas = max(sum(func(r *rollout) int32 { return ptr.Deref(r.Spec.Replicas, 0) })-status.AvailableReplicas, 0)
	if latest := p.latest(); latest != nil {
		status.UpdatedReplicas = latest.Status.Replicas
	}
	status.set(availableCondition, availability(c, status.AvailableReplicas))
	status.set(progressingCondition, p.progress())
	if equality.Semantic.DeepEqual(status, c.Status) {
		return nil
	}
	c.Status = status
	_, err := configs().Client(p.client).UpdateStatus(ctx, c)
	return err
}

func availability(c *deploymentConfig, available int32) condition {
	needed := int(c.Spec.Replicas)
	if s := &c.Spec.Strategy; s.Type == rolling && s.RollingParams != nil {
		spare, _ := intstr.GetScaledValueFromIntOrPercent(s.RollingParams.MaxUnavailable, needed, false) // it has been validated
		needed -= spare
	}
	if available > 0 && int(available) >= needed {
		return condition{Status: corev1.ConditionTrue, Reason: "MinimumReplicasAvailable", Message: "an agent reports enough available pods"}
	}
	return condition{Status: corev1.ConditionFalse, Reason: "MinimumReplicasUnavailable", Message: "too few pods are reported available; this server runs none itself"}
}

// progress has the reasons that oc rollout status acts on.
func (p *pass) progress() condition {
	is := func(status corev1.ConditionStatus, reason, message string) condition {
		return condition{Status: status, Reason: reason, Message: message}
	}
	latest := p.latest()
	switch {
	case p.config.Spec.Paused:
		return is(corev1.ConditionUnknown, "DeploymentConfigPaused", "the config is paused")
	case p.refusal != nil:
		return is(corev1.ConditionFalse, "ReplicationControllerCreateError", p.refusal.Error())
	case p.awaited != nil:
		return is(corev1.ConditionUnknown, "WaitingForImage", p.awaited.Error())
	case latest == nil:
		return is(corev1.ConditionUnknown, "WaitingForRollout", "no trigger has started a rollout; run oc rollout latest")
	}
	subject := fmt.Sprintf("replication controller %q ", latest.Name)
	switch {
	case latest.phase() == phaseComplete:
		return is(corev1.ConditionTrue, "NewReplicationControllerAvailable", subject+"is recorded as the active version; this server runs no pods")
	case latest.phase() == phaseFailed && latest.cancelled():
		return is(corev1.ConditionFalse, "RolloutCancelled", subject+"was cancelled")
	case latest.phase() == phaseFailed:
		return is(corev1.ConditionFalse, "ProgressDeadlineExceeded", subject+"has failed")
	case latest.phase() == phaseNew:
		return is(corev1.ConditionUnknown, "NewReplicationControllerCreated", subject+"waits for an executor to run its hooks, custom step or test; this server runs no pods")
	}
	return is(corev1.ConditionUnknown, "ReplicationControllerUpdated", subject+"is in an executor's hands")
}

// set puts in a condition, and moves its times only if it has changed.
func (s *configStatus) set(conditionType string, next condition) {
	now := metav1.Now()
	next.Type, next.LastUpdateTime, next.LastTransitionTime = conditionType, now, now
	i := slices.IndexFunc(s.Conditions, func(c condition) bool { return c.Type == conditionType })
	if i < 0 {
		s.Conditions = append(s.Conditions, next)
		return
	}
	if last := s.Conditions[i]; last.Status == next.Status {
		if last.Reason == next.Reason && last.Message == next.Message {
			return
		}
		next.LastTransitionTime = last.LastTransitionTime
	}
	s.Conditions[i] = next
}
