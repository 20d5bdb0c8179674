// Package events records what the server has to say about an object, as the
// Events that kubectl describe shows.
package events

import (
	"cmp"
	"context"
	"fmt"
	"hash/fnv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/outrigger-project/outrigger/core/internal/registry"
	"github.com/outrigger-project/outrigger/internal/native"
)

const component = "outrigger"

// Warn records a warning about obj, in its namespace or else in default. To say
// the same again about the same state of obj writes nothing.
func Warn(ctx context.Context, reg *registry.Registry, obj *unstructured.Unstructured, reason, message string) error {
	now := metav1.NewTime(time.Now())
	event, err := native.Encode(&corev1.Event{
		ObjectMeta: metav1.ObjectMeta{Name: name(obj, reason, message)},
		InvolvedObject: corev1.ObjectReference{
			APIVersion: obj.GetAPIVersion(), Kind: obj.GetKind(),
			Namespace: obj.GetNamespace(), Name: obj.GetName(),
			UID: obj.GetUID(), ResourceVersion: obj.GetResourceVersion(),
		},
		Type: corev1.EventTypeWarning, Reason: reason, Message: message,
		Source: corev1.EventSource{Component: component}, ReportingController: component,
		FirstTimestamp: now, LastTimestamp: now, Count: 1,
	})
	if err == nil {
		ref := reg.Ref(corev1.Resource("events"), cmp.Or(obj.GetNamespace(), metav1.NamespaceDefault), "")
		_, err = reg.Create(ctx, ref, event, registry.Options{SkipAdmission: true})
	}
	if err == nil || apierrors.IsAlreadyExists(err) || apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
		return nil
	}
	return fmt.Errorf("record event %s: %w", reason, err)
}

// name is the same for a repeat, which is how one is found without any memory.
func name(obj *unstructured.Unstructured, reason, message string) string {
	hash := fnv.New64a()
	fmt.Fprintln(hash, obj.GetUID(), obj.GetResourceVersion(), reason, message)
	name := fmt.Sprintf("%s.%016x", obj.GetName(), hash.Sum64())
	if len(validation.IsDNS1123Subdomain(name)) > 0 {
		return fmt.Sprintf("%s.%016x", strings.ToLower(obj.GetKind()), hash.Sum64())
	}
	return name
}
