package conversion_test

import (
	"bytes"
	"net/http"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/outrigger-project/outrigger/core/internal/webhook"
	"github.com/outrigger-project/outrigger/core/internal/webhook/conversion"
	"github.com/outrigger-project/outrigger/core/internal/webhook/webhooktest"
)

type review = apiextensionsv1.ConversionReview

const (
	stored = `{"apiVersion":"a.b/v1","kind":"K","metadata":{"name":"n","uid":"u","generation":1,"labels":{"l":"v"}},"big":9007199254740993}`
	blank  = `{"apiVersion":"a.b/v1","kind":"K"}`
)

func objects(t *testing.T, texts ...string) (objs []*unstructured.Unstructured) {
	t.Helper()
	for _, text := range texts {
		obj := &unstructured.Unstructured{}
		if err := obj.UnmarshalJSON([]byte(text)); err != nil {
			t.Fatal(err)
		}
		objs = append(objs, obj)
	}
	return objs
}

// convert asks for v2 from a webhook that answers well, until edit has its turn.
func convert(t *testing.T, version string, edit func(*review), texts ...string) ([]*unstructured.Unstructured, error) {
	t.Helper()
	to := webhooktest.Review(t, func(_ *http.Request, r *review) {
		if r.APIVersion != "apiextensions.k8s.io/"+version {
			t.Errorf("review is in %s, want %s", r.APIVersion, version)
		}
		r.Response = &apiextensionsv1.ConversionResponse{UID: r.Request.UID, Result: metav1.Status{Status: metav1.StatusSuccess}}
		for _, obj := range r.Request.Objects {
			converted := bytes.Replace(obj.Raw, []byte("a.b/v1"), []byte(r.Request.DesiredAPIVersion), 1)
			r.Response.ConvertedObjects = append(r.Response.ConvertedObjects, runtime.RawExtension{Raw: converted})
		}
		edit(r)
	})
	caller := &webhook.Caller{}
	defer caller.Close()
	return conversion.New(caller, &apiextensionsv1.WebhookConversion{
		ClientConfig:             &apiextensionsv1.WebhookClientConfig{URL: &to.URL, CABundle: to.CABundle},
		ConversionReviewVersions: []string{"v9", version},
	}).Convert(t.Context(), objects(t, texts...), "a.b/v2")
}

func replace(pairs ...string) func(*review) {
	return func(r *review) {
		obj := &r.Response.ConvertedObjects[0]
		obj.Raw = []byte(strings.NewReplacer(pairs...).Replace(string(obj.Raw)))
	}
}

func TestConverter_SendsOnlyWhatNeedsIt(t *testing.T) {
	v2 := strings.NewReplacer("v1", "v2").Replace
	got, err := convert(t, "v1", func(r *review) {
		if n := len(r.Request.Objects); n != 1 {
			t.Errorf("%d objects were sent, want 1", n)
		}
	}, v2(stored), blank, stored)
	if diff := cmp.Diff(objects(t, v2(stored), v2(blank), v2(stored)), got); err != nil || diff != "" {
		t.Errorf("error %v, difference %s", err, diff)
	}
}

func TestConverter_KeepsOnlyLabelsAndAnnotationsOfTheMetadata(t *testing.T) {
	got, err := convert(t, "v1", replace(`"generation":1`, `"generation":2,"annotations":{"a":"b"}`, `{"l":"v"}`, "null"), stored)
	want := strings.NewReplacer("v1", "v2", `"labels":{"l":"v"}`, `"annotations":{"a":"b"}`).Replace(stored)
	if diff := cmp.Diff(objects(t, want), got); err != nil || diff != "" {
		t.Errorf("error %v, difference %s", err, diff)
	}
}

func TestConverter_V1beta1NeedsNoUIDOrKind(t *testing.T) {
	if _, err := convert(t, "v1beta1", func(r *review) { r.Kind, r.Response.UID = "", "" }, stored); err != nil {
		t.Error(err)
	}
}

func TestConverter_RefusesBadReplies(t *testing.T) {
	for want, edit := range map[string]func(*review){
		"expected webhook response of":   func(r *review) { r.Kind = "" },
		"no response provided":           func(r *review) { r.Response = nil },
		"expected response.uid":          func(r *review) { r.Response.UID = "other" },
		"failed: too old":                func(r *review) { r.Response.Result = metav1.Status{Message: "too old"} },
		"not 'Success'":                  func(r *review) { r.Response.Result = metav1.Status{} },
		"returned 0 objects, expected 1": func(r *review) { r.Response.ConvertedObjects = nil },
		"invalid object at index 0":      func(r *review) { r.Response.ConvertedObjects[0].Raw = []byte("null") },
		"invalid groupVersion":           replace("v2", "v1"),
		"same kind":                      replace(`"K"`, `"L"`),
		"same name:":                     replace(`"n"`, `"m"`),
		"same namespace":                 replace(`"n"`, `"n","namespace":"x"`),
		"same UID":                       replace(`"u"`, `"w"`),
		"metadata.labels: Invalid value": replace(`"v"`, `"not valid"`),
		"non-string value":               replace(`"v"`, "7"),
	} {
		t.Run(want, func(t *testing.T) {
			if _, err := convert(t, "v1", edit, stored); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("Convert = %v, want an error with %q", err, want)
			}
		})
	}
}
