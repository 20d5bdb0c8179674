// Command plugin serves the suites' own kinds: Widget, which is stored;
// Keepsake, which the garbage collector must leave alone; and Memo, which is virtual.
package main

import (
	"context"

	"sigs.k8s.io/yaml"

	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/plugins"
	"github.com/outrigger-project/outrigger/test/internal/widget"
)

func main() {
	plugins.Serve(installers.APIInstallFunc(installStored), memos())
}

func installStored(_ context.Context, c *installers.Container) ([]string, error) {
	format := installers.Format{Schema: func() ([]byte, error) { return yaml.YAMLToJSON([]byte(widget.Schema)) }}
	// With these hooks every write goes to this process and back, and must survive that.
	accept := func(ctx context.Context, c *installers.Change) error {
		if c.Subresource == "scale" {
			request.Warn(ctx, "the plugin saw a "+c.Object.GetKind())
		}
		return nil
	}

	c.Resources = append(c.Resources, installers.Resource{
		Group: widget.PluginGroup, Kind: "Widget", Plural: "widgets", Namespaced: true,
		ShortNames: []string{"wdg"}, Categories: []string{"conformance"},
		Hooks: installers.Hooks{Default: accept, Validate: accept},
		Versions: []installers.Version{{
			Name: "v1", Format: format, Status: true,
			Scale: &installers.Scale{
				SpecReplicasPath: ".spec.replicas", StatusReplicasPath: ".status.replicas", LabelSelectorPath: ".status.selector",
			},
			Columns: []installers.Column{
				{Name: "Size", Type: "integer", JSONPath: ".spec.size"},
				{Name: "Age", Type: "date", JSONPath: ".metadata.creationTimestamp"},
			},
			SelectableFields: []installers.SelectableField{{Name: "spec.colour"}},
		}},
	}, installers.Resource{
		Group: widget.PluginGroup, Kind: "Keepsake", Plural: "keepsakes", Namespaced: true,
		Conventions: installers.Conventions{NoGarbageCollection: true},
		Versions:    []installers.Version{{Name: "v1", Format: format}},
	})
	return []string{"Widget and Keepsake at /apis/" + widget.PluginGroup + "/v1"}, nil
}
