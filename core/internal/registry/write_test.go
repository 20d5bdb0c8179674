package registry_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/outrigger-project/outrigger/core/internal/object"
	"github.com/outrigger-project/outrigger/core/internal/registry"
	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/store"
)

func TestCreate_PrunesDefaultsAndOwnsTheSystemFields(t *testing.T) {
	test(t, func(e *env) {
		sent := e.link(`metadata: {uid: mine, generation: 7, selfLink: /a, creationTimestamp: "1999-01-01T00:00:00Z",
			deletionTimestamp: "1999-01-01T00:00:00Z"}, spec: {typo: 1, free: {max: 9223372036854775807, odd: 9007199254740993}}, status: {replicas: 1}`)
		unchanged := sent.DeepCopy()
		created := e.ok(e.Registry.Create(e.Context(), e.Ref(sent), sent, options{}))
		if diff := cmp.Diff(created, e.get()) + cmp.Diff(unchanged, sent); diff != "" {
			e.Error(diff)
		}
		e.want(created, "spec", "{mtu: 1500, free: {max: 9223372036854775807, odd: 9007199254740993}}")
		e.want(created, "metadata.generation", "1")
		for _, path := range []string{"status", "metadata.selfLink", "metadata.deletionTimestamp"} {
			e.want(created, path, "null")
		}
		if len(created.GetUID()) != 36 || !created.GetCreationTimestamp().Time.Equal(time.Now()) {
			e.Errorf("metadata = %v", created.Object["metadata"])
		}
		e.refused(409, "already exists", func() (*registry.Result, error) { return e.create("") })
	})
}

func TestCreate_RefusesBadObjects(t *testing.T) {
	var owners []string
	for i := range 101 {
		owners = append(owners, fmt.Sprintf("{apiVersion: v1, kind: A, name: a, uid: u%d}", i))
	}
	deep := strings.Repeat("{a: ", object.MaxDepth-4) + "1" + strings.Repeat("}", object.MaxDepth-4)
	test(t, func(e *env) {
		for patch, want := range map[string]struct {
			code int32
			text string
		}{
			"kind: Wire":                       {400, "the kind in the data (Wire)"},
			"apiVersion: [v1]":                 {400, "the API version in the data"},
			"metadata: 7":                      {400, "ObjectMeta"},
			"metadata: {namespace: other}":     {400, "does not match the namespace"},
			"metadata: {resourceVersion: '1'}": {400, "should not be set"},
			"metadata: {labels: {a: 1}}":       {400, "labels"},
			"metadata: {managedFields: 1}":     {400, "must be a list"},
			"metadata: {name: null}":           {422, "name or generateName is required"},
			"metadata: {name: a/b}":            {422, "metadata.name"},
			"metadata: {labels: {a: '*'}}":     {422, "metadata.labels"},
			"spec: {mtu: 1}":                   {422, "spec.mtu"},
			"spec: 7":                          {422, "must be of type object"},
			"spec: {replicas: 4294967296}":     {422, "32 bits"},

			"spec: {ports: [{name: a}, {name: a}]}":                            {422, "Duplicate"},
			"spec: {free: " + deep + "}":                                       {400, "nested more than"}, // with its managedFields
			"spec: {peer: " + strings.Repeat("x", store.MaxBytes/2) + "}":      {413, "the limit is"},     // with its header
			"metadata: {ownerReferences: [" + strings.Join(owners, ",") + "]}": {422, "at most 100"},

			`metadata: {ownerReferences: [{apiVersion: v1, kind: A, name: a, uid: "\0"}]}`: {400, "NUL"},
		} {
			e.refused(want.code, want.text, func() (*registry.Result, error) {
				return e.Registry.Create(e.Context(), registry.Ref{Version: e.version("v1"), Namespace: "lab"}, e.link(patch), options{})
			})
		}
	})
}

func TestCreate_GeneratesANameThatLeadsBackToItsObject(t *testing.T) {
	test(t, func(e *env) {
		e.redescribe(func(r *installers.Resource) { r.NameRule = installers.PathSegment })
		created := e.ok(e.create("metadata: {name: null, generateName: a" + strings.Repeat("é", 40) + "}"))
		stored, err := e.Registry.Get(e.Context(), e.Ref(created))
		e.Must(err)
		if _, err := e.Registry.Get(e.Context(), e.Ref(stored)); err != nil {
			e.Errorf("the object calls itself %q: %v", stored.GetName(), err)
		}
	})
}

func TestCreate_DropsRepeatedOwners(t *testing.T) {
	const a, b = "{apiVersion: v1, kind: A, name: a, uid: a},", "{apiVersion: v1, kind: A, name: b, uid: b},"
	test(t, func(e *env) {
		created := e.ok(e.create("metadata: {ownerReferences: [" + strings.Repeat(a+b, 101) + "]}"))
		e.want(created, "metadata.ownerReferences", "["+a+b+"]")
	})
}

func TestCreate_TreatsUnknownAndDuplicateFieldsAsAsked(t *testing.T) {
	complaints := []string{`duplicate field "spec"`, `unknown field "metadata.typo"`, `unknown field "typo"`}
	test(t, func(e *env) {
		for _, kind := range []string{"", "apiVersion: v1, kind: ConfigMap,"} {
			sent := e.link(kind + "metadata: {typo: 1}, typo: 1")
			for mode, want := range map[string][]string{"": complaints, "Warn": complaints, "Ignore": nil, "Strict": nil} {
				info := &request.Info{}
				opts := options{FieldValidation: mode, Complaints: complaints[:1], DryRun: true}
				result, err := e.Registry.Create(request.NewContext(e.Context(), info), e.Ref(sent), sent, opts)
				if mode == "Strict" {
					e.wantStatus(err, 400, "strict decoding error: "+strings.Join(complaints, ", "))
				} else {
					e.want(e.ok(result, err), "typo", "null")
				}
				if !slices.Equal(info.Warnings(), want) {
					e.Errorf("%s, %q: warnings %q, want %q", sent.GetKind(), mode, info.Warnings(), want)
				}
			}
		}
	})
}

func TestCreate_GeneratesAnotherNameIfOneIsTaken(t *testing.T) {
	test(t, func(e *env) {
		taken := ""
		e.Registry.Use(registry.Validate, func(_ context.Context, w *registry.Write) (err error) {
			if taken == "" {
				taken = w.Ref.Name
				_, err = e.create("metadata: {name: " + taken + "}")
			}
			return err
		})
		prefix := strings.Repeat("x", 70)
		if name := e.ok(e.create("metadata: {name: null, generateName: " + prefix + "}")).GetName(); name == taken || len(name) != 63 || name[:58] != prefix[:58] {
			e.Errorf("name = %s, with %s taken", name, taken)
		}
	})
}

func TestReplace_HoldsToItsPreconditions(t *testing.T) {
	test(t, func(e *env) {
		replace := func(with *obj) func() (*registry.Result, error) {
			return func() (*registry.Result, error) { return e.Registry.Replace(e.Context(), e.ref(""), with, options{}) }
		}
		e.refused(404, "not found", replace(e.link("")))
		stale := e.ok(e.create("spec: {device: eth0}"))
		current := e.ok(replace(e.merged(stale, "spec: {mtu: 9000}"))())
		e.refused(409, "has been modified", replace(stale))
		e.refused(409, "UID in precondition", replace(e.merged(current, "metadata: {uid: other}")))
		e.refused(400, "does not match the name", replace(e.merged(current, "metadata: {name: b}")))
		e.refused(422, "must be specified", replace(e.merged(current, "metadata: {resourceVersion: null}")))
		e.refused(422, "must be specified", replace(e.merged(current, "metadata: {resourceVersion: '0'}")))
		e.refused(422, "must be a number", replace(e.merged(current, "metadata: {resourceVersion: x}")))
		e.refused(422, "is immutable", replace(e.merged(current, "spec: {device: eth1}")))

		e.redescribe(func(r *installers.Resource) {
			r.Conventions = installers.Conventions{CreateOnUpdate: true, UnconditionalUpdate: true}
		})
		e.want(e.ok(replace(e.link("spec: {}"))()), "metadata.uid", "'"+string(current.GetUID())+"'")
		e.ok(e.delete(metav1.DeleteOptions{}))
		e.refused(409, "uid mismatch", replace(current))
		if result, err := replace(e.link(""))(); err != nil || !result.Created {
			e.Errorf("Replace = %v, %v; want a create", result, err)
		}
	})
}

func TestUpdate_CannotMoveOrForgeAnObject(t *testing.T) {
	test(t, func(e *env) {
		e.ok(e.create(""))
		for patch, code := range map[string]int32{
			"metadata: null": 400, "metadata: {name: b}": 400, "metadata: {namespace: b}": 400, "metadata: {resourceVersion: '1'}": 409,
			"metadata: {uid: b}": 422, `metadata: {deletionTimestamp: "2001-01-01T00:00:00Z"}`: 422,
		} {
			e.refused(code, "", func() (*registry.Result, error) { return e.patch("", patch) })
		}
	})
}

func TestUpdate_IsNotHeldToANameRuleThatCameLater(t *testing.T) {
	test(t, func(e *env) {
		link := e.ok(e.create("metadata: {name: a.b}"))
		e.redescribe(func(r *installers.Resource) { r.NameRule = installers.DNSLabel })
		e.ok(e.Registry.Update(e.Context(), e.Ref(link), e.merging("spec: {}"), options{}))
		e.refused(422, "must not contain dots", func() (*registry.Result, error) { return e.create("metadata: {name: a.c}") })
	})
}

func TestUpdate_WarnsOfANewFinalizerWithNoDomain(t *testing.T) {
	test(t, func(e *env) {
		e.ok(e.create("metadata: {finalizers: [old]}"))
		info := &request.Info{}
		add := e.merging("metadata: {finalizers: [old, new, orphan, net.test/hold]}")
		e.ok(e.Registry.Update(request.NewContext(e.Context(), info), e.ref(""), add, options{}))
		if got := info.Warnings(); len(got) != 1 || !strings.HasPrefix(got[0], `metadata.finalizers: "new": prefer a domain-qualified`) {
			e.Errorf("warnings = %q", got)
		}
	})
}

func TestUpdate_KeepsStatusApartAndCountsGenerations(t *testing.T) {
	test(t, func(e *env) {
		e.ok(e.create("spec: {}"))
		link := e.ok(e.patch("status", "metadata: {labels: {a: b}}, spec: {mtu: 9000}, status: {replicas: 1}"))
		e.want(link, "spec.mtu", "1500")
		e.want(link, "metadata.labels", "null")
		e.want(e.ok(e.patch("", "metadata: {labels: {a: b}}, status: {replicas: 2}")), "metadata.generation", "1")
		e.want(e.ok(e.patch("", "spec: {mtu: 9000}")), "metadata.generation", "2")
		e.want(e.ok(e.patch("", "spec: {mtu: null}")), "spec.mtu", "1500")
		e.want(e.get(), "status", "{replicas: 1}")
		e.refused(422, "status.replicas", func() (*registry.Result, error) { return e.patch("status", "status: {replicas: x}") })
	})
}

func TestWrite_StoresNothingIfNothingChanges(t *testing.T) {
	const spec = `spec: {peer: "<é>", free: {n: 9007199254740993, f: 0.5}}`
	test(t, func(e *env) {
		stored := e.ok(e.apply("helm", spec))
		for name, write := range map[string]func() (*registry.Result, error){
			"replace": func() (*registry.Result, error) { return e.Registry.Replace(e.Context(), e.ref(""), stored, options{}) },
			"apply":   func() (*registry.Result, error) { return e.apply("helm", spec) },
			"through v2": func() (*registry.Result, error) {
				return e.Registry.Update(e.Context(), e.Ref(e.link("apiVersion: net.test/v2")), e.merging(""), options{})
			},
			"what is dropped": func() (*registry.Result, error) { return e.patch("", "typo: 1, status: {replicas: 1}") },
			"what is restored": func() (*registry.Result, error) {
				return e.patch("", "spec: {mtu: null}, metadata: {generation: 9, uid: null}")
			},
			"spec, into status": func() (*registry.Result, error) { return e.patch("status", "spec: {mtu: 9000}") },
			"1500.0 for 1500": func() (*registry.Result, error) {
				return e.Registry.Update(e.Context(), e.ref(""), func(link *obj) (*obj, error) {
					return link, unstructured.SetNestedField(link.Object, 1500.0, "spec", "mtu")
				}, options{})
			},
		} {
			e.Settle() // a manager's time would move
			if got := e.ok(write()).GetResourceVersion(); got != stored.GetResourceVersion() {
				e.Fatalf("%s was written: %s", name, cmp.Diff(stored, e.get()))
			}
		}
	})
}

func TestWrite_AnswersADryRunAndStoresNothing(t *testing.T) {
	test(t, func(e *env) {
		dry := options{DryRun: true}
		e.WantIdle(func() {
			e.want(e.ok(e.Registry.Create(e.Context(), e.ref(""), e.link("spec: {}"), dry)), "spec.mtu", "1500")
		})
		e.ok(e.create(""))
		e.WantIdle(func() {
			e.want(e.ok(e.Registry.Update(e.Context(), e.ref(""), e.merging("spec: {up: true}"), dry)), "spec.up", "true")
			e.want(e.ok(e.Registry.Apply(e.Context(), e.ref(""), e.link("spec: {up: true}"), dry)), "spec.up", "true")
			e.ok(e.delete(metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}}))
		})
		e.refused(409, "already exists", func() (*registry.Result, error) { return e.Registry.Create(e.Context(), e.ref(""), e.link(""), dry) })
	})
}

func TestWrite_RunsHooksAndStagesInOrder(t *testing.T) {
	test(t, func(e *env) {
		var steps []string
		hook := func(name string) func(context.Context, *installers.Change) error {
			return func(context.Context, *installers.Change) error {
				steps = append(steps, name)
				return nil
			}
		}
		e.redescribe(func(r *installers.Resource) { r.Hooks.Default, r.Hooks.Validate = hook("default"), hook("check") })
		for phase, name := range []string{"gate", "mutate", "prepare", "validate", "settle"} {
			e.Registry.Use(registry.Phase(phase), func(ctx context.Context, w *registry.Write) error { return hook(name)(ctx, &w.Change) })
		}
		for want, opts := range map[string]options{
			"default gate mutate prepare check validate settle": {DryRun: true},
			"default gate prepare check settle":                 {DryRun: true, SkipAdmission: true},
			"gate mutate prepare validate settle":               {DryRun: true, SkipHooks: true},
		} {
			steps = nil
			if e.ok(e.Registry.Create(e.Context(), e.ref(""), e.link(""), opts)); strings.Join(steps, " ") != want {
				e.Errorf("steps = %q, want %q", steps, want)
			}
		}
	})
}

func TestWrite_AnswersWithAHooksOwnWords(t *testing.T) {
	test(t, func(e *env) {
		for _, tc := range []struct {
			err  error
			code int32
			text string
		}{
			{errors.New("no carrier"), 422, "no carrier"},
			{errors.Join(field.Required(field.NewPath("spec", "peer"), ""), errors.New("no carrier")), 422, "spec.peer: Required"},
			{fmt.Errorf("call: %w", apierrors.NewServiceUnavailable("the plugin is down")), 503, "the plugin is down"},
		} {
			fail := func(context.Context, *installers.Change) error { return tc.err }
			for _, hooks := range []installers.Hooks{{Default: fail}, {Validate: fail}} {
				e.redescribe(func(r *installers.Resource) { r.Hooks = hooks })
				e.refused(tc.code, tc.text, func() (*registry.Result, error) { return e.create("") })
			}
		}
	})
}

func TestWrite_KeepsADefaultHookWithinTheSchema(t *testing.T) {
	test(t, func(e *env) {
		e.redescribe(func(r *installers.Resource) {
			r.Hooks.Default = func(_ context.Context, c *installers.Change) error {
				c.Object = e.merged(c.Object, "kind: null, metadata: {name: a, namespace: other}, spec: {up: true, typo: 1}")
				return nil
			}
		})
		e.ok(e.create("metadata: {name: null}, spec: {}"))
		e.want(e.get(), "spec", "{mtu: 1500, up: true}")
		e.want(e.get(), "kind", "Link")
	})
}
