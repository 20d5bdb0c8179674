package core_test

import (
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"testing"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/outrigger-project/outrigger/core"
	"github.com/outrigger-project/outrigger/core/coretest"
	"github.com/outrigger-project/outrigger/internal/etcdtest"
)

func TestNew_NeverHidesAStoreBehindAnEmptyOne(t *testing.T) {
	shared := core.EtcdConfig{Servers: etcdtest.Start(t, 1).URLs()}
	open := func(dir string, etcd core.EtcdConfig, want string) {
		t.Helper()
		server, err := core.New(core.Config{DataDir: dir, Etcd: etcd, HandlerOnly: true, Logger: slog.New(slog.DiscardHandler)})
		if err == nil {
			err = server.Close()
		}
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Fatalf("New = %v, want %q", err, want)
		}
	}

	lone := t.TempDir()
	open(lone, core.EtcdConfig{}, "")
	open(lone, shared, "migrate --to etcd")
	if err := core.Migrate(t.Context(), lone, core.MigrateOptions{To: core.EngineEtcd, Etcd: shared}); err != nil {
		t.Fatal(err)
	}
	open(lone, shared, "")

	replica := t.TempDir()
	open(replica, shared, "")
	open(replica, core.EtcdConfig{}, "migrate --to bbolt")
}

func TestReplica_OutlastsAFullEtcd(t *testing.T) {
	t.Parallel()
	cluster := etcdtest.Start(t, 1, "--quota-backend-bytes=1000000", "--heartbeat-interval=10", "--election-timeout=100")
	s := coretest.StartConfig(t, core.Config{Etcd: core.EtcdConfig{Servers: cluster.URLs()}})
	const path = namespacesPath + "/default/configmaps"
	post(t, s, path, `{"metadata":{"name":"small"}}`, nil)
	large := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "large"}, Data: map[string]string{"a": strings.Repeat("x", 1_000_000)}}
	for _, err := range []error{
		s.Client().Call(t.Context(), http.MethodPost, path, large, nil), s.Client().Call(t.Context(), http.MethodDelete, path+"/small", nil, nil),
	} {
		if apierrors.ReasonForError(err) != "InsufficientStorage" || !strings.Contains(err.Error(), "alarm disarm") {
			t.Errorf("got %v, want 507", err)
		}
	}
	noError(t, s.Client().Call(t.Context(), http.MethodGet, path+"/small", nil, nil))

	maintenance := pb.NewMaintenanceClient(cluster[0].Conn)
	raised, err := maintenance.Alarm(t.Context(), &pb.AlarmRequest{Action: pb.AlarmRequest_GET})
	noError(t, err)
	for _, alarm := range raised.Alarms {
		_, err = maintenance.Alarm(t.Context(), &pb.AlarmRequest{Action: pb.AlarmRequest_DEACTIVATE, MemberID: alarm.MemberID, Alarm: alarm.Alarm})
		noError(t, err)
	}
	noError(t, s.Client().Call(t.Context(), http.MethodDelete, path+"/small", nil, nil))
}

func TestServer_IsReadyAtANewAddressThoughItsStoreIsFull(t *testing.T) {
	t.Parallel()
	cfg := core.Config{DataDir: t.TempDir(), AdvertiseAddress: "127.0.0.2"}
	s := coretest.StartConfig(t, cfg)
	const path = namespacesPath + "/default/configmaps"
	for i := range 10 {
		post(t, s, path, fmt.Sprintf(`{"metadata":{"name":"c%d"},"data":{"a":%q}}`, i, strings.Repeat("x", 200_000)), nil)
	}
	s.Close()

	cfg.AdvertiseAddress, cfg.Store.MaxSize = "127.0.0.3", 2<<20
	s = coretest.StartConfig(t, cfg)
	coretest.Eventually(t, func() error { return s.Client().Call(t.Context(), http.MethodGet, "/readyz", nil, nil) })
	err := s.Client().Call(t.Context(), http.MethodPost, path, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "more"}}, nil)
	if apierrors.ReasonForError(err) != "InsufficientStorage" {
		t.Errorf("a write got %v, want 507", err)
	}
}
