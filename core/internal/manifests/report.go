package manifests

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/outrigger-project/outrigger/core/internal/events"
	"github.com/outrigger-project/outrigger/internal/changeset"
)

const (
	// One cause, such as a full disk, can give a problem for each object.
	maxProblems = 20
	maxMessage  = 1000
)

// problem is why a file or an object has not been applied.
type problem struct {
	where string
	err   error
	// fromServer is false if the text alone is at fault.
	fromServer bool
}

func (p problem) lacksKind() bool { return errors.Is(p.err, errNoKind) }

// isPassing reports whether time alone may mend it.
func (p problem) isPassing() bool {
	if status, refused := errors.AsType[interface {
		error
		apierrors.APIStatus
	}](p.err); refused {
		code := status.Status().Code
		return code >= http.StatusInternalServerError || code == http.StatusTooManyRequests || apierrors.HasStatusCause(p.err, changeset.CauseOnTrial)
	}
	return p.fromServer && !p.lacksKind()
}

func (p problem) String() string {
	text := strings.Join(strings.Fields(p.where+": "+p.err.Error()), " ")
	if len(text) > maxMessage {
		text = text[:maxMessage] + "..."
	}
	return strings.ToValidUTF8(text, "")
}

// report says each new problem once: in the state, in the log, and in an Event.
func (a *Applier) report(ctx context.Context, applied int, problems []problem) {
	state, before := &State{Applied: applied}, a.state.Load()
	for _, p := range problems[:min(len(problems), maxProblems)] {
		state.Problems = append(state.Problems, p.String())
	}
	if more := len(problems) - maxProblems; more > 0 {
		state.Problems = append(state.Problems, fmt.Sprintf("%s: %d more are not applied", a.cfg.Dir, more))
	}
	for _, text := range state.Problems {
		if before == nil || !slices.Contains(before.Problems, text) {
			a.cfg.Log.Error("a manifest is not applied", "error", text)
			if len(a.unannounced) <= maxProblems {
				a.unannounced = append(a.unannounced, text)
			}
		}
	}
	if len(problems) == 0 && len(a.problems) > 0 {
		a.cfg.Log.Info("all manifests are now applied")
	}
	a.announce(ctx)
	a.problems = problems
	a.state.Store(state)
}

// announce keeps an Event that cannot be written, as on a full disk, for when it can.
func (a *Applier) announce(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, passTime/4)
	defer cancel()
	subject := &unstructured.Unstructured{}
	subject.SetAPIVersion("v1")
	subject.SetKind("Namespace")
	subject.SetName(metav1.NamespaceDefault)
	a.unannounced = slices.DeleteFunc(a.unannounced, func(text string) bool {
		err := events.Warn(ctx, a.cfg.Registry, subject, "ManifestNotApplied", text)
		return err == nil || !problem{err: err, fromServer: true}.isPassing()
	})
}
