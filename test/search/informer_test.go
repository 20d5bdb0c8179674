package search

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"

	"github.com/outrigger-project/outrigger/test/internal/harness"
	"github.com/outrigger-project/outrigger/test/internal/wire"
)

// listFirst makes an informer list and then watch, as those before client-go 1.35 do.
type listFirst struct{ *cache.ListWatch }

func (listFirst) IsWatchListSemanticsUnSupported() bool { return true }

// informers follow the ConfigMaps of the namespace default, in both of client-go's ways.
type informers []cache.SharedInformer

func startInformers(t *testing.T, config *rest.Config) informers {
	t.Helper()
	maps := cache.NewListWatchFromClient(kubernetes.NewForConfigOrDie(config).CoreV1().RESTClient(), "configmaps", "default", fields.Everything())
	both := informers{cache.NewSharedInformer(maps, &corev1.ConfigMap{}, 0), cache.NewSharedInformer(listFirst{maps}, &corev1.ConfigMap{}, 0)}
	for _, informer := range both {
		// A failure shows in what they hold.
		if err := informer.SetWatchErrorHandlerWithContext(func(context.Context, *cache.Reflector, error) {}); err != nil {
			t.Fatal(err)
		}
		go informer.RunWithContext(t.Context())
	}
	return both
}

// await waits until each holds exactly want, as in "east:a hub:b".
func (all informers) await(t *testing.T, want string) {
	t.Helper()
	for i, informer := range all {
		wire.Eventually(t, func() error {
			var ids []string
			for _, item := range informer.GetStore().List() {
				if m, ok := item.(*corev1.ConfigMap); ok {
					ids = append(ids, m.Annotations[source]+":"+m.Name)
				}
			}
			slices.Sort(ids)
			return wire.Holds(informer.HasSynced() && strings.Join(ids, " ") == want, "informer %d holds %q, want %q", i, ids, want)
		})
	}
}

// checkUpdates writes what each informer holds back through the proxy, in protobuf.
func (all informers) checkUpdates(t *testing.T, config *rest.Config, name string) {
	t.Helper()
	maps := kubernetes.NewForConfigOrDie(config).CoreV1().ConfigMaps("default")
	for i, informer := range all {
		var held *corev1.ConfigMap
		wire.Eventually(t, func() error {
			item, _, _ := informer.GetStore().GetByKey("default/" + name)
			held, _ = item.(*corev1.ConfigMap)
			return wire.Holds(held != nil && len(held.Data["k"]) == i, "informer %d holds %v", i, held)
		})
		held = held.DeepCopy()
		held.Data = map[string]string{"k": strings.Repeat("x", i+1)}
		if _, err := maps.Update(t.Context(), held, metav1.UpdateOptions{}); err != nil {
			t.Fatalf("update from informer %d: %v", i, err)
		}
		if _, err := maps.Update(t.Context(), held, metav1.UpdateOptions{}); !apierrors.IsConflict(err) {
			t.Fatalf("stale update from informer %d: %v, want a conflict", i, err)
		}
	}
}

func TestInformer_FollowsTheSiteAsItChanges(t *testing.T) {
	t.Parallel()
	hub := startHub(t)
	east := join(t, hub, "east", "configmaps")
	site := through(t, hub, proxy)
	configMaps(t, hub.Config).Add("a", "")
	configMaps(t, east.Config).Add("b", "")
	all := startInformers(t, site.Config)
	all.await(t, ":a")

	registries(t, hub).Add("site", `spec: {resourceSelectors: [{apiVersion: v1, kind: ConfigMap}]}`)
	all.await(t, "east:b hub:a")
	all.checkUpdates(t, site.Config, "b")
	configMaps(t, east.Config).Get("b").Has(`metadata: {annotations: null}, data: {k: xx}`)

	west := join(t, hub, "west", "configmaps")
	configMaps(t, west.Config).Add("c", "")
	all.await(t, "east:b hub:a west:c")

	// An informer waits longer after each new start, so these begin afresh.
	all = startInformers(t, site.Config)
	all.await(t, "east:b hub:a west:c")
	harness.Must(t, east.Stop())
	configMaps(t, west.Config).Delete("c").Is(http.StatusOK)
	configMaps(t, hub.Config).Add("d", "")
	east = harness.StartIn(t, east.DataDir)
	configMaps(t, east.Config).Add("e", "")
	all.await(t, "east:b east:e hub:a hub:d")

	registries(t, hub).Merge("site", `spec: {targetCluster: {exclude: [east]}}`).Is(http.StatusOK)
	all.await(t, "hub:a hub:d")
}
