package site

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// View is the site at one moment.
type View struct {
	local      *Member
	members    []*Member
	registries []*Registry
	patience   time.Duration
	// only, if set, hides all other members.
	only *Member
}

// Narrow hides all members but one, which it returns.
func (v *View) Narrow(name string) (*Member, error) {
	if v.only = find(v.members, name); v.only == nil {
		err := apierrors.NewNotFound(schema.GroupResource{Group: Group, Resource: "members"}, name)
		err.ErrStatus.Message = fmt.Sprintf("there is no member %q; kubectl get peers,clusters lists them", name)
		return nil, err
	}
	return v.only, nil
}

// targets returns a registry's members in order. A name that nobody has is among
// them, as a member that always fails.
func (v *View) targets(r *Registry) (picked []*Member) {
	target := r.Spec.TargetCluster
	for _, m := range v.members {
		if target.picks(m) && (v.only == nil || m == v.only) {
			picked = append(picked, m)
		}
	}
	for _, name := range target.ClusterNames {
		if v.only == nil && find(v.members, name) == nil && find(picked, name) == nil && !slices.Contains(target.Exclude, name) {
			missing := &Member{Name: name}
			missing.absence = missing.failure(Unknown, "no Peer or Cluster has this name")
			picked = append(picked, missing)
		}
	}
	slices.SortFunc(picked, func(a, b *Member) int { return cmp.Compare(a.Name, b.Name) })
	return picked
}

// Source is a collection on one member.
type Source struct {
	*Member
	// Namespace is empty for all of them.
	Namespace string
	// Key stands for the source in versions and tokens. It is the member's name,
	// or MEMBER/NAMESPACE if a request spans several of its namespaces. Those are
	// read one by one, so that a member need grant no more than it shares.
	Key string
}

// Same reports whether a stream from s is still one from other.
func (s Source) Same(other Source) bool {
	return s.Key == other.Key && s.Namespace == other.Namespace && s.address == other.address && (s.absence == nil) == (other.absence == nil)
}

// Sources returns what the registries offer of a kind, in one namespace or in
// all, ordered by key.
func (v *View) Sources(kind *Kind, namespace string) []Source {
	members, offered := map[string]*Member{}, map[string]map[string]bool{}
	for _, r := range v.registries {
		namespaces := r.Spec.namespaces(kind, namespace)
		if len(namespaces) == 0 {
			continue
		}
		for _, m := range v.targets(r) {
			if members[m.Name] == nil {
				members[m.Name], offered[m.Name] = m, map[string]bool{}
			}
			maps.Copy(offered[m.Name], namespaces)
		}
	}
	var sources []Source
	for name, namespaces := range offered {
		if namespaces[""] {
			namespaces = map[string]bool{"": true}
		}
		for namespace := range namespaces {
			source := Source{Member: members[name], Namespace: namespace, Key: name}
			if len(namespaces) > 1 {
				source.Key += "/" + namespace
			}
			sources = append(sources, source)
		}
	}
	slices.SortFunc(sources, func(a, b Source) int { return cmp.Compare(a.Key, b.Key) })
	return sources
}

// namespaces returns those in which a kind is offered, out of the one that is
// wanted. An empty name stands for all.
func (s RegistrySpec) namespaces(kind *Kind, wanted string) map[string]bool {
	namespaces := map[string]bool{}
	for _, selector := range s.ResourceSelectors {
		switch {
		case selector.gvk() != kind.GVK:
		case selector.Namespace == "":
			namespaces[wanted] = true
		case kind.Namespaced && (wanted == "" || wanted == selector.Namespace):
			namespaces[selector.Namespace] = true
		}
	}
	return namespaces
}
