package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/outrigger-project/outrigger/core"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/installers/openshift"
	"github.com/outrigger-project/outrigger/installers/openshift/login"
	"github.com/outrigger-project/outrigger/installers/openshift/oauth"
	"github.com/outrigger-project/outrigger/installers/openshift/routes"
	"github.com/outrigger-project/outrigger/plugins"
)

// openshiftSettings are the flags of --enable openshift, and reach its plugin as JSON.
type openshiftSettings struct {
	Areas openshift.Config
	Login login.Config
}

func (s *openshiftSettings) register(set *pflag.FlagSet) {
	a := &s.Areas
	set.StringVar(&s.Login.HTPasswdFile, "htpasswd-file", "", "a `file` of the names and bcrypt hashes that oc login accepts")
	set.StringVar(&a.Projects.RequestTemplate, "project-request-template", "", "the `namespace/name` of the Template that requested projects are made from")
	set.StringVar(&a.Projects.RequestMessage, "project-request-message", "", "the `text` for users who may not request a project")
	set.StringVar(&a.Routes.Subdomain, "route-subdomain", routes.DefaultSubdomain, "the `domain` below which routes are given their hosts")
	set.StringVar(&a.Images.DefaultRegistry, "default-image-registry", "",
		"the `host:port` of the registry for image streams (default $OPENSHIFT_DEFAULT_REGISTRY, or else the Service default/docker-registry)")
	set.BoolVar(&a.Bootstrap.AnonymousWebhooks, "anonymous-build-webhooks", false, "let build webhooks be called with their secret alone")
	set.BoolVar(&a.Legacy.DisableOAPI, "disable-oapi", false, "leave out the old paths below /oapi")
	set.BoolVar(&a.Legacy.DisableOSAPI, "disable-osapi", false, "leave out the old paths below /osapi")
}

// complete finds the mistakes that would otherwise show only in the plugin's status.
func (s *openshiftSettings) complete() (err error) {
	if err := s.Login.Validate(); err != nil {
		return fmt.Errorf("--htpasswd-file: %w", err)
	}
	if err := s.Areas.Projects.Validate(); err != nil {
		return fmt.Errorf("--project-request-template: %w", err)
	}
	if err := s.Areas.Routes.Validate(); err != nil {
		return fmt.Errorf("--route-subdomain: %w", err)
	}
	origin := "--default-image-registry"
	if s.Areas.Images.DefaultRegistry == "" { // the plugin inherits no environment
		origin = "OPENSHIFT_DEFAULT_REGISTRY"
		s.Areas.Images.DefaultRegistry = os.Getenv(origin)
	}
	if err := s.Areas.Images.Validate(); err != nil {
		return fmt.Errorf("%s: %w", origin, err)
	}
	if s.Login.HTPasswdFile != "" { // the plugin has a working directory of its own
		s.Login.HTPasswdFile, err = filepath.Abs(s.Login.HTPasswdFile)
	}
	return err
}

// plugin states all that the plugin may do. It has every right, since a project
// template can hold any object. That makes it as trusted as the server, whose code it is.
func (s openshiftSettings) plugin() (core.BundledPlugin, error) {
	if err := s.complete(); err != nil {
		return core.BundledPlugin{}, err
	}
	type object = map[string]any
	manifest, err := json.Marshal(object{"settings": s, "grants": object{
		"unprotectedRoutes": login.Paths(),
		"authenticators":    []object{{"prefix": oauth.TokenPrefix, "systemNames": []string{oauth.GroupAuthenticated}}},
	}})
	return core.BundledPlugin{Name: "openshift", Args: []string{"plugin", "openshift"}, Manifest: manifest, Groups: []string{"system:masters"}}, err
}

// openshiftCommand is the plugin's process.
func openshiftCommand() *cobra.Command {
	install := func(ctx context.Context, c *installers.Container) ([]string, error) {
		var s openshiftSettings
		if err := c.ReadSettings(&s); err != nil {
			return nil, err
		}
		lines, err := openshift.New(s.Areas).InstallAPI(ctx, c)
		if err != nil {
			return nil, err
		}
		more, err := login.New(s.Login).InstallAPI(ctx, c)
		return append(lines, more...), err
	}
	return &cobra.Command{
		Use: "openshift", Hidden: true, Args: arguments(),
		Run: func(*cobra.Command, []string) { plugins.Serve(installers.APIInstallFunc(install)) },
	}
}
