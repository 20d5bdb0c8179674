package builds

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/installers/openshift/internal/imagestream"
	"github.com/outrigger-project/outrigger/installers/openshift/internal/kit"
	"github.com/outrigger-project/outrigger/installers/openshift/internal/retry"
)

const defaultAccount = "builder"

type buildRequest struct {
	_                 struct{} `doc:"Asks for a build of a config, or for a copy of a build."`
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Revision    *revision       `json:"revision,omitempty"`
	LastVersion *int64          `json:"lastVersion,omitempty" doc:"If set, it must be the config's."`
	Env         []corev1.EnvVar `json:"env,omitempty" maxItems:"1000" doc:"Variables to merge into the strategy's."`
	TriggeredBy []cause         `json:"triggeredBy,omitempty"`
	Docker      dockerOptions   `json:"dockerStrategyOptions,omitzero"`
	Source      struct {
		Incremental *bool `json:"incremental,omitempty"`
	} `json:"sourceStrategyOptions,omitzero"`
}

type dockerOptions struct {
	BuildArgs []corev1.EnvVar `json:"buildArgs,omitempty" maxItems:"1000"`
	NoCache   *bool           `json:"noCache,omitempty"`
}

func requestKind() kit.Kind[buildRequest] {
	return kit.Kind[buildRequest]{Group: "build", Name: "BuildRequest"}
}

func (r *buildRequest) applyTo(spec *buildSpec) error {
	if errs := checkEnv(field.NewPath("env"), r.Env); errs != nil {
		return apierrors.NewInvalid(requestKind().GVK().GroupKind(), r.Name, errs)
	}
	spec.Revision, spec.TriggeredBy = cmp.Or(r.Revision, spec.Revision), r.TriggeredBy
	env, _ := spec.Strategy.env()
	*env = mergeEnv(*env, r.Env)
	if docker := spec.Strategy.Docker; docker != nil {
		docker.BuildArgs = mergeEnv(docker.BuildArgs, r.Docker.BuildArgs)
		docker.NoCache = *cmp.Or(r.Docker.NoCache, &docker.NoCache)
	} else if len(r.Docker.BuildArgs) > 0 || r.Docker.NoCache != nil {
		return apierrors.NewBadRequest("buildArgs and noCache are for the Docker strategy, and this build has " + spec.Strategy.Type)
	}
	if source := spec.Strategy.Source; source != nil {
		source.Incremental = cmp.Or(r.Source.Incremental, source.Incremental)
	} else if r.Source.Incremental != nil {
		return apierrors.NewBadRequest("incremental is for the Source strategy, and this build has " + spec.Strategy.Type)
	}
	return nil
}

func mergeEnv(env, over []corev1.EnvVar) []corev1.EnvVar {
	at := map[string]int{}
	for i, v := range env {
		at[v.Name] = i
	}
	for _, v := range over {
		if i, set := at[v.Name]; set {
			env[i] = v
		} else {
			at[v.Name], env = len(env), append(env, v)
		}
	}
	return env
}

func (a *area) instantiate(ctx context.Context, req installers.Request, r *buildRequest) (*build, error) {
	return a.start(ctx, req.Namespace, req.Name, func(c *buildConfig) (*build, error) { return a.draft(ctx, c, r) })
}

// draft returns the build that a request asks of a config. It notes in the config
// which images that build has seen, so that they trigger no other.
func (a *area) draft(ctx context.Context, c *buildConfig, r *buildRequest) (*build, error) {
	if err := c.admit(r); err != nil {
		return nil, err
	}
	b := &build{ObjectMeta: metav1.ObjectMeta{Labels: maps.Clone(c.Labels), OwnerReferences: []metav1.OwnerReference{
		{APIVersion: apiVersion, Kind: "BuildConfig", Name: c.Name, UID: c.UID, Controller: new(true)},
	}}}
	spec, err := json.Marshal(c.Spec.commonSpec)
	if err == nil {
		err = json.Unmarshal(spec, &b.Spec) // a deep copy
	}
	if err == nil {
		err = r.applyTo(&b.Spec)
	}
	if err != nil {
		return nil, err
	}
	images := a.imagesOf(c)
	for _, ref := range b.Spec.inputs() {
		pullSpec, err := images.resolve(ctx, *ref)
		if apierrors.IsNotFound(err) {
			return nil, unresolvedError{apierrors.NewBadRequest(fmt.Sprintf("%s cannot be built yet: its %s %s has no image: %v", c.Name, ref.Kind, ref.Name, err))}
		} else if err != nil {
			return nil, err
		}
		*ref = corev1.ObjectReference{Kind: imagestream.KindDockerImage, Name: pullSpec}
	}
	c.Status.ImageTriggers, _, err = images.triggers(ctx)
	return b, err
}

// unresolvedError says that a build must wait for an image.
type unresolvedError struct{ *apierrors.StatusError }

func (c *buildConfig) paused() bool { return strings.EqualFold(c.Annotations[pausedKey], "true") }

func (c *buildConfig) admit(r *buildRequest) error {
	switch {
	case c.paused():
		return apierrors.NewBadRequest(fmt.Sprintf("the BuildConfig %s is paused; remove its annotation %s", c.Name, pausedKey))
	case c.DeletionTimestamp != nil:
		return apierrors.NewBadRequest(fmt.Sprintf("the BuildConfig %s is being deleted", c.Name))
	case r.LastVersion != nil && *r.LastVersion != c.Status.LastVersion:
		return apierrors.NewBadRequest(fmt.Sprintf("the lastVersion of the BuildConfig %s is %d, and not %d", c.Name, c.Status.LastVersion, *r.LastVersion))
	}
	return nil
}

// start gives the config's next number to the build that draft returns, if any,
// and creates it. Saving the config comes first, so that replicas that race over
// one trigger start one build.
func (a *area) start(ctx context.Context, namespace, config string, draft func(*buildConfig) (*build, error)) (*build, error) {
	defer a.takeTurn(namespace, config)()
	var b *build
	err := retry.OnConflict(ctx, func() error {
		c, err := a.configs(namespace).Get(ctx, config)
		if err != nil {
			return err
		}
		if b, err = draft(c); err != nil || b == nil {
			return err
		}
		if err := a.number(ctx, c, b); err != nil {
			return err
		}
		_, err = a.configs(namespace).Update(ctx, c)
		return err
	})
	if err != nil || b == nil {
		return nil, err
	}
	// The number is spent, so a caller that leaves now must not lose the build.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	return a.builds(namespace).Create(ctx, b)
}

// number makes b the config's next build. The dry run keeps a build that would be
// refused, as by a quota, from spending a trigger, and finds the names that an
// earlier config has left behind.
func (a *area) number(ctx context.Context, c *buildConfig, b *build) error {
	b.TypeMeta = buildKind().TypeMeta()
	b.Status = buildStatus{Config: &corev1.ObjectReference{Kind: "BuildConfig", Namespace: c.Namespace, Name: c.Name}}
	metav1.SetMetaDataLabel(&b.ObjectMeta, configKey, labelOf(c.Name))
	metav1.SetMetaDataLabel(&b.ObjectMeta, oldConfigKey, labelOf(c.Name))
	metav1.SetMetaDataLabel(&b.ObjectMeta, policyKey, c.Spec.RunPolicy)
	metav1.SetMetaDataAnnotation(&b.ObjectMeta, configKey, c.Name)
	for {
		c.Status.LastVersion++
		number := strconv.FormatInt(c.Status.LastVersion, 10)
		b.Name, b.Annotations[numberKey] = c.Name+"-"+number, number
		err := a.client.Call(ctx, http.MethodPost, "/apis/"+apiVersion+"/namespaces/"+c.Namespace+"/builds?dryRun=All", b, nil)
		if !apierrors.IsAlreadyExists(err) {
			return err
		}
	}
}

func (a *area) clone(ctx context.Context, req installers.Request, r *buildRequest) (*build, error) {
	original, err := a.builds(req.Namespace).Get(ctx, req.Name)
	if err != nil {
		return nil, err
	}
	b := &build{
		TypeMeta: original.TypeMeta, Spec: original.Spec,
		ObjectMeta: metav1.ObjectMeta{Labels: original.Labels, Annotations: original.Annotations, OwnerReferences: original.OwnerReferences},
	}
	metav1.SetMetaDataAnnotation(&b.ObjectMeta, cloneKey, original.Name)
	if b.Spec.Source.Binary != nil {
		b.Spec.Source.Binary, b.Spec.Source.Type = nil, ""
	}
	if err := r.applyTo(&b.Spec); err != nil {
		return nil, err
	}
	if config := original.configName(); config != "" {
		found := false
		started, err := a.start(ctx, req.Namespace, config, func(c *buildConfig) (*build, error) {
			found = true
			return b, c.admit(r)
		})
		if found || !apierrors.IsNotFound(err) {
			return started, err
		}
		b.OwnerReferences = slices.DeleteFunc(b.OwnerReferences, func(o metav1.OwnerReference) bool { return o.Kind == "BuildConfig" })
	}
	b.Name = cloneName(original.Name, time.Now())
	return a.builds(req.Namespace).Create(ctx, b)
}

// cloneName ends in ten digits of the clock, in the place of those of an earlier clone.
func cloneName(original string, now time.Time) string {
	if base := strings.TrimRight(original, "0123456789"); len(original)-len(base) == 10 && strings.HasSuffix(base, "-") {
		original = strings.TrimSuffix(base, "-")
	}
	return fmt.Sprintf("%s-%010d", original, uint64(now.UnixMicro())%1e10)
}
