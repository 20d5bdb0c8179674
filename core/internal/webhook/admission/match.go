package admission

import (
	"context"
	"errors"
	"slices"
	"strings"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/outrigger-project/outrigger/core/internal/catalog"
	"github.com/outrigger-project/outrigger/core/internal/registry"
	"github.com/outrigger-project/outrigger/store"
)

const namespaces = "namespaces"

// match returns the call that h wants for w, or nil. The cheap tests come first.
func (a *Webhooks) match(ctx context.Context, h *hook, w *registry.Write) (*call, error) {
	version := a.matchRules(h, w)
	if version == nil || !matchObject(h, w) {
		return nil, nil
	}
	if ok, err := matchNamespace(ctx, h, w); !ok {
		return nil, err
	}
	c, err := newCall(ctx, h, w, version)
	if err != nil {
		return nil, err
	}
	switch ok, err := h.conditions(ctx, c.request); {
	case err != nil && !h.failsOpen():
		return nil, apierrors.NewForbidden(w.Resource.GroupResource(), c.request.Name, err)
	case !ok:
		return nil, nil
	}
	return c, nil
}

// matchRules returns the version in which h wants to see w, or nil.
func (a *Webhooks) matchRules(h *hook, w *registry.Write) *catalog.Version {
	home := w.Ref.Version
	if slices.ContainsFunc(h.Rules, func(rule registrationv1.RuleWithOperations) bool { return covers(&rule, w, home) }) {
		return home
	}
	if *h.MatchPolicy != registrationv1.Equivalent {
		return nil
	}
	equivalents := a.equivalents(w)
	for i := range h.Rules {
		for _, v := range equivalents {
			if covers(&h.Rules[i], w, v) {
				return v
			}
		}
	}
	return nil
}

// equivalents returns the other versions, of any group, through which the same
// write could have been made.
func (a *Webhooks) equivalents(w *registry.Write) []*catalog.Version {
	home := w.Ref.Version.Resource
	resources := []*catalog.Resource{home}
	if home.Source.Origin != catalog.CRD { // which cannot have a second name
		for _, r := range a.cfg.Catalog.Table().Resources() {
			if r != home && r.Stored == home.Stored {
				resources = append(resources, r)
			}
		}
	}
	var versions []*catalog.Version
	for _, r := range resources {
		for _, v := range r.All {
			lacksPart := w.Subresource == "status" && !v.Status || w.Subresource == "scale" && v.Scale == nil
			if v != w.Ref.Version && !lacksPart && (!v.Unserved || v == r.Stored) {
				versions = append(versions, v)
			}
		}
	}
	return versions
}

// covers reports whether rule would name w, had it been made in version v.
func covers(rule *registrationv1.RuleWithOperations, w *registry.Write, v *catalog.Version) bool {
	inScope := *rule.Scope == registrationv1.AllScopes || (*rule.Scope == registrationv1.NamespacedScope) == v.Resource.Namespaced
	return inScope &&
		among(rule.Operations, registrationv1.OperationType(w.Operation)) &&
		among(rule.APIGroups, v.GVK.Group) &&
		among(rule.APIVersions, v.Name) &&
		slices.ContainsFunc(rule.Resources, func(entry string) bool {
			resource, sub, _ := strings.Cut(entry, "/")
			return (resource == "*" || resource == v.Resource.Plural) && (sub == "*" || sub == w.Subresource)
		})
}

func among[T ~string](choices []T, value T) bool {
	return slices.Contains(choices, "*") || slices.Contains(choices, value)
}

// matchObject tries the old labels too, so that no update escapes by changing them.
func matchObject(h *hook, w *registry.Write) bool {
	matches := func(obj *unstructured.Unstructured) bool {
		return obj != nil && h.objects.Matches(labels.Set(obj.GetLabels()))
	}
	return h.objects.Empty() || matches(w.Object) || matches(w.Old)
}

func matchNamespace(ctx context.Context, h *hook, w *registry.Write) (bool, error) {
	switch {
	case h.namespaces.Empty():
		return true, nil
	case w.Ref.Version.Resource.Collection == namespaces:
		return h.namespaces.Matches(labels.Set(subject(w).GetLabels())), nil
	case w.Ref.Namespace == "":
		return true, nil
	}
	record, err := w.View.Get(ctx, store.Key{Collection: namespaces, ID: w.Ref.Namespace})
	if errors.Is(err, store.ErrNotFound) {
		return false, apierrors.NewNotFound(schema.GroupResource{Resource: namespaces}, w.Ref.Namespace)
	} else if err != nil {
		return false, err
	}
	return h.namespaces.Matches(record.Labels), nil
}

// subject returns the object that w writes or deletes.
func subject(w *registry.Write) *unstructured.Unstructured {
	if w.Object != nil {
		return w.Object
	}
	return w.Old
}
