package history

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/outrigger-project/outrigger/core/internal/controller/controllertest"
	"github.com/outrigger-project/outrigger/core/internal/registry"
	"github.com/outrigger-project/outrigger/store"
)

func TestRead_CountsOnlyChangesOfContent(t *testing.T) {
	test(t, setup{}, func(e *env) {
		created := time.Now()
		e.set("a/x", "dim")
		e.Pass(time.Hour)
		e.author = "controller"
		for i := range 2 * maxVersions {
			e.edit("a/x", func(obj *unstructured.Unstructured) { obj.Object["status"] = int64(i) })
		}
		e.edit("a/x", func(obj *unstructured.Unstructured) { obj.SetFinalizers([]string{"example.com/hold"}) })
		e.author = "bob"
		e.edit("a/x", func(obj *unstructured.Unstructured) { obj.SetLabels(map[string]string{"room": "hall"}) })
		e.wantKept("a/x", "2:bob:dim 1:ann:dim")

		const content = `{"apiVersion":"example.com/v1","kind":"Lamp","metadata":{"name":"x","namespace":"a"},"spec":"dim"}`
		versions := e.read("a/x", "").Versions
		if first := versions[1]; string(first.Object) != content || first.Operation != Create || !first.Time.Equal(created) {
			t.Errorf("the first version is a %s at %s of %s", first.Operation, first.Time, first.Object)
		}
		if second := versions[0]; second.Operation != Update || !second.Time.Equal(time.Now()) {
			t.Errorf("the second version is a %s at %s", second.Operation, second.Time)
		}
	})
}

func TestRead_CreditsADeletionToWhoAskedForIt(t *testing.T) {
	test(t, setup{}, func(e *env) {
		e.set("a/x", "on")
		e.edit("a/x", func(obj *unstructured.Unstructured) { obj.SetFinalizers([]string{"example.com/hold"}) })
		for _, e.author = range []string{"bob", "cleo"} {
			e.remove("a/x")
		}
		e.want("a/x", "1:ann:on")
		e.edit("a/x", func(obj *unstructured.Unstructured) { obj.SetFinalizers(nil) })
		e.wantKept("a/x", "2:bob:Delete 1:ann:on")
	})
}

func TestRead_TakesATransactionAsOneChange(t *testing.T) {
	test(t, setup{}, func(e *env) {
		e.set("a/x", "1")
		e.set("a/y", "old")
		old := e.read("a/y", "").UID
		e.Must(e.transact(func(v *registry.View) error {
			return errors.Join(e.setIn(v, "a/x", "unseen"), e.setIn(v, "a/x", "2"), e.removeIn(v, "a/y"), e.setIn(v, "a/y", "new"))
		}))
		e.wantKept("a/x", "2:ann:2 1:ann:1")
		e.wantKept("a/y", "1:ann:new")
		if got := e.summary(e.read("a/y", old)); got != "2:ann:Delete 1:ann:old" {
			t.Errorf("the replaced object has %q", got)
		}
	})
}

func TestRead_BlamesNobodyForADeletionWithoutAReceipt(t *testing.T) {
	test(t, setup{}, func(e *env) {
		e.set("a/x", "on")
		e.set("a/y", "on")
		e.Must(e.transact(func(v *registry.View) error {
			for i := range store.MaxOps - 1 {
				v.Require(store.Key{Collection: "server:filler", ID: strconv.Itoa(i)}, store.Absent)
			}
			return e.removeIn(v, "a/x")
		}))
		e.remove("a/y")
		e.wantKept("a/x", "2::Delete 1:ann:on")
		e.want("a/y", "2:ann:Delete 1:ann:on")
	})
}

func TestRead_ShowsARevertAsTheNextVersion(t *testing.T) {
	test(t, setup{}, func(e *env) {
		key := e.lamp("a/x").Key()
		revert := func(change func()) {
			before, err := e.Store.Get(e.Context(), key)
			e.Must(err)
			change()
			op := store.Op{Action: store.Put, Key: key, Value: before.Value}
			replaced, err := e.Store.Get(e.Context(), key)
			if err == nil {
				op.If = replaced.Version
			}
			e.Registry.Sign(e.signedIn(), &op.Value, replaced)
			e.ok(e.Store.Commit(e.Context(), []store.Op{op}))
		}
		e.set("a/x", "on")
		revert(func() { e.set("a/x", "off") })
		revert(func() { e.remove("a/x") })
		revert(func() { e.remove("a/x"); e.set("a/x", "usurper") })
		e.wantKept("a/x", "7:ann:on 6:ann:Delete 5:ann:on 4:ann:Delete 3:ann:on 2:ann:off 1:ann:on")
	})
}

func TestRead_ShowsWhatIsLostAsAGap(t *testing.T) {
	test(t, setup{}, func(e *env) {
		e.set("a/x", "1", "2")
		e.set("a/y", "1", "2")
		e.Must(e.Save(e.Context()))
		e.set("a/x", "3", "4")
		e.remove("a/y")
		e.forget()
		e.set("a/x", "5")
		e.wantKept("a/x", "5:ann:5 4:ann:4 1:ann:1")
		e.want("a/y", "3::Delete 1:ann:1")
	})
}

func TestRead_BoundsItsReply(t *testing.T) {
	test(t, setup{}, func(e *env) {
		for i := range maxVersions + 5 {
			e.set("a/many", strconv.Itoa(i))
		}
		for i := range 10 {
			e.set("a/large", strings.Repeat(strconv.Itoa(i), 1<<20))
		}
		for id, want := range map[string]int{"a/many": maxVersions, "a/large": maxContent >> 20} {
			if got := e.read(id, "").Versions; len(got) != want || got[0].Revision-got[want-1].Revision != uint64(want-1) {
				t.Errorf("%s has %d versions, want the last %d", id, len(got), want)
			}
		}
	})
}

func TestRead_ConvertsAndOutlastsABrokenConversion(t *testing.T) {
	test(t, setup{}, func(e *env) {
		var failure error
		lamps := controllertest.Kind("Lamp", "lamps")
		lamps.Versions = append(lamps.Versions, lamps.Versions[0])
		lamps.Versions[1].Name = "v2"
		lamps.Hooks.Convert = func(_ context.Context, objs []*unstructured.Unstructured, _ string) ([]*unstructured.Unstructured, error) {
			objs[0].Object["spec"] = fmt.Sprint(objs[0].Object["spec"], "!")
			return objs, failure
		}
		lights := controllertest.Kind("Light", "lights")
		lights.Group, lights.StoredAs, lights.Hooks = "other.example.com", lamps.GroupResource(), lamps.Hooks
		e.Describe("lamps", lamps, lights)
		e.set("a/x", "1", "2")
		read := func(gvr schema.GroupVersionResource) (string, error) {
			h, err := e.Read(e.Context(), Query{Ref: registry.Ref{Version: e.Catalog.Table().Served(gvr), Namespace: "a", Name: "x"}})
			return e.summary(h), err
		}
		v2, alias := lamps.GroupResource().WithVersion("v2"), lights.GroupResource().WithVersion("v1")
		for _, gvr := range []schema.GroupVersionResource{v2, alias} {
			if got, err := read(gvr); got != "2:ann:2! 1:ann:1!" {
				t.Errorf("%s gives %q, %v", gvr, got, err)
			}
		}
		failure = errors.New("the plugin is down")
		if got, err := read(v2); got != "2:ann:2 1:ann:1" {
			t.Errorf("v2 gives %q, %v; want what is stored", got, err)
		}
		if got, err := read(alias); !apierrors.IsInternalError(err) {
			t.Errorf("another resource gives %q, %v; want nothing of the stored one", got, err)
		}
	})
}
