package catalog

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/outrigger-project/outrigger/installers"
)

// check finds what is missing from a description, or would be ignored in it. It
// does not load schemas.
func check(r *installers.Resource) field.ErrorList {
	var errs problems
	if r.Group != "" {
		errs.name("Group", r.Group, validation.IsDNS1123Subdomain)
	}
	errs.name("Kind", strings.ToLower(r.Kind), validation.IsDNS1035Label)
	errs.name("Plural", r.Plural, validation.IsDNS1035Label)
	for _, short := range r.ShortNames {
		errs.name("ShortNames", short, validation.IsDNS1035Label)
	}
	rules := []installers.NameRule{installers.DNSSubdomain, installers.DNSLabel, installers.DNS1035Label, installers.PathSegment}
	errs.forbid(!slices.Contains(rules, r.NameRule), "NameRule", "is not one of the rules")
	roles := []installers.Role{"", installers.RoleView, installers.RoleEdit, installers.RoleAdmin}
	errs.forbid(!slices.Contains(roles, r.MinRole), "MinRole", "must be view, edit or admin")
	errs.forbid(r.Encrypted && (r.Virtual != nil || !r.StoredAs.Empty()), "Encrypted", "is for a resource that is stored under its own name")
	errs.forbid(r.NameIsNamespace && r.Namespaced, "NameIsNamespace", "is for a resource that is not Namespaced")
	errs.versions(r)
	errs.hooks(r)
	errs.subresources(r)
	if r.Virtual != nil {
		errs.virtual(r)
	}
	return field.ErrorList(errs)
}

type problems field.ErrorList

func (p *problems) name(path, value string, rule func(string) []string) {
	for _, why := range rule(value) {
		*p = append(*p, field.Invalid(field.NewPath(path), value, why))
	}
}

func (p *problems) forbid(broken bool, path, why string) {
	if broken {
		*p = append(*p, field.Forbidden(field.NewPath(path), why))
	}
}

func (p *problems) versions(r *installers.Resource) {
	var names []string
	for _, v := range r.Versions {
		p.name("Versions.Name", v.Name, validation.IsDNS1035Label)
		p.forbid(slices.Contains(names, v.Name), "Versions", v.Name+" is there twice")
		p.forbid(v.Schema == nil, "Versions", v.Name+" needs a Schema")
		for _, c := range v.Columns {
			p.forbid(!slices.Contains([]string{"string", "integer", "number", "boolean", "date"}, c.Type),
				"Versions.Columns", c.Name+" needs the type string, integer, number, boolean or date")
			sources := len(slices.DeleteFunc([]bool{c.JSONPath != "", c.Expression != "", c.Cell != nil}, func(set bool) bool { return !set }))
			p.forbid(sources > 1 || sources == 0 && c.Format != "name", "Versions.Columns", c.Name+" needs either a JSONPath, an Expression or a Cell")
		}
		p.forbid(!v.Status && r.Conventions.AnnotationsWithStatus, "Conventions", "AnnotationsWithStatus needs Status in every version")
		p.forbid(!v.Status && (r.Conventions.StatusOnCreate || r.Conventions.StatusOnUpdate), "Conventions", "StatusOnCreate and StatusOnUpdate need Status in every version")
		names = append(names, v.Name)
	}
	p.forbid(len(names) == 0, "Versions", "needs at least one version")
	p.forbid(r.StorageVersion != "" && !slices.Contains(names, r.StorageVersion), "StorageVersion", "is not among the Versions")
}

func (p *problems) hooks(r *installers.Resource) {
	h := r.Hooks
	p.forbid(r.TTL < 0, "TTL", "must not be negative")
	p.forbid(h.Resync < 0 || h.Resync > 0 && h.Reconcile == nil, "Hooks.Resync", "must be positive, and needs Reconcile")
	p.forbid(h.Reconcile != nil && slices.ContainsFunc(r.Versions, func(v installers.Version) bool { return !v.Status }),
		"Hooks.Reconcile", "needs Status in every version, and status.conditions in its schema")
	if !r.StoredAs.Empty() {
		p.forbid(h.Convert == nil, "StoredAs", "needs Hooks.Convert")
		p.forbid(h.Reconcile != nil || h.Finalize != nil || r.TTL != 0, "StoredAs", "leaves Reconcile, Finalize and TTL to the resource that it names")
	}
}

func (p *problems) subresources(r *installers.Resource) {
	var names []string
	for _, v := range r.Versions {
		if v.Status {
			names = append(names, "status")
		}
		if v.Scale != nil {
			names = append(names, "scale")
		}
	}
	for _, sub := range r.Subresources {
		p.name("Subresources.Name", sub.Name, validation.IsDNS1035Label)
		p.forbid(slices.Contains(names, sub.Name), "Subresources", sub.Name+" is there twice")
		p.forbid(sub.Kind.Empty() != (sub.Schema == nil), "Subresources", sub.Name+" needs both a Kind and a Schema, or neither")
		p.forbid(len(storageVerbs(&sub.Storage)) == 0, "Subresources", sub.Name+" needs a function in its Storage")
		p.forbid(sub.Storage.List != nil || sub.Storage.Watch != nil, "Subresources", sub.Name+" cannot be listed or watched")
		s := sub.Storage
		p.forbid(sub.SecretPath && (s.Get != nil || s.Create != nil || s.Update != nil || s.Delete != nil), "Subresources", sub.Name+" has a SecretPath, and so no function but Connect")
		names = append(names, sub.Name)
	}
}

func (p *problems) virtual(r *installers.Resource) {
	s, h := r.Virtual, r.Hooks
	p.forbid(len(storageVerbs(s)) == 0, "Virtual", "needs at least one function")
	p.forbid(s.Connect != nil, "Virtual.Connect", "belongs in a subresource")
	p.forbid(s.Watch != nil && s.List == nil, "Virtual.Watch", "needs List")
	hooked := h.Default != nil || h.Validate != nil || h.Convert != nil || h.Self != nil || h.Reconcile != nil || h.Finalize != nil
	allowed := installers.Conventions{StrategicMerge: r.Conventions.StrategicMerge, CreateOnUpdate: r.Conventions.CreateOnUpdate}
	p.forbid(hooked || r.TTL != 0 || !r.StoredAs.Empty() || r.StorageVersion != "" || r.Conventions != allowed,
		"Virtual", "rules out Hooks, TTL, StoredAs, StorageVersion and Conventions but StrategicMerge and CreateOnUpdate, which are for stored resources")
	p.forbid(r.Conventions.CreateOnUpdate && (s.Create == nil || s.Update == nil), "Conventions.CreateOnUpdate", "needs Create and Update")
	for _, v := range r.Versions {
		p.forbid(v.Status || v.Scale != nil, "Virtual", "rules out Status and Scale; serve them as Subresources")
	}
}
