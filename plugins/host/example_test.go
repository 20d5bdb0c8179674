package host_test

import (
	"context"
	"fmt"
	"log"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"

	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/plugins/host"
)

// A Host starts a plugin, and hands the server an installer that stands for it. Here
// the plugin is this very program, which serves a kind Banner when run with "banner".
func ExampleHost() {
	data, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Panic(err)
	}
	defer os.RemoveAll(data)

	h, err := host.New(host.Config{
		Bundled:  []host.Bundled{{Name: "banner", Args: []string{"banner"}, Manifest: []byte("callTimeout: 1m")}},
		StateDir: filepath.Join(data, "plugins"),
		Log:      slog.New(slog.DiscardHandler),
		Server: host.Server{
			Install: func(ctx context.Context, in host.Installation) error {
				var c installers.Container
				_, err := in.Installer.InstallAPI(ctx, &c)
				for _, r := range c.Resources {
					fmt.Println("the plugin", in.Name, "serves", r.GroupResource())
				}
				return err
			},
			Uninstall: func(context.Context, string) error { return nil },
			Owners:    func() map[string]string { return nil },
			Release:   func(context.Context, string) error { return nil },
			Handler:   func(string) http.Handler { return http.NotFoundHandler() },
		},
	})
	if err != nil {
		log.Panic(err)
	}

	ctx, stop := context.WithCancel(context.Background())
	go func() {
		<-h.Settled()
		stop()
	}()
	if err := h.Run(ctx); err != nil {
		log.Panic(err)
	}
	// Output: the plugin banner serves banners.login.example.com
}
