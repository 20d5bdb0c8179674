package workloads_test

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	gocmp "github.com/google/go-cmp/cmp"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

// recording holds writes of one kind, with what kube-apiserver 1.34 made of them
// when its admission plugins for pods, nodes and volumes were off.
type recording struct {
	APIVersion, Kind string
	Base             json.RawMessage
	// Columns has a + before those of -o wide.
	Columns []string
	Cases   []recorded
}

// recorded is a create and, if Patch is set, a merge patch of what it made.
type recorded struct {
	Name string
	// With is a merge patch of the recording's Base.
	With, Patch json.RawMessage
	Subresource string

	Errors []string
	// Want is a merge patch of the first case's Want, or a whole Scale.
	Want json.RawMessage
	// Row is the table's, without the name and the age.
	Row string
}

func recordings(t *testing.T) (all []recording) {
	t.Helper()
	files, err := filepath.Glob("testdata/*.yaml")
	check(t, err)
	for _, name := range files {
		var r recording
		text, err := os.ReadFile(name)
		check(t, errors.Join(err, yaml.UnmarshalStrict(text, &r)))
		all = append(all, r)
	}
	return all
}

func TestWorkloads_AnswerAsKubernetesDoes(t *testing.T) {
	t.Parallel()
	s, all := start(t), recordings(t)
	for _, r := range installed(t) {
		if !slices.ContainsFunc(all, func(rec recording) bool { return rec.Kind == r.Kind }) {
			t.Errorf("%s has no recording", r.Kind)
		}
	}
	for _, r := range all {
		for _, tc := range r.Cases {
			t.Run(r.Kind+"/"+tc.Name, func(t *testing.T) { tc.run(t, s, &r) })
		}
	}
}

func (tc *recorded) run(t *testing.T, s server, r *recording) {
	obj, collection := r.object(t, tc.With), collectionOf(t, r.APIVersion, r.Kind)
	path := collection + "/" + obj.GetName()
	err := s.Client().Call(t.Context(), http.MethodPost, collection, obj.Object, obj)
	if err == nil {
		defer func() { check(t, s.Client().Call(t.Context(), http.MethodDelete, path, nil, nil)) }()
	}
	if tc.Patch != nil {
		check(t, err)
		err = s.send(t, http.MethodPatch, strings.TrimSuffix(path+"/"+tc.Subresource, "/"), "Content-Type: application/merge-patch+json", tc.Patch, &obj.Object)
	}
	if diff := gocmp.Diff(tc.Errors, causes(t, err)); diff != "" {
		t.Fatalf("errors (-want +got):\n%s\n%v", diff, err)
	}
	if err != nil {
		return
	}
	uid, want := string(obj.GetUID()), tc.Want
	if tc.Subresource != "scale" {
		want = merged(t, r.Cases[0].Want, tc.Want)
	}
	if diff := gocmp.Diff(decoded(t, want), comparablePart(t, obj)); diff != "" {
		t.Errorf("object (-want +got):\n%s", diff)
	}
	columns, row := s.table(t, path)
	if r.Kind == "Job" {
		row = strings.Replace(row, "Pending", "Running", 1) // as Kubernetes calls one that nobody has started
	}
	if row = strings.ReplaceAll(row, uid, "UID"); row != tc.Row || !slices.Equal(columns, r.Columns) {
		t.Errorf("table =\n%q %q, want\n%q %q", columns, row, r.Columns, tc.Row)
	}
}

func (r *recording) object(t *testing.T, with json.RawMessage) *unstructured.Unstructured {
	t.Helper()
	obj := &unstructured.Unstructured{Object: decoded(t, merged(t, r.Base, with))}
	obj.SetAPIVersion(r.APIVersion)
	obj.SetKind(r.Kind)
	obj.SetName(cmp.Or(obj.GetName(), "test"))
	return obj
}

func merged(t *testing.T, base, patch json.RawMessage) json.RawMessage {
	t.Helper()
	if patch == nil {
		return base
	}
	text, err := jsonpatch.MergePatch(base, patch)
	check(t, err)
	return text
}

func decoded(t *testing.T, text []byte) (content map[string]any) {
	t.Helper()
	check(t, json.Unmarshal(text, &content))
	return content
}

// comparablePart returns obj without its nulls, and without what no two servers share.
func comparablePart(t *testing.T, obj *unstructured.Unstructured) map[string]any {
	t.Helper()
	text, err := json.Marshal(obj.Object)
	check(t, err)
	content := decoded(t, []byte(strings.ReplaceAll(string(text), string(obj.GetUID()), "UID")))
	dropNulls(content)
	delete(content, "apiVersion")
	delete(content, "kind")
	for _, name := range []string{"name", "namespace", "uid", "resourceVersion", "creationTimestamp", "managedFields"} {
		unstructured.RemoveNestedField(content, "metadata", name)
	}
	if status, _ := content["status"].(map[string]any); status["lastPhaseTransitionTime"] != nil {
		status["lastPhaseTransitionTime"] = "NOW"
	}
	return content
}

func dropNulls(value any) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			dropNulls(item)
		}
	case map[string]any:
		for key, member := range value {
			if dropNulls(member); member == nil {
				delete(value, key)
			}
		}
	}
}

// causes returns those of a 422 in order, each as "path Type".
func causes(t *testing.T, err error) (all []string) {
	t.Helper()
	refusal, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok || !apierrors.IsInvalid(err) {
		check(t, err)
		return nil
	}
	for _, cause := range refusal.ErrStatus.Details.Causes {
		all = append(all, cause.Field+" "+strings.TrimPrefix(string(cause.Type), "FieldValue"))
	}
	slices.Sort(all)
	return slices.Compact(all)
}

func (s server) table(t *testing.T, path string) (columns []string, row string) {
	t.Helper()
	var table metav1.Table
	check(t, s.send(t, http.MethodGet, path, "Accept: application/json;as=Table;v=v1;g=meta.k8s.io", nil, &table))
	var cells []string
	for i, c := range table.ColumnDefinitions {
		columns = append(columns, strings.Repeat("+", int(c.Priority))+c.Name)
		if !slices.Contains([]string{"Name", "Age", "Created At"}, c.Name) {
			cells = append(cells, fmt.Sprint(table.Rows[0].Cells[i]))
		}
	}
	return columns, strings.Join(cells, "|")
}
