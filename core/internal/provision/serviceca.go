package provision

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/outrigger-project/outrigger/core/internal/controller"
	"github.com/outrigger-project/outrigger/core/internal/pki"
	"github.com/outrigger-project/outrigger/store"
)

const (
	caCollection = "server:service-ca"
	caName       = "service-ca"
)

func caKey() store.Key { return store.Key{Collection: caCollection, ID: "keys"} }

// ServiceCA is the issuer of Services' certificates. It lies in the store, encrypted, so
// that replicas share it and a backup holds it with what it has signed.
type ServiceCA struct {
	store  store.Store
	parsed atomic.Pointer[versionedCA]
}

type versionedCA struct {
	*pki.CA
	version store.Version
}

// NewServiceCA returns the CA of a store. It is created when it is first needed.
func NewServiceCA(st store.Store) *ServiceCA { return &ServiceCA{store: st} }

func (s *ServiceCA) read(ctx context.Context) (*versionedCA, error) {
	record, err := s.store.Get(ctx, caKey())
	if controller.Damaged(err) {
		return nil, fmt.Errorf("read the service CA: %w; mend that, or give the CA up for a new one with: outrigger certs rotate finish service", err)
	} else if err != nil {
		return nil, err
	}
	if last := s.parsed.Load(); last != nil && last.version == record.Version {
		return last, nil
	}
	ca, err := pki.ParseCA(caName, record.Body)
	if err != nil {
		return nil, fmt.Errorf("read the service CA: %w", err)
	}
	latest := &versionedCA{ca, record.Version}
	s.parsed.Store(latest)
	return latest, nil
}

// get creates the CA if there is none.
func (s *ServiceCA) get(ctx context.Context) (*versionedCA, error) {
	for {
		ca, err := s.read(ctx)
		if !errors.Is(err, store.ErrNotFound) {
			return ca, err
		}
		if err := s.create(ctx, store.Absent); err != nil && !conflict(err) {
			return nil, err
		}
	}
}

func (s *ServiceCA) create(ctx context.Context, over store.Version) error {
	ca, err := pki.NewCA(caName)
	if err != nil {
		return err
	}
	return s.put(ctx, ca, over)
}

func (s *ServiceCA) put(ctx context.Context, ca *pki.CA, over store.Version) error {
	text, err := ca.Marshal()
	if err == nil {
		value := store.Value{Header: store.Header{Secret: true}, Body: text}
		_, err = s.store.Commit(ctx, []store.Op{{Action: store.Put, Key: caKey(), If: over, Value: value}})
	}
	if err != nil {
		return fmt.Errorf("store the service CA: %w", err)
	}
	return nil
}

func conflict(err error) bool {
	_, ok := errors.AsType[*store.ConflictError](err)
	return ok
}

// KeyIDs is that of pki.CA, and empty until the CA has been needed.
func (s *ServiceCA) KeyIDs(ctx context.Context) ([]string, error) {
	switch ca, err := s.read(ctx); {
	case errors.Is(err, store.ErrNotFound):
		return nil, nil
	case err != nil:
		return nil, err
	default:
		return ca.KeyIDs(), nil
	}
}

// Rotate takes a step of a rotation, for all replicas. Finish also replaces a CA that
// cannot be read, since there can be no overlap with that.
func (s *ServiceCA) Rotate(ctx context.Context, step pki.Step) error {
	for {
		ca, err := s.read(ctx)
		switch {
		case errors.Is(err, store.ErrNotFound):
			return errors.New("there is no service CA to rotate; it is created when a Service, a ConfigMap or a token Secret first needs it")
		case controller.Damaged(err) && step == pki.Finish:
			return s.create(ctx, store.Present)
		case err != nil:
			return err
		}
		after, err := ca.After(step)
		if err != nil || after == ca.CA {
			return err
		}
		if err := s.put(ctx, after, ca.version); !conflict(err) {
			return err
		}
	}
}
