package workloads

import (
	"context"
	"encoding/json"
	"slices"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/internal/native"
)

// An autoscaler of v1 knows one metric: the processor's use. What else v2 holds
// travels in two annotations, so that a client of v1 loses nothing.
const (
	specAnnotation   = "autoscaling.outrigger.io/v2-spec"
	statusAnnotation = "autoscaling.outrigger.io/v2-status"

	autoscalingV1 = "autoscaling/v1"
	autoscalingV2 = "autoscaling/v2"
)

type hook = func(context.Context, *installers.Change) error

// checkAsV2 lets a hook that is written for v2 see a change in either version.
func checkAsV2(check hook) hook {
	return func(ctx context.Context, change *installers.Change) error {
		upgraded, err := asV2(change)
		if err != nil {
			return err
		}
		return check(ctx, upgraded)
	}
}

// editAsV2 is checkAsV2 for a hook that changes the object.
func editAsV2(edit hook) hook {
	return func(ctx context.Context, change *installers.Change) error {
		upgraded, err := asV2(change)
		if err == nil {
			err = edit(ctx, upgraded)
		}
		if err != nil {
			return err
		}
		edited, err := convertAutoscaler(upgraded.Object, change.Object.GetAPIVersion())
		if err == nil {
			change.Object.Object = edited.Object
		}
		return err
	}
}

func asV2(change *installers.Change) (_ *installers.Change, err error) {
	upgraded := *change
	if upgraded.Object, err = convertAutoscaler(change.Object, autoscalingV2); err == nil && change.Old != nil {
		upgraded.Old, err = convertAutoscaler(change.Old, autoscalingV2)
	}
	return &upgraded, err
}

func convertAutoscalers(_ context.Context, objs []*unstructured.Unstructured, apiVersion string) (_ []*unstructured.Unstructured, err error) {
	for i, obj := range objs {
		if objs[i], err = convertAutoscaler(obj, apiVersion); err != nil {
			return nil, err
		}
	}
	return objs, nil
}

func convertAutoscaler(obj *unstructured.Unstructured, apiVersion string) (*unstructured.Unstructured, error) {
	switch apiVersion {
	case obj.GetAPIVersion():
		return obj, nil
	case autoscalingV1:
		a, err := native.Decode[autoscaler](obj)
		if err != nil {
			return nil, err
		}
		return native.Encode(downgradeAutoscaler(a))
	}
	old, err := native.Decode[autoscalingv1.HorizontalPodAutoscaler](obj)
	if err != nil {
		return nil, err
	}
	return native.Encode(upgradeAutoscaler(old))
}

func isCPUTarget(m autoscalingv2.MetricSpec) bool {
	return m.Resource != nil && m.Resource.Name == corev1.ResourceCPU && m.Resource.Target.AverageUtilization != nil
}

func isCPUReading(m autoscalingv2.MetricStatus) bool {
	return m.Resource != nil && m.Resource.Name == corev1.ResourceCPU && m.Resource.Current.AverageUtilization != nil
}

func downgradeAutoscaler(a *autoscaler) *autoscalingv1.HorizontalPodAutoscaler {
	spec, status := &a.Spec, &a.Status
	old := &autoscalingv1.HorizontalPodAutoscaler{
		TypeMeta: metav1.TypeMeta{APIVersion: autoscalingV1, Kind: a.Kind}, ObjectMeta: a.ObjectMeta,
		Spec: autoscalingv1.HorizontalPodAutoscalerSpec{
			ScaleTargetRef: autoscalingv1.CrossVersionObjectReference(spec.ScaleTargetRef), MinReplicas: spec.MinReplicas, MaxReplicas: spec.MaxReplicas,
		},
		Status: autoscalingv1.HorizontalPodAutoscalerStatus{
			ObservedGeneration: status.ObservedGeneration, LastScaleTime: status.LastScaleTime,
			CurrentReplicas: status.CurrentReplicas, DesiredReplicas: status.DesiredReplicas,
		},
	}
	target := slices.IndexFunc(spec.Metrics, isCPUTarget)
	if target >= 0 {
		old.Spec.TargetCPUUtilizationPercentage = spec.Metrics[target].Resource.Target.AverageUtilization
	}
	if reading := slices.IndexFunc(status.CurrentMetrics, isCPUReading); reading >= 0 {
		old.Status.CurrentCPUUtilizationPercentage = status.CurrentMetrics[reading].Resource.Current.AverageUtilization
	}
	stow(&old.ObjectMeta, specAnnotation, len(spec.Metrics) > target+1 || target > 0 || spec.Behavior != nil,
		autoscalingv2.HorizontalPodAutoscalerSpec{Metrics: spec.Metrics, Behavior: spec.Behavior})
	stow(&old.ObjectMeta, statusAnnotation, len(status.CurrentMetrics)+len(status.Conditions) > 0,
		autoscalingv2.HorizontalPodAutoscalerStatus{CurrentMetrics: status.CurrentMetrics, Conditions: status.Conditions})
	return old
}

func upgradeAutoscaler(old *autoscalingv1.HorizontalPodAutoscaler) *autoscaler {
	a := &autoscaler{TypeMeta: metav1.TypeMeta{APIVersion: autoscalingV2, Kind: old.Kind}, ObjectMeta: old.ObjectMeta}
	a.Spec, a.Status = unstow(&a.ObjectMeta, specAnnotation, "spec").Spec, unstow(&a.ObjectMeta, statusAnnotation, "status").Status
	spec, status := &a.Spec, &a.Status
	spec.ScaleTargetRef = autoscalingv2.CrossVersionObjectReference(old.Spec.ScaleTargetRef)
	spec.MinReplicas, spec.MaxReplicas = old.Spec.MinReplicas, old.Spec.MaxReplicas
	status.ObservedGeneration, status.LastScaleTime = old.Status.ObservedGeneration, old.Status.LastScaleTime
	status.CurrentReplicas, status.DesiredReplicas = old.Status.CurrentReplicas, old.Status.DesiredReplicas

	switch percent, at := old.Spec.TargetCPUUtilizationPercentage, slices.IndexFunc(spec.Metrics, isCPUTarget); {
	case percent != nil && at >= 0:
		spec.Metrics[at].Resource.Target.AverageUtilization = percent
	case percent != nil:
		spec.Metrics = append(spec.Metrics, cpuMetric(*percent))
	case at >= 0:
		spec.Metrics = slices.Delete(spec.Metrics, at, at+1)
	}
	switch percent, at := old.Status.CurrentCPUUtilizationPercentage, slices.IndexFunc(status.CurrentMetrics, isCPUReading); {
	case percent != nil && at >= 0:
		status.CurrentMetrics[at].Resource.Current.AverageUtilization = percent
	case percent != nil:
		status.CurrentMetrics = append(status.CurrentMetrics, autoscalingv2.MetricStatus{
			Type:     autoscalingv2.ResourceMetricSourceType,
			Resource: &autoscalingv2.ResourceMetricStatus{Name: corev1.ResourceCPU, Current: autoscalingv2.MetricValueStatus{AverageUtilization: percent}},
		})
	case at >= 0:
		status.CurrentMetrics = slices.Delete(status.CurrentMetrics, at, at+1)
	}
	return a
}

func stow[Part any](meta *metav1.ObjectMeta, annotation string, needed bool, part Part) {
	delete(meta.Annotations, annotation)
	if text, err := json.Marshal(part); needed && err == nil {
		metav1.SetMetaDataAnnotation(meta, annotation, string(text))
	}
}

// unstow removes an annotation, and returns an autoscaler that has it as the named
// part. Clients can write there, so it is read as warily as a body, and counts for
// nothing if it is malformed.
func unstow(meta *metav1.ObjectMeta, annotation, part string) *autoscaler {
	text := meta.Annotations[annotation]
	delete(meta.Annotations, annotation)
	var content map[string]any
	if kjson.Unmarshal([]byte(text), &content) == nil {
		obj := &unstructured.Unstructured{Object: map[string]any{part: content}}
		if _, err := native.Format[autoscaler]().Native.Normalize(context.Background(), obj); err == nil {
			if a, err := native.Decode[autoscaler](obj); err == nil {
				return a
			}
		}
	}
	return &autoscaler{}
}
