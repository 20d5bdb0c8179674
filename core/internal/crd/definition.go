package crd

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strconv"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	v1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/outrigger-project/outrigger/store"
)

// encryptedAnnotation, with the value "true", has a definition's objects encrypted at rest.
const encryptedAnnotation = "outrigger.io/encrypted"

// definition is one stored revision of a CustomResourceDefinition. It is
// read-only once the mirror has published it.
type definition struct {
	// The typed object has no schemas, annotations or managedFields.
	v1.CustomResourceDefinition
	// schemas holds the text of each version's schema, which is parsed only if
	// the version is used.
	schemas []*schemaText
	version store.Version
	// encrypted is what encryptedAnnotation says.
	encrypted bool

	// current ends when the revision is replaced or deleted.
	current   context.Context
	supersede context.CancelFunc
}

func decodeDefinition(record *store.Record) (*definition, error) {
	rest, schemas := cutSchemas(record.Body)
	def := &definition{version: record.Version}
	if err := json.Unmarshal(rest, &def.CustomResourceDefinition); err != nil {
		return nil, fmt.Errorf("decode definition: %w", err)
	}
	def.encrypted = def.Annotations[encryptedAnnotation] == "true"
	def.Annotations, def.ManagedFields = nil, nil
	for i := range def.Spec.Versions {
		v := &def.Spec.Versions[i]
		if v.Schema == nil || v.Schema.OpenAPIV3Schema == nil || schemas[v.Schema.OpenAPIV3Schema.ID] == nil {
			return nil, fmt.Errorf("decode definition: version %s has no schema", v.Name)
		}
		def.schemas = append(def.schemas, newSchemaText(schemas[v.Schema.OpenAPIV3Schema.ID]))
		v.Schema = nil
	}
	def.current, def.supersede = context.WithCancel(context.Background())
	return def, nil
}

// cutSchemas takes the schemas out of a definition's compact JSON, and leaves in
// each one's place a schema whose id is its key in the map. They are nearly all
// of the text, and start-up should not pay to decode them.
func cutSchemas(text []byte) (rest []byte, schemas map[string][]byte) {
	const member = `"openAPIV3Schema":`
	schemas = map[string][]byte{}
	for {
		// Inside a string the quotes would be escaped, so this finds only members.
		i := bytes.Index(text, []byte(member+"{"))
		if i < 0 {
			return append(rest, text...), schemas
		}
		start, id := i+len(member), strconv.Itoa(len(schemas))
		end := start + objectLength(text[start:])
		rest = fmt.Appendf(rest, `%s{"id":%q}`, text[:start], id)
		schemas[id], text = text[start:end], text[end:]
	}
}

// objectLength measures the JSON object that text starts with.
func objectLength(text []byte) int {
	depth := 0
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '"':
			for i++; i < len(text) && text[i] != '"'; i++ {
				if text[i] == '\\' {
					i++
				}
			}
		case '{':
			depth++
		case '}':
			if depth--; depth == 0 {
				return i + 1
			}
		}
	}
	return len(text)
}

// established reports whether def's kind is served. def may be nil.
func (def *definition) established() bool {
	return def != nil && apihelpers.IsCRDConditionTrue(&def.CustomResourceDefinition, v1.Established)
}

func (def *definition) needsNames() bool {
	return !apihelpers.IsCRDConditionTrue(&def.CustomResourceDefinition, v1.NamesAccepted)
}

func (def *definition) needsCleanup() bool {
	return def.DeletionTimestamp != nil && slices.Contains(def.Finalizers, v1.CustomResourceCleanupFinalizer)
}

// servesAs reports whether two revisions give the same catalog entry.
func (def *definition) servesAs(other *definition) bool {
	return def.established() && other.established() && def.UID == other.UID && def.encrypted == other.encrypted &&
		reflect.DeepEqual(def.Status.AcceptedNames, other.Status.AcceptedNames) &&
		reflect.DeepEqual(def.Spec, other.Spec) &&
		slices.EqualFunc(def.schemas, other.schemas, (*schemaText).equal)
}
