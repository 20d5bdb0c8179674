package rest

import (
	"context"
	"net/http"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/outrigger-project/outrigger/installers"
)

func TestWatch_OutlivesANewDescription(t *testing.T) {
	e := newEnv(t)
	e.Describe("knots", knot(""))
	e.expect(http.StatusCreated, http.MethodPost, knots, yamlType, knotType+"metadata: {name: reef}\nspec: {}")
	next := e.watch(knots + "?watch=true")
	sees(t, next, "ADDED reef")

	e.Describe("knots", knot(`"turns":{"type":"integer","default":2}`))
	e.expect(http.StatusOK, http.MethodDelete, knots+"/reef", "", "")
	if turns, _, _ := unstructured.NestedInt64(sees(t, next, "DELETED reef").Object, "spec", "turns"); turns != 2 {
		t.Errorf("spec.turns = %d, want the new schema's default", turns)
	}
}

func TestWatch_EndsWithItsResourceAfterTheLastChange(t *testing.T) {
	e := newEnv(t)
	e.Describe("knots", knot(""))
	next := e.watch(knots + "?watch=true")
	e.expect(http.StatusCreated, http.MethodPost, knots, yamlType, knotType+"metadata: {name: reef}")
	e.expect(http.StatusOK, http.MethodDelete, knots+"/reef", "", "")
	e.Describe("knots")
	sees(t, next, "ADDED reef", "DELETED reef", "end")
}

func TestWatch_FromLostHistoryIsOneErrorEvent(t *testing.T) {
	e := newEnv(t)
	e.Describe("knots", knot(""))
	past := e.Create("{apiVersion: example.com/v1, kind: Knot, metadata: {name: a}}").GetResourceVersion()
	e.outlive()
	next := e.watch(knots + "?watch=true&resourceVersion=" + past)
	if status := sees(t, next, "ERROR "); status.Object["code"] != int64(http.StatusGone) {
		t.Errorf("the error is %v, want a 410", status)
	}
	sees(t, next, "end")
}

func TestVirtualWatch_ShowsObjectsEnterAndLeaveASelection(t *testing.T) {
	labelled := func(name, tier string) *unstructured.Unstructured {
		obj := &unstructured.Unstructured{}
		obj.SetName(name)
		obj.SetLabels(map[string]string{"tier": tier})
		return obj
	}
	resource := knot("")
	resource.Virtual = &installers.Storage{
		List: func(context.Context, installers.Request) (*unstructured.UnstructuredList, error) {
			list := &unstructured.UnstructuredList{Items: []unstructured.Unstructured{*labelled("out", "db"), *labelled("in", "web")}}
			list.SetResourceVersion("5")
			return list, nil
		},
		Watch: func(_ context.Context, _ installers.Request, send func(installers.WatchEvent) error) error {
			for _, obj := range []*unstructured.Unstructured{labelled("out", "db"), labelled("in", "db"), labelled("out", "web")} {
				if err := send(installers.WatchEvent{Type: watch.Modified, Object: obj}); err != nil {
					return err
				}
			}
			return nil
		},
	}
	e := newEnv(t)
	e.Describe("knots", resource)

	for query, want := range map[string][]string{
		"labelSelector=tier=web":                           {"ADDED in", "DELETED in", "ADDED out"},
		"labelSelector=tier=web&resourceVersion=5":         {"DELETED in", "ADDED out"},
		"labelSelector=tier=web&resourceVersion=4":         {"DELETED out", "DELETED in", "ADDED out"},
		"fieldSelector=metadata.name=in&resourceVersion=4": {"MODIFIED in"},
	} {
		t.Run(query, func(t *testing.T) { sees(t, e.watch(knots+"?watch=true&"+query), append(want, "end")...) })
	}
}
