package workloads

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/duration"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/internal/native"
	"github.com/outrigger-project/outrigger/internal/native/column"
	"github.com/outrigger-project/outrigger/internal/native/review"
)

func jobs() installers.Resource {
	return installers.Resource{
		Group: batchv1.GroupName, Kind: "Job", Plural: "jobs", Categories: inAll(), Namespaced: true, MinRole: installers.RoleView, Conventions: usual(),
		Versions: []installers.Version{{
			Name: "v1", Format: native.Format[batchv1.Job](), Status: true,
			Columns: slices.Concat([]installers.Column{
				terminating(column.Of("Status", "How far it has come.", jobStatusCell)),
				column.Of("Completions", "How many pods have succeeded, of those needed.", completionsCell),
				column.Of("Duration", "How long it has run.", durationCell),
				column.Age(),
			}, templateColumns("spec", "template"), []installers.Column{
				selectorColumn(func(j *batchv1.Job) string { return metav1.FormatLabelSelector(j.Spec.Selector) }),
			}),
			SelectableFields: []installers.SelectableField{{Name: "status.successful", Path: "status.succeeded", Unset: "0"}},
		}},
		Hooks: installers.Hooks{Default: native.Default(defaultJob), Validate: review.Hook(validateJob)},
	}
}

func defaultJob(job, old *batchv1.Job) {
	spec := &job.Spec
	if spec.Parallelism == nil {
		fillPointer(&spec.Completions, 1)
	}
	fillPointer(&spec.Parallelism, 1)
	if spec.BackoffLimitPerIndex != nil {
		fillPointer(&spec.BackoffLimit, math.MaxInt32)
	}
	fillPointer(&spec.BackoffLimit, 6)
	fillPointer(&spec.CompletionMode, batchv1.NonIndexedCompletion)
	fillPointer(&spec.Suspend, false)
	fillPointer(&spec.ManualSelector, false)
	if spec.PodFailurePolicy != nil {
		fillPointer(&spec.PodReplacementPolicy, batchv1.Failed)
		for _, rule := range spec.PodFailurePolicy.Rules {
			for i := range rule.OnPodConditions {
				fill(&rule.OnPodConditions[i].Status, corev1.ConditionTrue)
			}
		}
	}
	fillPointer(&spec.PodReplacementPolicy, batchv1.TerminatingOrFailed)
	defaultPodSpec(&spec.Template.Spec)
	if old == nil && !*spec.ManualSelector {
		generateSelector(job)
	}
	if len(job.Labels) == 0 {
		job.Labels = maps.Clone(spec.Template.Labels)
	}
}

// ownLabels are those by which a Job knows its pods, in the old and the new spelling.
func ownLabels(job *batchv1.Job) map[string]string {
	uid := string(job.UID)
	return map[string]string{"job-name": job.Name, batchv1.JobNameLabel: job.Name, "controller-uid": uid, batchv1.ControllerUidLabel: uid}
}

// generateSelector leaves the labels that are set, for validation to judge.
func generateSelector(job *batchv1.Job) {
	spec, all := &job.Spec, ownLabels(job)
	maps.Copy(all, spec.Template.Labels)
	spec.Template.Labels = all
	fillPointer(&spec.Selector, metav1.LabelSelector{})
	selected := map[string]string{batchv1.ControllerUidLabel: string(job.UID)}
	maps.Copy(selected, spec.Selector.MatchLabels)
	spec.Selector.MatchLabels = selected
}

func validateJob(r *review.Report, job, old *batchv1.Job) {
	if writesStatus(r) {
		validateCounts(r, map[string]int32{"active": job.Status.Active, "succeeded": job.Status.Succeeded, "failed": job.Status.Failed})
		return
	}
	spec := &job.Spec
	validateJobSpec(r, specPath(), spec)
	r.Require(specPath("selector"), spec.Selector != nil)
	validateMatch(r, spec.Selector, &spec.Template)
	if old != nil {
		validateJobUpdate(r, spec, old)
	} else if !ptr.Deref(spec.ManualSelector, false) {
		validateGeneratedSelector(r, job)
	}
}

func validateGeneratedSelector(r *review.Report, job *batchv1.Job) {
	own, selector := ownLabels(job), job.Spec.Selector
	for _, key := range slices.Sorted(maps.Keys(own)) {
		if got := job.Spec.Template.Labels[key]; got != own[key] {
			r.Invalid(specPath("template", "metadata", "labels").Key(key), got, "must be '"+own[key]+"'")
		}
	}
	if parsed, err := metav1.LabelSelectorAsSelector(selector); err == nil && !parsed.Matches(labels.Set(own)) {
		r.Invalid(specPath("selector"), selector, "`selector` not auto-generated; leave it out, or set manualSelector")
	}
}

// validateJobSpec checks what a Job and a CronJob's template have in common.
func validateJobSpec(r *review.Report, path *field.Path, spec *batchv1.JobSpec) {
	notNegative(r, path.Child("parallelism"), spec.Parallelism)
	notNegative(r, path.Child("completions"), spec.Completions)
	notNegative(r, path.Child("activeDeadlineSeconds"), spec.ActiveDeadlineSeconds)
	notNegative(r, path.Child("backoffLimit"), spec.BackoffLimit)
	notNegative(r, path.Child("ttlSecondsAfterFinished"), spec.TTLSecondsAfterFinished)
	if spec.CompletionMode != nil {
		review.OneOf(r, path.Child("completionMode"), *spec.CompletionMode, batchv1.NonIndexedCompletion, batchv1.IndexedCompletion)
	}
	r.Require(path.Child("completions"), !isIndexed(spec) || spec.Completions != nil)
	validateTemplate(r, path.Child("template"), &spec.Template)
	if spec.Template.Spec.RestartPolicy == corev1.RestartPolicyAlways {
		r.Add(field.Required(path.Child("template", "spec", "restartPolicy"), `valid values: "OnFailure", "Never"`))
	}
}

func isIndexed(spec *batchv1.JobSpec) bool {
	return ptr.Deref(spec.CompletionMode, "") == batchv1.IndexedCompletion
}

func validateJobUpdate(r *review.Report, spec *batchv1.JobSpec, old *batchv1.Job) {
	r.Immutable(specPath("selector"), spec.Selector, old.Spec.Selector)
	r.Immutable(specPath("completionMode"), spec.CompletionMode, old.Spec.CompletionMode)
	r.Immutable(specPath("podFailurePolicy"), spec.PodFailurePolicy, old.Spec.PodFailurePolicy)
	r.Immutable(specPath("successPolicy"), spec.SuccessPolicy, old.Spec.SuccessPolicy)
	r.Immutable(specPath("backoffLimitPerIndex"), spec.BackoffLimitPerIndex, old.Spec.BackoffLimitPerIndex)
	r.Immutable(specPath("managedBy"), spec.ManagedBy, old.Spec.ManagedBy)
	if !isIndexed(spec) || !ptr.Equal(spec.Completions, spec.Parallelism) {
		r.Immutable(specPath("completions"), spec.Completions, old.Spec.Completions)
	}
	template := old.Spec.Template
	if ptr.Deref(old.Spec.Suspend, false) && old.Status.StartTime == nil { // a queue may still say where it runs
		is := &spec.Template
		template.Labels, template.Annotations = is.Labels, is.Annotations
		template.Spec.NodeSelector, template.Spec.Affinity = is.Spec.NodeSelector, is.Spec.Affinity
		template.Spec.Tolerations, template.Spec.SchedulingGates = is.Spec.Tolerations, is.Spec.SchedulingGates
	}
	r.Immutable(specPath("template"), spec.Template, template)
}

func jobStatusCell(job *batchv1.Job) string {
	for _, stage := range [...]batchv1.JobConditionType{
		batchv1.JobComplete, batchv1.JobFailed, batchv1.JobSuspended, batchv1.JobFailureTarget, batchv1.JobSuccessCriteriaMet,
	} {
		if slices.ContainsFunc(job.Status.Conditions, func(c batchv1.JobCondition) bool { return c.Type == stage && c.Status == corev1.ConditionTrue }) {
			return string(stage)
		}
	}
	if job.Status.StartTime == nil {
		return "Pending" // Kubernetes says Running, since it soon would be
	}
	return "Running"
}

func completionsCell(job *batchv1.Job) string {
	cell := fmt.Sprintf("%d/%d", job.Status.Succeeded, ptr.Deref(job.Spec.Completions, 1))
	if parallel := ptr.Deref(job.Spec.Parallelism, 0); job.Spec.Completions == nil && parallel > 1 {
		cell += fmt.Sprintf(" of %d", parallel)
	}
	return cell
}

func durationCell(job *batchv1.Job) string {
	if job.Status.StartTime == nil {
		return ""
	}
	end := time.Now()
	if job.Status.CompletionTime != nil {
		end = job.Status.CompletionTime.Time
	}
	return duration.HumanDuration(end.Sub(job.Status.StartTime.Time))
}
