package core_test

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/outrigger-project/outrigger/core"
	"github.com/outrigger-project/outrigger/core/coretest"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/internal/etcdtest"
)

func TestRotation_KeepsOldAndNewUsersUntilItIsFinished(t *testing.T) {
	for _, ca := range []core.CA{core.ServingCA, core.ClientCA} {
		s := coretest.Start(t)
		admin := core.NewAdmin(s.DataDir)
		clients := func() []holder {
			kubeconfig, err := admin.AddUser(t.Context(), "ann", nil)
			succeed(t, err)
			return []holder{adminOf(t, s), holderOf(t, kubeconfig)}
		}
		expect := func(who string, want bool, all []holder) {
			t.Helper()
			for i, client := range all {
				if err := client.signsIn(s.URL()); (err == nil) != want {
					t.Errorf("%s CA, %s client %d: %v; want it to work: %t", ca, who, i, err, want)
				}
			}
		}
		old := clients()
		expect("old", true, old)
		succeed(t, admin.BeginRotation(t.Context(), ca))
		during := clients()
		expect("overlapping", true, append(old, during...))
		s.Close()
		s = coretest.StartConfig(t, core.Config{DataDir: s.DataDir})
		expect("restarted", true, append(old, during...))
		succeed(t, admin.FinishRotation(t.Context(), ca))
		expect("finished, old", false, old)
		expect("finished, new", true, append(during, clients()...))
	}
}

func TestRotation_KeepsEveryReplicaReady(t *testing.T) {
	etcd := core.EtcdConfig{Servers: etcdtest.Start(t, 1).URLs()}
	all := []*coretest.Server{coretest.StartConfig(t, core.Config{Etcd: etcd})}
	keysOf := func(s *coretest.Server) string { return filepath.Join(s.DataDir, "pki") }
	for range 2 {
		dir := t.TempDir()
		succeed(t, os.CopyFS(filepath.Join(dir, "pki"), os.DirFS(keysOf(all[0]))))
		all = append(all, coretest.StartConfig(t, core.Config{DataDir: dir, Etcd: etcd}))
	}
	serve := func(client holder) (errs error) {
		for _, s := range all {
			errs = errors.Join(errs, client.signsIn(s.URL()), client.finds(s.URL()+"/readyz", "ok"))
		}
		return errs
	}
	client := adminOf(t, all[0])
	coretest.Eventually(t, func() error { return serve(client) })

	// A replica is out of the others' sight from a step until it has told of its new keys.
	first := core.NewAdmin(all[0].DataDir)
	status := func(ca core.CA) core.CAStatus {
		cas, err := first.CAs(t.Context())
		succeed(t, err)
		return cas[slices.IndexFunc(cas, func(s core.CAStatus) bool { return s.Name == ca })]
	}
	firstSeesAll := func(ca core.CA, had, lacked string) {
		t.Helper()
		coretest.Eventually(t, func() error {
			count, err := all[0].ReplicasWith(ca, had, lacked)
			if err == nil && count != len(all) {
				err = fmt.Errorf("the first replica sees %d with the present %s key", count, ca)
			}
			return err
		})
	}
	firstSeesAll(core.ServingCA, status(core.ServingCA).Key, "")

	for ca, file := range map[core.CA]string{core.ServingCA: "ca.next.key", core.ClientCA: "client-ca.next.key"} {
		succeed(t, first.BeginRotation(t.Context(), ca))
		keys := status(ca)
		old := client
		client = adminOf(t, all[0])
		coretest.Eventually(t, func() error { return serve(client) }) // once its new key is on record
		key, err := os.ReadFile(filepath.Join(keysOf(all[0]), file))
		succeed(t, err)
		for _, s := range all[1:] {
			if err := first.FinishRotation(t.Context(), ca); err == nil || !strings.Contains(err.Error(), "of the running replicas") {
				t.Fatalf("finish before all have begun = %v, want a refusal", err)
			}
			succeed(t, os.WriteFile(filepath.Join(keysOf(s), file), key, 0o600))
			succeed(t, core.NewAdmin(s.DataDir).BeginRotation(t.Context(), ca))
			succeed(t, errors.Join(serve(old), serve(client)))
		}
		for _, s := range all {
			coretest.Eventually(t, func() error { return core.NewAdmin(s.DataDir).FinishRotation(t.Context(), ca) })
			succeed(t, serve(client))
		}
		firstSeesAll(ca, keys.NextKey, keys.Key)
		for _, s := range all {
			if old.signsIn(s.URL()) == nil {
				t.Errorf("%s still takes a client of the old %s CA", s.URL(), ca)
			}
		}
	}

	// The service CA needs no copying, and outlives the replica that made it.
	asking := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "trust", Annotations: map[string]string{"service.beta.openshift.io/inject-cabundle": "true"}}}
	succeed(t, all[1].Client().Call(t.Context(), http.MethodPost, "/api/v1/namespaces/default/configmaps", asking, nil))
	holds := func(want int) func() error {
		return func() error {
			got, err := installers.ClientFor[corev1.ConfigMap](all[2].Client(), "v1", "configmaps").In("default").Get(t.Context(), "trust")
			if err == nil && strings.Count(got.Data["service-ca.crt"], "BEGIN") != want {
				err = fmt.Errorf("the ConfigMap holds %q, want %d certificates", got.Data, want)
			}
			return err
		}
	}
	coretest.Eventually(t, holds(1))
	all[0].Close()
	succeed(t, core.NewAdmin(all[1].DataDir).BeginRotation(t.Context(), core.ServiceCA))
	coretest.Eventually(t, holds(2))
}
