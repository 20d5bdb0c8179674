package changes

import (
	"fmt"
	"slices"
	"testing"

	"github.com/outrigger-project/outrigger/test/internal/harness"
)

func TestSet_WithAFailingLastOperationLeavesNothing(t *testing.T) {
	onBothStores(t, func(t *testing.T, s *site) {
		s.outrigger("apply -f -", configMap("default", "kept", "old"), configMap("default", "doomed", "old")).OK()
		before, from := s.configMaps().List(""), s.watchFromNow()
		namespaces := s.api.Resource("v1", "Namespace", "namespaces", "")
		mapWatch, namespaceWatch := s.configMaps().Watch(from), namespaces.Watch(from+"&labelSelector=test")
		const apply = "apply -f - --delete configmap/doomed"
		good := []string{
			configMap("team", "new", "new"), configMap("default", "kept", "new"),
			`{apiVersion: v1, kind: Namespace, metadata: {name: team, labels: {test: ""}}}`,
		}

		s.outrigger(apply, append(good, configMap("default", "Not_A_Name", "new"))...).
			Refuses(`^standard input:7: ConfigMap "default/Not_A_Name": metadata.name: .*nothing was changed`)
		versions := func() []string { return s.configMaps().List("").Strings("items", "metadata.resourceVersion") }
		if got, want := versions(), before.Strings("items", "metadata.resourceVersion"); !slices.Equal(got, want) {
			t.Errorf("the ConfigMaps have the versions %v, want %v", got, want)
		}
		namespaces.Get("team").Is(404)
		if events := s.mark("first", mapWatch); len(events) > 0 {
			t.Errorf("a watcher saw %v", events)
		}
		namespaces.Add("mark", `metadata: {labels: {test: ""}}`)
		namespaceWatch.Sees("ADDED", "mark")

		// Without the last operation, the same watchers see all the others.
		s.outrigger(apply, good...).OK()
		if got, want := changes(s.mark("second", mapWatch)), []string{"ADDED new=new", "DELETED doomed=old", "MODIFIED kept=new"}; !slices.Equal(got, want) {
			t.Errorf("a watcher saw %q, want %q", got, want)
		}
		namespaceWatch.Sees("ADDED", "team")
	})
}

func TestWatch_CutInsideASetOrItsRevertResumesWithoutAGap(t *testing.T) {
	onBothStores(t, func(t *testing.T, s *site) {
		s.outrigger("apply -f -", configMap("default", "a", "old"), configMap("default", "b", "old")).OK()
		watch := s.configMaps().Watch(s.watchFromNow())
		s.outrigger("apply -f - --delete cm/b --confirm-within 1h", configMap("default", "a", "new"), configMap("default", "c", "new")).OK()
		s.outrigger("revert").OK()
		all := s.mark("end", watch)
		want := []string{"ADDED b=old", "ADDED c=new", "DELETED b=old", "DELETED c=new", "MODIFIED a=new", "MODIFIED a=old"}
		if !slices.Equal(changes(all), want) {
			t.Fatalf("a watcher saw %v, want %q", all, want)
		}

		resumeAfterEach := func() {
			for i, last := range all {
				resumed := s.configMaps().Watch(fmt.Sprint("resourceVersion=", last.version))
				for _, want := range all[i+1:] {
					if got := s.next(resumed); got != want {
						t.Fatalf("resumed after %v, a watcher saw %v, want %v", last, got, want)
					}
				}
				resumed.Sees("ADDED", "end")
			}
		}
		resumeAfterEach()
		s.Kill()
		s.restart()
		resumeAfterEach()
	})
}

func TestKubectl_CreatesASetAndSharesItsFields(t *testing.T) {
	onBothStores(t, func(t *testing.T, s *site) {
		s.Kubectl(t, "apply", "-f", harness.File(t, "a.json", configMap("default", "a", "one"))).OK()
		s.outrigger("apply -f -", configMap("default", "a", "two")).Is(`ConfigMap "default/a" updated`)
		s.Kubectl(t, "apply", "--server-side", "-f", harness.File(t, "a.json", configMap("default", "a", "three"))).OK()

		set := s.sets().Manifest("typed", `spec: {confirmWithin: 1h, operations: [{delete: {apiVersion: v1, kind: ConfigMap, name: a}}]}`)
		s.Kubectl(t, "create", "-f", harness.File(t, "set.json", set)).OK()
		s.configMaps().List("").Lists()
		s.outrigger("revert typed").OK()
		s.configMaps().List("").Has(`items: [{data: {k: three}}]`)
	})
}
