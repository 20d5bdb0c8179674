package core

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/outrigger-project/outrigger/core/internal/audit"
	"github.com/outrigger-project/outrigger/filters/request"
)

// AuditConfig describes the audit log. The zero value keeps none.
type AuditConfig struct {
	_ [0]func() // not comparable, so that it can gain any field

	// Path is the log's file, or "-" for standard output.
	Path string
	// MaxSizeMiB is the size at which the file becomes a backup, and MaxBackups
	// how many of those are kept. The defaults are 10 and 3.
	MaxSizeMiB, MaxBackups int
	// PolicyFile holds an audit.k8s.io/v1 Policy, with the levels None and Metadata. By
	// default the log has changes, streams, refusals, impersonation and reads of Secrets.
	PolicyFile string
}

const (
	standardOutput  = "-"
	maxAuditSize    = 1 << 20
	maxAuditBackups = 1000
)

func (a *AuditConfig) complete() (err error) {
	switch {
	case a.Path == "" && (a.MaxSizeMiB != 0 || a.MaxBackups != 0 || a.PolicyFile != ""):
		return errors.New("the audit log has settings but no path; name its file")
	case a.Path == standardOutput && (a.MaxSizeMiB != 0 || a.MaxBackups != 0):
		return errors.New("an audit log on standard output has neither a size nor backups; leave those unset, or name a file")
	case a.MaxSizeMiB < 0 || a.MaxSizeMiB > maxAuditSize:
		return fmt.Errorf("the audit log's size is %d MiB; give one from 1 to %d", a.MaxSizeMiB, maxAuditSize)
	case a.MaxBackups < 0 || a.MaxBackups > maxAuditBackups:
		return fmt.Errorf("the audit log has %d backups; give from 1 to %d", a.MaxBackups, maxAuditBackups)
	case a.Path != "" && a.Path != standardOutput:
		a.MaxSizeMiB, a.MaxBackups = cmp.Or(a.MaxSizeMiB, 10), cmp.Or(a.MaxBackups, 3)
		if a.Path, err = filepath.Abs(a.Path); err != nil {
			return fmt.Errorf("find the working directory: %w", err)
		}
	}
	return nil
}

// openAudit returns nil if the server keeps no audit log.
func (s *Server) openAudit() (_ *audit.Log, err error) {
	own, cfg := s.cfg.Audit, audit.Config{Confidential: s.confidential, Self: serverUser}
	if own.Path == "" {
		return nil, nil
	}
	if own.PolicyFile != "" {
		if cfg.Policy, err = audit.ReadPolicy(own.PolicyFile); err != nil {
			return nil, err
		}
	}
	var out io.WriteCloser = leftOpen{os.Stdout}
	if own.Path != standardOutput {
		if out, err = audit.OpenFile(own.Path, int64(own.MaxSizeMiB)<<20, own.MaxBackups); err != nil {
			return nil, err
		}
	}
	cfg.Log = audit.NewLog(out, s.cfg.Logger)
	s.observers.auditor, s.closers = audit.New(cfg), append(s.closers, cfg.Log.Close)
	return cfg.Log, nil
}

type leftOpen struct{ io.Writer }

func (leftOpen) Close() error { return nil }

func (s *Server) confidential(info *request.Info) bool {
	r := s.catalog.Table().Resource(schema.GroupResource{Group: info.Group, Resource: info.Resource})
	return r != nil && audit.Confidential(r)
}
