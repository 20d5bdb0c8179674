package core

import (
	"context"
	"net"

	"github.com/outrigger-project/outrigger/filters"
)

// AuditConfig describes the audit log.
type AuditConfig struct{}

// MetricsConfig says what the server tells of its own workings.
type MetricsConfig struct{}

func (c *Config) completeObservers() error { return nil }

type observers struct{}

func (s *Server) openObservers(context.Context) error { return nil }

// observe adds the audit log and the metrics to the filter chain.
func (s *Server) observe(chain filters.Config) filters.Config { return chain }

// limitConnections bounds what a listener accepts.
func (s *Server) limitConnections(listener net.Listener) net.Listener { return listener }
