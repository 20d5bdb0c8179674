// Package core is the API server, as a library:
//
//	srv, err := core.New(core.Config{DataDir: "data", PluginDir: "plugins"})
//	if err != nil {
//		return err
//	}
//	defer srv.Close()
//	return srv.Run(ctx)
//
// It handles no signals, never exits, and keeps no global state, so one process
// can run several servers.
package core

import (
	"context"
	"errors"
	"net"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/outrigger-project/outrigger/core/internal/authn"
	"github.com/outrigger-project/outrigger/core/internal/catalog"
	"github.com/outrigger-project/outrigger/core/internal/controller"
	"github.com/outrigger-project/outrigger/core/internal/history"
	"github.com/outrigger-project/outrigger/core/internal/install"
	"github.com/outrigger-project/outrigger/core/internal/loopback"
	"github.com/outrigger-project/outrigger/core/internal/manifests"
	"github.com/outrigger-project/outrigger/core/internal/openapi"
	"github.com/outrigger-project/outrigger/core/internal/peering"
	"github.com/outrigger-project/outrigger/core/internal/pki"
	"github.com/outrigger-project/outrigger/core/internal/rbac"
	"github.com/outrigger-project/outrigger/core/internal/registry"
	"github.com/outrigger-project/outrigger/core/internal/replica"
	"github.com/outrigger-project/outrigger/core/internal/rest"
	"github.com/outrigger-project/outrigger/core/internal/router"
	"github.com/outrigger-project/outrigger/core/internal/serviceaccount"
	"github.com/outrigger-project/outrigger/core/internal/signin"
	"github.com/outrigger-project/outrigger/core/internal/trial"
	"github.com/outrigger-project/outrigger/core/internal/webhook"
	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/plugins/host"
	"github.com/outrigger-project/outrigger/store"
	"github.com/outrigger-project/outrigger/store/bolt"
	"github.com/outrigger-project/outrigger/store/etcd"
)

// serverUser is the name under which the server and its installers call the API.
const serverUser = "system:apiserver"

// Server is an API server. It works while Run does.
type Server struct {
	cfg      Config
	store    engine
	catalog  *catalog.Catalog
	registry *registry.Registry
	history  *history.Keeper
	trials   *trial.Keeper

	// local is set unless the server is a replica.
	local *bolt.Store
	// etcd and agreement are set if the server is a replica.
	etcd      *etcd.Store
	agreement *replica.Agreement

	keys          *pki.PKI
	tokens        *serviceaccount.Tokens
	authenticator *authn.Authenticator
	authorizer    *rbac.Authorizer
	identities    identities
	links         signin.Links
	certificates  certificates
	encryption    encryption
	observers     observers

	listener net.Listener
	endpoint *endpoint // nil if the server is only a handler
	handler  http.Handler
	door     door
	wire     *loopback.Wire
	client   *installers.Client
	caller   webhook.Caller

	site        *peering.Site // nil on a replica
	installed   *install.Set
	plugins     *host.Host
	controllers *controllers
	manifests   *manifests.Applier // nil without a folder
	// followers keep memory in step with the store, and writes wait for them.
	// workers make writes of their own.
	followers, workers []controller.Loop
	// deferred write the files that a full disk has had no room for.
	deferred []controller.Loop

	// serving ends when shutdown begins.
	serving             context.Context
	shutDown            context.CancelFunc
	bootstrapped, ready chan struct{}
	// used is set by Run or Close, whichever comes first. finished is closed when a
	// Run that came first returns. Unlike a mutex, that lets a synctest clock move on.
	used     atomic.Bool
	finished chan struct{}
	close    func() error
	// closers release what open took, and run in reverse order before the store closes.
	closers []func() error
}

// New opens the data directory, starts to listen, and runs the installers. It
// answers nothing before Run. The caller must Close it.
func New(cfg Config) (*Server, error) {
	listener := cfg.Listener
	cfg, err := cfg.Complete()
	s := &Server{cfg: cfg, listener: listener, wire: loopback.NewWire(), bootstrapped: make(chan struct{}), ready: make(chan struct{})}
	s.serving, s.shutDown = context.WithCancel(context.Background())
	s.finished = make(chan struct{})
	s.close = sync.OnceValue(s.release)
	if err == nil {
		err = s.open(store.WithReserve(s.serving))
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *Server) open(ctx context.Context) error {
	s.client = installers.NewClient(s.wire.To(s.as(&request.User{Name: serverUser, Groups: []string{request.GroupMasters}})))
	s.controllers = newControllers(s.cfg.Controllers, s.shutDown)
	if err := s.openData(ctx); err != nil {
		return err
	}
	if err := s.openAccess(); err != nil {
		return err
	}
	for _, step := range []func(context.Context) error{
		s.openEndpoint, s.openAPIs, s.openReplica, s.openIdentity, s.openCertificates, s.openEncryption,
		s.openConsole, s.openPeers, s.openAdmin, s.openPlugins, s.openObservers, s.openManifests, s.openUpkeep,
	} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return s.openRoutes()
}

func (s *Server) openData(ctx context.Context) (err error) {
	if err := s.openStore(ctx); err != nil { // its lock also guards the keys
		return err
	}
	s.catalog = catalog.New(runtimeConfig(s.cfg.RuntimeConfig).enabled)
	s.registry = registry.New(s.measured(s.store), s.catalog, time.Now)
	s.openHistory()
	if s.keys, err = pki.Open(s.cfg.DataDir); err != nil {
		return err
	}
	return s.whenRoom("pki", s.keys.Save(), s.keys.Save)
}

func (s *Server) openRoutes() (err error) {
	version := Version()
	s.handler, err = s.protect(router.New(router.Config{
		Catalog: s.catalog,
		REST:    &rest.Handler{Catalog: s.catalog, Registry: s.registry, History: s.history, Authorize: s.authorize, Log: s.cfg.Logger},
		OpenAPI: openapi.New(s.catalog, version.GitVersion, s.cfg.Logger),
		Version: version, Live: s.liveness, Ready: s.readiness, Controllers: s.controllers,
		Complete: s.plugins.Settled(), Serving: s.serving, Console: s.cfg.Console.URL,
	}))
	return err
}

// Handler returns the whole API, filters included. For client certificates to
// count, its TLS server must ask for them, with tls.RequestClientCert.
func (s *Server) Handler() http.Handler { return s.door.before(s.handler) }

// Client returns a client with every right, which needs no network.
func (s *Server) Client() *installers.Client { return s.client }

// Ready returns a channel that is closed once Run has created the default
// namespaces and roles, and has tried each plugin and each manifest. Installers'
// readiness checks count only for /readyz.
func (s *Server) Ready() <-chan struct{} { return s.ready }

// URL returns where this machine reaches the server, or "" if not by TCP.
func (s *Server) URL() string {
	if s.endpoint == nil {
		return ""
	}
	return s.endpoint.url
}

// KubeconfigFile returns the path of the administrator's kubeconfig, or "" if the
// server has no URL.
func (s *Server) KubeconfigFile() string {
	if s.endpoint == nil {
		return ""
	}
	return s.endpoint.kubeconfig
}

// Close ends Run, if that is running, and releases the listener and the data
// directory. When it returns, the server's goroutines and plugins have ended.
func (s *Server) Close() error { return s.close() }

func (s *Server) release() error {
	s.shutDown()
	if s.used.Swap(true) {
		<-s.finished
	}
	s.door.shut(time.Now().Add(s.cfg.drainTime()))

	var errs []error
	if s.listener != nil {
		_ = s.listener.Close() // Run may have done so
	}
	if s.installed != nil {
		errs = append(errs, s.installed.Close(context.Background()))
	}
	for _, release := range slices.Backward(s.closers) {
		errs = append(errs, release())
	}
	s.wire.Close()
	s.caller.Close()
	if s.store != nil {
		errs = append(errs, s.store.Close())
	}
	return errors.Join(errs...)
}
