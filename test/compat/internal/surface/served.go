package surface

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/kube-openapi/pkg/validation/spec"
)

// Resources adds what discovery says of one API version.
func (f Facts) Resources(version metav1.APIResourceList) {
	for _, r := range version.APIResources {
		subject, scope := version.GroupVersion+" "+r.Name, "cluster-scoped"
		if r.Namespaced {
			scope = "namespaced"
		}
		f.Add(subject, "%s %s", scope, strings.TrimSpace(strings.TrimPrefix(r.Group+"/"+r.Version, "/")+" "+r.Kind))
		for _, verb := range r.Verbs {
			f.Add(subject, "verb %s", verb)
		}
		for _, name := range r.ShortNames {
			f.Add(subject, "short name %s", name)
		}
		for _, category := range r.Categories {
			f.Add(subject, "category %s", category)
		}
	}
}

// Beyond returns what a server has gained over plain by a flag. If it has lost nothing, one
// line says so for all that the two have in common.
func (f Facts) Beyond(plain Facts, flag string) Facts {
	gained, whole := Facts{}, true
	for line := range plain {
		whole = whole && f[line]
	}
	if whole {
		gained.Add(flag, "has all that is served without it")
	}
	for line := range f {
		gained[flag+" "+line] = !plain[line]
	}
	return gained
}

// Kinds describes the fields of a group's kinds, from an OpenAPI 3 document. It does not look
// into the types that they borrow from Kubernetes, such as their metadata.
func Kinds(document []byte, group string) (Facts, error) {
	var parsed struct {
		Components struct{ Schemas map[string]spec.Schema }
	}
	if err := json.Unmarshal(document, &parsed); err != nil {
		return nil, fmt.Errorf("parse OpenAPI: %w", err)
	}
	f := Facts{}
	for _, schema := range parsed.Components.Schemas {
		var kinds []metav1.GroupVersionKind
		if err := schema.Extensions.GetObject("x-kubernetes-group-version-kind", &kinds); err != nil {
			return nil, fmt.Errorf("parse OpenAPI: %w", err)
		}
		if len(kinds) == 1 && kinds[0].Group == group { // DeleteOptions and its kin are of every group
			f.schema(group+"/"+kinds[0].Version+" "+kinds[0].Kind, schema)
		}
	}
	return f, nil
}

func (f Facts) schema(path string, s spec.Schema) {
	if len(s.AllOf) == 1 { // how a reference is given a description
		s = s.AllOf[0]
	}
	if ref := s.Ref.String(); ref != "" {
		f.Add(path, "%s", ref[strings.LastIndex(ref, "/")+1:])
		return
	}
	f.Add(path, "%s", strings.TrimSpace(cmp.Or(strings.Join(s.Type, " or "), "any")+" "+s.Format))
	if s.Default != nil {
		f.Add(path, "default %v", s.Default)
	}
	for _, value := range s.Enum {
		f.Add(path, "may be %v", value)
	}
	if len(s.Properties) > 0 {
		f.Add(path, "requires %s", list(s.Required)) // in one line, so that a new demand changes it
	}
	for name, property := range s.Properties {
		f.schema(path+"."+name, property)
	}
	if s.Items != nil && s.Items.Schema != nil {
		f.schema(path+"[]", *s.Items.Schema)
	}
	if s.AdditionalProperties != nil && s.AdditionalProperties.Schema != nil {
		f.schema(path+".*", *s.AdditionalProperties.Schema)
	}
}

var (
	metricType  = regexp.MustCompile(`^# TYPE (\w+) (\w+)`)
	metricLabel = regexp.MustCompile(`(\w+)="(?:\\.|[^"\\])*"`)
)

// Metrics describes a scrape in Prometheus' text format. It leaves out the metrics of the Go
// runtime and of the process, which vary with the toolchain and the system.
func Metrics(scrape string) Facts {
	f, name := Facts{}, ""
	for line := range strings.Lines(scrape) {
		declared := metricType.FindStringSubmatch(line)
		if declared != nil {
			name = declared[1]
		}
		switch family, _, _ := strings.Cut(name, "_"); {
		case slices.Contains([]string{"go", "process"}, family):
		case declared != nil:
			f.Add(name, "%s", declared[2])
		case !strings.HasPrefix(line, "#"):
			for _, label := range metricLabel.FindAllStringSubmatch(line, -1) {
				f.Add(name, "label %s", label[1])
			}
		}
	}
	return f
}
