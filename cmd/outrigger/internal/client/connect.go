// Package client calls a server's API as the user of the usual kubeconfig.
package client

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// Flags choose a server, a user and a namespace, as kubectl's flags of the same names do.
type Flags struct {
	set        *pflag.FlagSet
	kubeconfig string
	overrides  clientcmd.ConfigOverrides
	timeout    time.Duration
}

// Register adds the flags that every client has.
func (f *Flags) Register(set *pflag.FlagSet) {
	f.set = set
	set.StringVar(&f.kubeconfig, "kubeconfig", "", "the kubeconfig `file` (default: those in $KUBECONFIG, or ~/.kube/config)")
	set.StringVar(&f.overrides.CurrentContext, "context", "", "the `name` of a context in it (default: the current one)")
	set.StringVarP(&f.overrides.ClusterInfo.Server, "server", "s", "", "the server's `URL`, if it has moved from the kubeconfig's")
	set.StringVar(&f.overrides.ClusterInfo.TLSServerName, "tls-server-name", "", "the `name` that its certificate must have, if not the URL's")
	set.DurationVar(&f.timeout, "request-timeout", time.Minute, "how long to wait for each answer; 0 is for ever")
}

// RegisterNamespace adds --namespace.
func (f *Flags) RegisterNamespace(set *pflag.FlagSet) {
	set.StringVarP(&f.overrides.Context.Namespace, "namespace", "n", "", "the `namespace` (default: the context's)")
}

// Connect reads the kubeconfig, and sends nothing yet. The server's warnings go to warnings.
func (f *Flags) Connect(warnings io.Writer) (*Client, error) {
	if err := f.check(); err != nil {
		return nil, err
	}
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath, rules.MigrationRules, rules.WarnIfAllMissing = f.kubeconfig, nil, false
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &f.overrides)
	config, err := loader.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, fmt.Errorf("no server is chosen in %s; give --kubeconfig or --context, or set KUBECONFIG to a file such as the server's admin.kubeconfig",
			strings.Join(rules.GetLoadingPrecedence(), " or "))
	} else if err != nil {
		return nil, fmt.Errorf("read the kubeconfig: %w", err)
	}
	config.UserAgent = "outrigger"
	// A request that times out must take its connection with it. HTTP/2 would send the
	// next one down the same dead link.
	config.NextProtos = []string{"http/1.1"}
	c := &Client{timeout: f.timeout, warnings: warnings, warned: map[string]bool{}, encrypted: map[schema.GroupVersionKind]bool{}}
	if c.Namespace, c.NamespaceGiven, err = loader.Namespace(); err != nil {
		return nil, fmt.Errorf("read the kubeconfig: %w", err)
	}
	server, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return nil, fmt.Errorf("read the server's address: %w", err)
	}
	c.server = strings.TrimSuffix(server.String(), "/")
	if c.http, err = rest.HTTPClientFor(config); err != nil {
		return nil, fmt.Errorf("use the kubeconfig's credentials: %w", err)
	}
	return c, nil
}

// check keeps an unset variable from sending a change to the default server or namespace.
func (f *Flags) check() error {
	for _, name := range []string{"kubeconfig", "context", "server", "namespace"} {
		if flag := f.set.Lookup(name); flag != nil && flag.Changed && flag.Value.String() == "" {
			return fmt.Errorf("--%s is empty; give it a value, or leave it out", name)
		}
	}
	if f.timeout < 0 {
		return errors.New("--request-timeout is negative; give a duration such as 30s, or 0")
	}
	return nil
}
