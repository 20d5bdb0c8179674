package core_test

import (
	"log/slog"
	"strings"
	"testing"

	"github.com/outrigger-project/outrigger/core"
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
	if err := core.Migrate(t.Context(), core.Migration{To: core.EngineEtcd, DataDir: lone, Etcd: shared}); err != nil {
		t.Fatal(err)
	}
	open(lone, shared, "")

	replica := t.TempDir()
	open(replica, shared, "")
	open(replica, core.EtcdConfig{}, "migrate --to bbolt")
}
