package main

import (
	"context"
	"maps"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/test/internal/widget"
)

type (
	memoSpec struct {
		Lines map[string]string `json:"lines,omitempty"`
	}
	memo = installers.Object[memoSpec, struct{}]
)

// notebook keeps memos for as long as the process lives.
type notebook struct {
	mu    sync.Mutex
	specs map[string]memoSpec
}

func memos() installers.VirtualKind[memoSpec, struct{}] {
	n := &notebook{specs: map[string]memoSpec{}}
	return installers.VirtualKind[memoSpec, struct{}]{
		APIVersion: widget.PluginGroup + "/v1", Name: "Memo", Plural: "memos",
		Get: n.get, Create: n.put, Update: n.put,
	}
}

func (n *notebook) get(_ context.Context, req installers.Request) (*memo, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	spec, ok := n.specs[req.Name]
	if !ok {
		return nil, apierrors.NewNotFound(schema.GroupResource{Group: widget.PluginGroup, Resource: "memos"}, req.Name)
	}
	m := &memo{Spec: memoSpec{Lines: maps.Clone(spec.Lines)}}
	m.Name = req.Name
	return m, nil
}

func (n *notebook) put(_ context.Context, _ installers.Request, m *memo) (*memo, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.specs[m.Name] = memoSpec{Lines: maps.Clone(m.Spec.Lines)}
	return m, nil
}
