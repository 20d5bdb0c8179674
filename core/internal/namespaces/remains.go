package namespaces

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/outrigger-project/outrigger/store"
)

// remains tallies what is left in a namespace. Its add methods may run at once;
// the others are for when all of those have returned.
type remains struct {
	mu sync.Mutex
	// objects and uninstalled count by collection, and finalizers by name.
	objects, uninstalled, finalizers map[string]int
	// failed holds one failure per collection: that of the first ID, so that the
	// same state is reported in the same words.
	failed map[string]failure
}

type failure struct {
	key store.Key
	err error
}

func newRemains() *remains {
	return &remains{objects: map[string]int{}, uninstalled: map[string]int{}, finalizers: map[string]int{}, failed: map[string]failure{}}
}

func (r *remains) addUninstalled(key store.Key) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.objects[key.Collection]++
	r.uninstalled[key.Collection]++
}

func (r *remains) addFinalizing(key store.Key, finalizers []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.objects[key.Collection]++
	for _, name := range finalizers {
		r.finalizers[name]++
	}
}

func (r *remains) addFailed(key store.Key, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.objects[key.Collection]++
	if first, ok := r.failed[key.Collection]; !ok || key.ID < first.key.ID {
		r.failed[key.Collection] = failure{key, err}
	}
}

func (r *remains) none() bool { return len(r.objects) == 0 }

// failure returns why objects could not be deleted, or nil.
func (r *remains) failure() error {
	if len(r.failed) == 0 {
		return nil
	}
	return errors.New(r.failures())
}

func (r *remains) failures() string {
	return list(r.failed, func(_ string, f failure) string { return fmt.Sprintf("delete %s: %v", f.key, f.err) })
}

// conditions uses Kubernetes' types, reasons and wording, which scripts look for.
func (r *remains) conditions() []corev1.NamespaceCondition {
	uninstalled := list(r.uninstalled, func(collection string, _ int) string { return collection })
	objects := list(r.objects, func(collection string, n int) string {
		gr := schema.ParseGroupResource(collection)
		return fmt.Sprintf("%s.%s has %d resource instances", gr.Resource, gr.Group, n)
	})
	finalizers := list(r.finalizers, func(name string, n int) string { return fmt.Sprintf("%s in %d resource instances", name, n) })

	type wording struct{ reason, message string }
	condition := func(name corev1.NamespaceConditionType, culprits string, bad, good wording) corev1.NamespaceCondition {
		if culprits == "" {
			return corev1.NamespaceCondition{Type: name, Status: corev1.ConditionFalse, Reason: good.reason, Message: good.message}
		}
		return corev1.NamespaceCondition{Type: name, Status: corev1.ConditionTrue, Reason: bad.reason, Message: bad.message + ": " + culprits}
	}
	return []corev1.NamespaceCondition{
		condition(corev1.NamespaceDeletionDiscoveryFailure, uninstalled,
			wording{"DiscoveryFailed", "Objects remain of resources that are not installed; put their plugin back to delete them"},
			wording{"ResourcesDiscovered", "All resources successfully discovered"}),
		condition(corev1.NamespaceDeletionGVParsingFailure, "", wording{}, // the catalog admits no malformed version
			wording{"ParsedGroupVersions", "All legacy kube types successfully parsed"}),
		condition(corev1.NamespaceDeletionContentFailure, r.failures(),
			wording{"ContentDeletionFailed", fmt.Sprintf("Failed to delete all resource types, %d remaining", len(r.failed))},
			wording{"ContentDeleted", "All content successfully deleted, may be waiting on finalization"}),
		condition(corev1.NamespaceContentRemaining, objects,
			wording{"SomeResourcesRemain", "Some resources are remaining"},
			wording{"ContentRemoved", "All content successfully removed"}),
		condition(corev1.NamespaceFinalizersRemaining, finalizers,
			wording{"SomeFinalizersRemain", "Some content in the namespace has finalizers remaining"},
			wording{"ContentHasNoFinalizers", "All content-preserving finalizers finished"}),
	}
}

// list describes the first entries of m, in order. The rest are only counted, so
// that the text fits in a namespace whatever its objects hold.
func list[V any](m map[string]V, describe func(string, V) string) string {
	const most = 50
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(m))[:min(len(m), most)] {
		parts = append(parts, fmt.Sprintf("%.1000s", describe(name, m[name])))
	}
	if len(m) > most {
		parts = append(parts, fmt.Sprintf("and %d more", len(m)-most))
	}
	return strings.Join(parts, ", ")
}

// setConditions leaves other types alone, and dates only what changes its status.
func setConditions(status *corev1.NamespaceStatus, conditions []corev1.NamespaceCondition, now metav1.Time) {
	for _, c := range conditions {
		c.LastTransitionTime = now
		i := slices.IndexFunc(status.Conditions, func(old corev1.NamespaceCondition) bool { return old.Type == c.Type })
		if i < 0 {
			status.Conditions = append(status.Conditions, c)
			continue
		}
		if old := status.Conditions[i]; old.Status == c.Status {
			c.LastTransitionTime = old.LastTransitionTime
		}
		status.Conditions[i] = c
	}
}
