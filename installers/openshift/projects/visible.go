package projects

import (
	"context"
	"maps"
	"net/http"
	"net/url"
	"slices"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/installers/openshift/internal/kit"
)

// callerMay asks the server, so that webhooks and a token's scopes count too.
func (s *storage) callerMay(ctx context.Context, verb, name string) (bool, error) {
	return kit.CallerMay(ctx, s.api, authorizationv1.ResourceAttributes{Verb: verb, Version: "v1", Resource: "namespaces", Namespace: name, Name: name})
}

// visible returns the projects that the caller may see, or with a name, that one if it may.
func (s *storage) visible(ctx context.Context, name string) (_ []project, resourceVersion string, _ error) {
	path := namespacesPath
	if name != "" {
		path += "?fieldSelector=" + url.QueryEscape(fields.OneTermEqualSelector(metav1.ObjectNameField, name).String())
	}
	var all corev1.NamespaceList
	err := s.api.Call(ctx, http.MethodGet, path, nil, &all)
	seesAll := len(all.Items) > 2 // or else asking about each is no more work
	for _, verb := range []string{"list", "get"} {
		if err == nil && seesAll {
			seesAll, err = s.callerMay(ctx, verb, "")
		}
	}
	var found []project
	for i := 0; err == nil && i < len(all.Items); i++ {
		sees := seesAll
		if !sees {
			sees, err = s.callerMay(ctx, "get", all.Items[i].Name)
		}
		if sees {
			found = append(found, *projectOf(&all.Items[i]))
		}
	}
	return found, all.ResourceVersion, err
}

func (s *storage) list(ctx context.Context, _ installers.Request) ([]project, string, error) {
	info := request.From(ctx)
	found, resourceVersion, err := s.visible(ctx, info.Name)
	if err != nil {
		return nil, "", err
	}
	s.listed.remember(listingOf(info, resourceVersion), found)
	// The server lists at the start of a watch. One of projects starts with nothing, unless it asks.
	if info.Verb == "watch" && info.Query.Get("resourceVersion") == "" && !info.Query.Has("sendInitialEvents") {
		found = nil
	}
	return found, resourceVersion, nil
}

// watch keeps the caller's view up to date. It can go on only from a list, since
// what someone could see at another time is recorded nowhere.
func (s *storage) watch(ctx context.Context, req installers.Request, send func(watch.EventType, *project) error) error {
	info := request.From(ctx)
	known := s.listed.recall(listingOf(info, req.ResourceVersion))
	if known == nil {
		return apierrors.NewResourceExpired("a watch of projects can go on only from a recent list; list them again")
	}
	w := &watcher{storage: s, only: info.Name, known: known, send: send}
	pending, stop := s.changes.subscribe()
	defer stop()
	for {
		names, err := pending.next(ctx)
		for i := 0; err == nil && i < len(names); i++ {
			err = w.refresh(ctx, names[i])
		}
		if err != nil {
			return err
		}
	}
}

type watcher struct {
	*storage
	// only is the name that the watch selects, if any.
	only  string
	known shown
	send  func(watch.EventType, *project) error
}

// refresh sends how one project, or for everything all of them, differs from what the caller knows.
func (w *watcher) refresh(ctx context.Context, name string) error {
	if name == everything {
		name = w.only
	} else if w.only != "" && name != w.only {
		return nil
	}
	found, _, err := w.visible(ctx, name)
	if err != nil {
		return err
	}
	now := shownOf(found)
	for _, each := range slices.Sorted(maps.Keys(w.known)) {
		if was := w.known[each]; (name == everything || name == each) && now[each].uid != was.uid {
			delete(w.known, each)
			// The caller may no longer see the project, so it is told only what it knew.
			gone := &project{ObjectMeta: metav1.ObjectMeta{Name: each, UID: was.uid, ResourceVersion: was.resourceVersion}}
			if err := w.send(watch.Deleted, gone); err != nil {
				return err
			}
		}
	}
	for i, p := range found {
		change := watch.Modified
		if was, known := w.known[p.Name]; !known {
			change = watch.Added
		} else if was == now[p.Name] {
			continue
		}
		w.known[p.Name] = now[p.Name]
		if err := w.send(change, &found[i]); err != nil {
			return err
		}
	}
	return nil
}
