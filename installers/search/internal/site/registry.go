package site

import (
	"encoding/json"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/outrigger-project/outrigger/installers"
)

// Registry is a ResourceRegistry.
type Registry = installers.Object[RegistrySpec, RegistryStatus]

// RegistrySpec says which kinds of which members can be reached.
type RegistrySpec struct {
	_                 struct{}           `doc:"ResourceRegistry says which kinds of which members can be searched, and reached through the proxy."`
	TargetCluster     Target             `json:"targetCluster,omitzero" doc:"The members. Each must pass every rule that is given, so no rule means all."`
	ResourceSelectors []ResourceSelector `json:"resourceSelectors" minItems:"1" maxItems:"64" doc:"The kinds."`
	// BackendStore is in the schema so that it is refused, not dropped.
	BackendStore json.RawMessage `json:"backendStore,omitempty" doc:"Not supported, and refused: search asks the members live, and stores nothing."`
}

// Target picks members.
type Target struct {
	ClusterNames  []string              `json:"clusterNames,omitempty" maxItems:"256" doc:"The names of Peers and Clusters."`
	Exclude       []string              `json:"exclude,omitempty" maxItems:"256" doc:"Names to leave out."`
	LabelSelector *metav1.LabelSelector `json:"labelSelector,omitempty" doc:"Matches a Cluster's labels. Peers have none."`
	FieldSelector *FieldSelector        `json:"fieldSelector,omitempty" doc:"Matches a member's type."`
}

// FieldSelector picks members by what they are.
type FieldSelector struct {
	MatchExpressions []FieldRequirement `json:"matchExpressions,omitempty" doc:"All must hold."`
}

// FieldRequirement is one rule of a FieldSelector.
type FieldRequirement struct {
	Key      string   `json:"key" doc:"The field. A member has only one, which is type."`
	Operator string   `json:"operator" enum:"In,NotIn" doc:"Whether the field must be among the values."`
	Values   []string `json:"values" minItems:"1" doc:"Any of Local, Peer and Cluster."`
}

// ResourceSelector picks objects.
type ResourceSelector struct {
	APIVersion string `json:"apiVersion" doc:"The one version that is offered, such as v1 or apps/v1."`
	Kind       string `json:"kind" doc:"The kind, such as ConfigMap."`
	Namespace  string `json:"namespace,omitempty" doc:"The only namespace to offer. The default is all."`
}

// Validate finds what the schema cannot.
func (s RegistrySpec) Validate() error {
	spec := field.NewPath("spec")
	errs := s.TargetCluster.validate(spec.Child("targetCluster"))
	for i, selector := range s.ResourceSelectors {
		errs = append(errs, selector.validate(spec.Child("resourceSelectors").Index(i))...)
	}
	if s.BackendStore != nil {
		errs = append(errs, field.Forbidden(spec.Child("backendStore"),
			"search asks the members live and stores nothing, so it has no backend; remove this field"))
	}
	return errs.ToAggregate()
}

func (t Target) validate(path *field.Path) field.ErrorList {
	errs := metavalidation.ValidateLabelSelector(t.LabelSelector, metavalidation.LabelSelectorValidationOptions{}, path.Child("labelSelector"))
	for i, name := range t.ClusterNames {
		errs = append(errs, checkName(path.Child("clusterNames").Index(i), name, validation.IsDNS1123Subdomain)...)
	}
	for i, name := range t.Exclude {
		errs = append(errs, checkName(path.Child("exclude").Index(i), name, validation.IsDNS1123Subdomain)...)
	}
	types := []Type{Local, Peer, Cluster}
	for i, rule := range t.requirements() {
		path := path.Child("fieldSelector", "matchExpressions").Index(i)
		if rule.Key != "type" {
			errs = append(errs, field.Invalid(path.Child("key"), rule.Key, `a member's only field is "type"; for anything else, label the Cluster and use labelSelector`))
			continue
		}
		for j, value := range rule.Values {
			if !slices.Contains(types, Type(value)) {
				errs = append(errs, field.NotSupported(path.Child("values").Index(j), value, types))
			}
		}
	}
	return errs
}

func (s ResourceSelector) validate(path *field.Path) (errs field.ErrorList) {
	// Group and version become parts of a URL.
	gv := s.gvk().GroupVersion()
	if gv.String() != s.APIVersion || len(validation.IsDNS1035Label(gv.Version)) > 0 || gv.Group != "" && len(validation.IsDNS1123Subdomain(gv.Group)) > 0 {
		errs = append(errs, field.Invalid(path.Child("apiVersion"), s.APIVersion, "must be like v1 or apps/v1"))
	}
	if len(validation.IsDNS1035Label(strings.ToLower(s.Kind))) > 0 {
		errs = append(errs, field.Invalid(path.Child("kind"), s.Kind, "must be the name of one kind, such as ConfigMap"))
	}
	if s.Namespace != "" {
		errs = append(errs, checkName(path.Child("namespace"), s.Namespace, validation.IsDNS1123Label)...)
	}
	return errs
}

func checkName(path *field.Path, name string, rule func(string) []string) (errs field.ErrorList) {
	for _, why := range rule(name) {
		errs = append(errs, field.Invalid(path, name, why))
	}
	return errs
}

func (s ResourceSelector) gvk() schema.GroupVersionKind {
	return schema.FromAPIVersionAndKind(s.APIVersion, s.Kind)
}

func (t Target) requirements() []FieldRequirement {
	if t.FieldSelector == nil {
		return nil
	}
	return t.FieldSelector.MatchExpressions
}

func (t Target) picks(m *Member) bool {
	if slices.ContainsFunc(t.Exclude, m.answersTo) || len(t.ClusterNames) > 0 && !slices.ContainsFunc(t.ClusterNames, m.answersTo) {
		return false
	}
	for _, rule := range t.requirements() {
		if slices.Contains(rule.Values, string(m.Type)) != (rule.Operator == "In") {
			return false
		}
	}
	if t.LabelSelector == nil {
		return true
	}
	selector, err := metav1.LabelSelectorAsSelector(t.LabelSelector)
	return err == nil && selector.Matches(labels.Set(m.labels))
}
