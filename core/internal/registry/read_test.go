package registry_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/outrigger-project/outrigger/core/internal/object"
	"github.com/outrigger-project/outrigger/core/internal/object/objecttest"
	"github.com/outrigger-project/outrigger/core/internal/registry"
	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/store"
)

// served returns what clients get for every link: with its type, and without.
func (e *env) served() (all []map[string]any) {
	selection, err := registry.Select(e.version("v1"), "", "", "")
	e.Must(err)
	_, err = e.Registry.List(e.Context(), selection, registry.Cursor{}, 0, func(item registry.Item) error {
		for _, encode := range []func([]byte) ([]byte, error){item.AppendJSON, item.AppendUntyped} {
			text, err := encode(nil)
			e.Must(err)
			content, complaints, err := object.ParseJSON(text)
			if err != nil || complaints != nil {
				return fmt.Errorf("read %s: complaints %q, error %w", text, complaints, err)
			}
			all = append(all, content)
		}
		return nil
	})
	e.Must(err)
	return all
}

func TestRead_CopiesTheBytesThatDecodingWouldGive(t *testing.T) {
	const n = 100
	test(t, func(e *env) {
		for seed := range uint64(n) {
			s := objecttest.New(seed)
			link := e.link(fmt.Sprintf("metadata: {name: n%d}", seed))
			link.SetAnnotations(map[string]string{"note": s.Text()})
			link.Object["spec"] = map[string]any{"free": s.Object(3), "peer": s.Text(), "up": objecttest.Pick[any](s, true, nil), "typo": s.Value(1)}
			e.ok(e.Registry.Create(e.Context(), e.Ref(link), link, options{}))
		}
		copied := e.served()
		// This changes the fingerprint, and nothing that a reader sees.
		e.redescribe(func(r *installers.Resource) { r.Versions[0].SelectableFields = nil })
		if diff := cmp.Diff(e.served(), copied); diff != "" || len(copied) != 2*n {
			e.Errorf("%d readings; -decoded +copied:\n%s", len(copied), diff)
		}
	})
}

func TestRead_FollowsTheSchemaOfToday(t *testing.T) {
	test(t, func(e *env) {
		e.ok(e.create("spec: {peer: b}"))
		e.redescribe(func(r *installers.Resource) {
			r.Versions[0].Schema = func() ([]byte, error) {
				return []byte(`{"type":"object","properties":{"spec":{"type":"object","properties":{
					"mtu":{"type":"integer","maximum":100},"up":{"type":"boolean","default":true}}}}}`), nil
			}
		})
		e.WantIdle(func() { e.want(&obj{Object: e.served()[0]}, "spec", "{mtu: 1500, up: true}") })
		e.want(e.ok(e.patch("", "spec: {up: false}")), "spec.mtu", "1500") // what is unchanged may break the schema
	})
}

func TestRead_DistrustsAConversion(t *testing.T) {
	test(t, func(e *env) {
		stored := e.ok(e.create("spec: {}"))
		getThrough := func(convert func([]*obj) ([]*obj, error)) (*obj, error) {
			e.redescribe(func(r *installers.Resource) {
				r.Hooks.Convert = func(_ context.Context, objs []*obj, _ string) ([]*obj, error) { return convert(objs) }
			})
			return e.Registry.Get(e.Context(), e.Ref(e.link("apiVersion: net.test/v2")))
		}
		got, err := getThrough(func(objs []*obj) ([]*obj, error) {
			return []*obj{e.merged(objs[0], "metadata: {name: b, uid: b, labels: {a: b}}, spec: {typo: 1}")}, nil
		})
		if diff := cmp.Diff(e.merged(stored, "apiVersion: net.test/v2, metadata: {labels: {a: b}}"), got); err != nil || diff != "" {
			e.Errorf("error %v\n%s", err, diff)
		}
		for text, convert := range map[string]func([]*obj) ([]*obj, error){
			"got 0 back":      func([]*obj) ([]*obj, error) { return nil, nil },
			"came back empty": func([]*obj) ([]*obj, error) { return []*obj{nil}, nil },
			"a hook's bug":    func([]*obj) ([]*obj, error) { return nil, errors.New("a hook's bug") },
		} {
			_, err := getThrough(convert)
			e.wantStatus(err, 500, text)
		}
	})
}

func TestList_PagesThroughOneSnapshot(t *testing.T) {
	test(t, func(e *env) {
		for _, name := range []string{"b", "d", "f"} {
			e.ok(e.create("metadata: {name: " + name + "}"))
		}
		selection, err := registry.Select(e.version("v1"), "lab", "", "")
		e.Must(err)
		first, cursor := e.page(selection, registry.Cursor{}, 1)
		e.ok(e.create("metadata: {name: c}"))
		e.Delete(e.link("metadata: {name: d}"), "")
		remaining, err := e.Registry.Remaining(e.Context(), selection, cursor)
		rest, end := e.page(selection, cursor, 2)
		if got := slices.Concat(first, rest); !slices.Equal(got, []string{"lab/b", "lab/d", "lab/f"}) || remaining != 2 || err != nil || end != (registry.Cursor{At: cursor.At}) {
			e.Errorf("listed %q up to %v, with %d remaining after the first (%v)", got, end, remaining, err)
		}
	})
}

func TestList_LeavesOutADamagedObjectWithAWarning(t *testing.T) {
	test(t, func(e *env) {
		e.ok(e.create("spec: {peer: to-be-damaged}"))
		e.ok(e.create("metadata: {name: b}"))
		e.Damage("to-be-damaged")
		info, n := &request.Info{}, 0
		e.Must(e.Registry.Each(request.NewContext(e.Context(), info), e.version("v1"), "", func(*obj) error {
			n++
			return nil
		}))
		if want := []string{"links.net.test/lab/a is unreadable, and was left out"}; n != 1 || !slices.Equal(info.Warnings(), want) {
			e.Errorf("%d objects, warnings %q", n, info.Warnings())
		}
	})
}

func TestReach_WaitsALittleForAVersionToCome(t *testing.T) {
	test(t, func(e *env) {
		latest, err := e.Registry.Latest(e.Context())
		e.Must(err)
		e.Must(e.Registry.Reach(e.Context(), latest))
		if err := e.Registry.Reach(e.Context(), latest+1); !apierrors.HasStatusCause(err, metav1.CauseTypeResourceVersionTooLarge) {
			e.Errorf("Reach = %v, want the version to be too large", err)
		}
		time.AfterFunc(time.Second, func() { e.ok(e.create("")) })
		e.Must(e.Registry.Reach(e.Context(), latest+store.MaxOps))
		e.Settle()
	})
}
