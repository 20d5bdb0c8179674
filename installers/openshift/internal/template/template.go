// Package template fills in OpenShift templates. It calls no API.
package template

import (
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// APIVersion is that of a Template.
const APIVersion = "template.openshift.io/v1"

// Template is a list of objects with blanks in them.
type Template struct {
	_                 struct{} `doc:"A list of objects whose strings may refer to parameters."`
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`

	Message      string            `json:"message,omitempty" doc:"What to tell whoever has created the objects. It may refer to parameters."`
	Objects      []map[string]any  `json:"objects,omitempty" doc:"The objects. ${NAME} is replaced in any string or key, and a string that is just ${{NAME}} by the value read as JSON."`
	Parameters   []Parameter       `json:"parameters,omitempty" doc:"The blanks."`
	ObjectLabels map[string]string `json:"labels,omitempty" doc:"Labels that every object is given."`
}

// Parameter is one blank of a Template.
type Parameter struct {
	Name        string `json:"name" doc:"Letters, digits and underscores."`
	DisplayName string `json:"displayName,omitempty" doc:"The name to show to people."`
	Description string `json:"description,omitempty" doc:"What it is for."`
	Value       string `json:"value,omitempty" doc:"The value. If it is set, nothing is generated."`
	Generate    string `json:"generate,omitempty" doc:"Set it to expression for a random value."`
	From        string `json:"from,omitempty" doc:"The pattern of a random value, such as [a-z0-9]{16}."`
	Required    bool   `json:"required,omitempty" doc:"Whether an empty value is an error."`
}

// Validate checks what can be known of t before its parameters have values.
func Validate(t *Template) field.ErrorList {
	var errs field.ErrorList
	for i, p := range t.Parameters {
		if p.Name == "" || nameLength(p.Name) != len(p.Name) {
			errs = append(errs, field.Invalid(field.NewPath("parameters").Index(i).Child("name"), p.Name, "must consist of letters, digits and '_'"))
		}
	}
	return errs
}

// Process returns a copy of t in which the parameters have their values and the
// objects are filled in.
func Process(t *Template) (*Template, field.ErrorList) {
	if errs := Validate(t); errs != nil {
		return nil, errs
	}
	out := &Template{TypeMeta: t.TypeMeta, ObjectMeta: *t.DeepCopy()}
	f := &filler{values: map[string]string{}, room: maxInserted}
	var errs field.ErrorList
	for i, p := range t.Parameters {
		if err := f.settle(&p, field.NewPath("parameters").Index(i)); err != nil {
			errs = append(errs, err)
		}
		out.Parameters, f.values[p.Name] = append(out.Parameters, p), p.Value
	}
	if errs != nil {
		return nil, errs
	}
	if err := f.template(t, out); err != nil {
		return nil, field.ErrorList{err}
	}
	return out, nil
}

// settle gives p its value.
func (f *filler) settle(p *Parameter, path *field.Path) *field.Error {
	switch {
	case p.Value != "" || p.Generate == "":
	case p.Generate != "expression":
		return field.NotSupported(path.Child("generate"), p.Generate, []string{"expression"})
	default:
		var err error
		if p.Value, err = f.generate(p.From); err != nil {
			return field.Invalid(path.Child("from"), field.OmitValueType{}, fmt.Sprintf("parameter %s: %v", p.Name, err))
		}
	}
	if p.Required && p.Value == "" {
		return field.Required(path.Child("value"), fmt.Sprintf("parameter %s is required and must be specified", p.Name))
	}
	return nil
}

func (f *filler) template(t, out *Template) *field.Error {
	invalid := func(path *field.Path, err error) *field.Error {
		return field.Invalid(path, field.OmitValueType{}, err.Error())
	}
	var err error
	if out.Message, err = f.text(t.Message); err != nil {
		return invalid(field.NewPath("message"), err)
	}
	if out.ObjectLabels, err = fillMap(f, t.ObjectLabels, f.text); err != nil {
		return invalid(field.NewPath("labels"), err)
	}
	out.Objects = make([]map[string]any, len(t.Objects))
	for i, obj := range t.Objects {
		if out.Objects[i], err = f.object(obj, out.ObjectLabels); err != nil {
			return invalid(field.NewPath("objects").Index(i), err)
		}
	}
	return nil
}

// nameLength returns the length of the parameter name that s starts with.
func nameLength(s string) int {
	return len(s) - len(strings.TrimLeft(s, letters+digits+"_"))
}
