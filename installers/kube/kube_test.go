package kube

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/outrigger-project/outrigger/installers"
)

// recorded is a write, with what kube-apiserver 1.34 made of it. The IP families
// of Services are left out, since the server fills those in and not the hooks.
type recorded struct {
	Name string
	// Patch, if set, is a merge patch of what Create made.
	Create, Patch json.RawMessage
	Subresource   string

	Want     json.RawMessage
	Errors   []string
	Cells    map[string]string
	Warnings int
}

func TestHooks_AnswerAsKubernetesDoes(t *testing.T) {
	files, err := filepath.Glob("testdata/*.yaml")
	if err != nil || len(files) != len(installed(t)) {
		t.Fatalf("found %d files of cases (%v), want one for each resource", len(files), err)
	}
	for _, name := range files {
		var file struct {
			APIVersion, Kind string
			Cases            []recorded
		}
		text, err := os.ReadFile(name)
		if err == nil {
			err = yaml.UnmarshalStrict(text, &file)
		}
		if err != nil {
			t.Fatalf("read %s: %v", name, err)
		}
		for _, tc := range file.Cases {
			t.Run(filepath.Base(name)+"/"+tc.Name, func(t *testing.T) { tc.run(t, kindOf(t, file.APIVersion, file.Kind)) })
		}
	}
}

func (tc recorded) run(t *testing.T, k kind) {
	obj := k.parse(tc.Create)
	warnings, errs := k.write(installers.Change{Object: obj})
	if tc.Patch != nil {
		if errs != nil {
			t.Fatalf("the create was refused: %q", errs)
		}
		old := obj
		obj = k.patched(old, tc.Patch)
		warnings, errs = k.write(installers.Change{Object: obj, Old: old, Subresource: tc.Subresource})
	}
	if diff := gocmp.Diff(tc.Errors, errs); diff != "" {
		t.Fatalf("errors (-want +got):\n%s", diff)
	}
	if errs != nil {
		return
	}
	if diff := gocmp.Diff(k.parse(tc.Want), obj); diff != "" {
		t.Errorf("object (-want +got):\n%s", diff)
	}
	if len(warnings) != tc.Warnings {
		t.Errorf("warnings = %q, want %d", warnings, tc.Warnings)
	}
	for name, want := range tc.Cells {
		if got := k.cell(obj, name); got != want {
			t.Errorf("column %s = %q, want %q", name, got, want)
		}
	}
}

func TestHooks_EnforceLimitsExactly(t *testing.T) {
	text := func(n int) string { return strings.Repeat("a", n) }
	list := func(item string, n int) string {
		items := make([]string, n)
		for i := range items {
			items[i] = strings.ReplaceAll(item, "#", strconv.Itoa(i))
		}
		return "[" + strings.Join(items, ",") + "]"
	}
	event := func(action, message string) string {
		return `{eventTime: "2024-01-02T03:04:05.000000Z", involvedObject: {namespace: lab}, reportingComponent: c,
			reportingInstance: i, reason: r, action: ` + action + `, message: ` + message + `}`
	}
	const discovery = "discovery.k8s.io/v1"
	for _, tc := range []struct {
		apiVersion, kind string
		limit            int
		manifest         func(n int) string
		want             string
	}{
		{"v1", "ConfigMap", 1 << 20, func(n int) string { return `{binaryData: {b: eA==}, data: {a: ` + text(n-1) + `}}` }, "[] TooLong"},
		{"v1", "Secret", 1 << 20, func(n int) string { return `{data: {b: eA==}, stringData: {a: ` + text(n-1) + `}}` }, "data TooLong"},
		{"v1", "Event", 128, func(n int) string { return event(text(n), "m") }, "action Invalid"},
		{"v1", "Event", 1024, func(n int) string { return event("a", text(n)) }, "message Invalid"},
		{discovery, "EndpointSlice", 1000, func(n int) string {
			return `{addressType: IPv4, endpoints: ` + list(`{addresses: [192.0.2.1]}`, n) + `}`
		}, "endpoints TooMany"},
		{discovery, "EndpointSlice", 100, func(n int) string {
			return `{addressType: IPv4, endpoints: [{addresses: ` + list(`192.0.2.#`, n) + `}]}`
		}, "endpoints[0].addresses TooMany"},
		{discovery, "EndpointSlice", 8, func(n int) string {
			return `{addressType: IPv4, endpoints: [{addresses: [192.0.2.1], hints: {forZones: ` + list(`{name: z#}`, n) + `}}]}`
		}, "endpoints[0].hints.forZones TooMany"},
	} {
		t.Run(tc.kind+"/"+tc.want, func(t *testing.T) {
			k := kindOf(t, tc.apiVersion, tc.kind)
			for n, want := range map[int][]string{tc.limit: nil, tc.limit + 1: {tc.want}} {
				if _, errs := k.write(installers.Change{Object: k.parse([]byte(tc.manifest(n)))}); !slices.Equal(errs, want) {
					t.Errorf("errors at %d = %q, want %q", n, errs, want)
				}
			}
		})
	}
}

func TestHooks_FollowRulesOfTheirOwn(t *testing.T) {
	const event = `eventTime: "2024-01-02T03:04:05.000000Z", type: Normal, action: a, reason: r, reportingController: c, reportingInstance: i`
	for name, tc := range map[string]struct {
		apiVersion, kind string
		recorded
	}{
		"Endpoints may be on loopback": {"v1", "Endpoints", recorded{
			Create: []byte(`{subsets: [{addresses: [{ip: 127.0.0.1}, {ip: "::1"}]}]}`),
			Want:   []byte(`{subsets: [{addresses: [{ip: 127.0.0.1}, {ip: "::1"}]}]}`),
		}},
		"so may an EndpointSlice": {"discovery.k8s.io/v1", "EndpointSlice", recorded{
			Create: []byte(`{addressType: IPv4, endpoints: [{addresses: [127.0.0.1]}]}`),
			Want:   []byte(`{addressType: IPv4, endpoints: [{addresses: [127.0.0.1], conditions: {}}], ports: null}`),
		}},
		"finalize changes a Namespace's finalizers": {"v1", "Namespace", recorded{
			Create: []byte(`{}`), Patch: []byte(`{"spec": {"finalizers": null}}`), Subresource: "finalize",
			Want: []byte(`{metadata: {labels: {kubernetes.io/metadata.name: test}}, spec: {}, status: {phase: Active}}`),
		}},
		"finalize checks them": {"v1", "Namespace", recorded{
			Create: []byte(`{}`), Patch: []byte(`{"spec": {"finalizers": ["mine"]}}`), Subresource: "finalize",
			Errors: []string{"spec.finalizers[0] Invalid"},
		}},
		"a deleted Namespace cannot be Active": {"v1", "Namespace", recorded{
			Create: []byte(`{metadata: {deletionTimestamp: "2024-01-02T03:04:05Z"}}`), Patch: []byte(`{}`), Subresource: "status",
			Errors: []string{"status.Phase Invalid"},
		}},
		"a new events.k8s.io Event needs a DNS name": {"events.k8s.io/v1", "Event", recorded{
			Create: []byte(`{metadata: {name: "system:a", namespace: kube-system}, ` + event + `}`),
			Errors: []string{"metadata.name Invalid"},
		}},
	} {
		t.Run(name, func(t *testing.T) { tc.run(t, kindOf(t, tc.apiVersion, tc.kind)) })
	}
}

func TestSecret_ErrorsDoNotQuoteIt(t *testing.T) {
	k := kindOf(t, "v1", "Secret")
	change := &installers.Change{Object: k.parse([]byte(`{type: kubernetes.io/dockercfg, data: {.dockercfg: aHVudGVyMg==}}`))}
	const want = "data[.dockercfg]: Invalid value: must be a JSON object"
	if err := k.Hooks.Validate(t.Context(), change); err == nil || err.Error() != want {
		t.Errorf("Validate = %v, want %s", err, want)
	}
}

func TestNew_NamesEachGroupVersionOnce(t *testing.T) {
	lines, err := New().InstallAPI(t.Context(), &installers.Container{})
	want := []string{
		"Kubernetes API at /api/v1",
		"Kubernetes API at /apis/coordination.k8s.io/v1",
		"Kubernetes API at /apis/discovery.k8s.io/v1",
		"Kubernetes API at /apis/events.k8s.io/v1",
		"Kubernetes API at /apis/rbac.authorization.k8s.io/v1",
	}
	if err != nil || !slices.Equal(lines, want) {
		t.Errorf("InstallAPI = %q, %v; want %q", lines, err, want)
	}
}

func TestResources_HaveKubernetesColumns(t *testing.T) {
	want := map[string]string{
		"Namespace":          "Status, Age",
		"ConfigMap":          "Data, Age",
		"Secret":             "Type, Data, Age",
		"ServiceAccount":     "Secrets, Age",
		"Service":            "Type, Cluster-IP, External-IP, Port(s), Age, +Selector",
		"Endpoints":          "Endpoints, Age",
		"EndpointSlice":      "AddressType, Ports, Endpoints, Age",
		"ResourceQuota":      "Request, Limit, Age",
		"Lease":              "Holder, Age",
		"Event":              "Last Seen, Type, Reason, Object, +Subobject, +Source, Message, +First Seen, +Count, +Name",
		"Role":               "Created At",
		"ClusterRole":        "Created At",
		"RoleBinding":        "Role, Age, +Users, +Groups, +ServiceAccounts",
		"ClusterRoleBinding": "Role, Age, +Users, +Groups, +ServiceAccounts",
	}
	for _, r := range installed(t) {
		var names []string
		for _, c := range r.Versions[0].Columns {
			names = append(names, strings.Repeat("+", int(c.Priority))+c.Name)
		}
		if got := strings.Join(names, ", "); got != want[r.Kind] {
			t.Errorf("columns of %s = %s, want %s", r.GroupResource(), got, want[r.Kind])
		}
	}
}

func TestResources_SelectFieldsThatTheirSchemasHave(t *testing.T) {
	for _, r := range installed(t) {
		var root map[string]any
		text, err := r.Versions[0].Schema()
		if err == nil {
			err = json.Unmarshal(text, &root)
		}
		if err != nil {
			t.Fatal(err)
		}
		for _, f := range r.Versions[0].SelectableFields {
			path := "properties." + strings.ReplaceAll(cmp.Or(f.Path, f.Name), ".", ".properties.") + ".type"
			if got, _, _ := unstructured.NestedString(root, strings.Split(path, ".")...); got != "string" {
				t.Errorf("%s selects on %s, which has the type %q", r.GroupResource(), f.Name, got)
			}
		}
	}
}
