package core

import (
	"context"

	"github.com/outrigger-project/outrigger/core/internal/admin"
)

// TLSConfig names a serving certificate of the operator's own.
type TLSConfig struct{}

func (c *Config) completeTLS() error { return nil }

type certificates struct{}

func (s *Server) openCertificates(context.Context) error { return nil }

func (s *Server) serveCertificateCommands(*admin.Server) {}
