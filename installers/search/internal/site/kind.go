package site

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync/atomic"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
)

// maxDiscovery bounds a member's list of the resources in one API version.
const maxDiscovery = 1 << 20

// Kind is a kind that can be listed, as discovery describes it.
type Kind struct {
	GVK        schema.GroupVersionKind
	Plural     string
	Namespaced bool
	// Entries are discovery's, for the resource and its subresources.
	Entries []metav1.APIResource
}

// Path returns where the kind's objects are, in one namespace or in all.
func (k *Kind) Path(namespace string) string {
	path := root(k.GVK.GroupVersion())
	if namespace != "" {
		path += "/namespaces/" + namespace
	}
	return path + "/" + k.Plural
}

func root(gv schema.GroupVersion) string {
	if gv.Group == "" {
		return "/api/" + gv.Version
	}
	return "/apis/" + gv.String()
}

// kinds asks a member what it serves in an API version.
func (m *Member) kinds(ctx context.Context, gv schema.GroupVersion) (kinds []*Kind, _ error) {
	resp, err := m.Do(ctx, Call{Path: root(gv)})
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	if failure := AsMemberError(err); failure != nil && failure.State == Refused && m.Type == Peer {
		failure.Detail += "; to share a kind that this server lacks, it must bind that user to the ClusterRole system:discovery"
	}
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	var list metav1.APIResourceList
	if err := json.NewDecoder(io.LimitReader(resp.Body, maxDiscovery)).Decode(&list); err != nil {
		return nil, m.Failed(ctx, fmt.Errorf("read its discovery: %w", err))
	}
	for _, r := range list.APIResources {
		// The name goes into paths on other members too.
		if len(validation.IsDNS1035Label(r.Name)) > 0 || !slices.Contains(r.Verbs, "list") {
			continue
		}
		kind := &Kind{GVK: gv.WithKind(r.Kind), Plural: r.Name, Namespaced: r.Namespaced}
		for _, entry := range list.APIResources {
			if parent, _, _ := strings.Cut(entry.Name, "/"); parent == r.Name {
				kind.Entries = append(kind.Entries, entry)
			}
		}
		kinds = append(kinds, kind)
	}
	return kinds, nil
}

func first(kinds []*Kind, match func(*Kind) bool) *Kind {
	if i := slices.IndexFunc(kinds, match); i >= 0 {
		return kinds[i]
	}
	return nil
}

func named(gvk schema.GroupVersionKind) func(*Kind) bool {
	return func(k *Kind) bool { return k.GVK == gvk }
}

// LocalKind returns a resource as this server serves it, or nil.
func (v *View) LocalKind(ctx context.Context, resource schema.GroupVersionResource) (*Kind, error) {
	kinds, err := v.local.kinds(ctx, resource.GroupVersion())
	return first(kinds, func(k *Kind) bool { return k.Plural == resource.Resource }), err
}

// Resolve returns the kind of a resource that a registry selects. If there is
// none, it returns the failures of the members that might have known it.
func (v *View) Resolve(ctx context.Context, resource schema.GroupVersionResource) (*Kind, []*MemberError, error) {
	gv := resource.GroupVersion()
	selected := v.selected(func(other schema.GroupVersion) bool { return other == gv })
	if len(selected) == 0 {
		return nil, nil, nil
	}
	local, err := v.local.kinds(ctx, gv)
	if err != nil {
		return nil, nil, err
	}
	if kind := first(local, func(k *Kind) bool { return k.Plural == resource.Resource }); kind != nil {
		if !slices.Contains(selected, kind.GVK) {
			kind = nil
		}
		return kind, nil, nil
	}
	foreign := slices.DeleteFunc(selected, func(gvk schema.GroupVersionKind) bool { return first(local, named(gvk)) != nil })
	kind, failures := v.askMembers(ctx, gv, foreign, func(k *Kind) bool { return k.Plural == resource.Resource })
	return kind, failures, nil
}

// Foreign returns the selected kinds, of the wanted API versions, that only
// other members serve.
func (v *View) Foreign(ctx context.Context, wanted func(schema.GroupVersion) bool) (kinds []*Kind, failures []*MemberError, _ error) {
	var missing []schema.GroupVersionKind
	local := map[schema.GroupVersion][]*Kind{}
	for _, gvk := range v.selected(wanted) {
		gv := gvk.GroupVersion()
		if _, asked := local[gv]; !asked {
			served, err := v.local.kinds(ctx, gv)
			if err != nil {
				return nil, nil, err
			}
			local[gv] = served
		}
		if first(local[gv], named(gvk)) == nil {
			missing = append(missing, gvk)
		}
	}
	found, failed := make([]*Kind, len(missing)), make([][]*MemberError, len(missing))
	Each(ctx, v.patience, len(missing), func(ctx context.Context, i int) error {
		found[i], failed[i] = v.askMembers(ctx, missing[i].GroupVersion(), missing[i:i+1], named(missing[i]))
		return nil
	})
	return slices.DeleteFunc(found, func(k *Kind) bool { return k == nil }), slices.Concat(failed...), nil
}

// selected returns the kinds that registries name in the wanted API versions.
func (v *View) selected(wanted func(schema.GroupVersion) bool) (kinds []schema.GroupVersionKind) {
	for _, r := range v.registries {
		if v.only != nil && len(v.targets(r)) == 0 {
			continue
		}
		for _, selector := range r.Spec.ResourceSelectors {
			if gvk := selector.gvk(); wanted(gvk.GroupVersion()) && !slices.Contains(kinds, gvk) {
				kinds = append(kinds, gvk)
			}
		}
	}
	return kinds
}

// askMembers looks for a match among the candidates, on the members that are to
// offer one of them. The first to know it spares the wait for the others.
func (v *View) askMembers(ctx context.Context, gv schema.GroupVersion, candidates []schema.GroupVersionKind, match func(*Kind) bool) (*Kind, []*MemberError) {
	var members []*Member
	for _, gvk := range candidates {
		for _, source := range v.Sources(&Kind{GVK: gvk, Namespaced: true}, "") {
			if source.Member != v.local && !slices.ContainsFunc(members, func(m *Member) bool { return m.Name == source.Name }) {
				members = append(members, source.Member)
			}
		}
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var found atomic.Pointer[Kind]
	errs := Each(ctx, v.patience, len(members), func(ctx context.Context, i int) error {
		kinds, err := members[i].kinds(ctx, gv)
		if kind := first(kinds, match); kind != nil && slices.Contains(candidates, kind.GVK) {
			found.CompareAndSwap(nil, kind)
			stop()
		}
		return err
	})
	if kind := found.Load(); kind != nil {
		return kind, nil
	}
	var failures []*MemberError
	for i, err := range errs {
		if err != nil {
			failures = append(failures, members[i].Blame(err))
		}
	}
	return nil, failures
}
