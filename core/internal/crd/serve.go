package crd

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	v1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/version"

	"github.com/outrigger-project/outrigger/core/internal/catalog"
	"github.com/outrigger-project/outrigger/core/internal/mirror"
	"github.com/outrigger-project/outrigger/core/internal/webhook/conversion"
	"github.com/outrigger-project/outrigger/installers"
)

// apply is the mirror's function, and the only writer of d.known.
func (d *Definitions) apply(changes []mirror.Change) {
	outdated := maps.Clone(d.refused) // what was in their way may have gone
	groups := map[string]bool{}
	for _, change := range changes {
		old, def := d.lookup(change.ID), d.decode(change)
		if def.servesAs(old) {
			def.schemas = old.schemas // the entry holds these already
		} else if def.established() || old.established() {
			outdated[change.ID] = true
		}
		d.remember(change.ID, def)
		groups[groupOf(change.ID)] = true
	}
	d.publish(slices.Sorted(maps.Keys(outdated)))
	select {
	case d.unpacked <- struct{}{}:
	default:
	}

	for _, change := range changes {
		if def := d.lookup(change.ID); def != nil && def.needsCleanup() {
			d.queue.Add(def.Name)
		}
	}
	for _, def := range d.known {
		if groups[def.Spec.Group] && def.needsNames() {
			d.queue.Add(def.Name)
		}
	}
}

// decode returns nil for a definition that is gone or unreadable.
func (d *Definitions) decode(change mirror.Change) *definition {
	if change.Record == nil {
		return nil
	}
	def, err := decodeDefinition(change.Record)
	if err != nil {
		d.cfg.Log.Error("a CustomResourceDefinition is unreadable, and is not served", "name", change.ID, "error", err)
	}
	return def
}

func (d *Definitions) remember(name string, def *definition) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if old := d.known[name]; old != nil {
		old.supersede()
		delete(d.known, name)
	}
	if def != nil {
		d.known[name] = def
	}
}

// publish replaces the catalog entries of the named definitions. One that
// clashes with an installer's kind keeps no other from being served.
func (d *Definitions) publish(names []string) {
	if len(names) == 0 {
		return
	}
	entries := map[catalog.Source]catalog.Entry{}
	for _, name := range names {
		entries[source(name)] = d.entry(d.lookup(name))
	}
	if d.cfg.Catalog.Set(entries) == nil {
		clear(d.refused)
		return
	}
	for _, name := range names {
		err := d.cfg.Catalog.Set(map[catalog.Source]catalog.Entry{source(name): entries[source(name)]})
		if err == nil {
			delete(d.refused, name)
		} else if !d.refused[name] {
			d.refused[name] = true
			d.cfg.Log.Error("a CustomResourceDefinition is not served", "name", name, "error", err)
		}
	}
}

func source(name string) catalog.Source { return catalog.Source{Origin: catalog.CRD, Name: name} }

func (d *Definitions) entry(def *definition) catalog.Entry {
	if !def.established() {
		return catalog.Entry{}
	}
	names := def.Status.AcceptedNames
	resource := installers.Resource{
		Group: def.Spec.Group, Kind: names.Kind, ListKind: names.ListKind, Plural: names.Plural, Singular: names.Singular,
		ShortNames: names.ShortNames, Categories: names.Categories,
		Namespaced: def.Spec.Scope == v1.NamespaceScoped, Encrypted: def.encrypted,
	}
	for i, v := range def.Spec.Versions {
		described := describeVersion(&v, def.schemas[i])
		if v.Deprecated {
			described.Deprecation = deprecation(&def.Spec, &v)
		}
		if v.Storage {
			resource.StorageVersion = v.Name
		}
		resource.Versions = append(resource.Versions, described)
	}
	if config := conversionWebhook(&def.Spec); config != nil {
		resource.Hooks.Convert = conversion.New(d.cfg.Caller, config).Convert
	}
	return catalog.Entry{Resources: []installers.Resource{resource}}
}

func conversionWebhook(spec *v1.CustomResourceDefinitionSpec) *v1.WebhookConversion {
	if spec.Conversion == nil || spec.Conversion.Strategy != v1.WebhookConverter {
		return nil
	}
	return spec.Conversion.Webhook
}

func describeVersion(v *v1.CustomResourceDefinitionVersion, schema *schemaText) installers.Version {
	described := installers.Version{
		Name:     v.Name,
		Unserved: !v.Served,
		Format:   installers.Format{Schema: schema.read},
		Status:   v.Subresources != nil && v.Subresources.Status != nil,
	}
	if v.Subresources != nil && v.Subresources.Scale != nil {
		scale := v.Subresources.Scale
		described.Scale = &installers.Scale{SpecReplicasPath: scale.SpecReplicasPath, StatusReplicasPath: scale.StatusReplicasPath}
		if scale.LabelSelectorPath != nil {
			described.Scale.LabelSelectorPath = *scale.LabelSelectorPath
		}
	}
	for _, c := range v.AdditionalPrinterColumns {
		if c.Description == "" {
			c.Description = "Custom resource definition column (in JSONPath format): " + c.JSONPath
		}
		described.Columns = append(described.Columns, installers.Column{
			Name: c.Name, Type: c.Type, Format: c.Format, Description: c.Description, Priority: c.Priority, JSONPath: c.JSONPath,
		})
	}
	for _, f := range v.SelectableFields {
		described.SelectableFields = append(described.SelectableFields, installers.SelectableField{Name: strings.TrimPrefix(f.JSONPath, ".")})
	}
	return described
}

// deprecation returns the warning for a deprecated version. Unless the author
// wrote one, it points to the best newer version.
func deprecation(spec *v1.CustomResourceDefinitionSpec, deprecated *v1.CustomResourceDefinitionVersion) string {
	if deprecated.DeprecationWarning != nil {
		return *deprecated.DeprecationWarning
	}
	best := deprecated.Name
	for _, v := range spec.Versions {
		if v.Served && !v.Deprecated && version.CompareKubeAwareVersionStrings(v.Name, best) > 0 {
			best = v.Name
		}
	}
	warning := fmt.Sprintf("%s/%s %s is deprecated", spec.Group, deprecated.Name, spec.Names.Kind)
	if best != deprecated.Name {
		warning += fmt.Sprintf("; use %s/%s %s", spec.Group, best, spec.Names.Kind)
	}
	return warning
}
