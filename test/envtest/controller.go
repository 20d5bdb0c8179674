// Package envtest is a small operator, whose tests show Outrigger in the place of the
// etcd and kube-apiserver that controller-runtime's envtest would start.
package envtest

import (
	"context"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

// Setup has a manager keep a Deployment for each Website, and refuse images that float.
func Setup(mgr manager.Manager) error {
	mgr.GetWebhookServer().Register("/validate", &admission.Webhook{Handler: admission.HandlerFunc(validate)})
	return builder.ControllerManagedBy(mgr).For(newWebsite()).Owns(&appsv1.Deployment{}).Complete(reconciler{mgr.GetClient()})
}

// newWebsite is unstructured, so that the example needs no generated code.
func newWebsite() *unstructured.Unstructured {
	site := &unstructured.Unstructured{}
	site.SetAPIVersion("example.com/v1")
	site.SetKind("Website")
	return site
}

func imageOf(site *unstructured.Unstructured) string {
	image, _, _ := unstructured.NestedString(site.Object, "spec", "image") // the schema requires it
	return image
}

func validate(_ context.Context, req admission.Request) admission.Response {
	site := newWebsite()
	if err := site.UnmarshalJSON(req.Object.Raw); err != nil {
		return admission.Denied(err.Error())
	}
	if strings.HasSuffix(imageOf(site), ":latest") {
		return admission.Denied("name a version of the image")
	}
	return admission.Allowed("")
}

type reconciler struct{ client.Client }

func (r reconciler) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	site := newWebsite()
	if err := r.Get(ctx, req.NamespacedName, site); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	deployment := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: req.Namespace, Name: req.Name}}
	_, err := controllerutil.CreateOrPatch(ctx, r, deployment, func() error {
		labels, pod := map[string]string{"website": req.Name}, &deployment.Spec.Template
		deployment.Spec.Selector, pod.Labels = &metav1.LabelSelector{MatchLabels: labels}, labels
		if len(pod.Spec.Containers) == 0 {
			pod.Spec.Containers = []corev1.Container{{Name: "web"}}
		}
		pod.Spec.Containers[0].Image = imageOf(site)
		return controllerutil.SetControllerReference(site, deployment, r.Scheme())
	})
	return reconcile.Result{}, err
}
