package quota_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/outrigger-project/outrigger/core/internal/controller/controllertest"
	"github.com/outrigger-project/outrigger/core/internal/quota"
	"github.com/outrigger-project/outrigger/core/internal/registry"
	"github.com/outrigger-project/outrigger/core/internal/registry/registrytest"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/store"
)

type object = *unstructured.Unstructured

type env struct {
	*controllertest.Env
	keeper *quota.Keeper
}

func test(t *testing.T, scenario func(*env)) {
	controllertest.Test(t, func(e *controllertest.Env) { scenario(&env{e, quota.New(e.Store, e.Catalog, e.Registry, e.Log)}) })
}

func manifest(kind, metadata, rest string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: %s\nmetadata: {namespace: a, %s}\n%s", kind, metadata, rest)
}

func limit(name, hard string) string {
	return manifest("ResourceQuota", "name: "+name, "spec: {hard: {"+hard+"}}")
}

func configMap() string { return manifest("ConfigMap", "generateName: c", "") }

func (e *env) wantStatus(q object, field, want string) {
	e.Helper()
	current, err := e.Registry.Get(e.Context(), e.Ref(q))
	e.Must(err)
	got, _, _ := unstructured.NestedStringMap(current.Object, "status", field)
	amounts := map[string]string{}
	for pair := range strings.FieldsSeq(want) {
		name, amount, _ := strings.Cut(pair, "=")
		amounts[name] = amount
	}
	if diff := cmp.Diff(amounts, got); diff != "" {
		e.Errorf("status.%s of %s (-want +got):\n%s", field, q.GetName(), diff)
	}
}

func (e *env) wantRefusal(err error, text string) {
	e.Helper()
	if !apierrors.IsForbidden(err) || !strings.Contains(err.Error(), text) {
		e.Errorf("error = %v, want Forbidden with %q", err, text)
	}
}

func (e *env) count(collection string) int {
	e.Helper()
	n, err := e.Store.Count(e.Context(), store.Query{Range: store.Range{Collection: collection}})
	e.Must(err)
	return n
}

func setHard(name, amount string) func(object) {
	return func(q object) { q.Object["spec"] = map[string]any{"hard": map[string]any{name: amount}} }
}

func TestKeeper_CountsAndRefuses(t *testing.T) {
	test(t, func(e *env) {
		first := e.Add(configMap())
		elsewhere := strings.Replace(configMap(), "namespace: a", "namespace: ab", 1)
		e.Add(elsewhere)
		q := e.Add(limit("q", "configmaps: 2, count/configmaps: 2, secrets: 1k, cpu: 1"))
		e.wantStatus(q, "hard", "configmaps=2 count/configmaps=2 secrets=1k cpu=1")
		e.wantStatus(q, "used", "configmaps=1 count/configmaps=1 secrets=0 cpu=0")

		held := e.Add(manifest("ConfigMap", "name: held, finalizers: [example.com/hold]", ""))
		e.wantRefusal(e.Try(manifest("ConfigMap", "name: c", "")), `configmaps "c" is forbidden: exceeded quota: q, `+
			`requested: configmaps=1,count/configmaps=1, used: configmaps=2,count/configmaps=2, limited: configmaps=2,count/configmaps=2`)
		if err := e.Try(manifest("ConfigMap", "name: held", "")); !apierrors.IsAlreadyExists(err) {
			e.Errorf("repeated create = %v, want AlreadyExists", err)
		}
		e.Add(elsewhere)

		e.Must(e.Edit(q, setHard("configmaps", "0")))
		e.Delete(first, "")
		e.Delete(held, "")
		e.wantStatus(q, "used", "configmaps=1")
		e.Release(held)
		e.wantStatus(q, "used", "configmaps=0")

		e.Delete(q, "")
		e.Add(configMap())
		if n := e.count("server:quotas"); n != 0 {
			e.Errorf("%d ledgers are left, want none", n)
		}
	})
}

func TestKeeper_HoldsUnderConcurrentWrites(t *testing.T) {
	test(t, func(e *env) {
		tight, wide := e.Add(limit("tight", "configmaps: 10")), e.Add(limit("wide", "count/configmaps: 100"))
		var writers sync.WaitGroup
		for range 40 {
			writers.Go(func() {
				if err := e.Try(configMap()); err != nil {
					e.wantRefusal(err, "exceeded quota: tight")
				}
			})
		}
		writers.Wait()
		if n := e.count("configmaps"); n != 10 {
			e.Errorf("%d objects were created, want 10", n)
		}
		e.wantStatus(tight, "used", "configmaps=10")
		e.wantStatus(wide, "used", "count/configmaps=10")
	})
}

func TestKeeper_QuotaCanBeMadeAndEditedUnderLoad(t *testing.T) {
	test(t, func(e *env) {
		var writers sync.WaitGroup
		var done atomic.Bool
		for range 8 {
			writers.Go(func() {
				for !done.Load() {
					if err := e.Try(configMap()); err != nil {
						e.Error(err)
						return
					}
				}
			})
		}
		q := e.Add(limit("q", "configmaps: 1M"))
		for i := range 5 {
			attempts := 0
			e.Must(e.Edit(q, func(q object) {
				if attempts++; attempts > 3 && !done.Swap(true) {
					e.Error("the edit keeps losing to creates")
				}
				setHard("configmaps", fmt.Sprint(i+2, "M"))(q)
			}))
		}
		done.Store(true)
		writers.Wait()
		e.wantStatus(q, "used", fmt.Sprint("configmaps=", e.count("configmaps")))
	})
}

func TestKeeper_CreateUnderWayMeetsANewQuota(t *testing.T) {
	test(t, func(e *env) {
		var raced atomic.Bool
		e.Registry.Use(registry.Settle, func(context.Context, *registry.Write) error {
			if raced.Swap(true) {
				return nil
			}
			return e.Try(limit("q", "configmaps: 0"))
		})
		e.wantRefusal(e.Try(configMap()), "exceeded quota: q")
	})
}

func TestKeeper_QuotaThatWasNotStoredBindsNobody(t *testing.T) {
	test(t, func(e *env) {
		e.Registry.Use(registry.Settle, func(_ context.Context, w *registry.Write) error {
			if w.Ref.Name == "failing" {
				return apierrors.NewForbidden(w.Resource.GroupResource(), w.Ref.Name, context.Canceled)
			}
			return nil
		})
		e.wantRefusal(e.Try(limit("failing", "configmaps: 0")), "canceled")
		e.Add(configMap())
		if n := e.count("server:quotas"); n != 0 {
			e.Errorf("%d ledgers are left, want none", n)
		}
	})
}

func TestKeeper_DryRunsAreCheckedAndWriteNothing(t *testing.T) {
	test(t, func(e *env) {
		e.Add(limit("q", "configmaps: 0, secrets: 1"))
		dryRun := func(manifest string) error {
			obj := e.Parse(manifest)
			_, err := e.Registry.Create(e.Context(), e.Ref(obj), obj, registry.Options{DryRun: true})
			return err
		}
		e.WantIdle(func() {
			e.wantRefusal(dryRun(configMap()), "exceeded quota")
			e.Must(dryRun(manifest("Secret", "name: s", "")))
			e.Must(dryRun(limit("other", "services: 1")))
		})
	})
}

func TestKeeper_CountsTheSortsOfServices(t *testing.T) {
	test(t, func(e *env) {
		const ports = "ports: [{name: a, port: 1}, {name: b, port: 2}]"
		service := func(name, spec string) string {
			return manifest("Service", "name: "+name, "spec: {"+spec+", "+ports+"}")
		}
		setType := func(name string) func(object) {
			return func(s object) { e.Must(unstructured.SetNestedField(s.Object, name, "spec", "type")) }
		}
		nodePort := e.Add(service("node", "type: NodePort"))
		q := e.Add(limit("q", "services: 5, services.nodeports: 3, services.loadbalancers: 1"))
		e.Add(service("balanced", "type: LoadBalancer, allocateLoadBalancerNodePorts: false"))
		plain := e.Add(service("plain", "type: ClusterIP"))
		e.wantStatus(q, "used", "services=3 services.nodeports=2 services.loadbalancers=1")
		e.wantRefusal(e.Edit(plain, setType("NodePort")), "requested: services.nodeports=2, used: services.nodeports=2, limited: services.nodeports=3")
		e.Must(e.Edit(nodePort, setType("ClusterIP")))
		e.wantStatus(q, "used", "services=3 services.nodeports=0 services.loadbalancers=1")
	})
}

func TestKeeper_CountsQuotas(t *testing.T) {
	test(t, func(e *env) {
		q := e.Add(limit("q", "resourcequotas: 2"))
		other := e.Add(limit("other", "count/resourcequotas: 5"))
		e.wantStatus(q, "used", "resourcequotas=2")
		e.wantStatus(other, "used", "count/resourcequotas=2")
		e.wantRefusal(e.Try(limit("third", "secrets: 1")), "exceeded quota: q")
		e.Delete(q, "")
		e.wantStatus(other, "used", "count/resourcequotas=1")
	})
}

func TestKeeper_ScopedQuotaCountsNoOtherKinds(t *testing.T) {
	test(t, func(e *env) {
		q := e.Add(manifest("ResourceQuota", "name: q", "spec: {scopes: [BestEffort], hard: {count/configmaps: 0}}"))
		e.Add(configMap())
		e.wantStatus(q, "used", "count/configmaps=0")
	})
}

func TestKeeper_StatusCannotBeForged(t *testing.T) {
	test(t, func(e *env) {
		q := e.Add(limit("q", "configmaps: 1"))
		e.Add(configMap())
		ref := e.Ref(q)
		ref.Subresource = "status"
		forged := e.Parse(limit("q", "") + "\nstatus: {hard: {configmaps: 9}, used: {configmaps: 0}}")
		_, err := e.Registry.Replace(e.Context(), ref, forged, registry.Options{})
		e.Must(err)
		e.wantStatus(q, "hard", "configmaps=1")
		e.wantStatus(q, "used", "configmaps=1")
	})
}

func TestKeeper_FollowsTheCatalog(t *testing.T) {
	test(t, func(e *env) {
		q := e.Add(limit("q", "count/tunnels.example.com: 1, count/pipes.example.com: 5"))
		tunnels, pipes := controllertest.Kind("Tunnel", "tunnels"), controllertest.Kind("Pipe", "pipes")
		e.Describe("plugin", tunnels)
		const tunnel = "apiVersion: example.com/v1\nkind: Tunnel\nmetadata: {namespace: a, generateName: t}"
		e.Add(tunnel)
		e.wantRefusal(e.Try(tunnel), "limited: count/tunnels.example.com=1")
		e.WantIdle(func() { e.Start(e.keeper.Run) })

		pipes.StoredAs, pipes.Versions[0].Name = tunnels.GroupResource(), "v2"
		pipes.Hooks = installers.Hooks{Convert: func(_ context.Context, objs []object, _ string) ([]object, error) { return objs, nil }}
		e.Describe("plugin", tunnels, pipes)
		e.Settle()
		e.wantStatus(q, "used", "count/tunnels.example.com=1 count/pipes.example.com=1")
	})
}

func TestKeeper_NeverBlocksADeletion(t *testing.T) {
	test(t, func(e *env) {
		first, second := e.Add(configMap()), e.Add(configMap())
		var err error
		for i := 0; err == nil; i++ {
			err = e.Try(limit(fmt.Sprint("q", i), "configmaps: 7654321"))
		}
		e.wantRefusal(err, "too many or too large")
		e.Delete(first, "")
		e.Damage("7654321")
		e.Delete(second, "")
		e.Want(controllertest.Gone, first, second)
	})
}

func BenchmarkKeeper_CreateAndDelete(b *testing.B) {
	for name, hard := range map[string]string{"no quota": "", "quota on another kind": "secrets: 1", "quota": "configmaps: 1"} {
		b.Run(name, func(b *testing.B) {
			e := registrytest.New(b)
			quota.New(e.Store, e.Catalog, e.Registry, e.Log)
			if hard != "" {
				e.Create(limit("q", hard))
			}
			b.ReportAllocs()
			for b.Loop() {
				if _, err := e.Registry.Delete(b.Context(), e.Ref(e.Create(configMap())), metav1.DeleteOptions{}, registry.Options{}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
