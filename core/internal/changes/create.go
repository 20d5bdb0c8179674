package changes

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/outrigger-project/outrigger/core/internal/audit"
	"github.com/outrigger-project/outrigger/core/internal/registry"
	"github.com/outrigger-project/outrigger/core/internal/trial"
	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/internal/apierr"
	"github.com/outrigger-project/outrigger/internal/changeset"
)

// creation is one request to create a set.
type creation struct {
	*API
	set        *trial.Set
	operations []*operation
	opts       registry.Options
	// view is that of the latest attempt, and kept says whether it holds the set.
	view *registry.View
	kept bool
}

func (a *API) create(ctx context.Context, req installers.Request, obj *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	var asked changeset.ChangeSet
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, &asked); err != nil {
		return nil, apierrors.NewBadRequest("cannot read the change set: " + err.Error())
	}
	if err := checkCount(len(asked.Spec.Operations)); err != nil {
		return nil, err
	}
	info := request.From(ctx)
	c := &creation{API: a, operations: resolve(a.Catalog.Table(), &asked.Spec)}
	set, errs := newSet(&asked, info.User)
	if len(errs) > 0 {
		for _, op := range c.operations {
			errs = append(errs, op.faults...)
		}
		return nil, invalid(set.Meta.Name, errs)
	}
	audit.SetName(ctx, set.Meta.Name)
	c.set, c.opts = set, registry.Options{
		FieldManager: cmp.Or(asked.Spec.FieldManager, "outrigger"), FieldValidation: info.Query.Get("fieldValidation"), Tentative: set.IsTrial(),
	}

	err := a.Registry.Transact(ctx, req.DryRun, func(v *registry.View) error { return c.attempt(ctx, v) })
	c.report(ctx, err)
	switch {
	case err != nil:
		return nil, err
	case req.DryRun:
		return c.preview(ctx)
	case c.kept:
		set.Committed(c.view)
	}
	return a.show(ctx, set)
}

// attempt tries every operation, also after one has failed, so that all faults are told at once.
func (c *creation) attempt(ctx context.Context, v *registry.View) (err error) {
	c.view = v
	v.DeferLocks()
	// First, so that a set which is sent twice hears of its name, and not of its own lock.
	if err := c.set.CheckName(ctx, v); err != nil {
		return err
	}
	changes, err := c.runAll(ctx, v)
	if err != nil {
		return err
	}
	for _, op := range c.operations {
		if !op.failed() {
			op.failure = c.Keeper.CheckFree(&op.Change)
		}
		if c.set.IsTrial() && !op.failed() {
			if op.failure = c.Keeper.Check(ctx, v, &op.Change, changes); endsAttempt(op.failure) {
				return op.failure
			}
		}
	}
	if slices.ContainsFunc(c.operations, (*operation).failed) {
		return c.failure(ctx)
	}
	if c.kept, err = c.Keeper.Record(ctx, v, c.set, changes); err != nil {
		return err
	}
	return checkSize(v)
}

// runAll returns the changes in the order of their operations.
func (c *creation) runAll(ctx context.Context, v *registry.View) (changes []*trial.Change, _ error) {
	for _, first := range [...]bool{true, false} {
		for _, op := range c.operations {
			if len(op.faults) > 0 || op.appliesNamespace() != first {
				continue
			}
			if op.failure = op.run(ctx, v, c.Authorize, c.opts); endsAttempt(op.failure) {
				return nil, op.failure
			}
			if op.failure != nil && first {
				standIn(ctx, v, op)
			}
			if err := cmp.Or(ctx.Err(), checkSize(v)); err != nil {
				return nil, err
			}
		}
	}
	for _, op := range c.operations {
		changes = append(changes, &op.Change)
	}
	return changes, nil
}

// endsAttempt picks the errors that are no verdict on an operation: the store's own, and
// those that ask for another attempt.
func endsAttempt(err error) bool { return err != nil && !apierr.HasStatus(err) }

// standIn puts a bare namespace in the place of one that could not be created, so that its
// objects show their own faults. The view is never committed.
func standIn(ctx context.Context, v *registry.View, op *operation) {
	if op.authorized && op.Before == nil && !apierrors.IsForbidden(op.failure) {
		bare := &unstructured.Unstructured{}
		bare.SetName(op.Name)
		_, _ = v.Create(ctx, op.Ref, bare, registry.Options{SkipAdmission: true}) // its name may be the fault
	}
}

func checkSize(v *registry.View) error {
	if size := v.Size(); !size.Fits() {
		return trial.TooLarge("the change set", size)
	}
	return nil
}

// report audits the operations, and passes their warnings on.
func (c *creation) report(ctx context.Context, outcome error) {
	for _, op := range c.operations {
		if op.info == nil {
			continue
		}
		for _, warning := range op.info.Warnings() {
			request.Warn(ctx, fmt.Sprintf("%s: %s", op.Reference, warning))
		}
		audit.Operation{Info: op.info, Authorized: op.authorized, Code: op.code(outcome)}.Record(ctx, c.set.Meta.Name)
	}
	awaited := func(o trial.Object) bool { return o.Awaited }
	if outcome == nil && c.set.ReadyWithin > 0 && !slices.ContainsFunc(c.set.Objects, awaited) {
		request.Warn(ctx, "none of the objects that the set changes has a Ready condition to wait for, so it counts as Ready at once")
	}
}

// code returns what the operation would have been answered with, given the set's outcome.
func (op *operation) code(outcome error) int {
	switch {
	case apierr.HasStatus(op.failure):
		return int(request.StatusOf(op.failure).Code)
	case outcome != nil:
		if code := int(request.StatusOf(outcome).Code); code >= http.StatusInternalServerError {
			return code // after some of these, the set may have been committed
		}
		return http.StatusFailedDependency
	case op.Outcome == changeset.Created:
		return http.StatusCreated
	}
	return http.StatusOK
}
