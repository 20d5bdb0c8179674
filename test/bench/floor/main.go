// Floor is the least that the benchmark's work can cost with net/http and bbolt. It has TLS, a
// bearer token and durable writes, and keeps each body as it came: no schema, versions or history.
package main

import (
	"flag"
	"log"
	"net/http"
	"os"
	"strings"
)

func main() {
	address := flag.String("address", "127.0.0.1:6443", "where to listen")
	cert := flag.String("cert", "", "the serving certificate's `file`")
	key := flag.String("key", "", "its key's `file`")
	tokenFile := flag.String("tokens", "", "a `file` whose lines each start with a token and a comma")
	flag.Parse()

	text, err := os.ReadFile(*tokenFile)
	if err != nil {
		log.Fatal(err)
	}
	h := handler{authorized: map[string]bool{}}
	for line := range strings.Lines(string(text)) {
		token, _, _ := strings.Cut(line, ",")
		h.authorized["Bearer "+token] = true
	}
	if h.store, err = open("floor.db"); err != nil {
		log.Fatal(err)
	}
	log.Fatal(http.ListenAndServeTLS(*address, *cert, *key, h))
}
