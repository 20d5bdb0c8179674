package manifests

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/outrigger-project/outrigger/core/internal/registry"
	"github.com/outrigger-project/outrigger/core/internal/registry/registrytest"
	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/store"
)

// disk is a real store that can be full or name records as damaged, and counts the commits that it is asked for.
type disk struct {
	store.Store
	full    atomic.Bool
	commits atomic.Int64
	damaged []store.Key
}

func (d *disk) List(ctx context.Context, q store.Query) (store.Page, error) {
	page, err := d.Store.List(ctx, q)
	if q.Collection == collection {
		page.Damaged = d.damaged
	}
	return page, err
}

func (d *disk) Commit(ctx context.Context, ops []store.Op) (store.Version, error) {
	if d.commits.Add(1); d.full.Load() {
		return 0, syscall.ENOSPC
	}
	return d.Store.Commit(ctx, ops)
}

type device struct {
	*testing.T
	*registrytest.Env
	disk *disk
	dir  string
}

func newDevice(t *testing.T) *device {
	t.Helper()
	d := &device{T: t, Env: registrytest.New(t), dir: t.TempDir()}
	d.disk = &disk{Store: d.Store}
	d.Registry = registry.New(d.disk, d.Catalog, time.Now)
	return d
}

func (d *device) must(err error) {
	d.Helper()
	if err != nil {
		d.Fatal(err)
	}
}

func (d *device) ship(name, content string) {
	d.Helper()
	path := filepath.Join(d.dir, name)
	d.must(errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)))
}

func (d *device) boot() *Applier {
	a := New(Config{Dir: d.dir, Store: d.disk, Catalog: d.Catalog, Registry: d.Registry, Log: slog.New(slog.NewTextHandler(d.Output(), nil))})
	a.Apply(d.Context())
	return a
}

// boots expects one problem for each pattern.
func (d *device) boots(patterns ...string) {
	d.Helper()
	problems := d.boot().State().Problems
	text := strings.ReplaceAll(strings.Join(problems, "\n"), d.dir+"/", "")
	for _, pattern := range patterns {
		if !regexp.MustCompile("(?m)^" + pattern).MatchString(text) {
			d.Errorf("no problem is %s", pattern)
		}
	}
	if len(problems) != len(patterns) {
		d.Errorf("want %d problems, got:\n%s", len(patterns), text)
	}
}

func (d *device) ref(resource, name string) registry.Ref {
	return d.Registry.Ref(corev1.Resource(resource), "default", name)
}

// holds compares the names and the data of all objects of a resource.
func (d *device) holds(resource, want string) {
	d.Helper()
	var got []string
	d.must(d.Registry.Each(d.Context(), d.ref(resource, "").Version, "", func(obj *unstructured.Unstructured) error {
		got = append(got, obj.GetName()+strings.TrimPrefix(fmt.Sprint(obj.Object["data"]), "map"))
		return nil
	}))
	if strings.Join(got, " ") != want {
		d.Errorf("%s = %s, want %s", resource, got, want)
	}
}

func (d *device) set(resource, name, key, value string) {
	d.Helper()
	_, err := d.Registry.Update(d.Context(), d.ref(resource, name), func(obj *unstructured.Unstructured) (*unstructured.Unstructured, error) {
		return obj, unstructured.SetNestedField(obj.Object, value, "data", key)
	}, registry.Options{FieldManager: "kubectl"})
	d.must(err)
}

func (d *device) events() (messages []string) {
	d.must(d.Registry.Each(d.Context(), d.ref("events", "").Version, "", func(obj *unstructured.Unstructured) error {
		messages = append(messages, fmt.Sprint(obj.Object["reason"], " ", obj.Object["message"]))
		return nil
	}))
	return messages
}

func configMap(name, data string) string {
	return "---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: " + name + "}\ndata: {" + data + "}\n"
}

func TestApplier_KeepsWhatUsersDidThroughUpdates(t *testing.T) {
	d := newDevice(t)
	d.ship("a.yaml", configMap("edited", "a: one, b: one")+configMap("deleted", "a: one")+configMap("plain", "a: one, b: one"))
	d.ship("retired.yaml", configMap("retired", "a: one"))
	d.boots()
	d.set("configmaps", "edited", "a", "mine")
	_, err := d.Registry.Delete(d.Context(), d.ref("configmaps", "deleted"), metav1.DeleteOptions{}, registry.Options{})
	d.must(err)
	_, err = d.Registry.Create(d.Context(), d.ref("configmaps", ""), &unstructured.Unstructured{Object: parse(t, "apiVersion: v1, kind: ConfigMap, metadata: {name: first}, data: {a: mine}")}, registry.Options{})
	d.must(err)

	d.must(errors.Join(os.Remove(filepath.Join(d.dir, "retired.yaml")), os.Remove(filepath.Join(d.dir, "a.yaml"))))
	d.ship("moved/b.yml", configMap("edited", "a: two, b: two")+configMap("deleted", "a: two")+configMap("plain", "a: two, c: two")+configMap("first", "a: two"))
	d.boots()
	d.holds("configmaps", "edited[a:mine b:two] first[a:mine] plain[a:two c:two] retired[a:one]")

	d.set("configmaps", "edited", "a", "two") // back at the default, it follows that again
	d.set("configmaps", "plain", "a", "one")  // but an earlier default is a user's choice
	d.ship("moved/b.yml", configMap("edited", "a: three")+configMap("plain", "a: three"))
	d.boots()
	d.holds("configmaps", "edited[a:three] first[a:mine] plain[a:one] retired[a:one]")
}

func TestApplier_KeepsAChangedPassword(t *testing.T) {
	d := newDevice(t)
	const secret = "{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {password: %s, user: %[1]s}}"
	d.ship("s.yaml", fmt.Sprintf(secret, "one"))
	d.boots()
	d.set("secrets", "login", "password", "bWluZQ==")
	d.ship("s.yaml", fmt.Sprintf(secret, "two"))
	d.boots()
	d.holds("secrets", "login[password:bWluZQ== user:dHdv]")
	if record, err := d.Store.Get(d.Context(), store.Key{Collection: collection, ID: "Secret/default/login"}); err != nil || !record.Secret {
		t.Errorf("its history = %v, %v; want it encrypted", record, err)
	}
}

func TestApplier_FollowsAFieldThatTheServerHasFilledIn(t *testing.T) {
	d := newDevice(t)
	for _, port := range []string{"80", "81", "82"} {
		d.ship("s.yaml", "{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: [{port: "+port+"}]}}")
		d.boots()
		service, err := d.Registry.Get(d.Context(), d.ref("services", "web"))
		d.must(err)
		if got := fmt.Sprint(service.Object["spec"]); !strings.Contains(got, "port:"+port+" protocol:TCP") {
			t.Errorf("spec = %s, want the port %s", got, port)
		}
	}
}

func TestApplier_WritesNothingWhenNothingHasChanged(t *testing.T) {
	for _, extra := range []string{"# fine", "kind: ["} {
		d := newDevice(t)
		d.ship("a.yaml", configMap("a", "a: one"))
		d.ship("b.yaml", extra)
		d.boot()
		before := d.disk.commits.Load()
		if state := d.boot().State(); d.disk.commits.Load() != before || state.Applied != 1 {
			t.Errorf("beside %q, a second start made %d commits, and has %+v", extra, d.disk.commits.Load()-before, state)
		}
	}
}

func TestApplier_ReplacesADamagedHistory(t *testing.T) {
	d := newDevice(t)
	d.ship("a.yaml", configMap("a", "a: one"))
	d.boots()
	d.set("configmaps", "a", "a", "mine")
	key := store.Key{Collection: collection, ID: "ConfigMap/default/a"}
	before, err := d.Store.Get(d.Context(), key)
	d.must(err)
	d.disk.damaged = []store.Key{key}
	d.boots()
	d.holds("configmaps", "a[a:mine]")
	if after, err := d.Store.Get(d.Context(), key); err != nil || after.Version == before.Version {
		t.Errorf("its history = %v, %v; want it written anew", after, err)
	}
}

func TestApplier_UndoesAHalfAppliedUpdateThatIsRolledBack(t *testing.T) {
	d := newDevice(t)
	d.ship("a.yaml", configMap("a", "a: one"))
	d.boots()
	d.ship("a.yaml", configMap("a", "a: two")+configMap("BAD", ""))
	d.boots("a.yaml:7: ConfigMap BAD: .*is invalid")
	d.holds("configmaps", "a[a:two]")
	d.ship("a.yaml", configMap("a", "a: one"))
	d.boots()
	d.holds("configmaps", "a[a:one]")
}

func TestApplier_ReadsEveryFormOfFile(t *testing.T) {
	d := newDevice(t)
	d.ship("a.yaml", "\ufeff"+strings.ReplaceAll("# a note\n---\n"+configMap("a", "k: v")+"...\n--- # empty\n"+configMap("b", "k: v"), "\n", "  \r\n\r\n"))
	d.ship("c.JSON", "{\n\t\"apiVersion\": \"v1\", \"kind\": \"ConfigMapList\", \"items\": [{\"metadata\": {\"name\": \"c\"}, \"data\": {\"k\": \"v\"}}]}")
	d.ship("d.yaml", "kind: List\napiVersion: v1\nitems:\n- {apiVersion: v1, kind: ConfigMap, data: {k: v}, metadata: {name: d, uid: x, resourceVersion: '7', creationTimestamp: null}}")
	d.ship("e.yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: e}\ndata:\n  k: |-\n    ---\n    # v")
	for _, ignored := range []string{"README.md", "a.yaml.bak", ".a.yaml", ".git/a.yaml"} {
		d.ship(ignored, "[")
	}
	d.boots()
	d.holds("configmaps", "a[k:v] b[k:v] c[k:v] d[k:v] e[k:---\n# v]")
}

func TestApplier_NamesEachFaultAndAppliesTheRest(t *testing.T) {
	d := newDevice(t)
	d.ship("good.yaml", configMap("good", "k: v")+configMap("good", "k: again")+configMap("number", "k: 1")+configMap("twice", "k: a, k: b")+"---\ntext")
	d.ship("cut.yaml", configMap("cut", "k: v")+"---\nkind: 'Conf")
	d.ship("empty.yaml", "")
	d.ship("zeros.yaml", "\x00\x00")
	d.ship("two.json", `{"kind": "A"}`+"\n"+`{"kind": "B"}`)
	d.ship("typo.yaml", configMap("typo", "")+"dta: {}")
	d.ship("kind.yaml", "{apiVersion: v2, kind: ConfigMap, metadata: {name: v2}}")
	d.ship("name.yaml", "{apiVersion: v1, kind: List, items: [{apiVersion: v1, kind: ConfigMap, metadata: {generateName: a}}]}")
	d.must(errors.Join(syscall.Mkfifo(filepath.Join(d.dir, "pipe.yaml"), 0o600), os.Symlink("gone", filepath.Join(d.dir, "link.yaml"))))
	patterns := []string{
		`good.yaml:7: ConfigMap good is also at good.yaml:2`, `good.yaml:12: ConfigMap number: .*string`, `good.yaml:17: .*line 20: key "k" already set`,
		`good.yaml:22: want an object`, `cut.yaml: line 7: `, `empty.yaml: it is empty`, `zeros.yaml: line 1 is not UTF-8`, `two.json: line 2`,
		`typo.yaml:2: .*unknown field "dta"`, `kind.yaml:1: .*ConfigMap of v2 is not served`, `name.yaml:1: item 1: metadata.name is missing`,
		`pipe.yaml: it is not a regular file`, `link.yaml: no such file`,
	}
	d.boots(patterns...)
	d.holds("configmaps", "good[k:v]")
	if events := d.events(); len(events) != len(patterns) || !strings.HasPrefix(events[0], "ManifestNotApplied "+d.dir) {
		t.Errorf("want an Event for each, got %q", events)
	}

	d.dir = filepath.Join(d.dir, "unmounted")
	d.boots(`.*unmounted: no such file`)
	d.dir = filepath.Join(d.dir, "..", "good.yaml")
	d.boots(`.*good.yaml: .*not a (folder|directory)`)
}

func TestApplier_CatchesUpWhenThereIsRoomAndTheKindHasCome(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newDevice(t)
		d.ship("a.yaml", configMap("a", "k: v")+"---\n{apiVersion: example.com/v1, kind: Lamp, metadata: {name: hall}}")
		d.disk.full.Store(true)
		a := d.boot()
		go func() { _ = a.Retry(t.Context()) }()
		time.Sleep(time.Hour)
		if state := a.State(); state.Applied != 0 || !strings.Contains(state.Problems[0], "no space left") {
			t.Fatalf("on a full disk: %+v", state)
		}

		d.disk.full.Store(false)
		time.Sleep(maxPause)
		synctest.Wait()
		d.holds("configmaps", "a[k:v]")
		if events := fmt.Sprint(d.events()); !strings.Contains(events, "no space left") || !strings.Contains(events, "not served") {
			t.Errorf("Events = %s, want both problems told late", events)
		}

		type Lamp struct{}
		d.Install("lamps", installers.Kind[Lamp, struct{}]{APIVersion: "example.com/v1"})
		time.Sleep(time.Second)
		if state := a.State(); state.Applied != 2 || len(state.Problems) > 0 {
			t.Errorf("once the kind is served: %+v", state)
		}
	})
}

func TestApplier_OrdersObjectsByWhatTheyNeed(t *testing.T) {
	d := newDevice(t)
	d.Registry.Use(registry.Validate, func(ctx context.Context, w *registry.Write) error {
		if needs, ok, _ := unstructured.NestedString(w.Object.Object, "data", "needs"); ok {
			_, err := d.Registry.Get(ctx, d.ref("configmaps", needs))
			return err
		}
		return nil
	})
	d.ship("a.yaml", configMap("a", "needs: b")+configMap("b", "needs: c")+configMap("c", "k: v"))
	d.boots()
	d.holds("configmaps", "a[needs:b] b[needs:c] c[k:v]")
}

func TestApplier_TriesARefusedObjectAgainAndThenRests(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, start := newDevice(t), time.Now()
		var attempts atomic.Int64
		d.Registry.Use(registry.Gate, func(ctx context.Context, w *registry.Write) error {
			if w.Resource.Resource == "events" || w.Object.GetName() == "late" && time.Since(start) > time.Minute {
				return nil
			}
			attempts.Add(1)
			return apierrors.NewBadRequest("not now, " + request.UserFrom(ctx).Name)
		})
		d.ship("a.yaml", configMap("late", "k: v")+configMap("never", ""))
		a := d.boot()
		go func() { _ = a.Retry(t.Context()) }()
		time.Sleep(time.Hour)
		d.holds("configmaps", "late[k:v]")
		before := attempts.Load()
		if time.Sleep(time.Hour); attempts.Load() != before || !strings.HasSuffix(a.State().Problems[0], "not now, system:manifests") {
			t.Errorf("%d attempts in the second hour, and %+v", attempts.Load()-before, a.State())
		}
	})
}

func TestApplier_GivesUpOnAHungHookInTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newDevice(t)
		d.Registry.Use(registry.Validate, func(ctx context.Context, w *registry.Write) error {
			if w.Ref.Name == "hung" {
				<-ctx.Done()
			}
			return ctx.Err()
		})
		d.ship("a.yaml", configMap("hung", "")+configMap("a", "k: v"))
		start := time.Now()
		d.boots("a.yaml:2: ConfigMap hung: .*deadline")
		if d.holds("configmaps", "a[k:v]"); time.Since(start) > passTime+time.Second {
			t.Errorf("the start took %v", time.Since(start))
		}
	})
}

func TestApplier_SharesAStoreWithReplicas(t *testing.T) {
	d := newDevice(t)
	for _, value := range []string{"one", "two"} {
		var all, want string
		for i := range 10 {
			all, want = all+configMap(fmt.Sprint("m", i), "k: "+value), fmt.Sprintf("%s m%d[k:%s]", want, i, value)
		}
		d.ship("a.yaml", all)
		var replicas sync.WaitGroup
		for range 3 {
			replicas.Go(func() { d.boots() })
		}
		replicas.Wait()
		d.holds("configmaps", want[1:])
	}
}
