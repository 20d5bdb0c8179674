package installers_test

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/outrigger-project/outrigger/installers"
)

type none = struct{}

type PolicySpec struct {
	Owner string `json:"owner"`
	Level int    `json:"level,omitempty"`
}

func (p *PolicySpec) Default() { p.Level = max(p.Level, 1) }

func (p PolicySpec) Validate() error {
	if p.Owner == "nobody" {
		return errors.New("needs an owner")
	}
	return nil
}

type Plain struct {
	Size int `json:"size"`
}

type CopyDefault struct{}

func (CopyDefault) Default() {}

type OddValidate struct{}

func (OddValidate) Validate() bool { return true }

type Mistagged struct {
	Size int `json:"size" mni:"1"`
}

func policy(t *testing.T, spec string) *unstructured.Unstructured {
	t.Helper()
	u := &unstructured.Unstructured{}
	if err := yaml.Unmarshal([]byte("{apiVersion: a.example.com/v1, kind: Policy, metadata: {name: p}, spec: "+spec+"}"), u); err != nil {
		t.Fatal(err)
	}
	return u
}

func describe[Spec, Status any](t *testing.T, k installers.Kind[Spec, Status]) installers.Resource {
	t.Helper()
	k.APIVersion = "a.example.com/v1"
	r, err := k.Resource()
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestKind_DerivesItsNames(t *testing.T) {
	for name, want := range map[string]string{"": "Policy policies", "Gateway": "Gateway gateways", "Switch": "Switch switches", "Address": "Address addresses"} {
		if r := describe(t, installers.Kind[PolicySpec, none]{Name: name}); r.Kind+" "+r.Plural != want {
			t.Errorf("Name %q gives %s %s, want %s", name, r.Kind, r.Plural, want)
		}
	}
}

func TestKind_SetsNoHookThatHasNoWork(t *testing.T) {
	r := describe(t, installers.Kind[Plain, none]{})
	if h := r.Hooks; h.Default != nil || h.Validate != nil || h.Convert != nil || h.Reconcile != nil || h.Finalize != nil || r.Versions[0].Status {
		t.Errorf("hooks = %+v, status = %v", h, r.Versions[0].Status)
	}
}

func TestKind_DefaultAddsNoZeroValues(t *testing.T) {
	change := &installers.Change{Object: policy(t, "{}")}
	if err := describe(t, installers.Kind[PolicySpec, none]{}).Hooks.Default(t.Context(), change); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(policy(t, "{level: 1}"), change.Object); diff != "" {
		t.Errorf("a required field must stay missing (-want +got):\n%s", diff)
	}
}

func TestKind_ValidatesOnlyASpecThatChanges(t *testing.T) {
	validate := describe(t, installers.Kind[PolicySpec, none]{}).Hooks.Validate
	for _, bad := range []string{"{owner: nobody}", "{owner: 7}"} {
		if err := validate(t.Context(), &installers.Change{Object: policy(t, bad), Old: policy(t, bad)}); err != nil {
			t.Errorf("keeping %s: %v", bad, err)
		}
		if validate(t.Context(), &installers.Change{Object: policy(t, bad), Old: policy(t, "{owner: ann}")}) == nil {
			t.Errorf("a change to %s has passed", bad)
		}
		if err := validate(t.Context(), &installers.Change{Object: policy(t, "{owner: ann}"), Old: policy(t, bad)}); err != nil {
			t.Errorf("mending %s: %v", bad, err)
		}
	}
}

func TestKind_BlamesTheSpecForAPlainError(t *testing.T) {
	validate := describe(t, installers.Kind[PolicySpec, none]{}).Hooks.Validate
	const want = "spec: Invalid value: needs an owner"
	if err := validate(t.Context(), &installers.Change{Object: policy(t, "{owner: nobody}")}); err == nil || err.Error() != want {
		t.Errorf("Validate = %v, want %s", err, want)
	}
}

func TestKind_RefusesAMistakeAtInstall(t *testing.T) {
	const v1 = "a.example.com/v1"
	for want, installer := range map[string]installers.APIInstaller{
		"needs a group and a version":    installers.Kind[Plain, none]{APIVersion: "v1"},
		"set Name":                       installers.VirtualKind[none, none]{APIVersion: v1},
		"not a pointer":                  installers.Kind[*Plain, none]{APIVersion: v1, Name: "Plain"},
		"func (*CopyDefault) Default()":  installers.Kind[CopyDefault, none]{APIVersion: v1},
		"(OddValidate) Validate() error": installers.Kind[OddValidate, none]{APIVersion: v1},
		`Mistagged.Size: tag mni:"1"`:    installers.Kind[Plain, Mistagged]{APIVersion: v1},
		"must come from NewKindVersion":  installers.Kind[Plain, none]{APIVersion: v1, Versions: make([]installers.KindVersion[Plain, none], 1)},
		"make Status a struct": installers.Kind[Plain, string]{
			APIVersion: v1, Reconcile: func(context.Context, *installers.Object[Plain, string]) error { return nil },
		},
		"subresource size": installers.Kind[Plain, none]{
			APIVersion: v1, Subresources: []installers.Subresource{installers.VirtualKind[Mistagged, none]{APIVersion: v1}.Subresource("size")},
		},
	} {
		if _, err := installer.InstallAPI(t.Context(), &installers.Container{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("InstallAPI = %v, want %q", err, want)
		}
	}
}

func TestObject_KeepsConditionsThatStatusHasNoFieldFor(t *testing.T) {
	const text = `{"metadata":{"name":"p","generation":2},"spec":{"size":9007199254740993},"status":{"conditions":[` +
		`{"type":"Ready","status":"False","observedGeneration":2,"lastTransitionTime":null,"reason":"Failed","message":"no link"}]}}`
	var obj installers.Object[struct {
		Size int64 `json:"size"`
	}, none]
	if err := json.Unmarshal([]byte(text), &obj); err != nil {
		t.Fatal(err)
	}
	if again, err := json.Marshal(obj); string(again) != text {
		t.Errorf("Marshal = %s, %v\nwant      %s", again, err, text)
	}
	if err := obj.Ready(); err == nil || err.Error() != "no link" {
		t.Errorf("Ready = %v, want no link", err)
	}
}
