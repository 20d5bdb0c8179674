package registry

import (
	"context"
	"slices"

	"github.com/outrigger-project/outrigger/core/internal/object"
	"github.com/outrigger-project/outrigger/filters/request"
)

// dropRepeatedOwners keeps one of each ownerReference, as Kubernetes does for the
// controllers that append theirs on every pass.
func (w *Write) dropRepeatedOwners(ctx context.Context) {
	meta := metadata(w.Object)
	given, _ := meta["ownerReferences"].([]any)
	var kept []any
	for _, owner := range given {
		if len(kept) > maxOwners {
			return // validation refuses these, and comparing them all would take long
		}
		if !slices.ContainsFunc(kept, func(other any) bool { return object.Equal(owner, other) }) {
			kept = append(kept, owner)
		}
	}
	if len(kept) < len(given) {
		meta["ownerReferences"] = kept
		request.Warn(ctx, ".metadata.ownerReferences contains duplicate entries, which were dropped; name each owner once")
	}
}
