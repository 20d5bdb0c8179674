package configuration_test

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/yaml"

	"github.com/outrigger-project/outrigger/core/internal/webhook/condition"
	"github.com/outrigger-project/outrigger/core/internal/webhook/configuration"
	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/installers"
)

func object(t *testing.T, text string) *unstructured.Unstructured {
	t.Helper()
	obj := &unstructured.Unstructured{}
	if err := yaml.Unmarshal([]byte(text), obj); err != nil {
		t.Fatal(err)
	}
	return obj
}

// create runs the hooks of obj's kind on it.
func create(t *testing.T, obj *unstructured.Unstructured) (warnings []string, err error) {
	t.Helper()
	resources := configuration.Resources(condition.NewCompiler(nil))
	hooks := resources[slices.IndexFunc(resources, func(r installers.Resource) bool { return r.Kind == obj.GetKind() })].Hooks
	info, change := &request.Info{}, &installers.Change{Operation: installers.Create, Object: obj}
	ctx := request.NewContext(t.Context(), info)
	if err := hooks.Default(ctx, change); err != nil {
		t.Fatal(err)
	}
	err = hooks.Validate(ctx, change)
	return info.Warnings(), err
}

func read(t *testing.T, name string) string {
	t.Helper()
	data, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestResources_DefaultAndWarnOfServices(t *testing.T) {
	const template = `
kind: %s
metadata: {}
webhooks:
- {name: a.b.c, sideEffects: None, admissionReviewVersions: [v1], %s
   clientConfig: {service: {namespace: ns, name: hook, %s}},
   rules: [{operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [secrets], %s}]}`
	const common = "failurePolicy: Fail, matchPolicy: Equivalent, namespaceSelector: {}, objectSelector: {}, timeoutSeconds: 10,"
	for kind, defaults := range map[string]string{
		"ValidatingWebhookConfiguration": common,
		"MutatingWebhookConfiguration":   common + "reinvocationPolicy: Never,",
	} {
		obj := object(t, fmt.Sprintf(template, kind, "", "", ""))
		warnings, err := create(t, obj)
		if diff := cmp.Diff(object(t, fmt.Sprintf(template, kind, defaults, "port: 443", `scope: "*"`)), obj); err != nil || diff != "" {
			t.Errorf("%s: error %v, difference %s", kind, err, diff)
		}
		if len(warnings) != 1 || !strings.Contains(warnings[0], `service "ns/hook" cannot be called`) {
			t.Errorf("%s: warnings = %q, want one about the service", kind, warnings)
		}
	}
}

// broken.txt holds the fields and causes that kube-apiserver 1.34 gives for broken.yaml.
func TestResources_RefuseWhatKubernetesDoes(t *testing.T) {
	_, err := create(t, object(t, read(t, "broken.yaml")))
	all, ok := errors.AsType[utilerrors.Aggregate](err)
	if !ok {
		t.Fatalf("Validate = %v, want field errors", err)
	}
	var got []string
	for _, err := range all.Errors() {
		if cause, ok := errors.AsType[*field.Error](err); ok {
			got = append(got, cause.Field+": "+cause.Type.String()+"\n")
		}
	}
	slices.Sort(got)
	if diff := cmp.Diff(slices.Sorted(strings.Lines(read(t, "broken.txt"))), got); diff != "" {
		t.Error(diff)
	}
}
