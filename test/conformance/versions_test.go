package conformance

import (
	"encoding/json"
	"net/http"
	"sync/atomic"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/outrigger-project/outrigger/test/internal/harness"
	"github.com/outrigger-project/outrigger/test/internal/wire"
)

// served describes a version whose spec has these properties.
func served(fields, properties string) string {
	return `{served: true, ` + rootSchema(specSchema(properties)) + `, ` + fields + `},`
}

func TestVersions_ShowTheSameObjects(t *testing.T) {
	s := newSite(t)
	const host = `host: {type: string}`
	v1 := s.define(definition{versions: served(`name: v1beta1, storage: false, deprecated: true, deprecationWarning: use v1`, host) +
		served(`name: v1, storage: true`, host+`, port: {type: integer}`) +
		served(`name: v1alpha1, storage: false, deprecated: true`, host) +
		`{name: v2, served: false, storage: false, ` + rootSchema("") + `}`})
	beta := s.gadgets("v1beta1")
	asBeta := `apiVersion: ` + beta.APIVersion

	watch := beta.Watch("resourceVersion=" + beta.List("").RV())
	stored := v1.Add("a", `spec: {host: h, port: 1}`).Warns()
	watch.Next("ADDED", asBeta)
	beta.Get("a").Has(atRV(stored) + asBeta + `, spec: {host: h, port: null}`).Warns("use v1")
	beta.List("").Has(asBeta + `, items: [{` + asBeta + `}]`)
	beta.Add("b", `spec: {host: h}`).Has(asBeta)
	v1.Get("b").Has(`apiVersion: ` + v1.APIVersion)
	beta.Create("c", `apiVersion: `+v1.APIVersion).Fails(400, "BadRequest")

	s.gadgets("v1alpha1").Get("a").Warns(s.expand("$group/v1alpha1 Gadget is deprecated; use $group/v1 Gadget"))
	s.gadgets("v2").Get("a").Is(404)
	wire.Until(t, 200, `preferredVersion: {version: v1}, versions: [{version: v1}, {version: v1beta1}, {version: v1alpha1}]`,
		func() wire.Reply { return s.Fetch("/apis/" + s.group) })
}

func TestVersions_StayWhileTheyMayBeStored(t *testing.T) {
	s := newSite(t)
	const host = `host: {type: string}`
	s.define(definition{versions: served(`name: v1, storage: true`, host)}).Add("a", `spec: {host: h}`)
	onlyV2 := definition{versions: served(`name: v2, storage: true`, host)}
	s.redefine(definition{versions: served(`name: v1, storage: false`, host) + onlyV2.versions})
	s.crds().Get(s.crdName()).Has(`status: {storedVersions: [v1, v2]}`)
	v2 := s.gadgets("v2")
	v2.Await("a", `apiVersion: `+v2.APIVersion+`, spec: {host: h}`)
	s.crds().Merge(s.crdName(), s.crdFields(onlyV2)).Invalid("status.storedVersions[0]")

	v2.Merge("a", `spec: {host: migrated}`).Is(200)
	s.crds().Merge(s.crdName()+"/status", `status: {storedVersions: [v2]}`).Is(200)
	s.redefine(onlyV2)
	s.gadgets("v1").AwaitGone("a")
	v2.Get("a").Has(`spec: {host: migrated}`)
}

// converter calls spec.host spec.server in v2.
type converter struct{ failing atomic.Bool }

func (c *converter) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var review apiextensionsv1.ConversionReview
	if err := json.NewDecoder(r.Body).Decode(&review); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	response := &apiextensionsv1.ConversionResponse{UID: review.Request.UID, Result: metav1.Status{Status: metav1.StatusSuccess}}
	for _, raw := range review.Request.Objects {
		obj := &unstructured.Unstructured{}
		if err := obj.UnmarshalJSON(raw.Raw); err != nil || c.failing.Load() {
			response.Result = metav1.Status{Status: metav1.StatusFailure, Message: "out of order"}
			break
		}
		obj.SetAPIVersion(review.Request.DesiredAPIVersion)
		from, to := "server", "host"
		if obj.GroupVersionKind().Version == "v2" {
			from, to = to, from
		}
		if spec, ok := obj.Object["spec"].(map[string]any); ok && spec[from] != nil {
			spec[to] = spec[from]
			delete(spec, from)
		}
		obj.SetGeneration(99) // the server must undo this: it is not ours to change
		response.ConvertedObjects = append(response.ConvertedObjects, runtime.RawExtension{Object: obj})
	}
	harness.Respond(w, apiextensionsv1.ConversionReview{TypeMeta: review.TypeMeta, Response: response})
}

func TestConversionWebhook_TranslatesEveryRequest(t *testing.T) {
	s := newSite(t)
	hook := &converter{}
	v1 := s.define(definition{
		versions: served(`name: v1, storage: true`, `host: {type: string}`) +
			served(`name: v2, storage: false, selectableFields: [{jsonPath: .spec.server}]`, `server: {type: string, maxLength: 8}`),
		spec: `conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], ` + harness.Webhook(t, hook) + `}}`,
	})
	t.Cleanup(func() { // while the webhook still answers
		hook.failing.Store(false)
		v1.Delete("")
	})
	v2 := s.gadgets("v2")
	watch := v2.Watch("resourceVersion=" + v2.List("").RV())

	v1.Apply("a", "one", `spec: {host: first}`).Is(201)
	watch.Next("ADDED", `spec: {server: first, host: null}`)
	v2.Add("b", `spec: {server: second}`).Has(`spec: {server: second, host: null}, metadata: {generation: 1}`)
	v1.Get("b").Has(`spec: {host: second, server: null}, metadata: {generation: 1}`)
	v2.List("").Has(`items: [{spec: {server: first}}, {spec: {server: second}}]`)
	v2.List("fieldSelector=spec.server=second").Lists("b")
	v2.Merge("b", `spec: {server: much-too-long}`).Invalid("spec.server")
	v2.Merge("b", `spec: {server: third}`).Has(`metadata: {generation: 2}`)
	v1.Get("b").Has(`spec: {host: third}`)
	v2.Apply("a", "two", `spec: {server: other}`).Fails(409, "Conflict").Mentions(`conflict with "one"`)

	hook.failing.Store(true)
	v2.Get("a").Is(500).Mentions("out of order")
	v1.Get("a").Has(`spec: {host: first}`)
}
