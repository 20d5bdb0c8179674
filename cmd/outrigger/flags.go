package main

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/outrigger-project/outrigger/cmd/outrigger/internal/settings"
	"github.com/outrigger-project/outrigger/core"
)

// serveFlags are the flags of serve. Where kube-apiserver has a flag for the same
// thing, they have its name and format.
type serveFlags struct {
	cfg           core.Config
	runtimeConfig []string
	optional      optionalFlags
	console       consoleFlags
	verbosity     uint
}

func (f *serveFlags) register(set *pflag.FlagSet) {
	c := &f.cfg
	set.SortFlags = false
	set.StringVar(&c.DataDir, "data-dir", "", "the `folder` for the store, the keys and admin.kubeconfig; it is created if need be")
	set.StringVar(&c.ManifestDir, "manifests", "", "a `folder` of objects to apply as factory defaults; what users change stays")
	set.StringVar(&c.PluginDir, "plugin-dir", "", "a `folder` of executables to run as plugins")
	set.DurationVar(&c.PluginIdleTimeout, "plugin-idle-timeout", 5*time.Minute, "how long a plugin with nothing to do keeps running; 0 is for ever")

	set.StringVar(&c.BindAddress, "bind-address", "127.0.0.1", "the `IP` address to listen on; 0.0.0.0 or :: is all")
	set.IntVar(&c.SecurePort, "secure-port", 6443, "the `port` to listen on; 0 takes a free one")
	set.StringVar(&c.AdvertiseAddress, "advertise-address", "", "the `IP` address at which others reach the server (default: the one it listens on)")

	set.StringVar(&c.TokenAuthFile, "token-auth-file", "", "a `file` of bearer tokens, as lines of: token,user,uid,\"group,group\"")
	set.StringVar(&c.ClientCAFile, "client-ca-file", "", "a PEM `file` of further issuers of client certificates")
	set.StringSliceVar(&c.CORSAllowedOrigins, "cors-allowed-origins", nil, "the web `origins` that may call the API, each whole or as a regular expression")
	set.IntVar(&c.MaxRequestsInFlight, "max-requests-inflight", 400, "how many reads may be in progress; 0 is any `number`")
	set.IntVar(&c.MaxMutatingRequestsInFlight, "max-mutating-requests-inflight", 200, "how many writes may be in progress; 0 is any `number`")
	set.DurationVar(&c.RequestTimeout, "request-timeout", time.Minute, "how long a request may take, unless it is a watch or a stream")
	set.DurationVar(&c.ShutdownTimeout, "shutdown-timeout", 2*time.Second, "how long a shutdown may take; requests in progress get half of it")

	set.StringVar((*string)(&c.Controllers), "controllers", string(core.ControllersOn), "the `state` that the controllers start in: on, paused or disabled")
	set.StringSliceVar(&f.runtimeConfig, "runtime-config", nil, "API `versions` to turn on or off, as in api/alpha=false,example.com/v1alpha1=true")
	settings.MarkPairs(set, "runtime-config")
	set.StringVar(&c.ServiceClusterIPRange, "service-cluster-ip-range", "10.0.0.0/24", "the `CIDR` that Services get their addresses from")
	registerIdentityFlags(set, c)
	registerTLSFlags(set, c)
	registerStoreFlags(set, &c.Store)
	registerHistoryFlag(set, c)
	registerEncryptionFlags(set, c)
	registerObserverFlags(set, c)
	f.console.register(set)
	f.optional.register(set)
	registerPeerFlags(set, &c.Peers)
	registerEtcdFlags(set, &c.Etcd)
	set.UintVarP(&f.verbosity, "v", "v", 0, "the log's `level`: above 0, it has a line for each request")
}

func (f *serveFlags) level() slog.Level {
	if f.verbosity > 0 {
		return slog.LevelDebug
	}
	return slog.LevelInfo
}

// config returns the server's configuration, or its first mistake. It has no side effects.
func (f *serveFlags) config() (core.Config, error) {
	c := f.cfg
	c.DataDir = cmp.Or(c.DataDir, ".") // its absence is told last, so that it hides nothing
	c, err := f.translate(c)
	if err == nil {
		_, err = c.Complete()
	}
	if err == nil && f.cfg.DataDir == "" {
		err = errors.New("--data-dir is missing; name the folder that the server may keep its state in")
	}
	return c, err
}

// translate names the flag in each error. On the command line 0 lifts a bound, while in
// a core.Config it means the default.
func (f *serveFlags) translate(c core.Config) (core.Config, error) {
	if c.RequestTimeout <= 0 {
		return c, fmt.Errorf("--request-timeout is %s; give a positive duration, such as 1m", c.RequestTimeout)
	}
	if c.ShutdownTimeout == 0 { // core would take it for unset
		return c, errors.New("--shutdown-timeout is 0s; give a positive duration, such as 2s")
	}
	err := errors.Join(
		liftAtZero("secure-port", &c.SecurePort),
		liftAtZero("plugin-idle-timeout", &c.PluginIdleTimeout),
		liftAtZero("max-requests-inflight", &c.MaxRequestsInFlight),
		liftAtZero("max-mutating-requests-inflight", &c.MaxMutatingRequestsInFlight),
	)
	if err != nil {
		return c, err
	}
	if c.RuntimeConfig, err = parseRuntimeConfig(f.runtimeConfig); err != nil {
		return c, err
	}
	for _, check := range []func(*core.Config) error{
		f.optional.apply, checkPeerFlags, checkEtcdFlags, checkIdentityFlags, checkTLSFlags, checkObserverFlags,
		checkStoreFlags, checkHistoryFlag, f.console.apply, checkServingFlags,
	} {
		if err := check(&c); err != nil {
			return c, err
		}
	}
	return c, nil
}

func liftAtZero[T int | time.Duration](flag string, value *T) error {
	switch {
	case *value < 0:
		return fmt.Errorf("--%s is %v; give 0 or more", flag, *value)
	case *value == 0:
		*value = -1
	}
	return nil
}

func parseRuntimeConfig(entries []string) (map[string]bool, error) {
	config := map[string]bool{}
	for _, entry := range entries {
		key, text, hasValue := strings.Cut(entry, "=")
		on, err := strconv.ParseBool(strings.TrimSpace(text))
		if hasValue && err != nil {
			return nil, fmt.Errorf("--runtime-config has %q; give %s=true or %[2]s=false", entry, key)
		}
		config[strings.TrimSpace(key)] = on || !hasValue
	}
	return config, nil
}

// alone has core check a part of the configuration by itself, so that its error can name the flag.
func alone(flag string, part core.Config) error {
	part.DataDir = "."
	if _, err := part.Complete(); err != nil {
		return fmt.Errorf("--%s: %w", flag, err)
	}
	return nil
}

func checkServingFlags(c *core.Config) error {
	return cmp.Or(
		alone("bind-address", core.Config{BindAddress: c.BindAddress}),
		alone("secure-port", core.Config{SecurePort: c.SecurePort}),
		alone("advertise-address", core.Config{AdvertiseAddress: c.AdvertiseAddress}),
		alone("cors-allowed-origins", core.Config{CORSAllowedOrigins: c.CORSAllowedOrigins}),
		alone("shutdown-timeout", core.Config{ShutdownTimeout: c.ShutdownTimeout}),
		alone("controllers", core.Config{Controllers: c.Controllers}),
		alone("runtime-config", core.Config{RuntimeConfig: c.RuntimeConfig}),
		alone("service-cluster-ip-range", core.Config{ServiceClusterIPRange: c.ServiceClusterIPRange}),
	)
}
