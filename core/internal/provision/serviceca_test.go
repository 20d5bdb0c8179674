package provision

import (
	"context"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/outrigger-project/outrigger/core/internal/pki"
	"github.com/outrigger-project/outrigger/core/internal/registry/registrytest"
	"github.com/outrigger-project/outrigger/store"
)

func TestServiceCA_IsOneForAllWhoNeedItAtOnce(t *testing.T) {
	st := registrytest.New(t).Store
	ids := make([]string, 8)
	var replicas sync.WaitGroup
	for i := range ids {
		replicas.Go(func() {
			if ca, err := NewServiceCA(st).get(t.Context()); err != nil {
				t.Error(err)
			} else {
				ids[i] = ca.KeyIDs()[0]
			}
		})
	}
	replicas.Wait()
	if len(slices.Compact(ids)) != 1 {
		t.Errorf("keys = %v, want one", ids)
	}
	if record, err := st.Get(t.Context(), caKey()); err != nil || !record.Secret {
		t.Errorf("the record is not marked for encryption (%v)", err)
	}
}

type unreadable struct{ store.Store }

func (unreadable) Get(_ context.Context, key store.Key) (*store.Record, error) {
	return nil, &store.DamageError{Key: key}
}

func TestServiceCA_IsReplacedWhenUnreadableOnlyOnCommand(t *testing.T) {
	ctx, st := t.Context(), registrytest.New(t).Store
	sound, damaged := NewServiceCA(st), NewServiceCA(unreadable{st})
	first, err := sound.get(ctx)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := damaged.get(ctx); err == nil || !strings.Contains(err.Error(), "certs rotate finish service") || damaged.Rotate(ctx, pki.Begin) == nil {
		t.Errorf("get = %v; want the way out, and no rotation", err)
	}
	if ids, _ := sound.KeyIDs(ctx); !slices.Equal(ids, first.KeyIDs()) {
		t.Error("the CA was replaced unasked")
	}
	err = damaged.Rotate(ctx, pki.Finish)
	if ids, _ := sound.KeyIDs(ctx); err != nil || len(ids) != 1 || ids[0] == first.KeyIDs()[0] {
		t.Errorf("after finish: keys %v, error %v; want a new key", ids, err)
	}
}
