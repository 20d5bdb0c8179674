// Server embeds Outrigger, in a module of the vendor's own.
package main

import (
	"context"
	"fmt"
	"log"

	"github.com/outrigger-project/outrigger/core"
)

func main() {
	server, err := core.New(core.Config{DataDir: "data", PluginDir: "plugins", SecurePort: core.AnyPort})
	if err != nil {
		log.Fatal(err)
	}
	go func() {
		<-server.Ready()
		fmt.Println("The appliance is serving at", server.URL())
	}()
	log.Fatal(server.Run(context.Background()))
}
