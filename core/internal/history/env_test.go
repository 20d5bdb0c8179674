package history

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/outrigger-project/outrigger/core/internal/catalog"
	"github.com/outrigger-project/outrigger/core/internal/controller/controllertest"
	"github.com/outrigger-project/outrigger/core/internal/registry"
	"github.com/outrigger-project/outrigger/core/internal/registry/registrytest"
	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/store"
	"github.com/outrigger-project/outrigger/store/bolt"
)

// env is a Keeper on a real store, in a synctest bubble, with the namespace "a" and the
// kind Lamp. Its methods name a lamp as "namespace/name".
type env struct {
	*controllertest.Env
	*Keeper
	author string
	random *rand.ChaCha8
}

type setup struct {
	size  int
	store bolt.Options
}

func test(t *testing.T, s setup, run func(*env)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		base := registrytest.NewWith(t, s.store)
		e := &env{Env: &controllertest.Env{Env: base, T: t, Log: base.Log}, author: "ann", random: rand.NewChaCha8([32]byte{})}
		e.Keeper = e.keeper(cmp.Or(s.size, 4<<20))
		e.Describe("lamps", controllertest.Kind("Lamp", "lamps"))
		e.addNamespace("a")
		run(e)
	})
}

func (e *env) keeper(size int) *Keeper {
	return New(Config{Store: e.Store, Registry: e.Registry, Size: size, Unlocked: func(context.Context) error { return nil }, Log: e.Log})
}

func (e *env) signedIn() context.Context {
	return request.NewContext(e.Context(), &request.Info{User: &request.User{Name: e.author}})
}

func (e *env) addNamespace(name string) {
	e.Create(`{apiVersion: v1, kind: Namespace, metadata: {name: ` + name + `}}`)
}

func (e *env) removeNamespace(name string) {
	e.Helper()
	ref, _ := e.Registry.RefAt(store.Key{Collection: catalog.Namespaces, ID: name})
	e.ok(e.Registry.Delete(e.Context(), ref, metav1.DeleteOptions{}, registry.Options{}))
}

func (e *env) ok(_ any, err error) {
	e.Helper()
	e.Must(err)
}

func (e *env) lamp(id string) registry.Ref {
	ref, _ := e.Registry.RefAt(store.Key{Collection: "lamps.example.com", ID: id})
	return ref
}

// setIn creates or changes a lamp.
func (e *env) setIn(v *registry.View, id, spec string) error {
	ref := e.lamp(id)
	_, err := v.Update(e.signedIn(), ref, func(obj *unstructured.Unstructured) (*unstructured.Unstructured, error) {
		obj.Object["spec"] = spec
		return obj, nil
	}, registry.Options{})
	if apierrors.IsNotFound(err) {
		obj := e.Parse(`{apiVersion: example.com/v1, kind: Lamp, metadata: {name: "` + ref.Name + `"}}`)
		obj.Object["spec"] = spec
		_, err = v.Create(e.signedIn(), ref, obj, registry.Options{})
	}
	return err
}

func (e *env) removeIn(v *registry.View, id string) error {
	_, err := v.Delete(e.signedIn(), e.lamp(id), metav1.DeleteOptions{}, registry.Options{})
	return err
}

func (e *env) transact(build func(*registry.View) error) error {
	return e.Registry.Transact(e.signedIn(), false, build)
}

func (e *env) set(id string, specs ...string) {
	e.Helper()
	for _, spec := range specs {
		e.Must(e.transact(func(v *registry.View) error { return e.setIn(v, id, spec) }))
	}
}

func (e *env) remove(id string) {
	e.Helper()
	e.Must(e.transact(func(v *registry.View) error { return e.removeIn(v, id) }))
}

func (e *env) edit(id string, change func(*unstructured.Unstructured)) {
	e.Helper()
	e.ok(e.Registry.Update(e.signedIn(), e.lamp(id), func(obj *unstructured.Unstructured) (*unstructured.Unstructured, error) {
		change(obj)
		return obj, nil
	}, registry.Options{}))
}

// noise returns text that compresses to three quarters at best.
func (e *env) noise(size int) string {
	data := make([]byte, size*3/4)
	_, _ = e.random.Read(data)
	return base64.RawStdEncoding.EncodeToString(data)
}

// read returns nil if there is no history.
func (e *env) read(id string, uid types.UID) *History {
	e.Helper()
	h, err := e.Read(e.Context(), Query{Ref: e.lamp(id), UID: uid, Deleted: true})
	if !apierrors.IsNotFound(err) {
		e.Must(err)
	}
	return h
}

// summary gives each version as revision:author:spec, with the spec cut short, or
// as revision:author:Delete.
func (e *env) summary(h *History) string {
	if h == nil {
		return ""
	}
	var all []string
	for _, v := range h.Versions {
		lamp := struct{ Spec string }{string(v.Operation)}
		if v.Object != nil {
			e.Must(json.Unmarshal(v.Object, &lamp))
		}
		all = append(all, fmt.Sprintf("%d:%s:%.8s", v.Revision, v.Author, lamp.Spec))
	}
	return strings.Join(all, " ")
}

func (e *env) want(id, want string) {
	e.Helper()
	if got := e.summary(e.read(id, "")); got != want {
		e.Errorf("the history of %s is %q, want %q", id, got, want)
	}
}

// wantKept is want, from the log and then from the segments alone.
func (e *env) wantKept(id, want string) {
	e.Helper()
	e.want(id, want)
	e.Must(e.Save(e.Context()))
	e.forget()
	e.want(id, want)
}

func (e *env) version() store.Version {
	e.Helper()
	v, err := e.Store.Version(e.Context())
	e.Must(err)
	return v
}

func (e *env) forget() { e.Must(e.Store.Forget(e.Context(), e.version())) }

func (e *env) stock() inventory {
	e.Helper()
	all, err := e.takeStock(e.Context())
	e.Must(err)
	return all
}

// run starts the Keeper, and lets no time pass.
func (e *env) run() { e.Start(e.Run) }

func (e *env) catchUp() { e.Pass(time.Duration(0)) }
