package main

import (
	"reflect"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	batchv1 "k8s.io/api/batch/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	eventsv1 "k8s.io/api/events/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// roots returns the types that native.Format can describe.
func roots() []reflect.Type {
	return []reflect.Type{
		reflect.TypeFor[admissionregistrationv1.MutatingWebhookConfiguration](),
		reflect.TypeFor[admissionregistrationv1.ValidatingWebhookConfiguration](),
		reflect.TypeFor[apiextensionsv1.CustomResourceDefinition](),
		reflect.TypeFor[appsv1.ControllerRevision](),
		reflect.TypeFor[appsv1.DaemonSet](),
		reflect.TypeFor[appsv1.Deployment](),
		reflect.TypeFor[appsv1.ReplicaSet](),
		reflect.TypeFor[appsv1.StatefulSet](),
		reflect.TypeFor[authenticationv1.SelfSubjectReview](),
		reflect.TypeFor[authenticationv1.TokenRequest](),
		reflect.TypeFor[authenticationv1.TokenReview](),
		reflect.TypeFor[authorizationv1.LocalSubjectAccessReview](),
		reflect.TypeFor[authorizationv1.SelfSubjectAccessReview](),
		reflect.TypeFor[authorizationv1.SelfSubjectRulesReview](),
		reflect.TypeFor[authorizationv1.SubjectAccessReview](),
		reflect.TypeFor[autoscalingv1.HorizontalPodAutoscaler](),
		reflect.TypeFor[autoscalingv1.Scale](),
		reflect.TypeFor[autoscalingv2.HorizontalPodAutoscaler](),
		reflect.TypeFor[batchv1.CronJob](),
		reflect.TypeFor[batchv1.Job](),
		reflect.TypeFor[coordinationv1.Lease](),
		reflect.TypeFor[corev1.ConfigMap](),
		reflect.TypeFor[corev1.Endpoints](), //nolint:staticcheck // deprecated, but still served
		reflect.TypeFor[corev1.Event](),
		reflect.TypeFor[corev1.LimitRange](),
		reflect.TypeFor[corev1.Namespace](),
		reflect.TypeFor[corev1.Node](),
		reflect.TypeFor[corev1.PersistentVolumeClaim](),
		reflect.TypeFor[corev1.PersistentVolume](),
		reflect.TypeFor[corev1.Pod](),
		reflect.TypeFor[corev1.ReplicationController](),
		reflect.TypeFor[corev1.ResourceQuota](),
		reflect.TypeFor[corev1.Secret](),
		reflect.TypeFor[corev1.ServiceAccount](),
		reflect.TypeFor[corev1.Service](),
		reflect.TypeFor[discoveryv1.EndpointSlice](),
		reflect.TypeFor[eventsv1.Event](),
		reflect.TypeFor[metav1.DeleteOptions](),
		reflect.TypeFor[metav1.ListMeta](),
		reflect.TypeFor[metav1.ObjectMeta](),
		reflect.TypeFor[metav1.Status](),
		reflect.TypeFor[networkingv1.IPAddress](),
		reflect.TypeFor[networkingv1.IngressClass](),
		reflect.TypeFor[networkingv1.Ingress](),
		reflect.TypeFor[networkingv1.NetworkPolicy](),
		reflect.TypeFor[networkingv1.ServiceCIDR](),
		reflect.TypeFor[rbacv1.ClusterRoleBinding](),
		reflect.TypeFor[rbacv1.ClusterRole](),
		reflect.TypeFor[rbacv1.RoleBinding](),
		reflect.TypeFor[rbacv1.Role](),
	}
}
