package builds

import (
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/installers/openshift/internal/retry"
)

const maxReportedLog = 256 << 10

type claim struct {
	_                 struct{} `doc:"Takes a build that is New for one executor. The reply is the Build."`
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Executor string `json:"executor" minLength:"1" maxLength:"253" doc:"A name that no other running executor of this user has."`
}

type report struct {
	_                 struct{} `doc:"An executor's news of a build that it holds, and its sign of life. The reply is the Build."`
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Executor    string    `json:"executor" doc:"The name in the claim."`
	Offset      int64     `json:"offset,omitempty" min:"0" max:"9007199254740991" doc:"How many bytes of log came before these."`
	Log         []byte    `json:"log,omitempty" doc:"The next output, up to 256 KiB."`
	Phase       phase     `json:"phase,omitempty" enum:"Running,Complete,Failed,Error"`
	Reason      string    `json:"reason,omitempty" pattern:"^[A-Za-z0-9]{0,64}$" doc:"Why it enters that phase, in one word."`
	Message     string    `json:"message,omitempty" maxLength:"1024"`
	Revision    *revision `json:"revision,omitempty" doc:"What was checked out."`
	ImageDigest string    `json:"imageDigest,omitempty" maxLength:"253" doc:"The image that was pushed."`
}

// conflict tells an executor that the build is not for it.
func conflict(b *build, format string, args ...any) error {
	return retry.Final(apierrors.NewConflict(buildKind().GVR().GroupResource(), b.Name, fmt.Errorf(format, args...)))
}

// unavailableOnTrial keeps an executor from taking a trial's lock for a conflict, on
// which it would give the build up, or wait for a change that may never come.
func unavailableOnTrial(err error) error {
	if retry.OnTrial(err) {
		return apierrors.NewServiceUnavailable(err.Error())
	}
	return err
}

func (b *build) heldBy(ctx context.Context, name string) bool {
	return b.Status.Executor != nil && b.Status.Executor.Name == name && b.Status.Executor.User == request.UserFrom(ctx).Name
}

// change edits a build, and saves it if edit says so.
func (a *area) change(ctx context.Context, namespace, name string, edit func(*build) (save bool, _ error)) (b *build, err error) {
	err = retry.OnConflict(ctx, func() error {
		if b, err = a.builds(namespace).Get(ctx, name); err != nil {
			return err
		}
		save, err := edit(b)
		if save && err == nil {
			b, err = a.builds(namespace).Update(ctx, b)
		}
		return err
	})
	return b, err
}

func (a *area) claim(ctx context.Context, req installers.Request, c *claim) (*build, error) {
	b, err := a.builds(req.Namespace).Get(ctx, req.Name)
	if err != nil {
		return nil, err
	}
	defer a.takeTurn(b.Namespace, b.configName())()
	b, err = a.change(ctx, req.Namespace, req.Name, func(b *build) (bool, error) {
		switch {
		case b.Status.Phase == phasePending && b.heldBy(ctx, c.Executor):
			return false, nil // it has missed the reply
		case b.Status.Phase != phaseNew:
			return false, conflict(b, "it is %s, and only a build that is New can be claimed", b.Status.Phase)
		case b.DeletionTimestamp != nil:
			return false, conflict(b, "it is being deleted")
		}
		b.Status.Executor = &executor{Name: c.Executor, User: request.UserFrom(ctx).Name, RenewTime: metav1.NowMicro()}
		b.Status.enter(phasePending, "", "")
		return true, a.checkTurn(ctx, b)
	})
	return b, unavailableOnTrial(err)
}

// checkTurn refuses a build that its run policy makes wait. One that is Parallel
// waits only for those that are not.
func (a *area) checkTurn(ctx context.Context, b *build) error {
	if b.configName() == "" {
		return nil
	}
	all, err := a.buildsOf(ctx, b.Namespace, b.configName())
	for _, other := range all {
		switch {
		case other.UID == b.UID || other.Status.Phase.final():
		case b.Labels[policyKey] == parallel && other.Labels[policyKey] == parallel:
		case other.Status.Phase.active() || other.number() < b.number():
			return conflict(b, "its run policy has it wait for %s, which is %s", other.Name, other.Status.Phase)
		}
	}
	return err
}

func (a *area) report(ctx context.Context, req installers.Request, r *report) (*build, error) {
	if len(r.Log) > maxReportedLog {
		return nil, field.TooLong(field.NewPath("log"), "", maxReportedLog)
	}
	if r.Phase == "" && r.Reason+r.Message != "" {
		return nil, field.Required(field.NewPath("phase"), "a reason and a message belong to a phase")
	}
	b, err := a.change(ctx, req.Namespace, req.Name, func(b *build) (bool, error) {
		switch now := b.Status.Phase; {
		case !b.heldBy(ctx, r.Executor) || r.UID != "" && r.UID != b.UID:
			return false, conflict(b, "this executor has not claimed it")
		case now.final() && now == r.Phase:
			return false, nil // it has missed the reply
		case now.final():
			return false, conflict(b, "it is %s; stop working on it", now)
		case now == phasePending && r.Phase == phaseComplete:
			return false, field.Invalid(field.NewPath("phase"), r.Phase, "the build has not been reported as Running")
		}
		return a.accept(ctx, b, r)
	})
	if err == nil && b.Status.Phase.final() {
		a.runs.forget(b.Namespace, b.Name)
	}
	return b, unavailableOnTrial(err)
}

// accept takes in a report, and says whether b has changed. Most reports only add
// to the log in memory, and write nothing.
func (a *area) accept(ctx context.Context, b *build, r *report) (changed bool, _ error) {
	run, err := a.runOf(ctx, b)
	if err != nil {
		return false, err
	}
	a.runs.write(run, func(l *buildLog) {
		if l.append(r.Offset, r.Log, time.Now()); r.Phase != "" && r.Phase.final() {
			l.endLine(time.Now())
		}
	})
	if r.Phase != "" && r.Phase != b.Status.Phase {
		b.Status.enter(r.Phase, r.Reason, r.Message)
		changed = true
	}
	if r.Revision != nil {
		b.Spec.Revision, changed = r.Revision, true
	}
	if r.ImageDigest != "" {
		b.Status.Output.To.ImageDigest, changed = r.ImageDigest, true
	}
	_, silence := a.runs.ages(b)
	due := silence >= a.executorTimeout/3
	if due || b.Status.Phase == phaseComplete || b.Status.Phase == phaseFailed {
		a.saveLog(ctx, run)
	}
	if changed || due {
		b.Status.Executor.RenewTime = metav1.NowMicro()
	}
	return changed || due, nil
}
