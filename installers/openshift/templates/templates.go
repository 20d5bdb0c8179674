// Package templates serves OpenShift's templates, and processes them.
package templates

import (
	"context"

	metav1validation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/installers/openshift/internal/kit"
	"github.com/outrigger-project/outrigger/installers/openshift/internal/template"
)

// Config has no settings yet.
type Config struct {
	_ [0]func() // not comparable, so that it can gain any field
}

// New returns the installer of templates and processedtemplates.
func New(Config) installers.APIInstaller {
	return installers.APIInstallFunc(func(_ context.Context, c *installers.Container) ([]string, error) {
		stored := kit.Kind[template.Template]{Group: "template", Namespaced: true, Columns: columns()}
		processed := kit.Kind[template.Template]{Group: "template", Namespaced: true, Plural: "processedtemplates", NameRule: installers.PathSegment}.
			Virtual(installers.Storage{Create: kit.Write(process), DryRun: true})
		processed.Singular = "processedtemplate"
		// Of two resources of one kind, oc takes the last for that kind.
		return kit.Add(c, processed, stored.Stored(kit.Hooks[template.Template]{Validate: validate}))
	})
}

func validate(_ context.Context, t, _ *template.Template) error {
	return template.Validate(t).ToAggregate()
}

func process(_ context.Context, _ installers.Request, t *template.Template) (*template.Template, error) {
	out, errs := template.Process(t)
	if errs == nil {
		errs = metav1validation.ValidateLabels(out.ObjectLabels, field.NewPath("labels"))
	}
	return out, errs.ToAggregate()
}

func columns() []installers.Column {
	const (
		firstLine = `self.metadata.?annotations.?description.orValue('').split('\n')[0]`
		all       = `self.?parameters.orValue([])`
		blank     = all + `.filter(p, !has(p.value) && !has(p.generate))`
	)
	return []installers.Column{
		{
			Name: "Description", Type: "string", Description: "The first line of the annotation description.",
			Expression: `[` + firstLine + `].map(d, size(d) > 80 ? d.substring(0, 77) + '...' : d)[0]`,
		},
		{
			Name: "Parameters", Type: "string", Description: "How many parameters there are, and how many have no value.",
			Expression: `string(size(` + all + `)) + (size(` + blank + `) == 0 ? ' (all set)' : ' (' + string(size(` + blank + `)) + ' blank)')`,
		},
		{Name: "Objects", Type: "integer", Description: "How many objects there are.", Expression: `size(self.?objects.orValue([]))`},
	}
}
