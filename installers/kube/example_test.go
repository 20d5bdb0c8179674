package kube_test

import (
	"context"
	"fmt"
	"log"
	"log/slog"
	"os"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/outrigger-project/outrigger/core"
	"github.com/outrigger-project/outrigger/installers"
)

// Every server has these kinds, with Kubernetes' defaults.
func Example() {
	dir, err := os.MkdirTemp("", "example")
	check(err)
	defer os.RemoveAll(dir)
	server, err := core.New(core.Config{
		DataDir: dir, HandlerOnly: true, Logger: slog.New(slog.DiscardHandler),
	})
	check(err)
	defer server.Close()
	ctx := context.Background()
	go func() { check(server.Run(ctx)) }()
	<-server.Ready()

	secrets := installers.ClientFor[corev1.Secret](server.Client(), "v1", "secrets").In("default")
	secret, err := secrets.Create(ctx, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "wifi"}, StringData: map[string]string{"ssid": "pier"}})
	check(err)
	fmt.Printf("%s %s\n", secret.Type, secret.Data["ssid"])
	// Output: Opaque pier
}

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}
