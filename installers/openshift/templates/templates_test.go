package templates

import (
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/installers/openshift/internal/kit/kittest"
	"github.com/outrigger-project/outrigger/installers/openshift/internal/template"
)

const site = `
metadata: {name: site, annotations: {description: "A site.\nWith more to say."}}
labels: {app: "${NAME}"}
parameters:
- {name: NAME, required: true}
- {name: PASSWORD, generate: expression, from: "[a-z]{12}"}
objects:
- {apiVersion: v1, kind: Odd, metadata: {name: "${NAME}"}, empty: "", none: null, list: [], key: "${PASSWORD}"}
`

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func parse(t *testing.T, text string) *template.Template {
	t.Helper()
	var out template.Template
	must(t, yaml.Unmarshal([]byte(text), &out))
	return &out
}

func TestTemplates_AreStoredAndProcessed(t *testing.T) {
	s, ctx := kittest.Start(t, New(Config{})), t.Context()
	s.Project(t, "shop", "alice")
	client := func(user, plural string) installers.ResourceClient[template.Template] {
		return installers.ClientFor[template.Template](s.As(user), template.APIVersion, plural).In("shop")
	}
	stored, err := client("alice", "templates").Create(ctx, parse(t, site))
	must(t, err)
	if diff := cmp.Diff(parse(t, site).Objects, stored.Objects); diff != "" {
		t.Errorf("the objects were not kept as they are: %s", diff)
	}
	if got := fmt.Sprint(s.Rows(t, "/apis/template.openshift.io/v1/templates")); got != "[site|A site.|2 (1 blank)|1]" {
		t.Errorf("the table holds %s", got)
	}

	if _, err := client("alice", "processedtemplates").Create(ctx, stored); !apierrors.IsInvalid(err) {
		t.Errorf("with a required value missing: %v, want Invalid", err)
	}
	stored.Parameters[0].Value = "not a label"
	if _, err := client("alice", "processedtemplates").Create(ctx, stored); !apierrors.IsInvalid(err) {
		t.Errorf("with a bad label: %v, want Invalid", err)
	}
	stored.Parameters[0].Value = "web"
	if _, err := client("bob", "processedtemplates").Create(ctx, stored); !apierrors.IsForbidden(err) {
		t.Errorf("for a stranger: %v, want Forbidden", err)
	}
	processed, err := client("alice", "processedtemplates").Create(ctx, stored)
	must(t, err)
	got, err := json.Marshal(processed.Objects)
	must(t, err)
	want := `^\[{"apiVersion":"v1","empty":"","key":"[a-z]{12}","kind":"Odd","list":\[\],"metadata":{"labels":{"app":"web"},"name":"web"},"none":null}\]$`
	if !regexp.MustCompile(want).Match(got) {
		t.Errorf("the objects are %s", got)
	}
	if after, err := client("alice", "templates").Get(ctx, "site"); err != nil || after.ResourceVersion != stored.ResourceVersion {
		t.Errorf("processing changed the stored template: %v", err)
	}
	if _, err := client("alice", "templates").Create(ctx, parse(t, `{metadata: {name: bad}, parameters: [{name: a-b}]}`)); !apierrors.IsInvalid(err) {
		t.Errorf("with a bad parameter name: %v, want Invalid", err)
	}

	var discovery metav1.APIResourceList
	must(t, s.Client().Call(ctx, http.MethodGet, "/apis/template.openshift.io/v1", nil, &discovery))
	if i := slices.IndexFunc(discovery.APIResources, func(r metav1.APIResource) bool { return r.Name == "templates" }); i != 1 {
		t.Errorf("discovery has templates at %d, but oc needs it after processedtemplates", i)
	}
}
