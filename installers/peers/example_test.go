package peers_test

import (
	"context"
	"fmt"
	"log"
	"log/slog"
	"os"

	"github.com/outrigger-project/outrigger/core"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/installers/peers"
)

// Every server lists itself and its peers.
func Example() {
	dir, err := os.MkdirTemp("", "example")
	check(err)
	defer os.RemoveAll(dir)
	server, err := core.New(core.Config{
		DataDir: dir, HandlerOnly: true, Logger: slog.New(slog.DiscardHandler),
		Peers: core.PeersConfig{Name: "gate"},
	})
	check(err)
	defer server.Close()
	ctx := context.Background()
	go func() { check(server.Run(ctx)) }()
	<-server.Ready()

	type status struct {
		State peers.State `json:"state"`
		Self  bool        `json:"self"`
	}
	for peer, err := range installers.ClientFor[installers.Object[struct{}, status]](server.Client(), "outrigger.io/v1", "peers").List(ctx) {
		check(err)
		fmt.Printf("%s %+v\n", peer.Name, peer.Status)
	}
	// Output: gate {State:Alive Self:true}
}

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}
