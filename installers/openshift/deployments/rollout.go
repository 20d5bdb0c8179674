package deployments

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/outrigger-project/outrigger/installers"
)

// What oc looks for on the ReplicationController of a version.
const (
	configLabel = "openshift.io/deployment-config.name" // an annotation too

	versionAnnotation   = "openshift.io/deployment-config.latest-version"
	encodedAnnotation   = "openshift.io/encoded-deployment-config"
	phaseAnnotation     = "openshift.io/deployment.phase"
	reasonAnnotation    = "openshift.io/deployment.status-reason"
	cancelledAnnotation = "openshift.io/deployment.cancelled"
	desiredAnnotation   = "kubectl.kubernetes.io/desired-replicas"
	rolloutAnnotation   = "openshift.io/deployment.name"
)

// The phases that the server sets. An executor may set Pending and Running too.
const (
	phaseNew      = "New"
	phaseComplete = "Complete"
	phaseFailed   = "Failed"
)

// rollout is one version of a config.
type rollout corev1.ReplicationController

func rollouts(c *installers.Client, namespace string) installers.ResourceClient[rollout] {
	return installers.ClientFor[rollout](c, "v1", "replicationcontrollers").In(namespace)
}

func rolloutName(config string, version int64) string {
	return config + "-" + strconv.FormatInt(version, 10)
}

// splitRolloutName undoes rolloutName. The version is 0 for any other name.
func splitRolloutName(name string) (config string, version int64) {
	dash := strings.LastIndexByte(name, '-')
	version, err := strconv.ParseInt(name[dash+1:], 10, 64)
	if dash < 1 || err != nil || rolloutName(name[:dash], version) != name {
		return "", 0
	}
	return name[:dash], version
}

// newRollout records c's latest version, with no replicas yet.
func newRollout(c *deploymentConfig) (*rollout, error) {
	recorded := *c
	recorded.ManagedFields, recorded.Status.Conditions = nil, nil
	recorded.Annotations = maps.Clone(c.Annotations)
	delete(recorded.Annotations, corev1.LastAppliedConfigAnnotation)
	encoded, err := json.Marshal(&recorded)
	if err != nil {
		return nil, err
	}
	name, version := rolloutName(c.Name, c.Status.LatestVersion), strconv.FormatInt(c.Status.LatestVersion, 10)
	own := labels.Set{"deploymentconfig": c.Name, "deployment": name}
	template := c.Spec.Template.DeepCopy()
	template.Labels = labels.Merge(template.Labels, own)
	template.Annotations = labels.Merge(template.Annotations, labels.Set{configLabel: c.Name, versionAnnotation: version, rolloutAnnotation: name})
	r := &rollout{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "ReplicationController"},
		ObjectMeta: metav1.ObjectMeta{
			Name: name, Labels: labels.Merge(c.Labels, labels.Set{configLabel: c.Name}),
			Annotations: map[string]string{
				configLabel: c.Name, versionAnnotation: version, encodedAnnotation: string(encoded),
				phaseAnnotation: phaseNew, desiredAnnotation: strconv.Itoa(int(c.Spec.Replicas)),
			},
			OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(c, configs().GVK())},
		},
		Spec: corev1.ReplicationControllerSpec{
			Replicas: new(int32(0)), Selector: labels.Merge(c.Spec.Selector, own), Template: template, MinReadySeconds: c.Spec.MinReadySeconds,
		},
	}
	if why := c.Status.Details; why != nil {
		r.Annotations[reasonAnnotation] = why.Message
	}
	return r, nil
}

// config returns the config as it was when r was made. Whoever may write r can
// have changed that text, so it is read as warily as a request.
func (r *rollout) config() (*deploymentConfig, error) {
	var recorded unstructured.Unstructured
	if err := recorded.UnmarshalJSON([]byte(r.Annotations[encodedAnnotation])); err != nil {
		return nil, fmt.Errorf("%s holds no deployment config in its annotation %s", r.Name, encodedAnnotation)
	}
	c, err := installers.DecodeAs[deploymentConfig](&recorded)
	if err != nil {
		return nil, fmt.Errorf("read the deployment config in %s: %w", r.Name, err)
	}
	return c, nil
}

func (r *rollout) version() int64 {
	_, version := splitRolloutName(r.Name)
	return version
}

func (r *rollout) phase() string { return r.Annotations[phaseAnnotation] }

func (r *rollout) finished() bool { return r.phase() == phaseComplete || r.phase() == phaseFailed }

func (r *rollout) cancelled() bool { return r.Annotations[cancelledAnnotation] == "true" }

func (r *rollout) annotate(key, value string) {
	metav1.SetMetaDataAnnotation(&r.ObjectMeta, key, value)
}

// conclude ends an unfinished rollout if it can, or else says how long that may
// still take. One that has something to run is never completed here: nothing ran.
func (r *rollout) conclude(latestVersion int64, now time.Time) (left time.Duration) {
	fail := func(reason string) time.Duration {
		r.annotate(phaseAnnotation, phaseFailed)
		r.annotate(reasonAnnotation, reason)
		return 0
	}
	was, err := r.config()
	switch {
	case r.cancelled():
		return fail("cancelled by the user")
	case r.version() < latestVersion:
		r.annotate(cancelledAnnotation, "true")
		return fail("newer deployment was found running")
	case err != nil:
		return fail("its record of the config is unreadable")
	case !was.needsExecutor():
		r.annotate(phaseAnnotation, phaseComplete)
		return 0
	}
	allowed := time.Duration(*cmp.Or(was.Spec.Strategy.ActiveDeadlineSeconds, new(defaultDeadlineSeconds))) * time.Second
	if left = r.CreationTimestamp.Add(allowed).Sub(now); left <= 0 {
		return fail("no executor finished it within activeDeadlineSeconds")
	}
	return left
}

// needsExecutor reports whether a rollout of c is more than a change of replicas.
func (c *deploymentConfig) needsExecutor() bool {
	for range c.Spec.Strategy.hooks() {
		return true
	}
	return c.Spec.Test || c.Spec.Strategy.CustomParams != nil
}

// history holds the rollouts of one config, from the oldest.
type history []*rollout

// historyOf goes by owner, since the server's rights must not lend themselves to
// a config that merely shares the name and the label of someone's controller.
func historyOf(ctx context.Context, client *installers.Client, c *deploymentConfig) (h history, _ error) {
	for r, err := range rollouts(client, c.Namespace).MatchingLabels(configLabel + "=" + c.Name).List(ctx) {
		if err != nil {
			return nil, fmt.Errorf("list the rollouts of %s: %w", c.Name, err)
		}
		if name, _ := splitRolloutName(r.Name); name == c.Name && metav1.IsControlledBy(r, c) {
			h = append(h, r)
		}
	}
	slices.SortFunc(h, func(a, b *rollout) int { return cmp.Compare(a.version(), b.version()) })
	return h, nil
}

// of returns the rollout of a version, or nil.
func (h history) of(version int64) *rollout {
	if i := slices.IndexFunc(h, func(r *rollout) bool { return r.version() == version }); i >= 0 {
		return h[i]
	}
	return nil
}

// active returns the newest rollout that is complete, or nil.
func (h history) active() *rollout {
	for _, r := range slices.Backward(h) {
		if r.phase() == phaseComplete {
			return r
		}
	}
	return nil
}
