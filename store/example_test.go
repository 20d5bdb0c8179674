package store_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/outrigger-project/outrigger/store"
	"github.com/outrigger-project/outrigger/store/bolt"
)

// Of two writers who have read the same version of a record, only the first succeeds.
// A watcher sees what that one has changed.
func Example() {
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Panic(err)
	}
	defer os.RemoveAll(dir)
	var st store.Store
	if st, err = bolt.Open(filepath.Join(dir, "store.db"), bolt.Options{}); err != nil {
		log.Panic(err)
	}
	defer st.Close()

	ctx, fan := context.Background(), store.Key{Collection: "fans", ID: "cpu"}
	set := func(speed string, read store.Version) (store.Version, error) {
		return st.Commit(ctx, []store.Op{{Action: store.Put, Key: fan, If: read, Value: store.Value{Body: []byte(speed)}}})
	}
	created, err := set("slow", store.Absent)
	if err != nil {
		log.Panic(err)
	}
	for _, speed := range []string{"fast", "off"} {
		_, err := set(speed, created)
		if conflict, ok := errors.AsType[*store.ConflictError](err); ok {
			fmt.Println(conflict.Key, "was not set to", speed)
		} else if err != nil {
			log.Panic(err)
		}
	}

	watcher, err := st.Watch(ctx, store.Range{Collection: "fans"}, created)
	if err != nil {
		log.Panic(err)
	}
	defer watcher.Close()
	events, err := watcher.Next(ctx)
	if err != nil {
		log.Panic(err)
	}
	for _, e := range events {
		fmt.Printf("%s went from %s to %s\n", e.Key, e.Old.Body, e.New.Body)
	}
	// Output:
	// fans/cpu was not set to off
	// fans/cpu went from slow to fast
}
