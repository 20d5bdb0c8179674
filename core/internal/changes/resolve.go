package changes

import (
	"cmp"
	"fmt"
	"maps"

	"k8s.io/apimachinery/pkg/api/validate/content"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/outrigger-project/outrigger/core/internal/catalog"
	"github.com/outrigger-project/outrigger/core/internal/registry"
	"github.com/outrigger-project/outrigger/core/internal/trial"
	"github.com/outrigger-project/outrigger/internal/changeset"
	"github.com/outrigger-project/outrigger/store"
)

// resolve finds the object of each operation, which a request alone has in its URL. One
// for which it cannot is left with its faults.
func resolve(table *catalog.Table, spec *changeset.Spec) []*operation {
	all := make([]*operation, len(spec.Operations))
	named := map[store.Key]*field.Path{}
	for i, asked := range spec.Operations {
		op := &operation{Operation: asked, path: field.NewPath("spec", "operations").Index(i)}
		all[i] = op
		if op.faults = op.checkForm(); len(op.faults) == 0 {
			op.faults = op.locate(table, cmp.Or(spec.Namespace, metav1.NamespaceDefault))
		}
		if len(op.faults) > 0 {
			continue
		}
		if first := named[op.Ref.Key()]; first != nil {
			op.faults = field.ErrorList{field.Forbidden(op.path, fmt.Sprintf("%s is about the same object; merge the two", first))}
		} else {
			named[op.Ref.Key()] = op.path
		}
	}
	return all
}

func (op *operation) checkForm() (errs field.ErrorList) {
	forbid := func(wrong bool, path *field.Path, why string) {
		if wrong {
			errs = append(errs, field.Forbidden(path, why))
		}
	}
	applies, updates, deletes, want := op.Apply != nil, op.Update != nil, op.Delete != nil, op.Preconditions
	if !applies && !updates && !deletes {
		return field.ErrorList{field.Required(op.path, "give one of apply, update and delete")}
	}
	forbid(applies && updates || deletes && (applies || updates), op.path, "give only one of apply, update and delete")
	forbid(!applies && op.Force, op.path.Child("force"), "is for an apply")
	forbid(!deletes && op.IgnoreNotFound, op.path.Child("ignoreNotFound"), "is for a delete")
	forbid(!deletes && op.PropagationPolicy != "", op.path.Child("propagationPolicy"), "is for a delete")
	forbid(want.Absent && (!applies || want.UID != "" || want.ResourceVersion != ""), op.path.Child("preconditions", "absent"),
		"is for an apply, and rules out uid and resourceVersion")
	switch policy := op.PropagationPolicy; policy {
	case "", metav1.DeletePropagationBackground, metav1.DeletePropagationForeground, metav1.DeletePropagationOrphan:
	default:
		errs = append(errs, field.NotSupported(op.path.Child("propagationPolicy"), policy, []string{"Background", "Foreground", "Orphan"}))
	}
	return errs
}

func (op *operation) locate(table *catalog.Table, namespace string) field.ErrorList {
	target, body, meta, errs := op.target()
	op.Reference = target
	if len(errs) > 0 {
		return errs
	}
	version := table.ServedKind(schema.FromAPIVersionAndKind(target.APIVersion, target.Kind))
	switch {
	case version == nil:
		return field.ErrorList{field.Invalid(body.Child("kind"), target.Kind, fmt.Sprintf(
			"is not served in %q; check the spelling, and that its plugin or its CustomResourceDefinition is there before the set is sent", target.APIVersion))}
	case version.Resource.Collection == "":
		return field.ErrorList{field.Invalid(body.Child("kind"), target.Kind, "is not an ordinary stored kind, so it cannot be part of a transaction; send it alone, as with kubectl")}
	case version.Resource.Namespaced:
		target.Namespace = cmp.Or(target.Namespace, namespace)
	default:
		target.Namespace = ""
	}
	for _, part := range [...]struct{ name, value string }{{"namespace", target.Namespace}, {"name", target.Name}} {
		for _, why := range content.IsPathSegmentName(part.value) {
			errs = append(errs, field.Invalid(meta.Child(part.name), part.value, why))
		}
	}
	op.Ref = registry.Ref{Version: version, Namespace: target.Namespace, Name: target.Name}
	op.Object = trial.Object{Reference: target, Resource: version.Resource.Plural, Collection: version.Resource.Collection}
	return errs
}

// target returns what the operation names, and the paths to its kind and to its name.
func (op *operation) target() (target changeset.Reference, body, meta *field.Path, errs field.ErrorList) {
	if op.Delete != nil {
		target, body = *op.Delete, op.path.Child("delete")
		meta = body
	} else {
		obj := &unstructured.Unstructured{}
		obj.Object, body = op.body()
		target = changeset.Reference{APIVersion: obj.GetAPIVersion(), Kind: obj.GetKind(), Namespace: obj.GetNamespace(), Name: obj.GetName()}
		meta = body.Child("metadata")
		// Taken as absent, the likes of "namespace: 2024" would send the object elsewhere.
		if given, _, _ := unstructured.NestedFieldNoCopy(obj.Object, "metadata", "namespace"); given != nil && given != any(target.Namespace) {
			errs = append(errs, field.TypeInvalid(meta.Child("namespace"), field.OmitValueType{}, "must be a string; quote it"))
		}
	}
	require := func(value string, path *field.Path) {
		if value == "" {
			errs = append(errs, field.Required(path, "must be a string that is not empty"))
		}
	}
	require(target.APIVersion, body.Child("apiVersion"))
	require(target.Kind, body.Child("kind"))
	require(target.Name, meta.Child("name"))
	return target, body, meta, errs
}

// body returns the object of an apply or an update, as it was sent, and its place in the set.
func (op *operation) body() (map[string]any, *field.Path) {
	if op.Update != nil {
		return op.Update, op.path.Child("update")
	}
	return op.Apply, op.path.Child("apply")
}

// placed returns that object, in its namespace.
func (op *operation) placed() *unstructured.Unstructured {
	sent, _ := op.body()
	obj := &unstructured.Unstructured{Object: maps.Clone(sent)}
	meta, _ := sent["metadata"].(map[string]any)
	obj.Object["metadata"] = maps.Clone(meta)
	obj.SetNamespace(op.Ref.Namespace)
	return obj
}
