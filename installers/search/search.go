// Package search lets one server's clients reach a whole site: that server, its
// peers, and any Kubernetes API server that a Cluster names. ResourceRegistries
// say what can be reached. Members are asked live, and nothing of theirs is kept.
package search

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/installers/search/internal/gateway"
	"github.com/outrigger-project/outrigger/installers/search/internal/site"
)

// Config adjusts the installer. The zero value serves everything.
type Config struct {
	_ [0]func() // not comparable, so that it can gain any field

	// DisableSearch leaves out the resource search, and DisableProxy proxying.
	DisableSearch, DisableProxy bool
	// RequestTimeout bounds a request that is not a watch. The default is a minute.
	RequestTimeout time.Duration
	// MemberTimeout is how long a member has to answer before it is left out. The
	// default is 5 seconds.
	MemberTimeout time.Duration
	// ProbeInterval is how often each registry's status is checked. The default is
	// 10 seconds.
	ProbeInterval time.Duration
}

// New returns the installer of the group search.karmada.io. It needs the rights
// that an installer has inside the server.
func New(cfg Config) installers.APIInstaller {
	cfg.RequestTimeout = cmp.Or(cfg.RequestTimeout, time.Minute)
	cfg.MemberTimeout = cmp.Or(cfg.MemberTimeout, 5*time.Second)
	cfg.ProbeInterval = cmp.Or(cfg.ProbeInterval, 10*time.Second)
	return installers.APIInstallFunc(cfg.install)
}

func (cfg Config) install(ctx context.Context, c *installers.Container) (lines []string, _ error) {
	if min(cfg.RequestTimeout, cfg.MemberTimeout, cfg.ProbeInterval) < 0 {
		return nil, errors.New("search.Config has a negative duration; give a positive one, or zero for the default")
	}
	directory := site.New(c.Client, cfg.MemberTimeout)
	c.Cleanups = append(c.Cleanups, directory.Close)
	for _, kind := range []installers.APIInstaller{directory.Registries(cfg.ProbeInterval), directory.Clusters()} {
		added, err := kind.InstallAPI(ctx, c)
		if err != nil {
			return nil, err
		}
		lines = append(lines, added...)
	}

	const root = "/apis/" + site.APIVersion
	g := gateway.New(gateway.Config{
		Directory: directory, Local: c.Client.AsCaller(), Log: c.Log, RequestTimeout: cfg.RequestTimeout, MemberTimeout: cfg.MemberTimeout,
	})
	var entrances []entrance
	if !cfg.DisableSearch {
		entrances = append(entrances, entrance{"Search", "search", []string{"api", "apis"}, g.Search, root + "/search/cache"})
	}
	if !cfg.DisableProxy {
		entrances = append(entrances, entrance{"Proxying", "proxying", []string{"proxy"}, g.Proxy, root + "/proxying/site/proxy"})
		c.Tasks = append(c.Tasks, installers.Task{Name: "follow the site's members", Run: directory.Follow})
	}
	for _, e := range entrances {
		resource, err := e.resource()
		if err != nil {
			return nil, err
		}
		c.Resources, lines = append(c.Resources, resource), append(lines, e.kind+" at "+e.prefix)
	}
	return lines, nil
}

// entrance is a resource that has no objects, and only leads to the paths below it.
type entrance struct {
	kind, plural string
	subresources []string
	serve        http.HandlerFunc
	prefix       string
}

func (e entrance) resource() (installers.Resource, error) {
	kind := installers.VirtualKind[struct{}, struct{}]{APIVersion: site.APIVersion, Name: e.kind, Plural: e.plural}
	kind.Get = func(context.Context, installers.Request) (*installers.Object[struct{}, struct{}], error) {
		return nil, apierrors.NewBadRequest("the path must go on to a resource, as in " + e.prefix + "/api/v1/configmaps")
	}
	for _, name := range e.subresources {
		kind.Subresources = append(kind.Subresources, installers.Subresource{Name: name, Storage: installers.Storage{Connect: e.serve}})
	}
	return kind.Resource()
}
