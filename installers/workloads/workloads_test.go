package workloads_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/outrigger-project/outrigger/core/coretest"
	"github.com/outrigger-project/outrigger/installers"
)

const (
	container  = `{name: a, image: "i:1"}`
	deployment = `{metadata: {name: web}, spec: {selector: {matchLabels: {app: a}}, template: {metadata: {labels: {app: a}}, spec: {containers: [` + container + `]}}}}`
)

func parse[T any](t *testing.T, manifest string) *T {
	t.Helper()
	obj := new(T)
	check(t, yaml.UnmarshalStrict([]byte(manifest), obj))
	return obj
}

func create[T any](t *testing.T, c installers.ResourceClient[T], manifest string) *T {
	t.Helper()
	obj, err := c.Create(t.Context(), parse[T](t, manifest))
	check(t, err)
	return obj
}

func TestDeployment_TakesProtobufAndEachKindOfPatch(t *testing.T) {
	t.Parallel()
	s := start(t)
	message, err := parse[appsv1.Deployment](t, deployment).Marshal()
	check(t, err)
	envelope, err := (&runtime.Unknown{TypeMeta: runtime.TypeMeta{APIVersion: "apps/v1", Kind: "Deployment"}, Raw: message}).Marshal()
	check(t, err)
	path := collectionOf(t, "apps/v1", "Deployment")
	check(t, s.send(t, http.MethodPost, path, "Content-Type: application/vnd.kubernetes.protobuf", append([]byte("k8s\x00"), envelope...), nil))

	check(t, s.send(t, http.MethodPatch, path+"/web?fieldManager=mesh", "Content-Type: application/apply-patch+yaml",
		[]byte(`{apiVersion: apps/v1, kind: Deployment, spec: {template: {spec: {containers: [{name: b, image: "j:1", ports: [{containerPort: 80}]}]}}}}`), nil))
	d, err := installers.ClientFor[appsv1.Deployment](s.Client(), "apps/v1", "deployments").In("default").
		Patch(t.Context(), "web", types.StrategicMergePatchType, []byte(`{"spec": {"template": {"spec": {"containers": [{"name": "a", "image": "i:2"}]}}}}`))
	check(t, err)
	var got []string
	for _, c := range d.Spec.Template.Spec.Containers {
		got = append(got, fmt.Sprint(c.Name, " ", c.Image, " ", len(c.Ports)))
	}
	if want := []string{"a i:2 0", "b j:1 1"}; !slices.Equal(got, want) || d.Generation != 3 {
		t.Errorf("containers = %q at generation %d, want %q at 3", got, d.Generation, want)
	}
}

func TestWorkloads_HaveOpenAPIDocuments(t *testing.T) {
	t.Parallel()
	s := start(t)
	for path, model := range map[string]string{"api/v1": "Pod", "apis/apps/v1": "ControllerRevision", "apis/autoscaling/v1": "HorizontalPodAutoscaler"} {
		var document json.RawMessage
		check(t, s.Client().Call(t.Context(), http.MethodGet, "/openapi/v3/"+path, nil, &document))
		if !strings.Contains(string(document), ".v1."+model+`"`) {
			t.Errorf("the document of %s lacks %s", path, model)
		}
	}
}

func TestFieldSelectors_MatchWhatIsUnset(t *testing.T) {
	t.Parallel()
	s := start(t)
	nodes, pods := installers.ClientFor[corev1.Node](s.Client(), "v1", "nodes"), installers.ClientFor[corev1.Pod](s.Client(), "v1", "pods").In("default")
	create(t, nodes, `{metadata: {name: open}}`)
	create(t, nodes, `{metadata: {name: closed}, spec: {unschedulable: true}}`)
	create(t, pods, `{metadata: {name: placed}, spec: {nodeName: open, hostNetwork: true, containers: [`+container+`]}}`)
	create(t, pods, `{metadata: {name: waiting}, spec: {containers: [`+container+`]}}`)
	for query, want := range map[string]string{
		"nodes spec.unschedulable=false": "open", "nodes spec.unschedulable=true": "closed",
		"pods spec.nodeName=open": "placed", "pods spec.nodeName=": "waiting", "pods spec.hostNetwork=false": "waiting",
		"pods status.phase=Pending": "placed waiting",
	} {
		plural, selector, _ := strings.Cut(query, " ")
		var names []string
		for obj, err := range installers.ClientFor[unstructured.Unstructured](s.Client(), "v1", plural).MatchingFields(selector).List(t.Context()) {
			check(t, err)
			names = append(names, obj.GetName())
		}
		if got := strings.Join(names, " "); got != want {
			t.Errorf("%s finds %q, want %q", query, got, want)
		}
	}
}

func TestJob_SelectsByItsOwnUID(t *testing.T) {
	t.Parallel()
	jobs := installers.ClientFor[batchv1.Job](start(t).Client(), "batch/v1", "jobs").In("default")
	job := create(t, jobs, `{metadata: {generateName: j-, uid: chosen}, spec: {template: {spec: {restartPolicy: Never, containers: [`+container+`]}}}}`)
	if job.UID == "chosen" || job.Spec.Selector.MatchLabels[batchv1.ControllerUidLabel] != string(job.UID) || job.Spec.Template.Labels["job-name"] != job.Name {
		t.Errorf("Job %s (%s) selects %v and labels its pods %v", job.Name, job.UID, job.Spec.Selector, job.Spec.Template.Labels)
	}
}

func TestAutoscaler_LosesNothingToAClientOfV1(t *testing.T) {
	t.Parallel()
	s := start(t)
	v2 := installers.ClientFor[autoscalingv2.HorizontalPodAutoscaler](s.Client(), "autoscaling/v2", "horizontalpodautoscalers").In("default")
	v1 := installers.ClientFor[autoscalingv1.HorizontalPodAutoscaler](s.Client(), "autoscaling/v1", "horizontalpodautoscalers").In("default")
	want := create(t, v2, `{metadata: {name: a}, spec: {maxReplicas: 3, scaleTargetRef: {kind: Deployment, name: d}, behavior: {}, metrics: [
		{type: Resource, resource: {name: memory, target: {type: AverageValue, averageValue: 1Gi}}},
		{type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 50}}}]}}`)
	want.Status.Conditions = []autoscalingv2.HorizontalPodAutoscalerCondition{{Type: autoscalingv2.AbleToScale, Status: corev1.ConditionTrue}}
	want, err := v2.UpdateStatus(t.Context(), want)
	check(t, err)

	old, err := v1.Get(t.Context(), "a")
	check(t, err)
	*old.Spec.TargetCPUUtilizationPercentage += 10
	old, err = v1.Update(t.Context(), old)
	check(t, err)
	got, err := v2.Get(t.Context(), "a")
	check(t, err)
	*want.Spec.Metrics[1].Resource.Target.AverageUtilization = 60
	want.ResourceVersion, want.ManagedFields = got.ResourceVersion, got.ManagedFields
	if diff := gocmp.Diff(want, got); diff != "" {
		t.Errorf("after an update in v1 (-want +got):\n%s", diff)
	}

	old.Annotations["autoscaling.outrigger.io/v2-spec"] = `{"metrics": [{"type": "Pods", "pods": {"target": {"value": "1e-999999999"}}}]}`
	_, err = v1.Update(t.Context(), old)
	check(t, err)
	if got, err = v2.Get(t.Context(), "a"); err != nil || len(got.Spec.Metrics) != 1 {
		t.Errorf("after a huge quantity in the annotation, Get = %+v, %v; want the processor's metric alone", got, err)
	}
}

func TestRoles_GetWhatKubernetesGivesThem(t *testing.T) {
	t.Parallel()
	s := start(t)
	bindings := installers.ClientFor[rbacv1.ClusterRoleBinding](s.Client(), "rbac.authorization.k8s.io/v1", "clusterrolebindings")
	for _, role := range []string{"view", "edit", "admin"} {
		create(t, bindings, strings.ReplaceAll(`{metadata: {name: R}, roleRef: {kind: ClusterRole, name: R}, subjects: [{kind: User, name: R}]}`, "R}", role+"}"))
	}
	reviews := installers.ClientFor[authorizationv1.SubjectAccessReview](s.Client(), "authorization.k8s.io/v1", "subjectaccessreviews")
	allowed := func(action string) (roles []string) {
		words := strings.Split(action+" ", " ")
		what := &authorizationv1.ResourceAttributes{Verb: words[0], Group: strings.TrimPrefix(words[1], "core"), Resource: words[2], Subresource: words[3]}
		for _, role := range []string{"view", "edit", "admin"} {
			review, err := reviews.Create(t.Context(), &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{User: role, ResourceAttributes: what}})
			if check(t, err); review.Status.Allowed {
				roles = append(roles, role)
			}
		}
		return roles
	}
	const readers, writers, nobody = "view edit admin", "edit admin", ""
	coretest.Eventually(t, func() error {
		for action, want := range map[string]string{
			"list core pods": readers, "get apps deployments scale": readers, "list core limitranges": readers, "list apps controllerrevisions": readers,
			"create core pods": writers, "patch apps deployments scale": writers, "delete batch jobs": writers, "create networking.k8s.io ingresses": writers,
			"update core pods status": nobody, "update core limitranges": nobody, "update apps controllerrevisions": nobody,
			"list core nodes": nobody, "list core persistentvolumes": nobody,
		} {
			if got := strings.Join(allowed(action), " "); got != want {
				return fmt.Errorf("%s is for %q, want %q", action, got, want)
			}
		}
		return nil
	})
}

func TestQuota_CountsPods(t *testing.T) {
	t.Parallel()
	s := start(t)
	create(t, installers.ClientFor[corev1.ResourceQuota](s.Client(), "v1", "resourcequotas").In("default"), `{metadata: {name: q}, spec: {hard: {pods: 1}}}`)
	pods := installers.ClientFor[corev1.Pod](s.Client(), "v1", "pods").In("default")
	pod := parse[corev1.Pod](t, `{metadata: {generateName: p-}, spec: {containers: [`+container+`]}}`)
	coretest.Eventually(t, func() error {
		_, err := pods.Create(t.Context(), pod)
		return err
	})
	if _, err := pods.Create(t.Context(), pod); !apierrors.IsForbidden(err) {
		t.Errorf("a second pod: %v, want 403", err)
	}
}

// sample returns a value that fits a schema, with some of its fields.
func sample(random *rand.Rand, node any) any {
	schema, _ := node.(map[string]any)
	switch schema["type"] {
	case "object":
		fields, _ := schema["properties"].(map[string]any)
		value := map[string]any{}
		for _, name := range slices.Sorted(maps.Keys(fields)) {
			if name == "spec" || random.IntN(len(fields)+6) < 6 {
				value[name] = sample(random, fields[name])
			}
		}
		return value
	case "array":
		return []any{sample(random, schema["items"])}
	case "boolean":
		return random.IntN(2) == 0
	case "string":
		if choices, ok := schema["enum"].([]any); ok {
			return choices[random.IntN(len(choices))]
		} else if schema["format"] == "date-time" {
			return nil
		}
		return []string{"", "a", "TZ=", "Resource"}[random.IntN(4)]
	}
	return int64(random.IntN(3) - 1)
}

func TestHooks_SurviveAnyObjectAndDefaultOnce(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(9, 9))
	for _, r := range installed(t) {
		for _, v := range r.Versions {
			text, err := v.Schema()
			check(t, err)
			schema := decoded(t, text)
			var old *unstructured.Unstructured
			for i := range 60 {
				obj := &unstructured.Unstructured{}
				obj.Object, _ = sample(random, schema).(map[string]any)
				obj.SetAPIVersion(metav1.GroupVersion{Group: r.Group, Version: v.Name}.String())
				_, err := v.Native.Normalize(t.Context(), obj)
				check(t, err)
				change := &installers.Change{Object: obj}
				if i%3 > 0 {
					change.Old, change.Subresource = old, []string{"", "status"}[i%3-1]
				}
				if r.Hooks.Default != nil {
					check(t, r.Hooks.Default(t.Context(), change))
					once := obj.DeepCopy()
					check(t, r.Hooks.Default(t.Context(), change))
					for _, o := range []*unstructured.Unstructured{once, obj} {
						unstructured.RemoveNestedField(o.Object, "status", "lastPhaseTransitionTime")
					}
					if diff := gocmp.Diff(once, obj); diff != "" {
						t.Errorf("a second Default changed a %s:\n%s", r.Kind, diff)
					}
				}
				_ = r.Hooks.Validate(t.Context(), change) // any verdict will do
				for _, c := range v.Columns {
					c.Cell(obj)
				}
				old = obj
			}
		}
	}
}
