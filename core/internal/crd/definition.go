package crd

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"hash/maphash"
	"slices"
	"strconv"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	v1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/outrigger-project/outrigger/core/internal/mirror"
	"github.com/outrigger-project/outrigger/store"
)

// encryptedAnnotation, with the value "true", has a definition's objects encrypted at rest.
const encryptedAnnotation = "outrigger.io/encrypted"

// definition is what must be known of one stored revision of a CustomResourceDefinition,
// beyond its catalog entry. It is read-only once the mirror has published it.
type definition struct {
	name    string
	uid     types.UID
	version store.Version
	// kind is the one that the spec asks for, and accepted holds the names that it has.
	kind     string
	accepted v1.CustomResourceDefinitionNames
	// digest changes with the catalog entry. It is zero while there is none.
	digest uint64

	namespaced, deleting bool
	// pending is nil unless the revision waits for something.
	pending *pending
}

// pending is the work that a revision has for tend.
type pending struct {
	// cleanup is false if it waits only for names.
	cleanup, otherFinalizers bool
	// reason is that of the Terminating condition.
	reason string

	// current ends when the revision is replaced or deleted.
	current   context.Context
	supersede context.CancelFunc
}

// decoded is a stored definition. The typed object has no schemas.
type decoded struct {
	v1.CustomResourceDefinition
	// schemas holds the text of each version's schema, which is parsed only if the
	// version is used.
	schemas [][]byte
}

func decodeDefinition(record *store.Record) (*decoded, error) {
	rest, schemas := cutSchemas(record.Body)
	crd := &decoded{}
	if err := json.Unmarshal(rest, &crd.CustomResourceDefinition); err != nil {
		return nil, fmt.Errorf("decode definition: %w", err)
	}
	for i := range crd.Spec.Versions {
		v := &crd.Spec.Versions[i]
		if v.Schema == nil || v.Schema.OpenAPIV3Schema == nil || schemas[v.Schema.OpenAPIV3Schema.ID] == nil {
			return nil, fmt.Errorf("decode definition: version %s has no schema", v.Name)
		}
		crd.schemas = append(crd.schemas, schemas[v.Schema.OpenAPIV3Schema.ID])
		v.Schema = nil
	}
	return crd, nil
}

func (crd *decoded) encrypted() bool { return crd.Annotations[encryptedAnnotation] == "true" }

func (crd *decoded) is(condition v1.CustomResourceDefinitionConditionType) bool {
	return apihelpers.IsCRDConditionTrue(&crd.CustomResourceDefinition, condition)
}

// summary returns what is kept of crd. Only digests of one seed can be compared.
func (crd *decoded) summary(change mirror.Change, seed maphash.Seed) *definition {
	def := &definition{
		name: change.ID, uid: crd.UID, version: change.Record.Version, kind: crd.Spec.Names.Kind, accepted: crd.Status.AcceptedNames,
		namespaced: crd.Spec.Scope == v1.NamespaceScoped, deleting: crd.DeletionTimestamp != nil,
	}
	if crd.is(v1.Established) {
		var h maphash.Hash
		h.SetSeed(seed)
		_ = json.NewEncoder(&h).Encode([]any{crd.UID, crd.encrypted(), def.accepted, crd.Spec}) // it came from JSON
		for _, schema := range crd.schemas {
			_, _ = h.Write(schema) // it cannot fail
		}
		def.digest = max(h.Sum64(), 1)
	}
	cleanup := def.deleting && slices.Contains(crd.Finalizers, v1.CustomResourceCleanupFinalizer)
	if cleanup || !crd.is(v1.NamesAccepted) {
		def.pending = &pending{cleanup: cleanup, otherFinalizers: len(crd.Finalizers) > 1}
		def.pending.current, def.pending.supersede = context.WithCancel(context.Background())
		if c := apihelpers.FindCRDCondition(&crd.CustomResourceDefinition, v1.Terminating); c != nil {
			def.pending.reason = c.Reason
		}
	}
	return def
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

// served returns the digest of def's catalog entry, or zero. def may be nil.
func (def *definition) served() uint64 {
	if def == nil {
		return 0
	}
	return def.digest
}
