package builds

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"net/http"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/installers/openshift/internal/kit"
)

func (a *area) buildChanged(ctx context.Context, namespace, name string) error {
	var left time.Duration
	b, err := a.change(ctx, namespace, name, func(b *build) (bool, error) {
		if !b.Status.Phase.active() {
			return false, nil
		}
		if left = a.expire(b); left > 0 {
			return false, nil
		}
		if run := a.runs.find(b); run != nil {
			a.runs.write(run, func(l *buildLog) { l.endLine(time.Now()) })
			a.saveLog(ctx, run)
		}
		return true, nil
	})
	switch {
	case apierrors.IsNotFound(err):
		a.runs.forget(namespace, name)
		return nil
	case err != nil:
		return err
	case b.Status.Phase.active():
		return installers.ObserveAgain(left)
	case b.Status.Phase.final():
		a.runs.forget(namespace, name)
	}
	if b.configName() == "" {
		return nil
	}
	return a.tidy(ctx, namespace, b.configName())
}

// expire ends an active build whose time is up, or returns how much it has left.
func (a *area) expire(b *build) time.Duration {
	age, silence := a.runs.ages(b)
	toDeadline := time.Duration(math.MaxInt64)
	if seconds := b.Spec.CompletionDeadlineSeconds; seconds != nil {
		if toDeadline = time.Duration(*seconds)*time.Second - age; toDeadline <= 0 {
			b.Status.enter(phaseFailed, "DeadlineExceeded", fmt.Sprintf("The build took longer than its deadline of %d seconds.", *seconds))
			return 0
		}
	}
	if silence >= a.executorTimeout {
		outcome := phaseFailed
		if b.Status.Phase == phasePending {
			outcome = phaseError // it never ran
		}
		b.Status.enter(outcome, "ExecutorLost", fmt.Sprintf("The executor has given no sign of life for %v.", a.executorTimeout))
		return 0
	}
	return min(toDeadline, a.executorTimeout-silence)
}

// tidy cancels the builds of a config that are superseded, and deletes those past its limits.
func (a *area) tidy(ctx context.Context, namespace, config string) error {
	c, err := a.configs(namespace).Get(ctx, config)
	if err != nil {
		return kit.IgnoreNotFound(err)
	}
	all, err := a.buildsOf(ctx, namespace, config)
	if err != nil {
		return err
	}
	room := map[bool]int32{true: *c.Spec.SuccessfulLimit, false: *c.Spec.FailedLimit}
	var waiting *build
	var failure error
	for _, b := range slices.Backward(all) {
		var err error
		switch complete := b.Status.Phase == phaseComplete; {
		case b.Status.Phase.active() || b.DeletionTimestamp != nil:
		case b.Status.Phase.final() && room[complete] > 0:
			room[complete]--
		case b.Status.Phase.final():
			path := "/apis/" + apiVersion + "/namespaces/" + namespace + "/builds/" + b.Name
			err = a.client.Call(ctx, http.MethodDelete, path, metav1.NewPreconditionDeleteOptions(string(b.UID)), nil)
		case waiting == nil:
			waiting = b
		case c.Spec.RunPolicy == serialLatestOnly:
			b.Status.cancel("The newer build " + waiting.Name + " takes its place.")
			_, err = a.builds(namespace).Update(ctx, b)
		}
		failure = cmp.Or(failure, kit.IgnoreNotFound(err)) // one build must not hold up the others
	}
	return failure
}
