package admission_test

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/outrigger-project/outrigger/core/internal/registry"
)

func TestWebhooks_DenyInKubernetesWords(t *testing.T) {
	const denied = `admission webhook "a.hooks.test" denied the request`
	e := start(t)
	for _, kind := range []string{"Mutating", "Validating"} {
		for _, tc := range []struct {
			status *metav1.Status
			code   int32
			want   string
		}{
			{nil, 400, denied + " without explanation"},
			{&metav1.Status{Code: 403, Message: "no links"}, 403, denied + ": no links"},
			{&metav1.Status{Code: 200, Reason: "Odd"}, 400, denied + ": Odd"},
			{&metav1.Status{Code: 1000}, 400, denied},
		} {
			config := e.register(kind, "a", "failurePolicy: Ignore", denying(tc.status))
			_, err := e.createLink()
			wantStatus(t, err, tc.code, tc.want)
			e.must(e.delete(config))
		}
	}
}

func TestWebhooks_PassOnWarnings(t *testing.T) {
	e := start(t)
	e.register("Validating", "a", "", func(_ *http.Request, r *review) {
		r.Response.Warnings = []string{"mind the gap", "", "x" + strings.Repeat("é", 5000)}
	})
	e.must(e.createLink())
	if want := []string{"mind the gap", "x" + strings.Repeat("é", 511)}; !slices.Equal(e.info.Warnings(), want) {
		t.Errorf("warnings = %q", e.info.Warnings())
	}
}

func TestWebhooks_ApplyTheFailurePolicyToBadAnswers(t *testing.T) {
	e := start(t)
	for _, tc := range []struct {
		kind, settings string
		edit           func(*http.Request, *review)
		want           string
	}{
		{"Validating", "clientConfig: {url: null, service: {namespace: ns, name: hook}}", nil, "set clientConfig.url instead"},
		{"Validating", "clientConfig: {caBundle: null}", nil, "certificate"},
		{"Validating", "", func(_ *http.Request, r *review) { r.Response = nil }, "webhook response was absent"},
		{"Validating", "", func(_ *http.Request, r *review) { r.Response.UID = "other" }, "expected response.uid"},
		{"Validating", "", func(_ *http.Request, r *review) { r.Kind = "" }, "expected webhook response of"},
		{"Validating", "", patching("[]"), "validating webhook may not return response.patch"},
		{"Mutating", "", patching(""), "returned response.patchType but not response.patch"},
		{"Mutating", "", func(_ *http.Request, r *review) { r.Response.Patch = []byte("[]") }, "but not response.patchType"},
		{"Mutating", "", patching("{"), "received undecodable patch"},
		{"Mutating", "", func(_ *http.Request, r *review) {
			r.Response.Patch, r.Response.PatchType = []byte("[]"), new(admissionv1.PatchType("Merge"))
		}, "unsupported patch type"},
	} {
		config := e.register(tc.kind, "a", tc.settings, tc.edit)
		_, err := e.createLink()
		wantStatus(t, err, http.StatusInternalServerError, `Internal error occurred: failed calling webhook "a.hooks.test": `)
		wantStatus(t, err, http.StatusInternalServerError, tc.want)
		e.must(e.delete(config))

		config = e.register(tc.kind, "a", "failurePolicy: Ignore, "+tc.settings, tc.edit)
		e.must(e.delete(e.must(e.createLink())))
		e.must(e.delete(config))
	}
}

func TestWebhooks_AHungOneTimesOutAndCanBeRemoved(t *testing.T) {
	e := start(t)
	hang := func(req *http.Request, _ *review) { <-req.Context().Done() }
	everything := rule("apiGroups: ['*']") + ", timeoutSeconds: 1"
	mutating, validating := e.register("Mutating", "a", everything, hang), e.register("Validating", "a", everything, hang)
	_, err := e.createLink()
	wantStatus(t, err, http.StatusInternalServerError, "context deadline exceeded")

	obj := e.Parse(link)
	e.must(e.Registry.Create(e.ctx, e.Ref(obj), obj, registry.Options{SkipAdmission: true}))
	e.must(e.delete(validating))
	e.must(e.delete(mutating))
	e.must(e.delete(obj))
}

func TestWebhooks_AreNotBlamedWhenTheRequestEnds(t *testing.T) {
	for _, policy := range []string{"Fail", "Ignore"} {
		e := start(t)
		ctx, cancel := context.WithCancel(e.ctx)
		defer cancel()
		e.register("Validating", "a", "failurePolicy: "+policy, func(req *http.Request, _ *review) {
			cancel()
			<-req.Context().Done()
		})
		obj := e.Parse(link)
		if _, err := e.Registry.Create(ctx, e.Ref(obj), obj, registry.Options{}); !errors.Is(err, context.Canceled) || !strings.Contains(err.Error(), "a.hooks.test") {
			t.Errorf("%s: error %v, want the context's, with the webhook's name", policy, err)
		}
	}
}

func TestWebhooks_ValidateInParallel(t *testing.T) {
	e := start(t)
	meeting := make(chan struct{})
	meet := func(req *http.Request, r *review) {
		select {
		case meeting <- struct{}{}:
		case <-meeting:
		case <-req.Context().Done():
		}
		r.Response.Allowed = false
	}
	e.register("Validating", "b", "", meet)
	e.register("Validating", "a", "", meet)
	_, err := e.createLink()
	wantStatus(t, err, http.StatusBadRequest, `"a.hooks.test" denied`)
}

func TestWebhooks_MutateInOrderBeforeValidation(t *testing.T) {
	e := start(t)
	e.register("Mutating", "b", rule("apiVersions: [v2]"), patching(`[{"op":"copy","from":"/spec/first","path":"/spec/second"}]`))
	e.register("Mutating", "a", "admissionReviewVersions: [v1beta1]", func(_ *http.Request, r *review) {
		*r = review{Response: &admissionv1.AdmissionResponse{Allowed: true, Patch: []byte(
			`[{"op":"add","path":"/spec/first","value":9007199254740993},{"op":"add","path":"/unknown","value":1}]`)}}
	})
	e.register("Validating", "c", "", nil)
	obj := e.must(e.createLink())
	want := map[string]any{"replicas": int64(1), "first": int64(9007199254740993), "second": int64(9007199254740993)}
	if diff := cmp.Diff(want, obj.Object["spec"]); diff != "" || obj.Object["unknown"] != nil || obj.GetAPIVersion() != "net.test/v1" {
		t.Errorf("object = %v", obj)
	}
	if seen := e.requests(); len(seen) != 3 || !strings.Contains(string(seen[2].Object.Raw), "second") {
		t.Errorf("the validating webhook did not come last: %v", seen)
	}
}

func TestWebhooks_AreReinvokedOnceIfNeeded(t *testing.T) {
	const again = "reinvocationPolicy: IfNeeded"
	change := patching(`[{"op":"add","path":"/spec/new","value":1}]`)
	noChange := patching(`[{"op":"replace","path":"/spec/replicas","value":1}]`)
	for name, tc := range map[string]struct {
		settings    string
		first, next func(*http.Request, *review)
		calls       int
	}{
		"after another's change":  {again, nil, change, 3},
		"not without asking":      {"", nil, change, 2},
		"not for its own change":  {again, change, nil, 2},
		"not for an empty change": {again, nil, noChange, 2},
	} {
		t.Run(name, func(t *testing.T) {
			e := start(t)
			e.register("Mutating", "a", tc.settings, tc.first)
			e.register("Mutating", "b", tc.settings, tc.next)
			e.must(e.createLink())
			if calls := len(e.requests()); calls != tc.calls {
				t.Errorf("%d calls, want %d", calls, tc.calls)
			}
		})
	}
}

func TestWebhooks_CannotStoreWhatAClientCouldNot(t *testing.T) {
	e := start(t)
	for patch, code := range map[string]int32{
		`[{"op":"remove","path":"/nope"}]`:                         500,
		`[{"op":"replace","path":"","value":[]}]`:                  500,
		`[{"op":"add","path":"/metadata/labels","value":7}]`:       500,
		`[{"op":"add","path":"/spec","value":7}]`:                  422,
		`[{"op":"add","path":"/kind","value":"Wire"}]`:             400,
		`[{"op":"add","path":"/metadata/namespace","value":"up"}]`: 400,
	} {
		config := e.register("Mutating", "a", "failurePolicy: Ignore", patching(patch))
		_, err := e.createLink()
		wantStatus(t, err, code, "")
		e.must(e.delete(config))
	}
}

func TestWebhooks_CannotPatchADeletion(t *testing.T) {
	e := start(t)
	e.register("Mutating", "a", "", patching(`[{"op":"add","path":"/spec","value":{}}]`))
	_, err := e.delete(e.must(e.createLink()))
	wantStatus(t, err, http.StatusInternalServerError, "attempted to modify the object")
}

func TestWebhooks_SeeAndPatchAScale(t *testing.T) {
	e := start(t)
	e.register("Mutating", "a", rule("resources: [links/scale]"), patching(`[{"op":"replace","path":"/spec/replicas","value":3}]`))
	e.must(e.createLink())
	scale := e.must(e.update("scale", `spec: {replicas: 50}`))
	if diff := cmp.Diff(map[string]any{"replicas": int64(3)}, scale.Object["spec"]); diff != "" {
		t.Error(diff)
	}
	if req := e.requests()[0]; req.Kind.Kind != "Scale" || e.Parse(string(req.OldObject.Raw)).GetKind() != "Scale" {
		t.Errorf("request = %v, want one about a Scale", req)
	}
}
