package gateway

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/outrigger-project/outrigger/installers/search/internal/site"
)

// discover adds to this server's discovery the selected kinds that only other
// members serve. It answers in the classic form, which clients fall back to. If
// there is nothing to add, it leaves the request alone.
func (x *exchange) discover(ctx context.Context) (handled bool, _ error) {
	segments := strings.Split(strings.Trim(x.inner.Path, "/"), "/")
	if x.r.Method != http.MethodGet || segments[0] != "api" && segments[0] != "apis" {
		return false, nil
	}
	index := len(segments) == 1
	if segments[0] == "api" && !index {
		segments = slices.Insert(segments, 1, "") // the group without a name
	}
	kinds, failures, err := x.view.Foreign(ctx, func(gv schema.GroupVersion) bool {
		return index || gv.Group == segments[1] && (len(segments) == 2 || gv.Version == segments[2])
	})
	x.leaveOut(ctx, failures)
	switch {
	case err != nil || len(kinds) == 0:
		return false, err
	case index && segments[0] == "api":
		return true, amend(ctx, x, func(*metav1.APIVersions) {}) // both indexes must be in one form
	case index:
		return true, amend(ctx, x, func(list *metav1.APIGroupList) { addGroups(list, kinds) })
	case len(segments) == 2:
		return true, amend(ctx, x, func(group *metav1.APIGroup) {
			group.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "APIGroup"}
			for _, kind := range kinds {
				addVersion(group, kind.GVK.GroupVersion())
			}
		})
	}
	return true, amend(ctx, x, func(list *metav1.APIResourceList) { addResources(list, kinds) })
}

// amend sends this server's document, or an empty one if it has none, as edit leaves it.
func amend[T any](ctx context.Context, x *exchange, edit func(*T)) error {
	resp, err := x.askLocal(ctx, http.Header{"Accept": {jsonType}})
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	var document T
	switch resp.StatusCode {
	case http.StatusNotFound:
	case http.StatusOK:
		if err := json.NewDecoder(resp.Body).Decode(&document); err != nil {
			return fmt.Errorf("read this server's discovery: %w", err)
		}
	default:
		return x.passReply(resp)
	}
	edit(&document)
	_, err = x.Write(encode(document))
	return err
}

func addGroups(list *metav1.APIGroupList, kinds []*site.Kind) {
	for _, kind := range kinds {
		if kind.GVK.Group == "" {
			continue
		}
		i := slices.IndexFunc(list.Groups, func(g metav1.APIGroup) bool { return g.Name == kind.GVK.Group })
		if i < 0 {
			i, list.Groups = len(list.Groups), append(list.Groups, metav1.APIGroup{})
		}
		addVersion(&list.Groups[i], kind.GVK.GroupVersion())
	}
}

func addVersion(group *metav1.APIGroup, gv schema.GroupVersion) {
	version := metav1.GroupVersionForDiscovery{GroupVersion: gv.String(), Version: gv.Version}
	if group.Name == "" {
		group.Name, group.PreferredVersion = gv.Group, version
	}
	if !slices.Contains(group.Versions, version) {
		group.Versions = append(group.Versions, version)
	}
}

func addResources(list *metav1.APIResourceList, kinds []*site.Kind) {
	list.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "APIResourceList"}
	for _, kind := range kinds {
		list.GroupVersion = kind.GVK.GroupVersion().String()
		if !slices.ContainsFunc(list.APIResources, func(r metav1.APIResource) bool { return r.Name == kind.Plural }) {
			list.APIResources = append(list.APIResources, kind.Entries...)
		}
	}
}
