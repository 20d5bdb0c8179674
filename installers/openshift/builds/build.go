package builds

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apiequality "k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/installers/openshift/internal/kit"
)

const apiVersion = "build.openshift.io/v1"

// The labels and annotations that oc knows.
const (
	configKey    = "openshift.io/build-config.name"
	oldConfigKey = "buildconfig"
	pausedKey    = "openshift.io/build-config.paused"
	policyKey    = "openshift.io/build.start-policy"
	numberKey    = "openshift.io/build.number"
	cloneKey     = "openshift.io/build.clone-of"
)

type phase string

const (
	phaseNew       phase = "New"
	phasePending   phase = "Pending"
	phaseRunning   phase = "Running"
	phaseComplete  phase = "Complete"
	phaseFailed    phase = "Failed"
	phaseError     phase = "Error"
	phaseCancelled phase = "Cancelled"
)

// active reports whether an executor holds the build.
func (p phase) active() bool { return p == phasePending || p == phaseRunning }
func (p phase) final() bool  { return p != phaseNew && !p.active() }

type build struct {
	_                 struct{} `doc:"One run of a build. It is New until an executor claims it."`
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Spec   buildSpec   `json:"spec"`
	Status buildStatus `json:"status,omitzero"`
}

type buildSpec struct {
	commonSpec
	TriggeredBy []cause `json:"triggeredBy,omitempty"`
}

type cause struct {
	Message     string        `json:"message,omitempty"`
	Generic     *webhookCause `json:"genericWebHook,omitempty"`
	GitHub      *webhookCause `json:"githubWebHook,omitempty"`
	ImageChange *imageCause   `json:"imageChangeBuild,omitempty"`
}

type webhookCause struct {
	Revision *revision `json:"revision,omitempty"`
	Secret   string    `json:"secret,omitempty"`
}

type imageCause struct {
	ImageID string                  `json:"imageID,omitempty"`
	FromRef *corev1.ObjectReference `json:"fromRef,omitempty"`
}

type buildStatus struct {
	Phase      phase                   `json:"phase,omitempty" doc:"New, Pending, Running, and then Complete, Failed, Error or Cancelled."`
	Cancelled  bool                    `json:"cancelled,omitempty" doc:"Set it to cancel the build. It is the only part of the status that an update can change."`
	Reason     string                  `json:"reason,omitempty"`
	Message    string                  `json:"message,omitempty"`
	Started    *metav1.Time            `json:"startTimestamp,omitempty"`
	Completed  *metav1.Time            `json:"completionTimestamp,omitempty"`
	Duration   int64                   `json:"duration,omitempty" doc:"In nanoseconds."`
	Config     *corev1.ObjectReference `json:"config,omitempty"`
	Output     pushed                  `json:"output,omitzero"`
	Executor   *executor               `json:"executor,omitempty" doc:"Who has claimed the build."`
	Conditions []condition             `json:"conditions,omitempty" patchStrategy:"merge" patchMergeKey:"type"`
}

// pushed is the image that an executor has made.
type pushed struct {
	To struct {
		ImageDigest string `json:"imageDigest,omitempty"`
	} `json:"to,omitzero"`
}

type executor struct {
	Name      string           `json:"name"`
	User      string           `json:"user"`
	RenewTime metav1.MicroTime `json:"renewTime" doc:"Its latest stored sign of life."`
}

type condition struct {
	Type               phase                  `json:"type"`
	Status             metav1.ConditionStatus `json:"status"`
	LastUpdateTime     metav1.Time            `json:"lastUpdateTime,omitzero"`
	LastTransitionTime metav1.Time            `json:"lastTransitionTime,omitzero"`
	Reason             string                 `json:"reason,omitempty"`
	Message            string                 `json:"message,omitempty"`
}

func buildKind() kit.Kind[build] {
	const (
		shortCommit = `self.spec.?revision.?git.?commit.optMap(c, size(c) > 7 ? c.substring(0, 7) : c)`
		end         = `(has(self.status.completionTimestamp) ? timestamp(self.status.completionTimestamp) : now)`
	)
	return kit.Kind[build]{Group: "build", Name: "Build", Namespaced: true, Categories: []string{"all"}, Columns: []installers.Column{
		strategyColumn(),
		{
			Name: "From", Type: "string", Description: "The source.",
			Expression: `self.spec.source.type + ` + shortCommit + `.or(self.spec.source.?git.?ref).optMap(at, '@' + at).orValue('')`,
		},
		{
			Name: "Status", Type: "string", Description: "The phase, and the reason for it.",
			Expression: `self.status.phase + self.status.?reason.optMap(why, ' (' + why + ')').orValue('')`,
		},
		{Name: "Started", Type: "date", JSONPath: ".status.startTimestamp", Description: "The time since an executor claimed it."},
		{Name: "Duration", Type: "string", Expression: end + ` - timestamp(self.status.startTimestamp)`, Description: "How long it has run."},
	}}
}

// enter moves the build to a phase.
func (s *buildStatus) enter(p phase, reason, message string) {
	now := metav1.Now().Rfc3339Copy()
	s.Phase, s.Reason, s.Message = p, reason, message
	s.Conditions = slices.Clone(s.Conditions)
	for i, c := range s.Conditions {
		if c.Status == metav1.ConditionTrue {
			s.Conditions[i] = condition{Type: c.Type, Status: metav1.ConditionFalse, LastUpdateTime: now, LastTransitionTime: now}
		}
	}
	s.Conditions = append(s.Conditions, condition{p, metav1.ConditionTrue, now, now, reason, message})
	switch {
	case p == phasePending:
		s.Started = &now
	case p.final():
		if s.Completed = &now; s.Started != nil {
			s.Duration = int64(max(0, now.Sub(s.Started.Time)))
		}
	}
}

// defaultBuild leaves the status to the executors' reports, but for cancelling.
func (a *area) defaultBuild(ctx context.Context, b, old *build) error {
	b.Spec.setDefaults()
	sent := b.Status
	switch {
	case old == nil:
		if sent.Phase != "" && sent.Phase != phaseNew {
			request.Warn(ctx, "status.phase is ignored: a build is New until an executor claims it")
		}
		b.Spec.ServiceAccount = cmp.Or(b.Spec.ServiceAccount, defaultAccount)
		b.Status = buildStatus{Config: sent.Config}
		b.Status.enter(phaseNew, "", "")
	case sent.Phase != old.Status.Phase && sent.Phase != "" && old.Status.Phase.final():
		return field.Invalid(field.NewPath("status", "phase"), sent.Phase, "cannot change once it is "+string(old.Status.Phase))
	case sent.Phase != "" && kit.IsSelf(ctx, a.container):
	case sent.Phase != old.Status.Phase && sent.Phase != "":
		return field.Invalid(field.NewPath("status", "phase"), sent.Phase, "only the build's executor can change it, through builds/report; to cancel, set status.cancelled")
	default:
		b.Spec.ServiceAccount = cmp.Or(b.Spec.ServiceAccount, old.Spec.ServiceAccount)
		b.Status = old.Status
	}
	if sent.Cancelled && !b.Status.Phase.final() {
		b.Status.cancel("The build was cancelled by the user.")
	}
	return nil
}

func (s *buildStatus) cancel(why string) {
	s.Cancelled = true
	s.enter(phaseCancelled, "CancelledBuild", why)
}

func (a *area) validateBuild(ctx context.Context, b, old *build) error {
	if old == nil {
		return b.Spec.check(field.NewPath("spec")).ToAggregate()
	}
	allowed := old.Spec
	allowed.Output.PushSecret = b.Spec.Output.PushSecret
	if kit.IsSelf(ctx, a.container) {
		allowed.Revision = b.Spec.Revision // an executor has reported it
	}
	if !apiequality.Semantic.DeepEqual(allowed, b.Spec) {
		return field.Forbidden(field.NewPath("spec"), "it is immutable, apart from output.pushSecret; start another build")
	}
	return nil
}

// configName returns the name of the build's config, or "".
func (b *build) configName() string {
	name := cmp.Or(b.Annotations[configKey], b.Labels[configKey])
	if len(validation.IsDNS1123Subdomain(name)) > 0 {
		return ""
	}
	return name
}

// number orders a config's builds, which the clock cannot be trusted to do.
func (b *build) number() int64 {
	n, _ := strconv.ParseInt(b.Annotations[numberKey], 10, 64) // one made by hand comes first
	return n
}

// labelOf shortens a name to what a label can hold.
func labelOf(name string) string {
	return strings.TrimRight(name[:min(len(name), validation.LabelValueMaxLength)], "-.")
}

// buildsOf returns a config's builds, from the oldest.
func (a *area) buildsOf(ctx context.Context, namespace, config string) (all []*build, _ error) {
	for b, err := range a.builds(namespace).MatchingLabels(configKey + "=" + labelOf(config)).List(ctx) {
		if err != nil {
			return nil, err
		}
		if b.configName() == config {
			all = append(all, b)
		}
	}
	slices.SortStableFunc(all, func(x, y *build) int { return cmp.Compare(x.number(), y.number()) })
	return all, nil
}
