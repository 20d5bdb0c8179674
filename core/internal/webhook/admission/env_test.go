package admission_test

import (
	"context"
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/outrigger-project/outrigger/core/internal/object"
	"github.com/outrigger-project/outrigger/core/internal/registry"
	"github.com/outrigger-project/outrigger/core/internal/registry/registrytest"
	"github.com/outrigger-project/outrigger/core/internal/webhook"
	"github.com/outrigger-project/outrigger/core/internal/webhook/admission"
	"github.com/outrigger-project/outrigger/core/internal/webhook/webhooktest"
	"github.com/outrigger-project/outrigger/filters"
	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/installers"
)

type review = admissionv1.AdmissionReview

const link = `{apiVersion: net.test/v1, kind: Link, metadata: {name: a, namespace: lab, labels: {tier: edge}}, spec: {replicas: 1}}`

type env struct {
	*registrytest.Env
	t    testing.TB
	info *request.Info
	ctx  context.Context // alice's

	mu   sync.Mutex
	seen []*admissionv1.AdmissionRequest
}

// start returns a registry with webhook admission, the namespace lab, and the
// kind Link in two versions. Alice may get links and do nothing else.
func start(t testing.TB) *env {
	e := &env{Env: registrytest.New(t), t: t, info: &request.Info{User: &request.User{Name: "alice", Groups: []string{"ops"}}}}
	e.ctx = request.NewContext(t.Context(), e.info)
	caller := &webhook.Caller{}
	t.Cleanup(caller.Close)
	hooks, err := admission.New(t.Context(), admission.Config{
		Store: e.Store, Catalog: e.Catalog, Registry: e.Registry, Caller: caller, Log: e.Log,
		Authorize: func(_ context.Context, a filters.Access) (filters.Decision, error) {
			return filters.Decision{Allowed: a.User.Name == "alice" && a.Verb == "get" && a.Resource == "links"}, nil
		},
	})
	if err != nil {
		t.Fatal(err)
	}
	e.Install("webhooks", hooks)
	e.Go(hooks.Run)
	format := installers.Format{Schema: func() ([]byte, error) {
		return []byte(`{"type":"object","properties":{"spec":{"type":"object","x-kubernetes-preserve-unknown-fields":true}}}`), nil
	}}
	e.Describe("links", installers.Resource{Group: "net.test", Kind: "Link", Plural: "links", Namespaced: true, Versions: []installers.Version{
		{Name: "v1", Format: format, Status: true, Scale: &installers.Scale{SpecReplicasPath: ".spec.replicas", StatusReplicasPath: ".status.replicas"}},
		{Name: "v2", Format: format},
	}})
	e.Create(`{apiVersion: v1, kind: Namespace, metadata: {name: lab, labels: {stage: test}}}`)
	return e
}

// rule returns the settings for one rule: all of net.test, but for what is given.
func rule(given string) string {
	settings := given
	for _, field := range []string{"operations: ['*']", "apiGroups: [net.test]", "apiVersions: ['*']", "resources: ['*/*']"} {
		if name, _, _ := strings.Cut(field, " "); !strings.Contains(given, name) {
			settings = field + ", " + settings
		}
	}
	return "rules: [{" + settings + "}]"
}

// register stores a configuration of one webhook, called NAME.hooks.test, that
// allows all writes in net.test unless its settings or edit say otherwise.
func (e *env) register(kind, name, settings string, edit func(*http.Request, *review)) *unstructured.Unstructured {
	e.t.Helper()
	to := webhooktest.Review(e.t, func(req *http.Request, r *review) {
		e.mu.Lock()
		e.seen = append(e.seen, r.Request)
		e.mu.Unlock()
		r.Response = &admissionv1.AdmissionResponse{UID: r.Request.UID, Allowed: true}
		if edit != nil {
			edit(req, r)
		}
	})
	hook := e.Parse(fmt.Sprintf(`{name: %s.hooks.test, sideEffects: None, admissionReviewVersions: [v1], clientConfig: {url: %q, caBundle: %q}, %s}`,
		name, to.URL, base64.StdEncoding.EncodeToString(to.CABundle), rule("")))
	config := e.Parse(fmt.Sprintf(`{apiVersion: admissionregistration.k8s.io/v1, kind: %sWebhookConfiguration, metadata: {name: %s}}`, kind, name))
	config.Object["webhooks"] = []any{object.MergePatch(hook.Object, e.Parse("{"+settings+"}").Object)}
	if _, err := e.Registry.Create(e.t.Context(), e.Ref(config), config, registry.Options{}); err != nil {
		e.t.Fatal(err)
	}
	return config
}

// requests returns what the webhooks have been sent since it was last called.
func (e *env) requests() []*admissionv1.AdmissionRequest {
	e.mu.Lock()
	defer e.mu.Unlock()
	seen := e.seen
	e.seen = nil
	return seen
}

func (e *env) createLink() (*registry.Result, error) {
	obj := e.Parse(link)
	return e.Registry.Create(e.ctx, e.Ref(obj), obj, registry.Options{})
}

// update merges YAML into the link, or into its subresource.
func (e *env) update(subresource, patch string) (*registry.Result, error) {
	ref, update := e.Ref(e.Parse(link)), e.Registry.Update
	if ref.Subresource = subresource; subresource == "scale" {
		update = e.Registry.UpdateScale
	}
	return update(e.ctx, ref, func(obj *unstructured.Unstructured) (*unstructured.Unstructured, error) {
		object.MergePatch(obj.Object, e.Parse(patch).Object)
		return obj, nil
	}, registry.Options{})
}

func (e *env) delete(obj *unstructured.Unstructured) (*registry.Result, error) {
	return e.Registry.Delete(e.ctx, e.Ref(obj), metav1.DeleteOptions{}, registry.Options{})
}

func (e *env) must(result *registry.Result, err error) *unstructured.Unstructured {
	e.t.Helper()
	if err != nil {
		e.t.Fatal(err)
	}
	return result.Object
}

func patching(patch string) func(*http.Request, *review) {
	return func(_ *http.Request, r *review) {
		r.Response.Patch, r.Response.PatchType = []byte(patch), new(admissionv1.PatchTypeJSONPatch)
	}
}

func denying(status *metav1.Status) func(*http.Request, *review) {
	return func(_ *http.Request, r *review) { r.Response.Allowed, r.Response.Result = false, status }
}

func wantStatus(t *testing.T, err error, code int32, part string) {
	t.Helper()
	if status, ok := err.(apierrors.APIStatus); !ok || status.Status().Code != code || !strings.Contains(err.Error(), part) {
		t.Errorf("error = %#v, want a %d with %q", err, code, part)
	}
}
