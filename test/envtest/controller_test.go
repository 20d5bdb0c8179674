package envtest

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/outrigger-project/outrigger/core/coretest"
)

// website returns one for a namespace of its own, once the operator's webhook listens.
func website(t *testing.T, image string) *unstructured.Unstructured {
	t.Helper()
	coretest.Eventually(t, func() error { return operator.GetWebhookServer().StartedChecker()(nil) })
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "test-"}}
	if err := admin.Create(t.Context(), namespace); err != nil {
		t.Fatal(err)
	}
	site := newWebsite()
	site.SetNamespace(namespace.Name)
	site.SetName("shop")
	site.Object["spec"] = map[string]any{"image": image}
	return site
}

func awaitGone(t *testing.T, obj client.Object) {
	t.Helper()
	coretest.Eventually(t, func() error {
		if err := admin.Get(t.Context(), client.ObjectKeyFromObject(obj), obj); !apierrors.IsNotFound(err) {
			return errors.Join(fmt.Errorf("%T is still there", obj), err)
		}
		return nil
	})
}

func TestWebsite_HasADeploymentForAsLongAsItLasts(t *testing.T) {
	site, deployment := website(t, "shop:1.0"), &appsv1.Deployment{}
	if err := admin.Create(t.Context(), site); err != nil {
		t.Fatal(err)
	}
	coretest.Eventually(t, func() error { return admin.Get(t.Context(), client.ObjectKeyFromObject(site), deployment) })
	if image := deployment.Spec.Template.Spec.Containers[0].Image; image != "shop:1.0" {
		t.Errorf("image = %s, want shop:1.0", image)
	}

	// envtest's own server collects no garbage, and so could not show this.
	if err := admin.Delete(t.Context(), site); err != nil {
		t.Fatal(err)
	}
	awaitGone(t, deployment)
}

func TestWebsite_GoesWithItsNamespace(t *testing.T) {
	site := website(t, "shop:1.0")
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: site.GetNamespace()}}
	if err := errors.Join(admin.Create(t.Context(), site), admin.Delete(t.Context(), namespace)); err != nil {
		t.Fatal(err)
	}
	awaitGone(t, site)
	awaitGone(t, namespace)
}

func TestWebsite_NeedsAVersionOfItsImage(t *testing.T) {
	if err := admin.Create(t.Context(), website(t, "shop:latest")); err == nil || !strings.Contains(err.Error(), "name a version") {
		t.Errorf("Create = %v, want the webhook's refusal", err)
	}
}

func TestWebsite_IsNotForEveryone(t *testing.T) {
	cfg := rest.CopyConfig(adminCfg)
	cfg.Impersonate.UserName = "visitor"
	visitor, err := client.New(cfg, client.Options{})
	if err != nil {
		t.Fatal(err)
	}
	if err := visitor.Create(t.Context(), website(t, "shop:1.0")); !apierrors.IsForbidden(err) {
		t.Errorf("Create = %v, want forbidden", err)
	}
}
