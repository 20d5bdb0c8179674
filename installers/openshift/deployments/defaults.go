package deployments

import (
	"cmp"
	"context"
	"maps"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/installers/openshift/internal/imagestream"
	"github.com/outrigger-project/outrigger/installers/workloads"
)

const (
	defaultHistoryLimit    int32 = 10
	defaultTimeoutSeconds  int64 = 10 * 60
	defaultDeadlineSeconds int64 = 6 * 60 * 60
)

func writesStatus(ctx context.Context) bool {
	info := request.From(ctx)
	return info != nil && info.Subresource == "status"
}

func setDefaults(ctx context.Context, c, old *deploymentConfig) error {
	if writesStatus(ctx) {
		return nil
	}
	if old != nil {
		c.Status = statusAfterUpdate(&c.Status, old.Status)
	}
	spec := &c.Spec
	if spec.Triggers == nil {
		spec.Triggers = []trigger{{Type: configChange}}
	}
	for t := range c.imageTriggers() {
		t.From.Kind = cmp.Or(t.From.Kind, imagestream.KindTag)
	}
	if len(spec.Selector) == 0 {
		spec.Selector = maps.Clone(spec.Template.Labels)
	}
	spec.RevisionHistoryLimit = cmp.Or(spec.RevisionHistoryLimit, new(defaultHistoryLimit))
	spec.Strategy.setDefaults()
	workloads.DefaultPodTemplate(&spec.Template)
	return nil
}

// statusAfterUpdate keeps the old status, but lets an update start the next
// version. That is how the result of a rollback takes effect.
func statusAfterUpdate(sent *configStatus, status configStatus) configStatus {
	if sent.LatestVersion == status.LatestVersion+1 {
		status.LatestVersion, status.Details = sent.LatestVersion, sent.Details
	}
	return status
}

func (s *strategy) setDefaults() {
	s.Type = cmp.Or(s.Type, rolling)
	s.ActiveDeadlineSeconds = cmp.Or(s.ActiveDeadlineSeconds, new(defaultDeadlineSeconds))
	switch s.Type {
	case rolling:
		s.RollingParams = cmp.Or(s.RollingParams, &rollingParams{})
	case recreate:
		s.RecreateParams = cmp.Or(s.RecreateParams, &recreateParams{})
	}
	if p := s.RollingParams; p != nil {
		p.IntervalSeconds = cmp.Or(p.IntervalSeconds, new(int64(1)))
		p.UpdatePeriodSeconds = cmp.Or(p.UpdatePeriodSeconds, new(int64(1)))
		p.TimeoutSeconds = cmp.Or(p.TimeoutSeconds, new(defaultTimeoutSeconds))
		p.MaxSurge = cmp.Or(p.MaxSurge, new(intstr.FromString("25%")))
		p.MaxUnavailable = cmp.Or(p.MaxUnavailable, new(intstr.FromString("25%")))
	}
	if p := s.RecreateParams; p != nil {
		p.TimeoutSeconds = cmp.Or(p.TimeoutSeconds, new(defaultTimeoutSeconds))
	}
}
