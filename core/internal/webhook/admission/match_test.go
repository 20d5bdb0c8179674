package admission_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	admissionv1 "k8s.io/api/admission/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/outrigger-project/outrigger/core/internal/registry"
)

func conditions(expressions ...string) string {
	var list strings.Builder
	for i, expression := range expressions {
		list.WriteString(`{name: ` + strings.Repeat("c", i+1) + `, expression: "` + expression + `"},`)
	}
	return "matchConditions: [" + list.String() + "]"
}

func TestWebhooks_SeeTheWritesThatTheyMatch(t *testing.T) {
	const all = "CREATE UPDATE UPDATE/status DELETE"
	e := start(t)
	for name, tc := range map[string]struct{ settings, want string }{
		"everything":               {"", all},
		"one operation":            {rule("operations: [DELETE]"), "DELETE"},
		"no subresource":           {rule("resources: ['*']"), "CREATE UPDATE DELETE"},
		"a subresource":            {rule("resources: [links/status]"), "UPDATE/status"},
		"another resource":         {rule("resources: [wires]"), ""},
		"another group":            {rule("apiGroups: [other.test]"), ""},
		"its scope":                {rule("scope: Namespaced"), all},
		"another scope":            {rule("scope: Cluster"), ""},
		"an equivalent version":    {rule("apiVersions: [v2]"), "CREATE UPDATE DELETE"},
		"exactly another version":  {rule("apiVersions: [v2]") + ", matchPolicy: Exact", ""},
		"its namespace":            {"namespaceSelector: {matchLabels: {stage: test}}", all},
		"another namespace":        {"namespaceSelector: {matchLabels: {stage: live}}", ""},
		"the label that it loses":  {"objectSelector: {matchLabels: {tier: edge}}", "CREATE UPDATE"},
		"the label that it gains":  {"objectSelector: {matchLabels: {tier: core}}", "UPDATE UPDATE/status DELETE"},
		"a condition on objects":   {conditions("object != null && oldObject != null && object.spec.replicas == 1"), "UPDATE UPDATE/status"},
		"a condition on requests":  {conditions("'ops' in request.userInfo.groups", "request.operation == 'CREATE'"), "CREATE"},
		"a right that alice has":   {conditions("authorizer.requestResource.check('get').allowed()"), all},
		"a right that alice lacks": {conditions("authorizer.group('').resource('secrets').check('get').allowed()"), ""},
		"false outweighs an error": {conditions("object.nope == 1", "false"), ""},
		"an ignored error":         {conditions("object.nope == 1") + ", failurePolicy: Ignore", ""},
	} {
		config := e.register("Validating", "a", tc.settings, nil)
		e.must(e.createLink())
		e.must(e.update("", `metadata: {labels: {tier: core}}`))
		e.must(e.update("status", `status: {}`))
		e.must(e.delete(e.Parse(link)))
		e.must(e.delete(config))
		var got []string
		for _, req := range e.requests() {
			got = append(got, strings.TrimSuffix(string(req.Operation)+"/"+req.SubResource, "/"))
		}
		if strings.Join(got, " ") != tc.want {
			t.Errorf("%s: the webhook saw %q, want %q", name, got, tc.want)
		}
	}
}

func TestWebhooks_ForbidAWriteWhenAConditionFails(t *testing.T) {
	e := start(t)
	e.register("Validating", "a", conditions("object.nope == 1"), nil)
	_, err := e.createLink()
	wantStatus(t, err, http.StatusForbidden, `links.net.test "a" is forbidden: expression 'object.nope == 1' resulted in error: no such key: nope`)
}

func TestWebhooks_SelectANamespaceByItsOwnLabels(t *testing.T) {
	e := start(t)
	e.register("Validating", "a", rule("apiGroups: ['']")+", namespaceSelector: {matchLabels: {stage: live}}", nil)
	e.Create(`{apiVersion: v1, kind: Namespace, metadata: {name: other}}`)
	e.Create(`{apiVersion: v1, kind: Namespace, metadata: {name: live, labels: {stage: live}}}`)
	if seen := e.requests(); len(seen) != 1 || seen[0].Namespace != "live" || seen[0].UserInfo.Username != "system:apiserver" {
		t.Errorf("the webhook saw %v, want the server's create of live", seen)
	}
}

func TestWebhooks_MatchAResourceUnderItsOtherName(t *testing.T) {
	e := start(t)
	e.register("Validating", "a", rule("apiGroups: [events.k8s.io]"), nil)
	e.Create(`{apiVersion: v1, kind: Event, metadata: {name: a, namespace: lab}, involvedObject: {namespace: lab}, message: hello}`)
	if seen := e.requests(); len(seen) != 1 || !strings.Contains(string(seen[0].Object.Raw), `"note":"hello"`) {
		t.Errorf("the webhook saw %v, want an Event of events.k8s.io", seen)
	}
}

func TestWebhooks_AreToldOfTheRequestInTheirVersion(t *testing.T) {
	e := start(t)
	e.register("Validating", "a", rule("apiVersions: [v2]"), nil)
	obj := e.Parse(link)
	e.must(e.Registry.Create(e.ctx, e.Ref(obj), obj, registry.Options{DryRun: true, FieldManager: "test"}))
	got := e.requests()[0]
	if sent := e.Parse(string(got.Object.Raw)); sent.GetAPIVersion() != "net.test/v2" || sent.GetUID() == "" {
		t.Errorf("object = %v, want the finished one in v2", sent)
	}
	want := &admissionv1.AdmissionRequest{
		UID: got.UID, Object: got.Object,
		Kind:            metav1.GroupVersionKind{Group: "net.test", Version: "v2", Kind: "Link"},
		Resource:        metav1.GroupVersionResource{Group: "net.test", Version: "v2", Resource: "links"},
		RequestKind:     &metav1.GroupVersionKind{Group: "net.test", Version: "v1", Kind: "Link"},
		RequestResource: &metav1.GroupVersionResource{Group: "net.test", Version: "v1", Resource: "links"},
		Name:            "a", Namespace: "lab", Operation: admissionv1.Create, DryRun: new(true),
		UserInfo: authenticationv1.UserInfo{Username: "alice", Groups: []string{"ops"}},
		Options:  runtime.RawExtension{Raw: []byte(`{"kind":"CreateOptions","apiVersion":"meta.k8s.io/v1","dryRun":["All"],"fieldManager":"test"}`)},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
