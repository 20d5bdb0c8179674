package core

import (
	"context"
	"log/slog"
	"path/filepath"

	"github.com/outrigger-project/outrigger/store/etcd"
)

// EtcdConfig names an etcd cluster to store objects in.
type EtcdConfig struct {
	// Servers are the URLs of its members, such as https://192.0.2.1:2379. With
	// none, the server uses its own file.
	Servers []string
	// CAFile holds the issuers of their certificates, as PEM. The default is the
	// system's.
	CAFile string
	// CertFile and KeyFile hold a client certificate and its key, as PEM.
	CertFile, KeyFile string
	// Prefix sets the store apart from others in the cluster. The default is
	// /outrigger.
	Prefix string
}

func (c EtcdConfig) check() error {
	if len(c.Servers) == 0 && c.CAFile+c.CertFile+c.KeyFile+c.Prefix == "" {
		return nil
	}
	return c.engine("", nil).Validate()
}

func (c EtcdConfig) open(ctx context.Context, dataDir string, log *slog.Logger) (*etcd.Store, error) {
	return etcd.Open(ctx, c.engine(dataDir, log))
}

func (c EtcdConfig) engine(dataDir string, log *slog.Logger) etcd.Config {
	return etcd.Config{
		Servers: c.Servers, CAFile: c.CAFile, CertFile: c.CertFile, KeyFile: c.KeyFile, Prefix: c.Prefix,
		SeenFile: filepath.Join(dataDir, seenFile), Log: log,
	}
}
