package conformance

import (
	"context"
	"fmt"
	"maps"
	"testing"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	applycorev1 "k8s.io/client-go/applyconfigurations/core/v1"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/dynamic/dynamicinformer"
	informerscorev1 "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/metadata/metadatainformer"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/pager"

	"github.com/outrigger-project/outrigger/test/internal/harness"
	"github.com/outrigger-project/outrigger/test/internal/wire"
)

func resourceOf(r wire.Resource) schema.GroupVersionResource {
	return schema.FromAPIVersionAndKind(r.APIVersion, r.Kind).GroupVersion().WithResource(r.Plural)
}

func TestTypedClient_TakesAnObjectThroughItsLife(t *testing.T) {
	s := newSite(t)
	ctx, client := t.Context(), s.typed().CoreV1().ConfigMaps(s.ns)
	created := must(client.Create(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "a"}, Data: map[string]string{"k": "v"}}, metav1.CreateOptions{}))(t)
	events := must(client.Watch(ctx, metav1.ListOptions{ResourceVersion: created.ResourceVersion}))(t)
	defer events.Stop()

	created.Data["k"] = "w"
	must(client.Update(ctx, created, metav1.UpdateOptions{}))(t)
	if _, err := client.Update(ctx, created, metav1.UpdateOptions{}); !apierrors.IsConflict(err) {
		t.Errorf("stale Update = %v, want a conflict", err)
	}
	applied := must(client.Apply(ctx, applycorev1.ConfigMap("a", s.ns).WithData(map[string]string{"l": "v"}), metav1.ApplyOptions{FieldManager: "me"}))(t)
	if mine := must(applycorev1.ExtractConfigMap(applied, "me"))(t); !maps.Equal(mine.Data, map[string]string{"l": "v"}) {
		t.Errorf("the applier owns %v, want only l", mine.Data)
	}
	if list := must(client.List(ctx, metav1.ListOptions{}))(t); len(list.Items) != 1 || list.Items[0].Data["k"] != "w" {
		t.Errorf("List = %v, want the updated object", list.Items)
	}
	harness.Must(t, client.DeleteCollection(ctx, metav1.DeleteOptions{}, metav1.ListOptions{}))
	if err := client.Delete(ctx, "a", metav1.DeleteOptions{}); !apierrors.IsNotFound(err) {
		t.Errorf("second Delete = %v, want not found", err)
	}
	for _, want := range []watch.EventType{watch.Modified, watch.Modified, watch.Deleted} {
		if event := <-events.ResultChan(); event.Type != want {
			t.Fatalf("event = %v, want %s", event, want)
		}
	}
}

func TestTypedClient_SendsReviewsAndTokenRequests(t *testing.T) {
	s := newSite(t)
	ctx, client, create := t.Context(), s.typed(), metav1.CreateOptions{}
	accounts := client.CoreV1().ServiceAccounts(s.ns)
	must(accounts.Create(ctx, &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: "agent"}}, create))(t)
	token := must(accounts.CreateToken(ctx, "agent", &authenticationv1.TokenRequest{}, create))(t).Status.Token

	review := &authenticationv1.TokenReview{Spec: authenticationv1.TokenReviewSpec{Token: token}}
	if status := must(client.AuthenticationV1().TokenReviews().Create(ctx, review, create))(t).Status; !status.Authenticated {
		t.Errorf("TokenReview = %+v, want the token accepted", status)
	}
	access := &authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{
		ResourceAttributes: &authorizationv1.ResourceAttributes{Verb: "list", Resource: "secrets"},
	}}
	if status := must(client.AuthorizationV1().SelfSubjectAccessReviews().Create(ctx, access, create))(t).Status; !status.Allowed {
		t.Errorf("SelfSubjectAccessReview = %+v, want it allowed", status)
	}
}

func TestDynamicClient_WritesAndPages(t *testing.T) {
	eachKind(t, func(t *testing.T, s site, r wire.Resource) {
		ctx, client := t.Context(), must(dynamic.NewForConfig(admin))(t).Resource(resourceOf(r)).Namespace(s.ns)
		for i := range 7 {
			obj := &unstructured.Unstructured{Object: wire.Decode(r.Manifest(fmt.Sprint("o", i), ""))}
			must(client.Apply(ctx, obj.GetName(), obj, metav1.ApplyOptions{FieldManager: "me"}))(t)
		}
		pages := pager.New(func(ctx context.Context, opts metav1.ListOptions) (runtime.Object, error) {
			return client.List(ctx, opts)
		})
		pages.PageSize = 3
		var seen int
		harness.Must(t, pages.EachListItem(ctx, metav1.ListOptions{}, func(obj runtime.Object) error {
			seen++
			kind := obj.GetObjectKind().GroupVersionKind().Kind
			return wire.Holds(kind == r.Kind, "an item is of kind %q", kind)
		}))
		if seen != 7 {
			t.Errorf("the pager saw %d objects, want 7", seen)
		}
	})
}

func TestMetadataClient_ReadsAndPatches(t *testing.T) {
	eachKind(t, func(t *testing.T, s site, r wire.Resource) {
		r.Add("a", `data: {k: v}`)
		ctx, client := t.Context(), must(metadata.NewForConfig(admin))(t).Resource(resourceOf(r)).Namespace(s.ns)
		must(client.Patch(ctx, "a", types.MergePatchType, []byte(`{"metadata":{"labels":{"k":"v"}}}`), metav1.PatchOptions{}))(t)
		if got := must(client.Get(ctx, "a", metav1.GetOptions{}))(t); got.Labels["k"] != "v" {
			t.Errorf("labels = %v, want the patched one", got.Labels)
		}
		r.Get("a").Has(`data: {k: v}`)
		harness.Must(t, client.Delete(ctx, "a", metav1.DeleteOptions{}))
		if list := must(client.List(ctx, metav1.ListOptions{}))(t); len(list.Items) != 0 {
			t.Errorf("List = %v, want nothing", list.Items)
		}
	})
}

func TestInformers_MirrorTheServer(t *testing.T) {
	eachKind(t, func(t *testing.T, s site, r wire.Resource) {
		informers := map[string]cache.SharedIndexInformer{
			"dynamic":  dynamicinformer.NewFilteredDynamicInformer(must(dynamic.NewForConfig(admin))(t), resourceOf(r), s.ns, 0, nil, nil).Informer(),
			"metadata": metadatainformer.NewFilteredMetadataInformer(must(metadata.NewForConfig(admin))(t), resourceOf(r), s.ns, 0, nil, nil).Informer(),
		}
		if r.Kind == "ConfigMap" {
			informers["typed"] = informerscorev1.NewConfigMapInformer(s.typed(), s.ns, 0, nil)
		}
		mirrored := func(want map[string]string) {
			t.Helper()
			for name, informer := range informers {
				wire.Eventually(t, func() error {
					got := resourceVersions(informer.GetStore())
					return wire.Holds(informer.HasSynced() && maps.Equal(got, want), "the %s informer holds %v, want %v", name, got, want)
				})
			}
		}

		before := map[string]string{"changed": r.Add("changed", "").RV(), "deleted": r.Add("deleted", "").RV()}
		for _, informer := range informers {
			go informer.RunWithContext(t.Context())
		}
		mirrored(before)
		r.Delete("deleted").Is(200)
		mirrored(map[string]string{"changed": r.Merge("changed", `data: {k: v}`).RV(), "added": r.Add("added", "").RV()})
	})
}

func resourceVersions(store cache.Store) map[string]string {
	versions := map[string]string{}
	for _, item := range store.List() {
		if obj, ok := item.(metav1.Object); ok {
			versions[obj.GetName()] = obj.GetResourceVersion()
		}
	}
	return versions
}
