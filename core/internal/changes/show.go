package changes

import (
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/outrigger-project/outrigger/core/internal/registry"
	"github.com/outrigger-project/outrigger/core/internal/trial"
	"github.com/outrigger-project/outrigger/filters"
	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/internal/changeset"
	"github.com/outrigger-project/outrigger/store"
)

// maxPreview bounds the stored objects that one dry run shows. Only deletions can reach it.
const maxPreview = 4 << 20

// show returns a set as the caller may see it.
func (a *API) show(ctx context.Context, s *trial.Set) (*unstructured.Unstructured, error) {
	return encode(a.describe(ctx, s))
}

func encode(cs *changeset.ChangeSet) (*unstructured.Unstructured, error) {
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(cs)
	return &unstructured.Unstructured{Object: content}, err
}

func (a *API) describe(ctx context.Context, s *trial.Set) *changeset.ChangeSet {
	cs := &changeset.ChangeSet{
		ObjectMeta: s.Meta,
		Spec:       changeset.Spec{ConfirmWithin: textOf(s.ConfirmWithin), ReadyWithin: textOf(s.ReadyWithin)},
		Status:     changeset.Status{Phase: s.Phase, Reason: s.Reason, Message: a.ended(ctx, s), Author: s.Author},
	}
	cs.APIVersion, cs.Kind = changeset.APIVersion, changeset.Kind
	if s.Version != store.Absent && s.Version != store.Present {
		cs.ResourceVersion = s.Version.String()
	}
	if s.Phase == changeset.OnTrial {
		cs.Status.Awaiting, _ = s.Needs()
		cs.Status.SecondsLeft = new(int64((a.Keeper.Left(s) + time.Second - 1) / time.Second))
	}
	own := isAuthor(ctx, s) // who has named the objects, and learns no more than each write would tell
	for _, o := range s.Objects {
		if own || a.mayGet(ctx, &o) {
			cs.Status.Results = append(cs.Status.Results, changeset.Result{Reference: o.Reference, Outcome: o.Outcome})
		}
	}
	return cs
}

func textOf(d time.Duration) string {
	if d == 0 {
		return ""
	}
	return d.String()
}

// ended says how a trial has ended, and is empty for any other set.
func (a *API) ended(ctx context.Context, s *trial.Set) string {
	if s.Phase == changeset.Abandoned {
		return "it could not be reverted, since its before-images are unreadable; its changes stay"
	}
	switch s.Reason {
	case changeset.ReasonConfirmed:
		return fmt.Sprintf("it was confirmed by %q", s.EndedBy)
	case changeset.ReasonReady:
		return "it was confirmed when its objects were Ready"
	case changeset.ReasonRequested:
		return fmt.Sprintf("it was reverted by %q", s.EndedBy)
	case changeset.ReasonRestarted:
		return "it was reverted, since the server restarted while it was on trial"
	case changeset.ReasonNotConfirmed:
		return fmt.Sprintf("it was reverted, since it was not confirmed within %v", s.ConfirmWithin)
	case changeset.ReasonNotReady:
		if o := &s.Objects[s.Unready.Object]; a.mayGet(ctx, o) {
			return fmt.Sprintf("it was reverted, since %s was not Ready within %v: %s", o.Reference, s.ReadyWithin, s.Unready.Why)
		}
		return fmt.Sprintf("it was reverted, since an object was not Ready within %v", s.ReadyWithin)
	}
	return ""
}

func (a *API) mayGet(ctx context.Context, o *trial.Object) bool {
	kind := schema.FromAPIVersionAndKind(o.APIVersion, o.Kind)
	resource := a.Catalog.Table().Resource(schema.GroupResource{Group: kind.Group, Resource: o.Resource})
	decision, err := a.Authorize(ctx, filters.Access{
		User: request.UserFrom(ctx), Verb: "get",
		Group: kind.Group, Version: kind.Version, Resource: o.Resource, Namespace: authorizedIn(resource, o.Reference), Name: o.Name,
	})
	return err == nil && decision.Allowed
}

// preview is the reply to a dry run, with what a diff needs.
func (c *creation) preview(ctx context.Context) (*unstructured.Unstructured, error) {
	c.set.Phase = changeset.DryRun
	cs, room := c.describe(ctx, c.set), maxPreview
	for i, op := range c.operations {
		switch result := &cs.Status.Results[i]; {
		case op.Outcome == changeset.Unchanged:
		case !c.mayGet(ctx, &op.Object):
			result.Withheld = changeset.Forbidden
		case op.Before != nil && len(op.Before.Body) > room:
			result.Withheld = changeset.TooLarge
		default:
			if op.After != nil {
				result.After = op.After.Object
			}
			if op.Before != nil {
				before, err := registry.Decode(ctx, op.Ref.Version, op.Before)
				if err != nil {
					return nil, err
				}
				result.Before, room = before.Object, room-len(op.Before.Body)
			}
		}
	}
	return encode(cs)
}
