package workloads

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/internal/native"
	"github.com/outrigger-project/outrigger/internal/native/column"
	"github.com/outrigger-project/outrigger/internal/native/review"
)

type autoscaler = autoscalingv2.HorizontalPodAutoscaler

func autoscalers() installers.Resource {
	return installers.Resource{
		Group: autoscalingv2.GroupName, Kind: "HorizontalPodAutoscaler", Plural: "horizontalpodautoscalers",
		ShortNames: []string{"hpa"}, Categories: inAll(), Namespaced: true, MinRole: installers.RoleView,
		Conventions: installers.Conventions{UnconditionalUpdate: true, StrategicMerge: true, NoGeneration: true},
		Versions: []installers.Version{
			{Name: "v2", Format: native.Format[autoscaler](), Status: true, Columns: autoscalerColumns(func(a *autoscaler) *autoscaler { return a })},
			{Name: "v1", Format: native.Format[autoscalingv1.HorizontalPodAutoscaler](), Status: true, Columns: autoscalerColumns(upgradeAutoscaler)},
		},
		Hooks: installers.Hooks{
			Default:  editAsV2(native.Default(defaultAutoscaler)),
			Validate: checkAsV2(review.Hook(validateAutoscaler)),
			Convert:  convertAutoscalers,
		},
	}
}

func autoscalerColumns[T any](asV2 func(*T) *autoscaler) []installers.Column {
	return []installers.Column{
		column.Of("Reference", "What it scales.", func(obj *T) string {
			target := asV2(obj).Spec.ScaleTargetRef
			return target.Kind + "/" + target.Name
		}),
		column.Of("Targets", "Each metric's value and target.", func(obj *T) string { return targetsCell(asV2(obj)) }),
		column.Of("MinPods", "The fewest replicas.", func(obj *T) string { return fmt.Sprint(ptr.Deref(asV2(obj).Spec.MinReplicas, 1)) }),
		number("MaxPods", "The most replicas.", "spec", "maxReplicas"),
		number("Replicas", "How many there are.", "status", "currentReplicas"),
		column.Age(),
	}
}

func cpuMetric(percent int32) autoscalingv2.MetricSpec {
	return autoscalingv2.MetricSpec{Type: autoscalingv2.ResourceMetricSourceType, Resource: &autoscalingv2.ResourceMetricSource{
		Name: corev1.ResourceCPU, Target: autoscalingv2.MetricTarget{Type: autoscalingv2.UtilizationMetricType, AverageUtilization: &percent},
	}}
}

func defaultAutoscaler(a, _ *autoscaler) {
	fillPointer(&a.Spec.MinReplicas, 1)
	if len(a.Spec.Metrics) == 0 {
		a.Spec.Metrics = []autoscalingv2.MetricSpec{cpuMetric(80)}
	}
	if behavior := a.Spec.Behavior; behavior != nil {
		all := autoscalingv2.HPAScalingPolicy{Type: autoscalingv2.PercentScalingPolicy, Value: 100, PeriodSeconds: 15}
		four := autoscalingv2.HPAScalingPolicy{Type: autoscalingv2.PodsScalingPolicy, Value: 4, PeriodSeconds: 15}
		defaultScalingRules(&behavior.ScaleUp, four, all)
		defaultScalingRules(&behavior.ScaleDown, all)
		fillPointer(&behavior.ScaleUp.StabilizationWindowSeconds, 0)
	}
}

func defaultScalingRules(rules **autoscalingv2.HPAScalingRules, policies ...autoscalingv2.HPAScalingPolicy) {
	fillPointer(rules, autoscalingv2.HPAScalingRules{})
	fillPointer(&(*rules).SelectPolicy, autoscalingv2.MaxChangePolicySelect)
	if (*rules).Policies == nil {
		(*rules).Policies = policies
	}
}

func validateAutoscaler(r *review.Report, a, _ *autoscaler) {
	if writesStatus(r) {
		validateCounts(r, map[string]int32{"currentReplicas": a.Status.CurrentReplicas, "desiredReplicas": a.Status.DesiredReplicas})
		return
	}
	spec, fewest := &a.Spec, ptr.Deref(a.Spec.MinReplicas, 1)
	r.Require(specPath("scaleTargetRef", "kind"), spec.ScaleTargetRef.Kind != "")
	r.Require(specPath("scaleTargetRef", "name"), spec.ScaleTargetRef.Name != "")
	if fewest < 1 {
		r.Invalid(specPath("minReplicas"), fewest, "must be greater than or equal to 1")
	}
	if spec.MaxReplicas < max(fewest, 1) {
		r.Invalid(specPath("maxReplicas"), spec.MaxReplicas, "must be greater than 0, and at least `minReplicas`")
	}
	for i := range spec.Metrics {
		validateMetric(r, specPath("metrics").Index(i), &spec.Metrics[i])
	}
}

func validateMetric(r *review.Report, path *field.Path, metric *autoscalingv2.MetricSpec) {
	if !review.OneOf(r, path.Child("type"), metric.Type, autoscalingv2.ContainerResourceMetricSourceType, autoscalingv2.ExternalMetricSourceType,
		autoscalingv2.ObjectMetricSourceType, autoscalingv2.PodsMetricSourceType, autoscalingv2.ResourceMetricSourceType) {
		return
	}
	source, sources := strings.ToLower(string(metric.Type[:1]))+string(metric.Type[1:]), chosen(metric)
	for _, other := range sources {
		r.Forbid(path.Child(other), other != source && len(sources) > 1, "must populate the given metric source only")
	}
	if !r.Require(path.Child(source), slices.Contains(sources, source)) {
		return
	}
	_, target := targetOf(metric)
	path = path.Child(source, "target")
	if len(chosen(&target)) == 0 {
		r.Add(field.Required(path, "must set a value, an averageValue or an averageUtilization"))
	}
	if percent := target.AverageUtilization; percent != nil && *percent < 1 {
		r.Invalid(path.Child("averageUtilization"), *percent, "must be greater than 0")
	}
}

// targetOf returns a metric's target, with what a table puts before it.
func targetOf(m *autoscalingv2.MetricSpec) (label string, target autoscalingv2.MetricTarget) {
	switch {
	case m.Resource != nil:
		return string(m.Resource.Name) + ": ", m.Resource.Target
	case m.ContainerResource != nil:
		return string(m.ContainerResource.Name) + ": ", m.ContainerResource.Target
	case m.Pods != nil:
		target = m.Pods.Target
	case m.Object != nil:
		target = m.Object.Target
	case m.External != nil:
		target = m.External.Target
	}
	return "", target
}

func readingOf(m *autoscalingv2.MetricStatus) (reading autoscalingv2.MetricValueStatus) {
	switch {
	case m.Resource != nil:
		return m.Resource.Current
	case m.ContainerResource != nil:
		return m.ContainerResource.Current
	case m.Pods != nil:
		return m.Pods.Current
	case m.Object != nil:
		return m.Object.Current
	case m.External != nil:
		return m.External.Current
	}
	return reading
}

func targetsCell(a *autoscaler) string {
	const maxShown = 2
	var cells []string
	for i := range a.Spec.Metrics[:min(len(a.Spec.Metrics), maxShown)] {
		var reading autoscalingv2.MetricValueStatus
		if i < len(a.Status.CurrentMetrics) {
			reading = readingOf(&a.Status.CurrentMetrics[i])
		}
		label, target := targetOf(&a.Spec.Metrics[i])
		if target.AverageUtilization != nil {
			cells = append(cells, label+percentText(reading.AverageUtilization)+"/"+percentText(target.AverageUtilization))
		} else {
			cells = append(cells, label+amountText(cmp.Or(reading.AverageValue, reading.Value))+"/"+amountText(cmp.Or(target.AverageValue, target.Value)))
		}
	}
	if more := len(a.Spec.Metrics) - maxShown; more > 0 {
		return fmt.Sprintf("%s + %d more...", strings.Join(cells, ", "), more)
	}
	return cmp.Or(strings.Join(cells, ", "), column.None)
}

func percentText(percent *int32) string {
	if percent == nil {
		return column.Unknown
	}
	return fmt.Sprintf("%d%%", *percent)
}

func amountText(amount *resource.Quantity) string {
	if amount == nil {
		return column.Unknown
	}
	return amount.String()
}
