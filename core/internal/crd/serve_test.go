package crd_test

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	v1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/outrigger-project/outrigger/core/internal/registry"
	"github.com/outrigger-project/outrigger/core/internal/webhook/webhooktest"
	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/installers"
)

const twoVersions = `versions: [{name: v1, served: true, storage: true, ` + open + `}, {name: v2, served: true, ` + open + `}]`

// convertedBy returns a spec with two versions and a conversion webhook.
func convertedBy(clientConfig string) string {
	return twoVersions + `, conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: ` + clientConfig + `}}`
}

func TestDefinitions_ServeAKindWhenItsCreateReturns(t *testing.T) {
	e := start(t)
	e.Create(definition("links", "kind: Link", `versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema:
  {type: object, properties: {mtu: {type: integer, default: 1500, x-kubernetes-validations: [{rule: self >= 68}]}}}}}]`))
	if mtu := e.Create(link("name: a")).Object["mtu"]; mtu != int64(1500) {
		t.Errorf("mtu = %v, want the default", mtu)
	}
	wantRefusal(t, e.create(t.Context(), `{apiVersion: net.test/v1, kind: Link, metadata: {name: b}, mtu: 1}`), apierrors.IsInvalid, "self >= 68")

	e.wantCondition(links, v1.NamesAccepted, "True NoConflicts")
	e.wantCondition(links, v1.Established, "True InitialNamesAccepted")
	def := e.get(links)
	want := v1.CustomResourceDefinitionNames{Plural: "links", Singular: "link", Kind: "Link", ListKind: "LinkList"}
	if !cmp.Equal(def.Status.AcceptedNames, want) || !slices.Equal(def.Status.StoredVersions, []string{"v1"}) || def.Spec.Conversion.Strategy != v1.NoneConverter {
		t.Errorf("definition = %+v", def)
	}

	before := e.version()
	e.restart()
	if e.served(links) == nil || e.version() != before {
		t.Error("a restart must serve the kind, and write nothing")
	}
}

func TestDefinitions_DescribeEachVersion(t *testing.T) {
	e := start(t)
	e.Create(definition("links", "kind: Link, shortNames: [ln], categories: [net]", `versions: [
  {name: v1alpha1, served: false, deprecated: true, deprecationWarning: gone soon, `+open+`},
  {name: v1beta1, served: true, deprecated: true, `+open+`},
  {name: v1, served: true, storage: true,
   subresources: {status: {}, scale: {specReplicasPath: .spec.n, statusReplicasPath: .status.n, labelSelectorPath: .status.s}},
   additionalPrinterColumns: [{name: Role, type: string, jsonPath: .role, priority: 1, description: Its role.}],
   selectableFields: [{jsonPath: .role}],
   schema: {openAPIV3Schema: {type: object, properties: {role: {type: string}}}}}]`))
	want := installers.Resource{
		Group: "net.test", Kind: "Link", ListKind: "LinkList", Plural: "links", Singular: "link",
		ShortNames: []string{"ln"}, Categories: []string{"net"}, StorageVersion: "v1",
		Versions: []installers.Version{
			{Name: "v1alpha1", Unserved: true, Deprecation: "gone soon"},
			{Name: "v1beta1", Deprecation: "net.test/v1beta1 Link is deprecated; use net.test/v1 Link"},
			{
				Name: "v1", Status: true,
				Scale:            &installers.Scale{SpecReplicasPath: ".spec.n", StatusReplicasPath: ".status.n", LabelSelectorPath: ".status.s"},
				Columns:          []installers.Column{{Name: "Role", Type: "string", JSONPath: ".role", Priority: 1, Description: "Its role."}},
				SelectableFields: []installers.SelectableField{{Name: "role"}},
			},
		},
	}
	if diff := cmp.Diff(want, e.served(links).Resource, cmpopts.IgnoreTypes(installers.Format{})); diff != "" {
		t.Error(diff)
	}
}

func TestDefinitions_ReplaceAnEntryOnlyWhenItChanges(t *testing.T) {
	e := start(t)
	e.Create(definition("links", "kind: Link", oneVersion))
	table, before := e.Catalog.Table(), e.version()
	e.must(e.patch(links, "", `spec: {scope: Cluster}`))
	if e.version() != before {
		t.Error("an update that changes nothing was written")
	}
	e.must(e.patch(links, "", `metadata: {labels: {a: b}}`))
	e.must(e.patch(links, "status", `status: {conditions: [{type: Custom, status: "True"}]}`))
	if e.Catalog.Table() != table {
		t.Error("a change outside the spec replaced the table")
	}

	stored := e.Create(link("name: a"))
	e.must(e.patch(links, "", `spec: {versions: [{name: v1, served: true, storage: true,
  schema: {openAPIV3Schema: {type: object, properties: {mtu: {type: integer, default: 9000}}}}}]}`))
	if read, err := e.Registry.Get(t.Context(), e.Ref(stored)); err != nil || read.Object["mtu"] != int64(9000) {
		t.Errorf("Get = %v, %v, want the new default", read, err)
	}
}

func TestDefinitions_ServeNothingOnADryRun(t *testing.T) {
	e := start(t)
	obj := e.Parse(definition("links", "kind: Link", oneVersion))
	_, err := e.Registry.Create(t.Context(), e.Ref(obj), obj, registry.Options{DryRun: true})
	if err != nil || e.served(links) != nil {
		t.Errorf("Create = %v, served = %v", err, e.served(links))
	}
}

func TestDefinitions_RefuseWhatIsInvalid(t *testing.T) {
	e := start(t)
	valid := definition("links", "kind: Link", oneVersion)
	for _, tc := range []struct{ from, to, want string }{
		{"net.test", "time.test", `spec.group: Invalid value: "time.test": belongs to plugin "clock"`},
		{"net.test", "net.k8s.io", "protected groups must have approval annotation"},
		{"name: links.net.test", "name: other.net.test", `must be spec.names.plural+"."+spec.group`},
		{"name: links.net.test", "name: links.net.test, labels: {'a b': c}", "metadata.labels"},
		{"type: object", "type: object, properties: {a: {}}", "must not be empty for specified object fields"},
		{"storage: true", "storage: false", "must have at least one stored version"},
		{", " + open, "", "openAPIV3Schema: Required"},
		{oneVersion, "versions: [null]", "spec.versions[0].name"},
		{"spec: {", "spec: {conversion: {strategy: Webhook}, ", "required when strategy is set to Webhook"},
		{"spec: {", "other: {", "spec.scope: Required"},
	} {
		t.Run(tc.want, func(t *testing.T) {
			wantRefusal(t, e.create(t.Context(), strings.ReplaceAll(valid, tc.from, tc.to)), apierrors.IsInvalid, tc.want)
		})
	}
	e.Create(valid)
	wantRefusal(t, e.patch(links, "", `spec: {scope: Namespaced}`), apierrors.IsInvalid, "field is immutable")
}

func TestDefinitions_ReportTheApprovalOfKubernetesGroups(t *testing.T) {
	e := start(t)
	const name, annotations = "links.net.k8s.io", "annotations: {api-approved.kubernetes.io: %q}"
	e.Create(strings.NewReplacer("net.test", "net.k8s.io", "metadata: {", "metadata: {"+fmt.Sprintf(annotations, "unapproved")+", ").
		Replace(definition("links", "kind: Link", oneVersion)))
	e.wantCondition(name, v1.KubernetesAPIApprovalPolicyConformant, "False UnapprovedAnnotation")
	e.must(e.patch(name, "", "metadata: {"+fmt.Sprintf(annotations, "https://example.com/1")+"}"))
	e.wantCondition(name, v1.KubernetesAPIApprovalPolicyConformant, "True ApprovedAnnotation")
}

func TestDefinitions_KeepAStoredVersionUntilStatusDropsIt(t *testing.T) {
	e := start(t)
	e.Create(definition("links", "kind: Link", twoVersions))
	const v2 = `{name: v2, served: true, storage: true, ` + open + `}`
	e.must(e.patch(links, "", `spec: {versions: [{name: v1, served: true, `+open+`}, `+v2+`]}`))
	if got := e.get(links).Status.StoredVersions; !slices.Equal(got, []string{"v1", "v2"}) {
		t.Errorf("storedVersions = %q, want both", got)
	}
	wantRefusal(t, e.patch(links, "", `spec: {versions: [`+v2+`]}`), apierrors.IsInvalid, "status.storedVersions[0]")
	e.must(e.patch(links, "status", `status: {storedVersions: [v2]}`))
	e.must(e.patch(links, "", `spec: {versions: [`+v2+`]}`))
}

func TestDefinitions_ConvertThroughTheirWebhook(t *testing.T) {
	to := webhooktest.Review(t, func(_ *http.Request, r *v1.ConversionReview) {
		r.Response = &v1.ConversionResponse{UID: r.Request.UID, Result: metav1.Status{Status: metav1.StatusSuccess}}
		for _, obj := range r.Request.Objects {
			converted := bytes.Replace(obj.Raw, []byte(`"net.test/v1"`), []byte(`"net.test/v2","converted":true`), 1)
			r.Response.ConvertedObjects = append(r.Response.ConvertedObjects, runtime.RawExtension{Raw: converted})
		}
	})
	e := start(t)
	e.Create(definition("links", "kind: Link", convertedBy(fmt.Sprintf(`{url: %q, caBundle: %q}`, to.URL, base64.StdEncoding.EncodeToString(to.CABundle)))))
	e.Create(link("name: a"))
	obj, err := e.Registry.Get(t.Context(), registry.Ref{Version: e.served(links).Version("v2"), Name: "a"})
	if err != nil || obj.Object["converted"] != true {
		t.Errorf("Get = %v, %v, want the webhook's work", obj, err)
	}
}

func TestDefinitions_WarnOfWhatWillNotWork(t *testing.T) {
	e := start(t)
	info := &request.Info{}
	spec := strings.Replace(convertedBy(`{service: {namespace: ns, name: hook}}`), "type: object", "type: object, properties: {a: {type: string, format: odd}}", 1)
	e.must(e.create(request.NewContext(t.Context(), info), definition("links", "kind: Link", spec)))
	const advice = `service "ns/hook" cannot be called, because this server runs no pods; set clientConfig.url instead`
	if diff := cmp.Diff([]string{`unrecognized format "odd"`, "spec.conversion.webhook.clientConfig: " + advice}, info.Warnings()); diff != "" {
		t.Error(diff)
	}
	e.Create(link("name: a"))
	_, err := e.Registry.Get(t.Context(), registry.Ref{Version: e.served(links).Version("v2"), Name: "a"})
	wantRefusal(t, err, apierrors.IsInternalError, advice)
}

func TestDefinitions_WaitForAValidCABundle(t *testing.T) {
	e := start(t)
	e.Create(definition("links", "kind: Link", convertedBy(`{service: {namespace: ns, name: hook}, caBundle: Cg==}`)))
	e.wantCondition(links, v1.Established, "False InvalidCABundle")
	e.must(e.patch(links, "", `spec: {conversion: {webhook: {clientConfig: {caBundle: null}}}}`))
	if e.served(links) == nil {
		t.Error("the mended definition is not served")
	}
}

// wordy returns the versions of a definition with a schema of 20 kB.
func wordy() string {
	var properties strings.Builder
	for i := range 100 {
		fmt.Fprintf(&properties, "field%d: {type: string, description: %s},", i, strings.Repeat("words ", 25))
	}
	return strings.Replace(oneVersion, "type: object", "type: object, properties: {"+properties.String()+"}", 1)
}

func (e *env) defineMany(n int, spec string) {
	for i := range n {
		e.Create(definition(fmt.Sprintf("k%ds", i), fmt.Sprintf("kind: K%d", i), spec))
	}
}

func TestDefinitions_PutTheirSchemasAway(t *testing.T) {
	e := start(t)
	e.Create(definition("links", "kind: Link", wordy()))
	awaitPacked := func() {
		t.Helper()
		read := e.served(links).Stored.Schema
		for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
			first, err := read()
			e.must(err)
			second, err := read()
			e.must(err)
			if &first[0] != &second[0] { // each was unpacked for its caller
				return
			}
		}
		t.Fatal("the schema is still held as it is")
	}
	awaitPacked()
	e.restart()
	awaitPacked()
	e.Create(link("name: a"))
}

func BenchmarkDefinitions_StartWith500(b *testing.B) {
	e := start(b)
	e.defineMany(500, wordy())
	b.ReportAllocs()
	for b.Loop() {
		e.restart()
	}
}

func BenchmarkDefinitions_AddAndDelete(b *testing.B) {
	for _, others := range []int{0, 500} {
		b.Run(fmt.Sprintf("beside %d", others), func(b *testing.B) {
			e := start(b)
			e.defineMany(others, oneVersion)
			b.ReportAllocs()
			for b.Loop() {
				e.Create(definition("links", "kind: Link", oneVersion))
				e.delete(links)
				e.awaitGone(links)
			}
		})
	}
}
