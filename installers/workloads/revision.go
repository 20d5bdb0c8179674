package workloads

import (
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/internal/native"
	"github.com/outrigger-project/outrigger/internal/native/column"
	"github.com/outrigger-project/outrigger/internal/native/review"
)

// controllerRevisions has no Roles, since edit may not write them. The server's
// default roles let view read them.
func controllerRevisions() installers.Resource {
	return installers.Resource{
		Group: appsv1.GroupName, Kind: "ControllerRevision", Plural: "controllerrevisions", Namespaced: true,
		Conventions: installers.Conventions{UnconditionalUpdate: true, StrategicMerge: true, NoGeneration: true},
		Versions: []installers.Version{{
			Name: "v1", Format: native.Format[appsv1.ControllerRevision](),
			Columns: []installers.Column{
				{Name: "Controller", Type: "string", Description: "The object that it is a revision of.", Cell: controllerCell},
				number("Revision", "Its number.", "revision"),
				column.Age(),
			},
		}},
		Hooks: installers.Hooks{Validate: review.Hook(validateRevision)},
	}
}

func validateRevision(r *review.Report, revision, old *appsv1.ControllerRevision) {
	notNegative(r, field.NewPath("revision"), &revision.Revision)
	if r.Require(field.NewPath("data"), revision.Data.Raw != nil) && old != nil {
		r.Immutable(field.NewPath("data"), revision.Data, old.Data)
	}
}

func controllerCell(obj *unstructured.Unstructured) string {
	owner := metav1.GetControllerOf(obj)
	if owner == nil {
		return column.None
	}
	return strings.ToLower(schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind).GroupKind().String()) + "/" + owner.Name
}
