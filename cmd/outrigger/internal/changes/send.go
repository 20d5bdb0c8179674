package changes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/rand"

	"github.com/outrigger-project/outrigger/cmd/outrigger/internal/client"
)

// UnknownError is a set whose fate could not be learned.
type UnknownError struct {
	Name  string
	Cause error
}

func (e *UnknownError) Error() string {
	return fmt.Sprintf("%v; what has come of change set %s is not known", e.Cause, e.Name)
}

func path(name string) string { return collection + "/" + url.PathEscape(name) }

// DryRun returns what the set would do, or a *RefusedError.
func (d *Draft) DryRun(ctx context.Context) (set Set, _ error) {
	if len(d.operations) == 0 && len(d.Problems) == 0 {
		return set, errors.New("the files hold no object")
	}
	var err error
	if len(d.operations) > 0 {
		err = d.post(ctx, d.set(d.options.Name), "&dryRun=All", &set)
	}
	return set, d.explain(err)
}

// Commit sends the set. If the answer is lost, as when the set itself cuts the link, it
// asks for as long as a trial would last, and then returns an *UnknownError.
func (d *Draft) Commit(ctx context.Context) (set Set, _ error) {
	if len(d.operations) == 0 || len(d.Problems) > 0 {
		return d.DryRun(ctx) // for the server's problems too
	}
	if err := d.checkName(ctx); err != nil {
		return set, err
	}
	// The name is ours, so that we can ask after it, and so that the set is made only once.
	request := d.set(cmp.Or(d.options.Name, "change-"+rand.String(8)))
	deadline := time.Now().Add(max(d.options.ConfirmWithin, d.options.ReadyWithin))
	if d.options.ConfirmWithin > 0 { // its time may be running
		defer d.client.SayIfSlow("no answer yet; if the change has moved the server, confirm it there: outrigger confirm " + request.Name + " --server URL")()
	}
	err := d.post(ctx, request, "", &set)
	if client.Uncertain(err) {
		err = d.client.Persist(ctx, deadline, func(ctx context.Context) error { return d.resend(ctx, request, &set) })
		if unknown, ok := errors.AsType[*UnknownError](err); ok {
			return set, unknown
		} else if client.Unanswered(err) {
			return set, &UnknownError{request.Name, err}
		}
	}
	return set, d.explain(err)
}

// checkName keeps an earlier set from being taken for ours after a lost answer.
func (d *Draft) checkName(ctx context.Context) error {
	if d.options.Name == "" {
		return nil
	}
	err := d.client.Get(ctx, path(d.options.Name), nil)
	if apierrors.IsNotFound(err) {
		return nil
	}
	return cmp.Or(err, fmt.Errorf("there is a change set %s already; give another --name, or none", d.options.Name))
}

// resend finds the set, or else sends it once more.
func (d *Draft) resend(ctx context.Context, request Set, set *Set) error {
	err := d.client.Get(ctx, path(request.Name), set)
	if apierrors.IsNotFound(err) {
		refusal := d.post(ctx, request, "", set)
		if refusal == nil || client.Unanswered(refusal) {
			return refusal
		}
		// The first may have got there after all, and be what stands in the way.
		if err = d.client.Get(ctx, path(request.Name), set); apierrors.IsNotFound(err) {
			return refusal
		}
	}
	if err != nil && !client.Unanswered(err) {
		return &UnknownError{request.Name, err}
	}
	return err
}

func (d *Draft) post(ctx context.Context, request Set, query string, set *Set) error {
	return d.client.Do(ctx, http.MethodPost, collection+"?fieldValidation=Strict"+query, request, set)
}
