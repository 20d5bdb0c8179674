package etcd_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/outrigger-project/outrigger/internal/etcdtest"
	"github.com/outrigger-project/outrigger/store"
	"github.com/outrigger-project/outrigger/store/etcd"
)

// What one replica has committed, the next read of any other sees.
func ExampleOpen() {
	servers, stop := runEtcd()
	defer stop()

	ctx, cfg := context.Background(), etcd.Config{Servers: servers, Prefix: "/site-1"}
	writer, err := etcd.Open(ctx, cfg)
	if err != nil {
		log.Panic(err)
	}
	defer writer.Close()
	reader, err := etcd.Open(ctx, cfg)
	if err != nil {
		log.Panic(err)
	}
	defer reader.Close()

	fan := store.Key{Collection: "fans", ID: "cpu"}
	if _, err := writer.Commit(ctx, []store.Op{{Action: store.Put, Key: fan, If: store.Absent, Value: store.Value{Body: []byte("fast")}}}); err != nil {
		log.Panic(err)
	}
	record, err := reader.Get(ctx, fan)
	if err != nil {
		log.Panic(err)
	}
	fmt.Printf("%s is %s\n", record.Key, record.Body)
	// Output: fans/cpu is fast
}

// runEtcd starts an etcd of the example's own, and returns its URLs.
func runEtcd() (servers []string, stop func()) {
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Panic(err)
	}
	cluster, err := etcdtest.Launch(dir, 1, etcdtest.NoSync)
	if err != nil {
		log.Panic(err)
	}
	return cluster.URLs(), func() {
		cluster.Stop()
		os.RemoveAll(dir)
	}
}
