package workloads

import (
	"slices"
	"strconv"
	"strings"

	"github.com/robfig/cron/v3"
	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/internal/native"
	"github.com/outrigger-project/outrigger/internal/native/column"
	"github.com/outrigger-project/outrigger/internal/native/review"
)

// maxCronJobName leaves room for the suffix of a Job's name.
const maxCronJobName = 52

func cronJobs() installers.Resource {
	active := column.Of("Active", "How many of its Jobs run.", func(c *batchv1.CronJob) string { return strconv.Itoa(len(c.Status.Active)) })
	active.Type = "integer"
	return installers.Resource{
		Group: batchv1.GroupName, Kind: "CronJob", Plural: "cronjobs", ShortNames: []string{"cj"}, Categories: inAll(),
		Namespaced: true, MinRole: installers.RoleView, Conventions: usual(),
		Versions: []installers.Version{{
			Name: "v1", Format: native.Format[batchv1.CronJob](), Status: true,
			Columns: slices.Concat([]installers.Column{
				column.Text("Schedule", "When it is due.", "spec", "schedule"),
				textOr(column.None, "Timezone", "The zone of the schedule.", "spec", "timeZone"),
				column.Of("Suspend", "Whether it is held back.", func(c *batchv1.CronJob) string {
					if ptr.Deref(c.Spec.Suspend, false) {
						return "True"
					}
					return "False"
				}),
				active,
				column.Of("Last Schedule", "The time since it last made a Job.", func(c *batchv1.CronJob) string {
					if c.Status.LastScheduleTime == nil {
						return column.None
					}
					return column.Since(c.Status.LastScheduleTime.Time)
				}),
				column.Age(),
			}, templateColumns("spec", "jobTemplate", "spec", "template"), []installers.Column{
				selectorColumn(func(c *batchv1.CronJob) string { return metav1.FormatLabelSelector(c.Spec.JobTemplate.Spec.Selector) }),
			}),
		}},
		Hooks: installers.Hooks{Default: native.Default(defaultCronJob), Validate: review.Hook(validateCronJob)},
	}
}

func defaultCronJob(c, _ *batchv1.CronJob) {
	fill(&c.Spec.ConcurrencyPolicy, batchv1.AllowConcurrent)
	fillPointer(&c.Spec.Suspend, false)
	fillPointer(&c.Spec.SuccessfulJobsHistoryLimit, 3)
	fillPointer(&c.Spec.FailedJobsHistoryLimit, 1)
	defaultPodSpec(&c.Spec.JobTemplate.Spec.Template.Spec)
}

func validateCronJob(r *review.Report, c, _ *batchv1.CronJob) {
	if writesStatus(r) {
		return
	}
	spec, job := &c.Spec, specPath("jobTemplate", "spec")
	if len(c.Name) > maxCronJobName {
		r.Invalid(field.NewPath("metadata", "name"), c.Name, validation.MaxLenError(maxCronJobName))
	}
	required(r, specPath("schedule"), spec.Schedule, isSchedule)
	if zone := spec.TimeZone; zone != nil && (*zone == "" || strings.EqualFold(*zone, "Local")) {
		r.Invalid(specPath("timeZone"), *zone, "must name a zone, as in Europe/Oslo")
	}
	review.OneOf(r, specPath("concurrencyPolicy"), spec.ConcurrencyPolicy, batchv1.AllowConcurrent, batchv1.ForbidConcurrent, batchv1.ReplaceConcurrent)
	notNegative(r, specPath("startingDeadlineSeconds"), spec.StartingDeadlineSeconds)
	notNegative(r, specPath("successfulJobsHistoryLimit"), spec.SuccessfulJobsHistoryLimit)
	notNegative(r, specPath("failedJobsHistoryLimit"), spec.FailedJobsHistoryLimit)
	validateJobSpec(r, job, &spec.JobTemplate.Spec)
	if selector := spec.JobTemplate.Spec.Selector; selector != nil {
		r.Invalid(job.Child("selector"), selector, "`selector` will be auto-generated")
	}
}

func isSchedule(schedule string) []string {
	if strings.Contains(schedule, "TZ") { // on which the parser can panic
		return []string{"cannot use TZ or CRON_TZ in schedule, use timeZone field instead"}
	}
	if _, err := cron.ParseStandard(schedule); err != nil {
		return []string{err.Error()}
	}
	return nil
}
