package core

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/outrigger-project/outrigger/core/internal/controller"
	"github.com/outrigger-project/outrigger/core/internal/machine"
	"github.com/outrigger-project/outrigger/core/internal/pki"
	"github.com/outrigger-project/outrigger/core/internal/provision"
	"github.com/outrigger-project/outrigger/internal/filewatch"
)

// TLSConfig names a serving certificate of the operator's own. It is loaded again when its
// files change. Clients that ask for a name which only the server's own certificate has
// still get that one, as do the kubeconfigs that the server writes.
type TLSConfig struct {
	_ [0]func() // not comparable, so that it can gain any field

	// CertFile holds the certificate and then its chain, and KeyFile its key, as PEM.
	CertFile, KeyFile string

	// system stands in for the machine in tests.
	system *machine.System
}

func (c *Config) completeTLS() error {
	switch {
	case (c.TLS.CertFile == "") != (c.TLS.KeyFile == ""):
		return errors.New("a serving certificate needs both its file and that of its key; name both or neither")
	case c.TLS.CertFile != "" && c.HandlerOnly:
		return errors.New("HandlerOnly rules out a serving certificate; give it to the program's own TLS server")
	}
	return nil
}

type certificates struct {
	clock     pki.ClockCheck
	serviceCA *provision.ServiceCA
	// rotating is held from the check of a step until the other replicas can see it.
	rotating sync.Mutex
}

func (s *Server) openCertificates(context.Context) error {
	s.certificates.clock.Log = s.cfg.Logger
	s.certificates.clock.Look(time.Now())
	if s.endpoint != nil {
		s.followers = append(s.followers, s.endpoint.place.Follow)
	}
	if files := s.cfg.TLS; files.CertFile != "" {
		s.reloadOnChange(s.loadServingCertificate, files.CertFile, files.KeyFile)
	}
	if path := s.cfg.ClientCAFile; path != "" {
		s.reloadOnChange(func() error {
			changed, err := s.keys.SupplyClientCAs(path)
			if changed {
				s.cfg.Logger.Info("reloaded the client CA file", "file", path)
				s.keysChanged()
			}
			return err
		}, path)
	}

	s.certificates.serviceCA = provision.NewServiceCA(s.store)
	provisioner := provision.New(provision.Config{
		Store: s.store, Registry: s.registry, ServiceCA: s.certificates.serviceCA, Keys: s.keys, Tokens: s.tokens, Log: s.cfg.Logger,
	})
	others := s.controllers.work
	s.controllers.work = func(ctx context.Context) error {
		return controller.Run(ctx, others, s.alone("certificates", provisioner.Run))
	}
	return nil
}

func (s *Server) loadServingCertificate() error {
	if s.cfg.TLS.CertFile == "" {
		return nil
	}
	cert, err := s.keys.Supply(s.cfg.TLS.CertFile, s.cfg.TLS.KeyFile)
	if cert == nil {
		return err
	}
	log := s.cfg.Logger.With("subject", cert.Subject.String(), "from", cert.NotBefore, "until", cert.NotAfter)
	if now := time.Now(); now.Before(cert.NotBefore) || now.After(cert.NotAfter) {
		log.Warn("serving the operator's certificate, although it is not valid by this machine's clock")
	} else {
		log.Info("serving the operator's certificate")
	}
	return nil
}

func (s *Server) loadClientCAs() (err error) {
	if s.cfg.ClientCAFile != "" {
		_, err = s.keys.SupplyClientCAs(s.cfg.ClientCAFile)
	}
	return err
}

// reloadOnChange logs a failure of load once, until it changes or ends.
func (s *Server) reloadOnChange(load func() error, paths ...string) {
	failure := ""
	reload := func() {
		if err := load(); err == nil {
			failure = ""
		} else if err.Error() != failure {
			failure = err.Error()
			s.cfg.Logger.Warn("keeping the certificates that were loaded before", "error", err)
		}
	}
	s.followers = append(s.followers, func(ctx context.Context) error { return filewatch.Run(ctx, reload, paths...) })
}
