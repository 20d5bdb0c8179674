package rest

import (
	"cmp"
	"context"
	"slices"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/outrigger-project/outrigger/core/internal/registry"
	"github.com/outrigger-project/outrigger/installers"
)

func idOf(obj *unstructured.Unstructured) string {
	return registry.ID(obj.GetNamespace(), obj.GetName())
}

// all returns the storage's objects in order, selected or not.
func (v virtual) all(ctx context.Context) (objs []*unstructured.Unstructured, resourceVersion string, _ error) {
	list, err := v.storage.List(ctx, installers.Request{Version: v.ref.Version.Name, Namespace: v.ref.Namespace})
	if err != nil || list == nil {
		return nil, "", err
	}
	for i := range list.Items {
		obj, err := v.received(&list.Items[i], nil)
		if err != nil {
			return nil, "", err
		}
		objs = append(objs, obj)
	}
	slices.SortFunc(objs, func(a, b *unstructured.Unstructured) int { return cmp.Compare(idOf(a), idOf(b)) })
	return objs, list.GetResourceVersion(), nil
}

// list sends everything at once, as the protocol allows whatever the limit.
func (v virtual) list(ctx context.Context) error {
	opts, selection, err := v.listOptions()
	if err != nil {
		return err
	}
	if opts.Continue != "" {
		return apierrors.NewBadRequest("invalid continue token: this resource is listed in one page")
	}
	objs, resourceVersion, err := v.all(ctx)
	if err != nil {
		return err
	}
	if opts.ResourceVersionMatch == metav1.ResourceVersionMatchExact && opts.ResourceVersion != resourceVersion {
		return apierrors.NewResourceExpired("this resource keeps no history; list it without resourceVersionMatch=Exact")
	}
	return v.replyList(ctx, func(yield func(registry.Item) error) (metav1.ListMeta, error) {
		for _, obj := range objs {
			if selection.Matches(obj) {
				if err := yield(registry.ItemOf(obj)); err != nil {
					return metav1.ListMeta{}, err
				}
			}
		}
		return metav1.ListMeta{ResourceVersion: resourceVersion}, nil
	})
}

func (v virtual) watch(ctx context.Context) error {
	opts, selection, err := v.listOptions()
	if err != nil {
		return err
	}
	v.serveWatch(ctx, opts, func(ctx context.Context, s *stream) error {
		picker := &picker{selection: selection, shown: map[string]bool{}}
		from, err := v.startWatch(ctx, s, picker)
		if err != nil {
			return err
		}
		if err := s.control.Flush(); err != nil {
			return err
		}
		return v.follow(ctx, s, picker, from)
	})
	return nil
}

// startWatch sends the initial events, if any, and returns where to go on from.
func (v virtual) startWatch(ctx context.Context, s *stream, picker *picker) (from string, _ error) {
	from = s.opts.ResourceVersion
	fromNow := s.sendsInitial() || from == "" || from == "0"
	if !fromNow && picker.selection.Everything() {
		return from, nil
	}
	objs, now, err := v.all(ctx)
	if err != nil || !fromNow && now != from {
		return from, err
	}
	for _, obj := range objs {
		if picker.observe(watch.Added, obj) != "" && s.sendsInitial() {
			if err := s.sendItem(watch.Added, registry.ItemOf(obj)); err != nil {
				return "", err
			}
		}
	}
	if s.sendsInitial() {
		return now, s.endInitial(now)
	}
	return now, nil
}

func (v virtual) follow(ctx context.Context, s *stream, picker *picker, from string) error {
	// A storage may send from several goroutines, and too late.
	var mu sync.Mutex
	open := true
	defer func() {
		mu.Lock()
		defer mu.Unlock()
		open = false
	}()
	req := installers.Request{Version: v.ref.Version.Name, Namespace: v.ref.Namespace, ResourceVersion: from}
	return v.storage.Watch(ctx, req, func(e installers.WatchEvent) error {
		mu.Lock()
		defer mu.Unlock()
		if !open {
			return context.Canceled
		}
		obj, err := v.received(e.Object, nil)
		if err != nil {
			return err
		}
		if kind := picker.observe(e.Type, obj); kind != "" {
			if err := s.sendItem(kind, registry.ItemOf(obj)); err != nil {
				return err
			}
		}
		return s.control.Flush()
	})
}

// picker applies a selection to a storage's events. They lack the old state, so
// it remembers which objects the client has.
type picker struct {
	selection *registry.Selection
	shown     map[string]bool
}

// observe returns what a change means to the client, or "" if nothing. In doubt
// an object counts as shown: a needless deletion is harmless, a lost one is not.
func (p *picker) observe(change watch.EventType, obj *unstructured.Unstructured) watch.EventType {
	if !p.selection.CouldMatch(obj.GetNamespace(), obj.GetName()) {
		return ""
	}
	was, known := p.shown[idOf(obj)]
	was = change != watch.Added && (was || !known)
	is := change != watch.Deleted && p.selection.Matches(obj)
	if change == watch.Deleted {
		delete(p.shown, idOf(obj))
	} else if !p.selection.Everything() {
		p.shown[idOf(obj)] = is
	}
	switch {
	case was && is:
		return watch.Modified
	case is:
		return watch.Added
	case was:
		return watch.Deleted
	}
	return ""
}
