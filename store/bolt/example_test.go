package bolt_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/outrigger-project/outrigger/store"
	"github.com/outrigger-project/outrigger/store/bolt"
)

func ExampleOpen() {
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Panic(err)
	}
	defer os.RemoveAll(dir)
	st, err := bolt.Open(filepath.Join(dir, "store.db"), bolt.Options{})
	if err != nil {
		log.Panic(err)
	}
	defer st.Close()

	key := store.Key{Collection: "fans", ID: "cpu"}
	for _, body := range []string{"first", "second"} {
		_, err := st.Commit(context.Background(), []store.Op{{Action: store.Put, Key: key, If: store.Absent, Value: store.Value{Body: []byte(body)}}})
		fmt.Println(body, err)
	}
	// Output:
	// first <nil>
	// second fans/cpu exists already
}
