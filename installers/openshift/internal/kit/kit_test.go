package kit

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/outrigger-project/outrigger/installers"
)

type Crate struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Owner    string                  `json:"owner"`
	Label    string                  `json:"label,omitempty"`
	Seals    []string                `json:"seals,omitzero"`
	Template *corev1.PodTemplateSpec `json:"template,omitempty"`
}

func crate(t *testing.T, text string) *unstructured.Unstructured {
	t.Helper()
	u := &unstructured.Unstructured{}
	if err := json.Unmarshal([]byte(text), &u.Object); err != nil {
		t.Fatal(err)
	}
	return u
}

func TestStored_TakesEmptyForUnset(t *testing.T) {
	r := Kind[Crate]{Group: "dock"}.Stored(Hooks[Crate]{})
	change := &installers.Change{Object: crate(t, `{"label":"","seals":[],"template":{"spec":{"containers":[{"name":"a","image":"","env":[]}]}}}`)}
	if err := r.Hooks.Default(t.Context(), change); err != nil {
		t.Fatal(err)
	}
	// The owner must stay missing, so that the schema can ask for it.
	const want = `{"seals":[],"template":{"spec":{"containers":[{"name":"a"}]}}}`
	if got, _ := json.Marshal(change.Object.Object); string(got) != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestWrite_RefusesOnlyFieldErrorsAsInvalid(t *testing.T) {
	missing := field.Required(field.NewPath("owner"), "")
	for _, tc := range []struct {
		cause   error
		invalid bool
	}{
		{missing, true},
		{field.ErrorList{missing, field.Forbidden(field.NewPath("label"), "")}.ToAggregate(), true},
		{errors.New("the crane is down"), false},
	} {
		write := Write(func(context.Context, installers.Request, *Crate) (*Crate, error) { return nil, tc.cause })
		if _, err := write(t.Context(), installers.Request{}, crate(t, `{}`)); err == nil || apierrors.IsInvalid(err) != tc.invalid {
			t.Errorf("%v became %v", tc.cause, err)
		}
	}
}

func TestAdd_ReportsAMistakeInAType(t *testing.T) {
	type Untagged struct{ metav1.ObjectMeta }
	_, err := Add(&installers.Container{}, Kind[Untagged]{Group: "dock"}.Stored(Hooks[Untagged]{}))
	if err == nil || !strings.Contains(err.Error(), `untaggeds.dock.openshift.io: the ObjectMeta of kit.Untagged needs the tag json:"metadata"`) {
		t.Errorf("error = %v", err)
	}
}
