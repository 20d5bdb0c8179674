package reconcile

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/outrigger-project/outrigger/core/internal/audit"
	"github.com/outrigger-project/outrigger/core/internal/events"
	"github.com/outrigger-project/outrigger/core/internal/object"
	"github.com/outrigger-project/outrigger/core/internal/registry"
	"github.com/outrigger-project/outrigger/internal/apierr"
	"github.com/outrigger-project/outrigger/internal/clip"
)

const maxMessage = 1024

// errNoNews ends a write that has nothing to say.
var errNoNews = errors.New("the status stays as it is")

// outcome is what came of one call of a hook.
type outcome struct {
	before, after *unstructured.Unstructured
	failure       error
	// reason is that of a failure.
	reason string
}

func (o outcome) message() string { return clip.Text(o.failure.Error(), maxMessage) }

// record saves an outcome, and returns an error if the hook must run again.
func (r *Reconciler) record(ctx context.Context, ref registry.Ref, o outcome) error {
	if ctx.Err() != nil {
		return ctx.Err() // being stopped is no fault of the object's
	}
	if errors.Is(o.failure, apierr.ErrPluginUnavailable) {
		o.reason = "PluginUnavailable"
	}
	subject := o.before
	if ref.Version.Resource.Hooks.Reconcile != nil { // or there is no Ready condition
		var err error
		subject, err = r.save(ctx, ref, o)
		if apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) || apierrors.IsRequestEntityTooLargeError(err) {
			o.after, o.failure = o.before, errors.Join(o.failure, fmt.Errorf("save status: %w", err))
			subject, err = r.save(ctx, ref, o)
		}
		if err != nil && !errors.Is(err, errNoNews) {
			return audit.Discreet(ref.Version.Resource, errors.Join(o.failure, unlessGone(err)))
		}
	}
	isNews := o.failure != nil && subject != nil && !o.isKnown()
	o.failure = audit.Discreet(ref.Version.Resource, o.failure) // neither the log nor an Event is encrypted
	if !isNews {
		return o.failure
	}
	return errors.Join(o.failure, events.Warn(ctx, r.registry, subject, o.reason, o.message()))
}

// isKnown reports whether the object showed this very failure before the call.
func (o outcome) isKnown() bool {
	ready := ReadyOf(o.before)
	return ready["message"] == o.message() && ready["observedGeneration"] == o.before.GetGeneration()
}

// save changes only the fields of the status that the hook has changed, since
// others may have written theirs meanwhile.
func (r *Reconciler) save(ctx context.Context, ref registry.Ref, o outcome) (*unstructured.Unstructured, error) {
	// A hook may have left any Go value there.
	data, err := json.Marshal(statusOf(o.after))
	if err != nil {
		return nil, apierrors.NewBadRequest(err.Error())
	}
	ref.Subresource = "status"
	result, err := r.registry.Update(ctx, ref, func(current *unstructured.Unstructured) (*unstructured.Unstructured, error) {
		after, err := object.Decode(data)
		if err != nil {
			return nil, apierrors.NewBadRequest(err.Error())
		}
		stored := statusOf(current)
		status := merge(statusOf(current.DeepCopy()), statusOf(o.before), after)
		setReady(status, o.ready(ReadyOf(current)))
		if current.GetUID() != o.before.GetUID() || object.Equal(status, stored) {
			return nil, errNoNews
		}
		current.Object["status"] = status
		return current, nil
	}, registry.Options{SkipAdmission: true, SkipHooks: true})
	if err != nil {
		return nil, err
	}
	return result.Object, nil
}

func statusOf(obj *unstructured.Unstructured) map[string]any {
	if status, _ := obj.Object["status"].(map[string]any); status != nil {
		return status
	}
	return map[string]any{}
}

func merge(status, before, after map[string]any) map[string]any {
	for name := range before {
		if after[name] == nil {
			delete(status, name)
		}
	}
	for name, value := range after {
		if value != nil && !object.Equal(value, before[name]) {
			status[name] = value
		}
	}
	return status
}

// ready returns the Ready condition. It names the generation that the hook was
// shown, so it does not pass for current if the spec has changed since.
func (o outcome) ready(previous map[string]any) map[string]any {
	ready := map[string]any{
		"type": "Ready", "status": "True", "reason": "Reconciled", "message": "",
		"observedGeneration": o.before.GetGeneration(),
		"lastTransitionTime": time.Now().UTC().Format(time.RFC3339),
	}
	if o.failure != nil {
		ready["status"], ready["reason"], ready["message"] = "False", o.reason, o.message()
	}
	if since := previous["lastTransitionTime"]; since != nil && previous["status"] == ready["status"] {
		ready["lastTransitionTime"] = since
	}
	return ready
}

// isReady reports whether Reconcile has succeeded for obj's present generation.
func isReady(obj *unstructured.Unstructured) bool {
	ready := ReadyOf(obj)
	return ready["status"] == "True" && ready["observedGeneration"] == obj.GetGeneration()
}

// ReadyOf returns an object's Ready condition, or nil.
func ReadyOf(obj *unstructured.Unstructured) map[string]any {
	ready, _ := readyIn(statusOf(obj))
	return ready
}

// readyIn returns a status's Ready condition and its index, or nil and -1.
func readyIn(status map[string]any) (ready map[string]any, index int) {
	conditions, _ := status["conditions"].([]any)
	index = slices.IndexFunc(conditions, func(item any) bool {
		condition, _ := item.(map[string]any)
		return condition["type"] == "Ready"
	})
	if index >= 0 {
		ready, _ = conditions[index].(map[string]any)
	}
	return ready, index
}

func setReady(status, ready map[string]any) {
	conditions, _ := status["conditions"].([]any)
	if _, i := readyIn(status); i >= 0 {
		conditions[i] = ready
	} else {
		status["conditions"] = append(conditions, ready)
	}
}
