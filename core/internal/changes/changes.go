// Package changes serves the kind ChangeSet. The operations of a set pass the ordinary
// pipeline, each as a request of its own, in one view that is committed once.
package changes

import (
	"context"
	_ "embed"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/outrigger-project/outrigger/core/internal/catalog"
	"github.com/outrigger-project/outrigger/core/internal/registry"
	"github.com/outrigger-project/outrigger/core/internal/trial"
	"github.com/outrigger-project/outrigger/filters"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/internal/changeset"
)

//go:embed schema.yaml
var schemaText string

// API is the installer of the kind. Every field is required.
type API struct {
	Catalog   *catalog.Catalog
	Registry  *registry.Registry
	Keeper    *trial.Keeper
	Authorize filters.Authorizer
}

// InstallAPI implements installers.APIInstaller.
func (a *API) InstallAPI(_ context.Context, c *installers.Container) ([]string, error) {
	c.Resources = append(c.Resources, installers.Resource{
		Group: changeset.Group, Kind: changeset.Kind, Plural: changeset.Plural,
		Versions: []installers.Version{{
			Name:             changeset.Version,
			Format:           installers.Format{Schema: func() ([]byte, error) { return yaml.YAMLToJSON([]byte(schemaText)) }},
			Columns:          columns(),
			SelectableFields: []installers.SelectableField{{Name: "status.phase"}, {Name: "status.author"}},
		}},
		Virtual: &installers.Storage{Create: a.create, Get: a.get, List: a.list, Watch: a.watch, Delete: a.delete, DryRun: true},
		Subresources: []installers.Subresource{
			{Name: "confirm", Storage: installers.Storage{Create: a.ending(a.Keeper.Confirm, changeset.Confirmed)}},
			{Name: "revert", Storage: installers.Storage{Create: a.ending(a.Keeper.Revert, changeset.Reverted)}},
		},
	})
	return []string{"change sets at " + changeset.Path}, nil
}

func columns() []installers.Column {
	left := func(obj *unstructured.Unstructured) string {
		if seconds, running, _ := unstructured.NestedInt64(obj.Object, "status", "secondsLeft"); running {
			return (time.Duration(seconds) * time.Second).String()
		}
		return ""
	}
	return []installers.Column{
		{Name: "Phase", Type: "string", JSONPath: ".status.phase", Description: "Where the set stands."},
		{Name: "Left", Type: "string", Cell: left, Description: "The time to a trial's next deadline."},
		{Name: "Reason", Type: "string", JSONPath: ".status.reason", Description: "Why a trial has ended."},
		{Name: "Author", Type: "string", JSONPath: ".status.author", Description: "Who created the set."},
		{Name: "Age", Type: "date", JSONPath: ".metadata.creationTimestamp", Description: "The time since the set was created."},
		{Name: "Message", Type: "string", JSONPath: ".status.message", Priority: 1, Description: "How a trial has ended."},
	}
}
