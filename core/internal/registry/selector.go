package registry

import (
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"

	"github.com/outrigger-project/outrigger/core/internal/catalog"
	"github.com/outrigger-project/outrigger/store"
)

const (
	nameField      = "metadata.name"
	namespaceField = "metadata.namespace"
)

// Selection is the objects of one version that a list or a watch is about.
type Selection struct {
	Version *catalog.Version

	namespace string
	labels    labels.Selector
	fields    fields.Requirements
	layout    *layout
	// ownFields is set if a requirement is on more than name and namespace.
	ownFields bool
}

// Select returns the objects in a namespace, or in all if that is empty, that
// match both selectors.
func Select(v *catalog.Version, namespace, labelSelector, fieldSelector string) (*Selection, error) {
	s := &Selection{Version: v, namespace: namespace}
	var err error
	if s.layout, err = layoutOf(v); err != nil {
		return nil, err
	}
	if s.labels, err = labels.Parse(labelSelector); err != nil {
		return nil, apierrors.NewBadRequest(err.Error())
	}
	parsed, err := fields.ParseSelector(fieldSelector)
	if err != nil {
		return nil, apierrors.NewBadRequest(err.Error())
	}
	s.fields = parsed.Requirements()
	for _, requirement := range s.fields {
		if name := requirement.Field; name != nameField && name != namespaceField {
			if s.layout.fields[name] == nil {
				return nil, apierrors.NewBadRequest("field label not supported: " + name)
			}
			s.ownFields = true
		}
	}
	return s, nil
}

// Everything reports whether there are no selectors.
func (s *Selection) Everything() bool { return s.labels.Empty() && len(s.fields) == 0 }

// Matches reports whether obj is selected.
func (s *Selection) Matches(obj *unstructured.Unstructured) bool {
	return (s.namespace == "" || s.namespace == obj.GetNamespace()) &&
		s.labels.Matches(labels.Set(obj.GetLabels())) &&
		s.matchesFields(obj.GetNamespace(), obj.GetName(), fields.Set(s.layout.selectable(obj)).Get)
}

// CouldMatch reports whether an object of that name is selected in any state.
func (s *Selection) CouldMatch(namespace, name string) bool {
	fixed := Selection{fields: slices.DeleteFunc(slices.Clone(s.fields), func(r fields.Requirement) bool {
		return r.Field != nameField && r.Field != namespaceField
	})}
	return (s.namespace == "" || s.namespace == namespace) && fixed.matchesFields(namespace, name, nil)
}

// span returns the narrowest range of the store that holds the selection.
func (s *Selection) span() store.Range {
	span := store.Range{Collection: s.Version.Resource.Collection, Prefix: ID(s.namespace, "")}
	if s.namespace == "" && s.Version.Resource.Namespaced {
		return span
	}
	for _, requirement := range s.fields {
		if requirement.Field == nameField && requirement.Operator != selection.NotEquals {
			span.Prefix = ID(s.namespace, requirement.Value)
		}
	}
	return span
}

// mayMatch decides from a header alone. A yes is final if decides holds too.
func (s *Selection) mayMatch(id string, h *store.Header) bool {
	if !s.labels.Empty() && s.hasLabels(h) && !s.labels.Matches(&h.Labels) {
		return false
	}
	if len(s.fields) == 0 || !s.hasFields(h) {
		return true
	}
	namespace, name := SplitID(id)
	return s.matchesFields(namespace, name, h.Fields.Get)
}

// decides reports whether a header holds all that is asked about.
func (s *Selection) decides(h *store.Header) bool {
	return (s.labels.Empty() || s.hasLabels(h)) && s.hasFields(h)
}

// hasLabels is false for a record that goes through a conversion hook, which may
// change its labels.
func (s *Selection) hasLabels(h *store.Header) bool {
	return s.Version.Resource.Hooks.Convert == nil || h.Schema == s.Version.APIVersion
}

// hasFields is false for a record written in another version, or under another
// schema, unless its ID is enough.
func (s *Selection) hasFields(h *store.Header) bool {
	return !s.ownFields || s.layout.fits(s.Version, h)
}

func (s *Selection) matchesFields(namespace, name string, get func(string) string) bool {
	for _, requirement := range s.fields {
		var value string
		switch requirement.Field {
		case nameField:
			value = name
		case namespaceField:
			value = namespace
		default:
			value = get(requirement.Field)
		}
		if (value == requirement.Value) == (requirement.Operator == selection.NotEquals) {
			return false
		}
	}
	return true
}
