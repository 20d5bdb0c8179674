package core_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"os/signal"

	corev1 "k8s.io/api/core/v1"

	"github.com/outrigger-project/outrigger/core"
	"github.com/outrigger-project/outrigger/filters"
	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/installers"
)

func run(ctx context.Context) error {
	srv, err := core.New(core.Config{DataDir: "data", PluginDir: "plugins"})
	if err != nil {
		return err
	}
	defer srv.Close()
	return srv.Run(ctx) // returns once ctx ends and requests have drained
}

// The smallest embedding. Unset fields mean safe defaults: loopback, TLS and RBAC.
func Example() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	log.Print(run(ctx))
}

// background runs a quiet server on a temporary folder, until stop is called.
func background(cfg core.Config) (srv *core.Server, stop func()) {
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Panic(err)
	}
	cfg.DataDir, cfg.Logger = dir, slog.New(slog.DiscardHandler)
	if srv, err = core.New(cfg); err != nil {
		log.Panic(err)
	}
	ended := make(chan error, 1)
	go func() { ended <- srv.Run(context.Background()) }()
	select {
	case <-srv.Ready():
	case err := <-ended:
		log.Panic(err)
	}
	return srv, func() {
		if err := errors.Join(srv.Close(), <-ended, os.RemoveAll(dir)); err != nil {
			log.Panic(err)
		}
	}
}

func ExampleServer_Client() {
	srv, stop := background(core.Config{SecurePort: core.AnyPort})
	defer stop()
	ctx := context.Background()

	namespaces := installers.ClientFor[corev1.Namespace](srv.Client(), "v1", "namespaces")
	home, err := namespaces.Get(ctx, "default")
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(home.Name, "is", home.Status.Phase)
	// Output: default is Active
}

func ExampleServer_Handler() {
	srv, stop := background(core.Config{HandlerOnly: true})
	defer stop()

	mux := http.NewServeMux()
	mux.Handle("/device/", http.StripPrefix("/device", srv.Handler()))

	reply := httptest.NewRecorder()
	mux.ServeHTTP(reply, httptest.NewRequest(http.MethodGet, "/device/api/v1/secrets", nil))
	fmt.Println("a stranger gets", reply.Code)
	// Output: a stranger gets 403
}

func ExampleConfig_filters() {
	logDeletes := func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if info := request.From(r.Context()); info.Verb == "delete" {
				fmt.Println(info.User.Name, "deletes", info.Resource, info.Name)
			}
			next.ServeHTTP(w, r)
		})
	}
	srv, stop := background(core.Config{HandlerOnly: true, Filters: []filters.Filter{logDeletes}})
	defer stop()

	fmt.Println(installers.ClientFor[corev1.Secret](srv.Client(), "v1", "secrets").In("default").Delete(context.Background(), "old"))
	// Output:
	// system:apiserver deletes secrets old
	// secrets "old" not found
}
