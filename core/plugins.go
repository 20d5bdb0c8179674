package core

import (
	"context"
	"net/http"
	"path/filepath"
	"slices"

	"github.com/outrigger-project/outrigger/core/internal/catalog"
	"github.com/outrigger-project/outrigger/core/internal/install"
	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/internal/identity"
	"github.com/outrigger-project/outrigger/plugins/host"
)

// BundledPlugin is a plugin whose executable is the running program, so that it needs
// no plugin folder and no second file. In all else it is like any other.
type BundledPlugin struct {
	// Name is a DNS label. A plugin of that name in Config.PluginDir is not run.
	Name string
	// Args are those with which the program calls plugins.Serve and nothing else.
	Args []string
	// Manifest is what NAME.yaml would hold, such as settings and grants. It may be nil.
	Manifest []byte
	// Groups are further groups of its user. They give rights without a stored
	// binding, which would outlast the plugin.
	Groups []string
}

// openPlugins prepares the plugin host. It starts no process yet.
func (s *Server) openPlugins(ctx context.Context) (err error) {
	var bundled []host.Bundled
	for _, b := range s.cfg.BundledPlugins {
		bundled = append(bundled, host.Bundled{Name: b.Name, Args: b.Args, Manifest: b.Manifest})
	}
	s.plugins, err = host.New(host.Config{
		Dir: s.cfg.PluginDir, StateDir: filepath.Join(s.cfg.DataDir, "plugins"), IdleTimeout: s.cfg.PluginIdleTimeout, Log: s.cfg.Logger,
		ShutdownGrace: s.cfg.cleanupTime(), Bundled: bundled,
		Server: host.Server{
			Install: s.installPlugin, Uninstall: s.uninstallPlugin, Handler: s.asPlugin,
			Owners: s.installed.Owners, Release: s.installed.Release,
		},
	})
	if err != nil {
		return err
	}
	return s.installBuiltIn(ctx, "plugins", s.plugins)
}

func (s *Server) installPlugin(ctx context.Context, in host.Installation) error {
	name := in.Name
	err := s.installed.Install(ctx, install.Request{
		Source:      catalog.Source{Origin: catalog.Plugin, Name: name},
		Installer:   in.Installer,
		Client:      installers.NewClient(s.wire.To(s.asPlugin(name))),
		User:        identity.PluginName(name),
		Unprotected: func(path string) bool { return slices.Contains(in.Unprotected, path) },
		Grant:       func(groups []string) { s.authorizer.GrantGroups(identity.PluginName(name), groups) },
	})
	if err == nil && s.agreement != nil {
		s.agreement.SetPlugin(name, in.SHA256)
	}
	return err
}

func (s *Server) uninstallPlugin(ctx context.Context, name string) error {
	defer s.authorizer.GrantGroups(identity.PluginName(name), nil)
	if s.agreement != nil {
		s.agreement.SetPlugin(name, "")
	}
	return s.installed.Uninstall(ctx, catalog.Source{Origin: catalog.Plugin, Name: name})
}

func (s *Server) asPlugin(name string) http.Handler {
	user := &request.User{Name: identity.PluginName(name), Groups: []string{"system:plugins"}}
	for _, bundled := range s.cfg.BundledPlugins {
		if bundled.Name == name {
			user.Groups = append(user.Groups, bundled.Groups...)
		}
	}
	return s.as(user)
}
