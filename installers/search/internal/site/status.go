package site

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/outrigger-project/outrigger/installers"
)

// RegistryStatus says what a registry's members have answered.
type RegistryStatus struct {
	Available string         `json:"available,omitempty" column:"Members" doc:"How many of the members are ready, as in 2/3."`
	Members   []MemberStatus `json:"members,omitempty" listKeys:"name" doc:"Every member that the registry targets."`
}

// MemberStatus is one member's part of a RegistryStatus.
type MemberStatus struct {
	Name      string   `json:"name" doc:"The name of the Peer or the Cluster."`
	Type      Type     `json:"type,omitempty" enum:"Local,Peer,Cluster" doc:"How it is reached."`
	State     State    `json:"state" enum:"Ready,Unavailable,Refused,Lost,Left,Unknown" doc:"Ready if it lets every selected kind that it serves be listed."`
	Message   string   `json:"message,omitempty" doc:"Why it is not ready."`
	NotServed []string `json:"notServed,omitempty" doc:"The selected kinds that it does not have."`
}

// Registries describes the kind ResourceRegistry, whose members are probed at
// the given interval.
func (d *Directory) Registries(interval time.Duration) installers.Kind[RegistrySpec, RegistryStatus] {
	return installers.Kind[RegistrySpec, RegistryStatus]{APIVersion: APIVersion, Name: "ResourceRegistry", Reconcile: d.report, Resync: interval}
}

// report fills in a registry's status, and fails if anything is left out of it.
func (d *Directory) report(ctx context.Context, r *Registry) error {
	view, err := d.view(ctx, []*Registry{r}, d.client, d.patience)
	if err != nil {
		return err
	}
	kinds, err := view.allKinds(ctx)
	if err != nil {
		return err
	}
	members := view.targets(r)
	found := make([]MemberStatus, len(members))
	// Each call has a deadline of its own, and the first to miss it ends the probe. One
	// for them all could pass at the same moment, and be named in its place.
	Each(ctx, d.patience, len(members), func(_ context.Context, i int) error {
		found[i] = view.probe(ctx, members[i], kinds)
		found[i].keepWording(r.Status.Members)
		return nil
	})

	var troubled []string
	for _, m := range found {
		if m.State != Ready {
			troubled = append(troubled, fmt.Sprintf("%s (%s)", m.Name, m.State))
		}
	}
	r.Status = RegistryStatus{Available: fmt.Sprintf("%d/%d", len(found)-len(troubled), len(found)), Members: found}
	switch {
	case len(members) == 0:
		return errors.New("spec.targetCluster matches no member")
	case len(troubled) > 0:
		return fmt.Errorf("left out, as status.members explains: %s", strings.Join(troubled, ", "))
	}
	return checkSelectors(r.Spec.ResourceSelectors, kinds)
}

// allKinds returns the selected kinds that this server or any member knows.
func (v *View) allKinds(ctx context.Context) ([]*Kind, error) {
	every := func(schema.GroupVersion) bool { return true }
	kinds, _, err := v.Foreign(ctx, every) // probe meets the same failures
	if err != nil {
		return nil, err
	}
	for _, gvk := range v.selected(every) {
		local, err := v.local.kinds(ctx, gvk.GroupVersion())
		if err != nil {
			return nil, err
		}
		if kind := first(local, named(gvk)); kind != nil {
			kinds = append(kinds, kind)
		}
	}
	return kinds, nil
}

// probe asks a member for what a search would.
func (v *View) probe(ctx context.Context, m *Member, kinds []*Kind) MemberStatus {
	status := MemberStatus{Name: m.Name, Type: m.Type, State: Ready}
	for _, selector := range v.registries[0].Spec.ResourceSelectors {
		served, err := v.serves(ctx, m, selector, first(kinds, named(selector.gvk())))
		if err != nil {
			failure := m.Blame(err)
			status.State, status.Message = failure.State, failure.Detail
			break
		}
		if name := selector.APIVersion + " " + selector.Kind; !served && !slices.Contains(status.NotServed, name) {
			status.NotServed = append(status.NotServed, name)
		}
	}
	return status
}

func (v *View) serves(ctx context.Context, m *Member, selector ResourceSelector, kind *Kind) (bool, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, v.patience, Silence(v.patience))
	defer cancel()
	if kind == nil { // nobody has it, or the member that has it does not answer
		_, err := m.kinds(ctx, selector.gvk().GroupVersion())
		return false, err
	}
	if !kind.Namespaced {
		selector.Namespace = ""
	}
	resp, err := m.Do(ctx, Call{
		Path: kind.Path(selector.Namespace), Query: url.Values{"limit": {"1"}},
		Accept: "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1, application/json",
	})
	if apierrors.IsNotFound(err) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	return true, resp.Body.Close()
}

// keepWording goes on using a message that differs only in its numbers, such as
// a port or a time, so that one outage is one write.
func (m *MemberStatus) keepWording(before []MemberStatus) {
	words := func(text string) []string { return strings.FieldsFunc(text, unicode.IsDigit) }
	for _, old := range before {
		if old.Name == m.Name && old.State == m.State && slices.Equal(words(old.Message), words(m.Message)) {
			m.Message = old.Message
		}
	}
}

// checkSelectors finds those that can select nothing.
func checkSelectors(selectors []ResourceSelector, kinds []*Kind) error {
	for i, s := range selectors {
		switch kind := first(kinds, named(s.gvk())); {
		case kind == nil:
			return fmt.Errorf("spec.resourceSelectors[%d]: no member can list the kind %s in %s; check its spelling", i, s.Kind, s.APIVersion)
		case s.Namespace != "" && !kind.Namespaced:
			return fmt.Errorf("spec.resourceSelectors[%d] selects nothing, since a %s has no namespace; remove that field", i, s.Kind)
		}
	}
	return nil
}
