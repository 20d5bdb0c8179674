package envtest

import (
	"context"
	"log"
	"testing"

	"github.com/go-logr/logr"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/webhook"

	"github.com/outrigger-project/outrigger/core"
	"github.com/outrigger-project/outrigger/core/coretest"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/installers/workloads"
)

var (
	admin    client.Client
	adminCfg *rest.Config
	operator manager.Manager
)

func TestMain(m *testing.M) {
	ctrllog.SetLogger(logr.Discard())

	server, err := coretest.New(core.Config{Installers: []installers.APIInstaller{workloads.New(workloads.Config{})}})
	if err != nil {
		log.Panic(err)
	}
	defer server.Close()

	env := &envtest.Environment{
		Config:             server.RESTConfig(),
		UseExistingCluster: new(true),

		CRDDirectoryPaths:     []string{"testdata/crds"},
		WebhookInstallOptions: envtest.WebhookInstallOptions{Paths: []string{"testdata/webhooks"}},
	}
	// From here on, all is as with kube-apiserver.
	adminCfg, err = env.Start()
	check(err)
	defer func() { check(env.Stop()) }()
	admin, err = client.New(adminCfg, client.Options{})
	check(err)
	defer startOperator(env.WebhookInstallOptions)()
	m.Run()
}

func startOperator(hooks envtest.WebhookInstallOptions) (stop func()) {
	var err error
	operator, err = manager.New(adminCfg, manager.Options{
		Metrics:       metricsserver.Options{BindAddress: "0"},
		WebhookServer: webhook.NewServer(webhook.Options{Host: hooks.LocalServingHost, Port: hooks.LocalServingPort, CertDir: hooks.LocalServingCertDir}),
	})
	check(err)
	check(Setup(operator))

	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error)
	go func() { ended <- operator.Start(ctx) }()
	return func() {
		cancel()
		check(<-ended)
	}
}

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}
