package console_test

import (
	"context"
	"fmt"
	"log"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"

	"github.com/outrigger-project/outrigger/core"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/installers/console"
)

func ExampleNew() {
	dir, err := os.MkdirTemp("", "example")
	check(err)
	defer os.RemoveAll(dir)
	server, err := core.New(core.Config{
		DataDir: dir, HandlerOnly: true, Logger: slog.New(slog.DiscardHandler),
		UnprotectedInstallers: []installers.APIInstaller{console.New()},
		Console:               core.ConsoleConfig{URL: console.Path},
	})
	check(err)
	defer server.Close()
	ctx := context.Background()
	go func() { check(server.Run(ctx)) }()
	<-server.Ready()

	// A browser that asks for / is sent to the console, which needs no credentials.
	visit := func(path string) *httptest.ResponseRecorder {
		req, reply := httptest.NewRequest(http.MethodGet, path, nil), httptest.NewRecorder()
		req.Header.Set("Accept", "text/html")
		server.Handler().ServeHTTP(reply, req)
		return reply
	}
	location := visit("/").Header().Get("Location")
	fmt.Println(location, visit(location).Header().Get("Content-Type"))
	// Output: /console/ text/html; charset=utf-8
}

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}
