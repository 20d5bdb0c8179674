// Package provision fills in the objects that ask for credentials: a Service's TLS
// Secret, a ConfigMap's CA bundle, and a ServiceAccount's token Secret.
//
// The registry files each of those in an index, under the one object that it depends on.
// So no other object is read, at the start or later.
package provision

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/outrigger-project/outrigger/core/internal/controller"
	"github.com/outrigger-project/outrigger/core/internal/mirror"
	"github.com/outrigger-project/outrigger/core/internal/pki"
	"github.com/outrigger-project/outrigger/core/internal/registry"
	"github.com/outrigger-project/outrigger/core/internal/serviceaccount"
	"github.com/outrigger-project/outrigger/internal/work"
	"github.com/outrigger-project/outrigger/store"
)

const (
	index = "provision"

	services   = "services"
	secrets    = "secrets"
	configMaps = "configmaps"
	accounts   = "serviceaccounts"

	// wantsSecret on a Service names its Secret, which names the Service in issuedFor.
	wantsSecret = "service.beta.openshift.io/serving-cert-secret-name"
	issuedFor   = "service.beta.openshift.io/originating-service-name"
	wantsBundle = "service.beta.openshift.io/inject-cabundle"
	bundleKey   = "service-ca.crt"
)

// Config is what a Provisioner needs. Every field is required.
type Config struct {
	Store     store.Store
	Registry  *registry.Registry
	ServiceCA *ServiceCA
	Keys      *pki.PKI
	Tokens    *serviceaccount.Tokens
	Log       *slog.Logger
}

// Provisioner is the controller.
type Provisioner struct {
	cfg   Config
	queue *work.Queue[task]
}

// task asks for a look at one object, or at those that depend on one. The zero task asks
// for a look at all.
type task struct {
	Object, DependentsOf store.Key
}

// New returns a provisioner, and adds its index to the registry.
func New(cfg Config) *Provisioner {
	p := &Provisioner{cfg: cfg}
	p.queue = work.New(work.Config[task]{Name: "certificates", Workers: 8, Log: cfg.Log, Handle: p.handle})
	for _, collection := range []string{services, secrets, configMaps} {
		cfg.Registry.Index(collection, func(obj *unstructured.Unstructured) []store.IndexEntry {
			if on, ok := dependency(collection, obj); ok {
				return []store.IndexEntry{{Index: index, Value: indexValue(on)}}
			}
			return nil
		})
	}
	return p
}

// dependency returns what an object depends on, if it concerns this package.
func dependency(collection string, obj *unstructured.Unstructured) (store.Key, bool) {
	named := func(collection, key string) (store.Key, bool) {
		name, ok := annotation(obj, key)
		return keyOf(collection, obj.GetNamespace(), name), ok
	}
	switch {
	case collection == services:
		return named(secrets, wantsSecret)
	case collection == configMaps:
		value, _ := annotation(obj, wantsBundle)
		return caKey(), isTrue(value)
	case obj.Object["type"] == string(corev1.SecretTypeServiceAccountToken):
		return named(accounts, corev1.ServiceAccountNameKey)
	}
	return named(services, issuedFor)
}

// annotation spares each write the copy that GetAnnotations makes.
func annotation(obj *unstructured.Unstructured, key string) (string, bool) {
	value, ok, _ := unstructured.NestedString(obj.Object, "metadata", "annotations", key)
	return value, ok
}

func isTrue(value string) bool { return strings.EqualFold(strings.TrimSpace(value), "true") }

func keyOf(collection, namespace, name string) store.Key {
	return store.Key{Collection: collection, ID: registry.ID(namespace, name)}
}

// indexValue fits in an index whatever an annotation holds, and keeps any real key whole.
func indexValue(key store.Key) string { return fmt.Sprintf("%+.340q", key) }

func indexed(record *store.Record) bool {
	return record != nil && slices.ContainsFunc(record.Indexes, func(e store.IndexEntry) bool { return e.Index == index })
}

// Run provisions until ctx ends.
func (p *Provisioner) Run(ctx context.Context) error {
	lookAtAll := func() { p.queue.Add(task{}) }
	serviceCA, err := mirror.Load(ctx, p.cfg.Store, caCollection, func([]mirror.Change) { lookAtAll() })
	if err != nil {
		return err
	}
	resync := func(context.Context) error {
		lookAtAll()
		return nil
	}
	servingCA := func(ctx context.Context) error {
		for ctx.Err() == nil {
			rotated := p.cfg.Keys.Rotated()
			lookAtAll()
			select {
			case <-rotated:
			case <-ctx.Done():
			}
		}
		return nil
	}
	return controller.Run(ctx, p.queue.Run, serviceCA.Run, servingCA, controller.OnChange(p.cfg.Store, resync, p.changed))
}

// changed reads only headers.
func (p *Provisioner) changed(e *store.Event) {
	if indexed(e.New) {
		p.queue.Add(task{Object: e.Key})
	}
	// A Secret that goes may have been in the way of a Service's.
	collection := e.Key.Collection
	if collection == accounts || collection == secrets && e.New == nil || collection != configMaps && (indexed(e.Old) || indexed(e.New)) {
		p.queue.Add(task{DependentsOf: e.Key})
	}
}

func (p *Provisioner) handle(ctx context.Context, t task) error {
	if t.Object != (store.Key{}) {
		if err := p.examine(ctx, t.Object); !errors.Is(err, errGone) {
			return err
		}
		return nil
	}
	value := ""
	if t != (task{}) {
		value = indexValue(t.DependentsOf)
	}
	for hit, err := range controller.Scan(ctx, p.cfg.Store, index, value, value) {
		if err != nil {
			return err
		}
		p.queue.Add(task{Object: hit.Key})
	}
	return nil
}

func (p *Provisioner) examine(ctx context.Context, key store.Key) error {
	switch key.Collection {
	case services:
		return p.certifyService(ctx, key)
	case configMaps:
		return p.injectBundle(ctx, key)
	}
	secret, err := get[corev1.Secret](ctx, p, key)
	if err != nil {
		return err
	}
	if secret.typed.Type == corev1.SecretTypeServiceAccountToken {
		return p.fillToken(ctx, secret)
	}
	return p.retireIfUnwanted(ctx, secret)
}
