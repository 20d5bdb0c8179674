package install

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/outrigger-project/outrigger/core/internal/registry"
	"github.com/outrigger-project/outrigger/core/internal/table"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/store"
)

// checkDescription returns r's digest. Unless that is the one that has passed
// before, it checks r's schemas, and that r can serve what is stored.
func checkDescription(ctx context.Context, st store.Store, r *installers.Resource, passed string) (string, error) {
	schemas, err := schemasOf(r)
	if err != nil {
		return "", err
	}
	var versions []string
	for _, v := range r.Versions {
		versions = append(versions, schema.GroupVersion{Group: r.Group, Version: v.Name}.String())
	}
	hash := sha256.New()
	fmt.Fprintln(hash, r.Kind, r.Namespaced, r.Virtual != nil, r.StoredAs, versions)
	for _, name := range slices.Sorted(maps.Keys(schemas)) {
		fmt.Fprintf(hash, "%s %d %s", name, len(schemas[name]), schemas[name])
	}
	for _, v := range r.Versions {
		for _, c := range v.Columns {
			fmt.Fprint(hash, c.Expression)
		}
	}
	digest := hex.EncodeToString(hash.Sum(nil)[:16])
	if digest == passed {
		return digest, nil
	}
	if err := checkSchemas(schemas); err != nil {
		return "", err
	}
	for _, v := range r.Versions {
		if err := table.Check(v.Columns); err != nil {
			return "", err
		}
	}
	return digest, checkStored(ctx, st, r, versions)
}

// checkStored refuses a description that would strand stored objects.
func checkStored(ctx context.Context, st store.Store, r *installers.Resource, versions []string) error {
	collection := r.GroupResource().String()
	sample, err := firstRecord(ctx, st, collection, nil)
	if err != nil || sample == nil {
		return err
	}
	var stored metav1.TypeMeta
	if err := json.Unmarshal(sample.Body, &stored); err != nil {
		return fmt.Errorf("read %s: %w", sample.Key, err)
	}
	const remedy = "undo that change, or first delete the objects"
	switch namespace, _ := registry.SplitID(sample.Key.ID); {
	case r.Virtual != nil || !r.StoredAs.Empty():
		return fmt.Errorf("it is no longer stored, but objects such as %q are; %s", sample.Key.ID, remedy)
	case r.Namespaced != (namespace != ""):
		return fmt.Errorf("its scope differs from that of stored objects such as %q; %s", sample.Key.ID, remedy)
	case r.Kind != stored.Kind:
		return fmt.Errorf("its kind is %s, but stored objects such as %q have the kind %s; %s", r.Kind, sample.Key.ID, stored.Kind, remedy)
	}
	stranded, err := firstRecord(ctx, st, collection, func(_ string, h *store.Header) bool { return !slices.Contains(versions, h.Schema) })
	if err != nil || stranded == nil {
		return err
	}
	return fmt.Errorf("it drops the version %s, in which objects such as %q are stored; keep that version until they are all rewritten or deleted",
		stranded.Schema, stranded.Key.ID)
}

// checkDropped refuses an upgrade that no longer serves a resource with objects.
func checkDropped(ctx context.Context, st store.Store, group, plural string) error {
	collection := schema.GroupResource{Group: group, Resource: plural}.String()
	sample, err := firstRecord(ctx, st, collection, nil)
	if err != nil || sample == nil {
		return err
	}
	return fmt.Errorf("it drops %s, of which objects such as %q are stored; keep that resource, or first delete its objects", collection, sample.Key.ID)
}

// firstRecord returns the first record of a collection that matches, or nil.
func firstRecord(ctx context.Context, st store.Store, collection string, match func(string, *store.Header) bool) (*store.Record, error) {
	query := store.Query{Range: store.Range{Collection: collection}, Limit: 1, Match: match}
	for {
		page, err := st.List(ctx, query)
		switch {
		case err != nil:
			return nil, fmt.Errorf("read %s: %w", collection, err)
		case len(page.Records) > 0:
			return page.Records[0], nil
		case page.Next == "":
			return nil, nil
		}
		query.After = page.Next
	}
}
