package builds

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/installers/openshift/internal/imagestream"
	"github.com/outrigger-project/outrigger/installers/openshift/internal/kit"
)

// The run policies.
const (
	serial           = "Serial"
	serialLatestOnly = "SerialLatestOnly"
	parallel         = "Parallel"
)

// The types of trigger.
const (
	onGitHub       = "GitHub"
	onGeneric      = "Generic"
	onImageChange  = "ImageChange"
	onConfigChange = "ConfigChange"
)

type buildConfig struct {
	_                 struct{} `doc:"What to build, and what starts a build."`
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Spec   configSpec   `json:"spec"`
	Status configStatus `json:"status" default:"{}"`
}

type configSpec struct {
	commonSpec
	Triggers        []trigger `json:"triggers,omitempty" maxItems:"64"`
	RunPolicy       string    `json:"runPolicy,omitempty" enum:"Serial,SerialLatestOnly,Parallel" doc:"Serial, the default, runs builds in order. SerialLatestOnly also cancels those that wait when another comes."`
	SuccessfulLimit *int32    `json:"successfulBuildsHistoryLimit,omitempty" min:"0" default:"5" doc:"How many complete builds are kept."`
	FailedLimit     *int32    `json:"failedBuildsHistoryLimit,omitempty" min:"0" default:"5" doc:"How many other finished builds are kept."`
}

type trigger struct {
	Type        string        `json:"type" doc:"GitHub, Generic, ImageChange or ConfigChange."`
	GitHub      *webhook      `json:"github,omitempty"`
	Generic     *webhook      `json:"generic,omitempty"`
	ImageChange *imageTrigger `json:"imageChange,omitempty"`
}

type webhook struct {
	Secret          string                       `json:"secret,omitempty" doc:"The secret in the webhook's URL."`
	SecretReference *corev1.LocalObjectReference `json:"secretReference,omitempty" doc:"A Secret whose key WebHookSecretKey holds it instead."`
	AllowEnv        bool                         `json:"allowEnv,omitempty" doc:"Lets a generic webhook's body set variables."`
}

type imageTrigger struct {
	From   *corev1.ObjectReference `json:"from,omitempty" doc:"The ImageStreamTag to follow. The default is the strategy's."`
	Paused bool                    `json:"paused,omitempty"`
}

type configStatus struct {
	LastVersion   int64          `json:"lastVersion" min:"0" max:"9007199254740991" default:"0" doc:"The number of the latest build. It never falls."`
	ImageTriggers []triggerState `json:"imageChangeTriggers,omitempty"`
}

type triggerState struct {
	From      tagName     `json:"from"`
	LastImage string      `json:"lastTriggeredImageID,omitempty"`
	LastTime  metav1.Time `json:"lastTriggerTime,omitzero"`
}

type tagName struct {
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name,omitempty"`
}

func configKind() kit.Kind[buildConfig] {
	return kit.Kind[buildConfig]{
		Group: "build", Name: "BuildConfig", Namespaced: true, ShortNames: []string{"bc"}, Categories: []string{"all"},
		Columns: []installers.Column{
			strategyColumn(),
			{
				Name: "From", Type: "string", Description: "The source.",
				Expression: `self.spec.source.type + self.spec.source.?git.?ref.optMap(ref, '@' + ref).orValue('')`,
			},
			{Name: "Latest", Type: "integer", JSONPath: ".status.lastVersion", Description: "The number of the latest build."},
		},
	}
}

func strategyColumn() installers.Column {
	return installers.Column{Name: "Type", Type: "string", JSONPath: ".spec.strategy.type", Description: "The strategy."}
}

func (a *area) defaultConfig(ctx context.Context, c, old *buildConfig) error {
	c.Spec.setDefaults()
	c.Spec.RunPolicy = cmp.Or(c.Spec.RunPolicy, serial)
	var kept []trigger
	for _, t := range c.Spec.Triggers {
		if t.setDefaults(ctx) {
			kept = append(kept, t)
		}
	}
	c.Spec.Triggers = kept
	if old == nil {
		return nil
	}
	c.Status.LastVersion = max(c.Status.LastVersion, old.Status.LastVersion)
	if c.Status.ImageTriggers == nil || !kit.IsSelf(ctx, a.container) {
		c.Status.ImageTriggers = old.Status.ImageTriggers // or a replace would build the same image again
	}
	return nil
}

// setDefaults reports whether the trigger is of a known type.
func (t *trigger) setDefaults(ctx context.Context) bool {
	known := []string{onGitHub, onGeneric, onImageChange, onConfigChange}
	i := slices.IndexFunc(known, func(kind string) bool { return strings.EqualFold(kind, t.Type) }) // old files have "github"
	if i < 0 {
		request.Warn(ctx, fmt.Sprintf("the trigger of type %.32q is dropped; the types are %s", t.Type, strings.Join(known, ", ")))
		return false
	}
	if t.Type = known[i]; t.Type == onImageChange {
		t.ImageChange = cmp.Or(t.ImageChange, &imageTrigger{})
		if from := t.ImageChange.From; from != nil {
			from.Kind = cmp.Or(from.Kind, imagestream.KindTag)
		}
	}
	return true
}

// hook returns the trigger's settings if it is a webhook of that type.
func (t *trigger) hook(kind string) *webhook {
	switch {
	case t.Type != kind:
	case kind == onGitHub:
		return t.GitHub
	case kind == onGeneric:
		return t.Generic
	}
	return nil
}

// followed returns the tag that an ImageChange trigger follows, or nil.
func (s *configSpec) followed(t trigger) *corev1.ObjectReference {
	if t.Type != onImageChange || t.ImageChange == nil {
		return nil
	}
	if from := cmp.Or(t.ImageChange.From, s.Strategy.from()); from != nil && from.Kind == imagestream.KindTag {
		return from
	}
	return nil
}

func validateConfig(ctx context.Context, c, _ *buildConfig) error {
	errs := c.Spec.check(field.NewPath("spec"))
	for i, t := range c.Spec.Triggers {
		path := field.NewPath("spec", "triggers").Index(i)
		switch t.Type {
		case onGitHub, onGeneric:
			errs = append(errs, t.hook(t.Type).check(ctx, path.Child(strings.ToLower(t.Type)), t.Type)...)
		case onImageChange:
			if from := t.ImageChange.From; from != nil {
				errs = append(errs, checkReference(path.Child("imageChange", "from"), from, imagestream.KindTag)...)
			} else if c.Spec.followed(t) == nil {
				request.Warn(ctx, path.String()+" follows no image, since the strategy's from is no ImageStreamTag")
			}
		}
	}
	return errs.ToAggregate()
}

func (w *webhook) check(ctx context.Context, path *field.Path, kind string) field.ErrorList {
	switch {
	case w == nil || w.Secret == "" && w.SecretReference == nil:
		return field.ErrorList{field.Required(path, "give it a secret or a secretReference")}
	case w.AllowEnv && kind != onGeneric:
		return field.ErrorList{field.Forbidden(path.Child("allowEnv"), "only a generic webhook can set variables")}
	case w.SecretReference != nil:
		return checkName(path.Child("secretReference", "name"), w.SecretReference.Name)
	case strings.Contains(w.Secret, "/"):
		request.Warn(ctx, path.Child("secret").String()+" holds a slash, so no URL can carry it")
	}
	return nil
}
