package changes

import (
	"context"
	"errors"
	"fmt"
	"path"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/outrigger-project/outrigger/core/internal/catalog"
	"github.com/outrigger-project/outrigger/core/internal/controller"
	"github.com/outrigger-project/outrigger/core/internal/registry"
	"github.com/outrigger-project/outrigger/core/internal/trial"
	"github.com/outrigger-project/outrigger/filters"
	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/internal/changeset"
	"github.com/outrigger-project/outrigger/store"
)

// operation is one of a set, with what has come of it in the latest attempt.
type operation struct {
	changeset.Operation
	trial.Change
	path *field.Path
	// faults keep it from being a request at all.
	faults field.ErrorList

	// info is nil until it has been tried.
	info       *request.Info
	authorized bool
	failure    error
}

func (op *operation) failed() bool { return len(op.faults) > 0 || op.failure != nil }

func (op *operation) appliesNamespace() bool {
	return op.Collection == catalog.Namespaces && op.Apply != nil
}

// alone returns the request that would do the same as op, from the sender of outer.
func (op *operation) alone(outer *request.Info) *request.Info {
	name := op.Ref.Version.GVR()
	info := &request.Info{
		ID: string(uuid.NewUUID()), User: outer.User, Impersonator: outer.Impersonator, Verb: "patch",
		Group: name.Group, Version: name.Version, Resource: name.Resource,
		Namespace: op.Namespace, Name: op.Name, AuthorizedIn: authorizedIn(op.Ref.Version.Resource, op.Reference),
	}
	if op.Delete != nil {
		info.Verb = "delete"
	} else if op.Update != nil {
		info.Verb = "update"
	}
	scope := ""
	if op.Namespace != "" {
		scope = "namespaces/" + op.Namespace
	}
	info.Path = path.Join(op.Ref.Version.Prefix(), scope, name.Resource, op.Name)
	return info
}

// authorizedIn returns the namespace whose roles apply to an object. r may be nil.
func authorizedIn(r *catalog.Resource, target changeset.Reference) string {
	if r != nil && !r.Namespaced && (r.Collection == catalog.Namespaces || r.NameIsNamespace) {
		return target.Name
	}
	return target.Namespace
}

func (op *operation) access(verb, namespace string) filters.Access {
	info := op.info
	return filters.Access{
		User: info.User, Verb: verb, Path: info.Path,
		Group: info.Group, Version: info.Version, Resource: info.Resource, Namespace: namespace, Name: info.Name,
	}
}

// run authorizes the operation, and makes its write in the view.
func (op *operation) run(ctx context.Context, v *registry.View, authorize filters.Authorizer, opts registry.Options) error {
	op.info, op.authorized, op.Before, op.After = op.alone(request.From(ctx)), false, nil, nil
	ctx = request.NewContext(ctx, op.info)
	if err := authorize.Require(ctx, op.access(op.info.Verb, op.info.AuthorizedIn)); err != nil {
		return err
	}
	op.authorized = true
	if warning := op.Ref.Version.Deprecation; warning != "" {
		request.Warn(ctx, warning)
	}
	if opts.Tentative {
		if err := trial.CheckKind(op.Ref.Version.Resource, op.Delete != nil); err != nil {
			return err
		}
	}
	exists, err := op.look(ctx, v)
	if err != nil {
		return err
	}
	if !exists && op.IgnoreNotFound {
		op.Outcome = changeset.Unchanged
		return nil
	}
	if err := op.checkPreconditions(exists); err != nil {
		return err
	}
	opts.Force = op.Force
	opts.BeforeCreate = func(ctx context.Context) error { return authorize.Require(ctx, op.access("create", op.Namespace)) }
	result, err := op.write(ctx, v, opts)
	if err == nil {
		op.note(result)
	}
	return err
}

func (op *operation) write(ctx context.Context, v *registry.View, opts registry.Options) (*registry.Result, error) {
	switch {
	case op.Apply != nil:
		return v.Apply(ctx, op.Ref, op.placed(), opts)
	case op.Update != nil:
		return v.Replace(ctx, op.Ref, op.placed(), opts)
	}
	var del metav1.DeleteOptions
	if op.PropagationPolicy != "" {
		del.PropagationPolicy = &op.PropagationPolicy
	}
	return v.Delete(ctx, op.Ref, del, opts)
}

// look reads what the operation will replace, and has the view depend on that.
func (op *operation) look(ctx context.Context, v *registry.View) (exists bool, _ error) {
	key := op.Ref.Key()
	switch record, err := v.Get(ctx, key); {
	case err == nil:
		op.Before = record
		v.Require(key, record.Version)
		return true, nil
	case errors.Is(err, store.ErrNotFound):
		v.Require(key, store.Absent)
		return false, nil
	case errors.Is(err, store.ErrInvalid), errors.Is(err, store.ErrTooLarge): // a name that no object can have
		return false, nil
	case controller.Damaged(err) && op.Delete != nil:
		return true, nil
	default:
		return false, err
	}
}

func (op *operation) checkPreconditions(exists bool) error {
	want := op.Preconditions
	failed := func(format string, args ...any) error {
		return apierrors.NewConflict(op.Ref.Version.Resource.GroupResource(), op.Name, fmt.Errorf("a precondition does not hold: "+format, args...))
	}
	switch {
	case want.Absent && exists:
		return failed("the object exists")
	case want.UID == "" && want.ResourceVersion == "":
		return nil
	case op.Before == nil:
		return failed("the object does not exist, or is unreadable")
	}
	if uid := controller.UID(op.Before); want.UID != "" && want.UID != uid {
		return failed("its UID is %s, and not %s", uid, want.UID)
	}
	if version := op.Before.Version.String(); want.ResourceVersion != "" && want.ResourceVersion != version {
		return failed("its resourceVersion is %s, and not %s; read it again", version, want.ResourceVersion)
	}
	return nil
}

func (op *operation) note(result *registry.Result) {
	op.After = result.Object
	switch {
	case result.Gone:
		op.Outcome, op.After = changeset.Deleted, nil
	case result.Unchanged:
		op.Outcome = changeset.Unchanged
	case result.Created:
		op.Outcome = changeset.Created
	case op.Delete != nil:
		op.Outcome = changeset.Deleting
	default:
		op.Outcome = changeset.Updated
	}
}
