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
		var def *definition
		crd := d.decode(change)
		if crd != nil {
			def = crd.summary(change, d.seed)
		}
		if def.served() != d.lookup(change.ID).served() {
			outdated[change.ID] = d.entry(crd)
		}
		d.remember(change.ID, def)
		groups[groupOf(change.ID)] = true
	}
	d.publish(outdated)

	for _, change := range changes {
		if def := d.lookup(change.ID); def != nil && def.pending != nil && def.pending.cleanup {
			d.queue.Add(def.name)
		}
	}
	for _, def := range d.known {
		if def.pending != nil && !def.pending.cleanup && groups[groupOf(def.name)] {
			d.queue.Add(def.name)
		}
	}
}

// decode returns nil for a definition that is gone or unreadable.
func (d *Definitions) decode(change mirror.Change) *decoded {
	if change.Record == nil {
		return nil
	}
	crd, err := decodeDefinition(change.Record)
	if err != nil {
		d.cfg.Log.Error("a CustomResourceDefinition is unreadable, and is not served", "name", change.ID, "error", err)
	}
	return crd
}

func (d *Definitions) remember(name string, def *definition) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if old := d.known[name]; old != nil && old.pending != nil {
		old.pending.supersede()
	}
	delete(d.known, name)
	if def != nil {
		d.known[name] = def
	}
}

// publish replaces the catalog entries of the named definitions. One that
// clashes with an installer's kind keeps no other from being served.
func (d *Definitions) publish(named map[string]catalog.Entry) {
	if len(named) == 0 {
		return
	}
	entries := make(map[catalog.Source]catalog.Entry, len(named))
	for name, entry := range named {
		entries[source(name)] = entry
	}
	if d.cfg.Catalog.Set(entries) == nil {
		clear(d.refused)
		return
	}
	for _, name := range slices.Sorted(maps.Keys(named)) {
		err := d.cfg.Catalog.Set(map[catalog.Source]catalog.Entry{source(name): named[name]})
		if err == nil {
			delete(d.refused, name)
			continue
		}
		if _, logged := d.refused[name]; !logged {
			d.cfg.Log.Error("a CustomResourceDefinition is not served", "name", name, "error", err)
		}
		d.refused[name] = named[name]
	}
}

func source(name string) catalog.Source { return catalog.Source{Origin: catalog.CRD, Name: name} }

// entry returns what crd, which may be nil, has the catalog serve.
func (d *Definitions) entry(crd *decoded) catalog.Entry {
	if crd == nil || !crd.is(v1.Established) {
		return catalog.Entry{}
	}
	names := crd.Status.AcceptedNames
	resource := installers.Resource{
		Group: crd.Spec.Group, Kind: names.Kind, ListKind: names.ListKind, Plural: names.Plural, Singular: names.Singular,
		ShortNames: names.ShortNames, Categories: names.Categories,
		Namespaced: crd.Spec.Scope == v1.NamespaceScoped, Encrypted: crd.encrypted(),
	}
	for i, v := range crd.Spec.Versions {
		described := describeVersion(&v, d.packer.hold(crd.schemas[i]))
		if v.Deprecated {
			described.Deprecation = deprecation(&crd.Spec, &v)
		}
		if v.Storage {
			resource.StorageVersion = v.Name
		}
		resource.Versions = append(resource.Versions, described)
	}
	if config := conversionWebhook(&crd.Spec); config != nil {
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
