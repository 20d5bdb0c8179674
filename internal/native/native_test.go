package native

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"

	"github.com/outrigger-project/outrigger/installers"
)

func parse(t testing.TB, manifest string) *unstructured.Unstructured {
	t.Helper()
	obj := &unstructured.Unstructured{}
	if err := utilyaml.Unmarshal([]byte(manifest), &obj.Object); err != nil {
		t.Fatal(err)
	}
	return obj
}

func TestNormalize_RewritesAsTheTypeEncodes(t *testing.T) {
	for name, tc := range map[string]struct {
		format   installers.Format
		in, want string
		unknown  []string
	}{
		"unknown fields, by path and with case": {
			Format[corev1.Service](),
			`{apiVersion: v1, kind: Service, Spec: 1, metadata: {name: a, nom: b}, spec: {ports: [{port: 1, x: {z: 1}}]}}`,
			`{apiVersion: v1, kind: Service, metadata: {name: a}, spec: {ports: [{port: 1, targetPort: 0}]}, status: {loadBalancer: {}}}`,
			[]string{"Spec", "metadata.nom", "spec.ports[0].x"},
		},
		"nulls and empty values": {Format[corev1.ConfigMap](), `{metadata: null, data: {}, immutable: null}`, `{metadata: {}}`, nil},
		"times and large integers": {
			Format[metav1.ObjectMeta](),
			`{creationTimestamp: "2024-01-02T04:00:00+01:00", generation: 9007199254740993}`,
			`{creationTimestamp: "2024-01-02T03:00:00Z", generation: 9007199254740993}`, nil,
		},
		"quantities": {
			Format[corev1.ResourceQuota](), `{spec: {hard: {a: 0.5, b: 2048Mi, c: "1e3", d: 1E}}}`,
			`{metadata: {}, spec: {hard: {a: 500m, b: 2Gi, c: "1e3", d: 1E}}, status: {}}`, nil,
		},
		"whole floats": {
			Format[apiextensionsv1.JSONSchemaProps](), `{allOf: [{minimum: 1, maximum: 1.5}]}`, `{allOf: [{minimum: 1, maximum: 1.5}]}`, nil,
		},
	} {
		t.Run(name, func(t *testing.T) {
			obj := parse(t, tc.in)
			unknown, err := tc.format.Native.Normalize(t.Context(), obj)
			if err != nil || !slices.Equal(unknown, tc.unknown) {
				t.Errorf("Normalize = %q, %v; want %q", unknown, err, tc.unknown)
			}
			if diff := gocmp.Diff(parse(t, tc.want), obj); diff != "" {
				t.Errorf("object (-want +got):\n%s", diff)
			}
		})
	}
}

func TestNormalize_NamesTheFieldThatItCannotRead(t *testing.T) {
	service, secret, quota := Format[corev1.Service](), Format[corev1.Secret](), Format[corev1.ResourceQuota]()
	for _, tc := range []struct {
		format   installers.Format
		in, want string
	}{
		{service, `{spec: []}`, "spec: cannot unmarshal array"},
		{service, `{spec: {ports: {}}}`, "spec.ports: cannot unmarshal object"},
		{service, `{spec: {ports: [{port: 1}, {port: http}]}}`, "spec.ports[1].port: cannot unmarshal string"},
		{service, `{spec: {ports: [{port: 4294967376}]}}`, "spec.ports[0].port: cannot unmarshal number 4294967376"},
		{service, `{spec: {ports: [{targetPort: {}}]}}`, "spec.ports[0].targetPort: cannot unmarshal object"},
		{service, `{metadata: {labels: {a: 1}}}`, "metadata.labels[a]: cannot unmarshal number"},
		{service, `{metadata: {creationTimestamp: today}}`, `metadata.creationTimestamp: parsing time "today"`},
		{secret, `{data: {a: eA==, b: "!"}}`, "data[b]: illegal base64 data"},
		{quota, `{spec: {hard: {cpu: lots}}}`, "spec.hard[cpu]: quantities must match"},
		{quota, `{spec: {hard: {cpu: "1e-999999999"}}}`, "spec.hard[cpu]: a quantity must"},
		{quota, `{status: {used: {cpu: " 1E+999999999 "}}}`, "status.used[cpu]: a quantity must"},
		{quota, `{spec: {hard: {cpu: "` + strings.Repeat("9", 200) + `"}}}`, "spec.hard[cpu]: a quantity must"},
	} {
		obj := parse(t, tc.in)
		if _, err := tc.format.Native.Normalize(t.Context(), obj); err == nil || !strings.HasPrefix(err.Error(), tc.want) {
			t.Errorf("Normalize(%s) = %v, want %s…", tc.in, err, tc.want)
		}
		if !gocmp.Equal(obj, parse(t, tc.in)) {
			t.Errorf("a failed Normalize changed %s to %v", tc.in, obj)
		}
	}
}

func TestDecode_NamesTheFieldThatItCannotRead(t *testing.T) {
	if _, err := Decode[corev1.Secret](parse(t, `{type: [a]}`)); err == nil || !strings.HasPrefix(err.Error(), "type: ") {
		t.Errorf("Decode = %v, want an error about type", err)
	}
}

func TestDecodeProtobuf_ReadsWhatClientsSend(t *testing.T) {
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "a", Generation: -1}, Data: map[string][]byte{"k": {0x0a, 0xff, 0x09}}}
	message, err := secret.Marshal()
	if err != nil {
		t.Fatal(err)
	}
	decode := Format[corev1.Secret]().Native.DecodeProtobuf
	got, err := decode(t.Context(), message)
	if err != nil {
		t.Fatal(err)
	}
	if diff := gocmp.Diff(parse(t, `{metadata: {name: a, generation: -1}, data: {k: Cv8J}}`), got); diff != "" {
		t.Errorf("object (-want +got):\n%s", diff)
	}
	if got, err := decode(t.Context(), message[:len(message)-3]); err == nil {
		t.Errorf("a message that was cut short decoded as %v", got)
	}
}

func TestDecodeProtobuf_BoundsNesting(t *testing.T) {
	decode := Format[apiextensionsv1.JSONSchemaProps]().Native.DecodeProtobuf
	for depth, refused := range map[int]bool{maxDepth / 2: false, maxDepth + 1: true} {
		props := &apiextensionsv1.JSONSchemaProps{}
		for range depth {
			props = &apiextensionsv1.JSONSchemaProps{Maximum: new(1.0), Not: props}
		}
		message, err := props.Marshal()
		if err != nil {
			t.Fatal(err)
		}
		if _, err := decode(t.Context(), message); (err != nil) != refused {
			t.Errorf("decode at depth %d = %v, want refused %t", depth, err, refused)
		}
	}
}

func TestDecodeProtobuf_BoundsQuantities(t *testing.T) {
	// A placeholder of the same length stands in, since the real one cannot be parsed.
	const placeholder, huge = "123456789012", "1e-999999999"
	quota := &corev1.ResourceQuota{Spec: corev1.ResourceQuotaSpec{Hard: corev1.ResourceList{"cpu": resource.MustParse(placeholder)}}}
	message, err := quota.Marshal()
	if err != nil {
		t.Fatal(err)
	}
	decode := Format[corev1.ResourceQuota]().Native.DecodeProtobuf
	if _, err := decode(t.Context(), message); err != nil {
		t.Fatal(err)
	}
	if _, err := decode(t.Context(), bytes.Replace(message, []byte(placeholder), []byte(huge), 1)); !errors.Is(err, errHugeQuantity) {
		t.Errorf("decode = %v, want %v", err, errHugeQuantity)
	}
}

func TestDefault_KeepsManagedFieldsOutOfSight(t *testing.T) {
	const stored = `{metadata: {managedFields: [{manager: m}]}, data: {a: old}}`
	change := &installers.Change{Object: parse(t, `{kind: ConfigMap, metadata: {managedFields: [{manager: m}]}}`), Old: parse(t, stored)}
	err := Default(func(cm, old *corev1.ConfigMap) {
		if cm.ManagedFields != nil || old.ManagedFields != nil {
			t.Error("the hook was shown managedFields")
		}
		cm.Data = old.Data
		cm.Data["b"] = "new"
	})(t.Context(), change)
	if err != nil {
		t.Fatal(err)
	}
	want := &installers.Change{
		Object: parse(t, `{kind: ConfigMap, metadata: {managedFields: [{manager: m}]}, data: {a: old, b: new}}`), Old: parse(t, stored),
	}
	if diff := gocmp.Diff(want, change); diff != "" {
		t.Errorf("change (-want +got):\n%s", diff)
	}
}

func BenchmarkNormalize(b *testing.B) {
	normalize := Format[corev1.ConfigMap]().Native.Normalize
	obj := parse(b, `{apiVersion: v1, kind: ConfigMap, metadata: {name: a, labels: {app: a}}, data: {k: `+strings.Repeat("v", 1024)+`}}`)
	for b.Loop() {
		if _, err := normalize(b.Context(), obj); err != nil {
			b.Fatal(err)
		}
	}
}
