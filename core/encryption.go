package core

import (
	"context"

	"github.com/outrigger-project/outrigger/core/internal/admin"
)

// EncryptionConfig says where the keys are that encrypt objects at rest.
type EncryptionConfig struct{}

func (c *Config) completeEncryption() error { return nil }

type encryption struct{}

func (s *Server) openEncryption(context.Context) error { return nil }

func (s *Server) serveKeyCommands(*admin.Server) {}
