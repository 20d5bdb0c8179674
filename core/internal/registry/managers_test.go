package registry_test

import (
	"context"
	"slices"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/outrigger-project/outrigger/core/internal/registry"
	"github.com/outrigger-project/outrigger/installers"
)

// wantOwners checks who owns the fields of a name, as "manager/subresource".
func (e *env) wantOwners(field string, want ...string) {
	e.Helper()
	var got []string
	for _, entry := range e.get().GetManagedFields() {
		if strings.Contains(entry.FieldsV1.String(), `"f:`+field+`"`) {
			got = append(got, strings.TrimSuffix(entry.Manager+"/"+entry.Subresource, "/"))
		}
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		e.Errorf("%s is owned by %q, want %q", field, got, want)
	}
}

func TestApply_MergesListsByKeyAndDropsWhatIsNoLongerApplied(t *testing.T) {
	test(t, func(e *env) {
		if result, err := e.apply("one", "spec: {mtu: 9000, up: true, ports: [{name: a, number: 9007199254740993}, {name: b}]}"); err != nil || !result.Created {
			e.Fatalf("Apply = %v, %v; want a create", result, err)
		}
		e.ok(e.apply("two", "spec: {up: true, ports: [{name: c}]}"))
		e.wantOwners("up", "one", "two")
		link := e.ok(e.apply("one", "spec: {ports: [{name: a, number: 9007199254740993}]}"))
		e.want(link, "spec", "{mtu: 1500, up: true, ports: [{name: a, number: 9007199254740993}, {name: c}]}")
		e.wantOwners("up", "two")
		e.wantOwners("mtu")
	})
}

func TestApply_ConflictsUnlessForced(t *testing.T) {
	test(t, func(e *env) {
		e.ok(e.create("spec: {up: true}"))
		e.refused(409, `conflict with "outrigger" using net.test/v1: .spec.up`, func() (*registry.Result, error) { return e.apply("one", "spec: {up: false}") })
		e.ok(e.Registry.Apply(e.Context(), e.ref(""), e.link("spec: {up: false}"), options{FieldManager: "one", Force: true}))
		e.wantOwners("up", "one")
		e.ok(e.Registry.Update(e.Context(), e.ref(""), e.merging("spec: {up: true}"), options{FieldManager: "editor"}))
		e.wantOwners("up", "editor")
	})
}

func TestApply_KnowsAFieldUnderItsNameInEachVersion(t *testing.T) {
	const inV2 = "apiVersion: net.test/v2, spec: {remote: b}"
	test(t, func(e *env) {
		e.ok(e.apply("old", "spec: {peer: a}"))
		e.refused(409, ".spec.peer", func() (*registry.Result, error) { return e.apply("new", inV2) })
		e.ok(e.apply("old", "spec: {}"))
		e.want(e.ok(e.apply("new", inV2)), "spec.remote", "b")
		e.want(e.get(), "spec.peer", "b")

		e.redescribe(func(r *installers.Resource) {
			r.Hooks.Convert = func(context.Context, []*obj, string) ([]*obj, error) {
				return nil, apierrors.NewServiceUnavailable("the plugin is down")
			}
		})
		e.refused(503, "the plugin is down", func() (*registry.Result, error) { return e.apply("old", "spec: {up: true}") })
		e.ok(e.patch("", "spec: {up: true}"))
		e.wantOwners("remote", "new")

		e.redescribe(func(r *installers.Resource) { r.Versions = r.Versions[:1] })
		e.want(e.ok(e.apply("old", "spec: {peer: c}")), "spec.peer", "c")
	})
}

func TestApply_OwnsOnlyItsSideOfStatus(t *testing.T) {
	test(t, func(e *env) {
		applyStatus := func() (*registry.Result, error) {
			return e.Registry.Apply(e.Context(), e.ref("status"), e.link("spec: {up: false}, status: {selector: b}"), options{FieldManager: "agent"})
		}
		e.refused(404, "not found", applyStatus)
		e.want(e.ok(e.apply("user", "spec: {up: true}, status: {selector: a}")), "status", "null")
		e.want(e.ok(applyStatus()), "spec.up", "true")
		e.wantOwners("up", "user")
		e.wantOwners("selector", "agent/status")
	})
}

func TestApply_RefusesBadConfigurationsAsTheClientsFault(t *testing.T) {
	test(t, func(e *env) {
		e.ok(e.create(""))
		for patch, code := range map[string]int32{
			"spec: {typo: 1}": 400, "spec: {mtu: big}": 400, "spec: {ports: [{number: 1}]}": 400, "spec: {ports: [{name: a}, {name: a}]}": 400,
			"apiVersion: net.test/v2": 400, "kind: null": 400, "metadata: {name: b}": 400, "metadata: {managedFields: [7]}": 400,
			"metadata: {resourceVersion: '1'}": 409, "metadata: {uid: other}": 422, "spec: {mtu: 1}": 422,
		} {
			e.refused(code, "", func() (*registry.Result, error) {
				return e.Registry.Apply(e.Context(), e.ref(""), e.link(patch), options{FieldManager: "user"})
			})
		}
	})
}

func TestApply_ValidatesANullThatOtherWritesDrop(t *testing.T) {
	test(t, func(e *env) {
		config := func(spec string) *obj {
			return e.Parse("{apiVersion: net.test/v1, kind: Link, metadata: {name: a, creationTimestamp: null}, status: null, spec: " + spec + "}")
		}
		apply := func(spec string) (*registry.Result, error) {
			return e.Registry.Apply(e.Context(), e.ref(""), config(spec), options{FieldManager: "user"})
		}
		e.want(e.ok(e.Registry.Create(e.Context(), e.ref(""), config("{peer: null}"), options{})), "spec", "{mtu: 1500}")
		e.refused(422, "spec.peer in body must be of type string", func() (*registry.Result, error) { return apply("{peer: null}") })
		e.refused(422, "spec.ports in body must be of type array", func() (*registry.Result, error) { return apply("{ports: null}") })
		e.ok(e.delete(metav1.DeleteOptions{}))
		e.want(e.ok(apply("{mtu: null, free: {a: null}}")), "spec", "{mtu: 1500, free: {a: null}}")
	})
}

func TestApply_MergesBuiltInKinds(t *testing.T) {
	const configMap = "apiVersion: v1, kind: ConfigMap, "
	test(t, func(e *env) {
		e.ok(e.apply("one", configMap+"data: {a: '1'}, metadata: {finalizers: [net.test/a]}"))
		again := func() *obj {
			return e.ok(e.apply("two", configMap+"data: {b: '2'}, metadata: {finalizers: [net.test/b]}"))
		}
		e.want(again(), "data", "{a: '1', b: '2'}")
		e.Settle()
		e.WantIdle(func() { e.want(again(), "metadata.finalizers", "[net.test/a, net.test/b]") })
	})
}

func TestUpdate_LetsAClientRewriteManagedFieldsButNotBreakThem(t *testing.T) {
	const entry = "{operation: Apply, apiVersion: net.test/v1, fieldsType: FieldsV1, fieldsV1: {'f:spec': {'f:up': {}}}, manager: "
	test(t, func(e *env) {
		e.ok(e.apply("one", "spec: {up: true}"))
		for _, ignored := range []string{"null", "[]", "[{operation: Guess}]"} {
			e.ok(e.patch("", "metadata: {managedFields: "+ignored+"}"))
			e.wantOwners("up", "one")
		}
		for _, mistyped := range []string{"[7]", "[{manager: 7}]"} {
			e.refused(400, "managedFields", func() (*registry.Result, error) { return e.patch("", "metadata: {managedFields: "+mistyped+"}") })
		}
		e.refused(422, "managedFields[0].manager", func() (*registry.Result, error) {
			return e.patch("", "metadata: {managedFields: ["+entry+strings.Repeat("x", 200)+"}]}")
		})
		e.ok(e.patch("", "metadata: {managedFields: ["+entry+"two}]}"))
		e.wantOwners("up", "two")
		e.want(e.ok(e.patch("", "metadata: {managedFields: [{}]}")), "metadata.managedFields", "null")
	})
}

func TestScale_ReadsAndWritesThroughItsPaths(t *testing.T) {
	test(t, func(e *env) {
		scale := func(patch string) func() (*registry.Result, error) {
			return func() (*registry.Result, error) {
				return e.Registry.UpdateScale(e.Context(), e.ref("scale"), e.merging(patch), options{FieldManager: "scaler"})
			}
		}
		apply := func(force bool) (*registry.Result, error) {
			config := e.link("apiVersion: autoscaling/v1, kind: Scale, spec: {replicas: 5}")
			return e.Registry.ApplyScale(e.Context(), e.ref("scale"), config, options{FieldManager: "applier", Force: force})
		}
		e.ok(e.create("spec: {replicas: 1}"))
		e.ok(e.patch("status", "status: {replicas: 2, selector: a=b}"))
		got := e.ok(scale("spec: {replicas: 3}, status: {replicas: 9}")())
		e.want(got, "status", "{replicas: 2, selector: a=b}")
		e.want(got, "metadata.resourceVersion", "'"+e.get().GetResourceVersion()+"'")
		e.want(e.get(), "spec", "{mtu: 1500, replicas: 3}")

		e.refused(422, "non-negative", scale("spec: {replicas: -1}"))
		e.refused(400, "replicas", scale("spec: {replicas: many}"))
		e.refused(409, "has been modified", scale("metadata: {resourceVersion: '1'}"))
		e.refused(409, "UID", scale("metadata: {uid: other}"))
		e.refused(409, `conflict with "scaler"`, func() (*registry.Result, error) { return apply(false) })
		e.want(e.ok(apply(true)), "spec.replicas", "5")
	})
}
