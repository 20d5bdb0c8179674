package changes

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/outrigger-project/outrigger/core/internal/trial"
	"github.com/outrigger-project/outrigger/filters"
	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/internal/changeset"
	"github.com/outrigger-project/outrigger/store"
)

// administer is the verb that extends a user's rights from their own sets to everybody's.
const administer = "administer"

func isAuthor(ctx context.Context, s *trial.Set) bool {
	user := request.UserFrom(ctx)
	return user.Name == s.Author && user.UID == s.AuthorUID
}

func (a *API) isVisible(ctx context.Context, s *trial.Set) bool {
	if isAuthor(ctx, s) {
		return true
	}
	decision, err := a.Authorize(ctx, filters.Access{
		User: request.UserFrom(ctx), Verb: administer,
		Group: changeset.Group, Version: changeset.Version, Resource: changeset.Plural, Name: s.Meta.Name,
	})
	return err == nil && decision.Allowed
}

func (a *API) find(ctx context.Context, name string) (*trial.Set, error) {
	s, err := a.Keeper.Get(ctx, name)
	if err == nil && !a.isVisible(ctx, s) {
		return nil, apierrors.NewNotFound(trial.Resource(), name)
	}
	return s, err
}

func (a *API) get(ctx context.Context, req installers.Request) (*unstructured.Unstructured, error) {
	s, err := a.find(ctx, req.Name)
	if err != nil {
		return nil, err
	}
	return a.show(ctx, s)
}

func (a *API) list(ctx context.Context, _ installers.Request) (*unstructured.UnstructuredList, error) {
	all, version, err := a.Keeper.List(ctx)
	if err != nil {
		return nil, err
	}
	list := &unstructured.UnstructuredList{}
	list.SetResourceVersion(version.String())
	for _, s := range all {
		if a.isVisible(ctx, s) {
			obj, err := a.show(ctx, s)
			if err != nil {
				return nil, err
			}
			list.Items = append(list.Items, *obj)
		}
	}
	return list, nil
}

func (a *API) watch(ctx context.Context, req installers.Request, send func(installers.WatchEvent) error) error {
	after, err := strconv.ParseUint(req.ResourceVersion, 10, 64)
	if err != nil {
		return apierrors.NewBadRequest(fmt.Sprintf("invalid resource version %q: it must be a number, as the server gave it", req.ResourceVersion))
	}
	if err := a.Registry.Reach(ctx, store.Version(after)); err != nil {
		return err
	}
	return a.Keeper.Watch(ctx, store.Version(after), func(change watch.EventType, s *trial.Set) error {
		if !a.isVisible(ctx, s) {
			return nil
		}
		obj, err := a.show(ctx, s)
		if err != nil {
			return err
		}
		return send(installers.WatchEvent{Type: change, Object: obj})
	})
}

// delete reverts a set that is on trial, since nothing could confirm it any more.
func (a *API) delete(ctx context.Context, req installers.Request) error {
	s, err := a.find(ctx, req.Name)
	if err != nil || req.DryRun {
		return err
	}
	if s, err = a.Keeper.Revert(ctx, s, request.UserFrom(ctx).Name); err != nil {
		return err
	}
	if s.Phase == changeset.Abandoned {
		request.Warn(ctx, a.ended(ctx, s))
	}
	return a.Keeper.Forget(ctx, s)
}

type creator = func(context.Context, installers.Request, *unstructured.Unstructured) (*unstructured.Unstructured, error)

// ending returns the subresource that brings a trial to a phase, or says why it is in another.
func (a *API) ending(end func(ctx context.Context, s *trial.Set, by string) (*trial.Set, error), phase changeset.Phase) creator {
	return func(ctx context.Context, req installers.Request, body *unstructured.Unstructured) (*unstructured.Unstructured, error) {
		s, err := a.find(ctx, req.Name)
		if err != nil {
			return nil, err
		}
		conflict := func(why string) error { return apierrors.NewConflict(trial.Resource(), req.Name, errors.New(why)) }
		if uid := body.GetUID(); uid != "" && uid != s.Meta.UID {
			return nil, conflict(fmt.Sprintf("its UID is %s, and not %s", s.Meta.UID, uid))
		}
		if !s.IsTrial() {
			return nil, conflict("it was committed without a trial, so there is nothing to confirm or to revert")
		}
		if s, err = end(ctx, s, request.UserFrom(ctx).Name); err != nil {
			return nil, err
		}
		if s.Phase != phase {
			return nil, conflict(a.ended(ctx, s))
		}
		return a.show(ctx, s)
	}
}
