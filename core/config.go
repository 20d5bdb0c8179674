package core

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"path/filepath"
	"slices"
	"time"

	"github.com/outrigger-project/outrigger/filters"
	"github.com/outrigger-project/outrigger/installers"
)

// AnyPort is the Config.SecurePort that takes a free port.
const AnyPort = -1

// Config describes a server. Only DataDir is required, and the defaults are safe:
// loopback, TLS and RBAC.
type Config struct {
	// DataDir holds the store, the keys and admin.kubeconfig. It is created if
	// need be, and serves one server at a time.
	DataDir string
	// ManifestDir, if set, holds objects to apply as factory defaults before the server is
	// ready. What users have changed or deleted stays so. A fault in it stops nothing.
	ManifestDir string
	// PluginDir, if set, holds the executables to run as plugins.
	PluginDir string
	// BundledPlugins are plugins that this program serves itself, each in a
	// child process.
	BundledPlugins []BundledPlugin
	// PluginIdleTimeout is how long a plugin with nothing to do keeps running.
	// The default is five minutes, and a negative value means for ever.
	PluginIdleTimeout time.Duration

	// BindAddress is the IP address to listen on. The default is 127.0.0.1.
	BindAddress string
	// SecurePort is the port to listen on. The default is 6443.
	SecurePort int
	// Listener, if set, takes the place of those two. The server adds TLS, and
	// closes it.
	Listener net.Listener
	// HandlerOnly opens no listener, for a program that serves Server.Handler
	// itself. There is then no admin.kubeconfig, and no default/kubernetes.
	HandlerOnly bool
	// AdvertiseAddress is the IP address at which others reach the server. The
	// default is the one that it listens on or, if that is all, the machine's first.
	AdvertiseAddress string

	// Store bounds, snapshots and recovers the store in DataDir.
	Store StoreConfig
	// HistorySize bounds the bytes that objects' earlier versions take in the store, from
	// 128 KiB to 64 MiB. The default is 4 MiB, or a sixteenth of Store.MaxSize if that is
	// less. A negative value keeps none, and erases those that there are.
	HistorySize int64
	// Etcd, if it names servers, makes this one a replica on their shared store.
	Etcd EtcdConfig
	// Peers says how the server keeps track of others.
	Peers PeersConfig

	// TokenAuthFile holds bearer tokens, as lines of: token,user,uid,"group,group".
	TokenAuthFile string
	// ClientCAFile holds further issuers of client certificates, as PEM.
	ClientCAFile string
	// OIDC, if it names an issuer, accepts its ID tokens.
	OIDC OIDCConfig
	// Authorization says who decides on requests. The default is RBAC.
	Authorization AuthorizationConfig
	// TLS, if it names a certificate, has that served.
	TLS TLSConfig
	// Encryption says where the keys for Secrets are.
	Encryption EncryptionConfig
	// CORSAllowedOrigins are the web origins that may call the API; see filters.CORS.
	CORSAllowedOrigins []string
	// MaxRequestsInFlight bounds the reads in progress, and MaxMutatingRequestsInFlight
	// the writes. The defaults are 400 and 200, and a negative value means no bound.
	MaxRequestsInFlight, MaxMutatingRequestsInFlight int
	// RequestTimeout bounds all requests but streams. The default is a minute.
	RequestTimeout time.Duration
	// ShutdownTimeout is the time that a shutdown aims to stay within. Requests in
	// progress get half of it, and then the plugins' cleanups a quarter. Installers in
	// this process and the store are waited for. The default is two seconds.
	ShutdownTimeout time.Duration
	// Connections bounds the connections to the listener.
	Connections ConnectionsConfig

	// Installers add APIs, in this process. Their clients have every right.
	Installers []installers.APIInstaller
	// UnprotectedInstallers are installers whose routes need no credentials.
	// They can add no resources.
	UnprotectedInstallers []installers.APIInstaller
	// Console says where browsers are sent.
	Console ConsoleConfig
	// Filters see each protected request once it is authorized, in this order.
	Filters []filters.Filter

	// Controllers is the state that the controllers start in. The default is on.
	Controllers ControllerState
	// RuntimeConfig turns API versions on and off. A key is GROUP/VERSION, v1,
	// api/ga, api/beta, api/alpha or api/all, and the narrowest one counts.
	RuntimeConfig map[string]bool
	// ServiceClusterIPRange is the CIDR that Services get their addresses from.
	// The default is 10.0.0.0/24.
	ServiceClusterIPRange string

	// Audit, if it names a path, keeps an audit log there.
	Audit AuditConfig
	// Profiling serves Go's profiles below /debug/pprof/, to those whose roles allow it.
	Profiling bool
	// Logger gets the server's log, with a line per request at debug level. The
	// default is slog.Default.
	Logger *slog.Logger
}

// Complete returns the configuration with its defaults filled in, or says what
// is wrong with it. It touches neither disk nor network. New calls it.
func (c Config) Complete() (Config, error) {
	if c.DataDir == "" {
		return Config{}, errors.New("the data directory is not set; name the folder that the server may keep its state in")
	}
	for _, path := range []*string{&c.DataDir, &c.ManifestDir, &c.PluginDir, &c.Encryption.KeyFile} {
		if *path != "" {
			var err error
			if *path, err = filepath.Abs(*path); err != nil {
				return Config{}, fmt.Errorf("find the working directory: %w", err)
			}
		}
	}
	if c.Listener == nil && !c.HandlerOnly {
		c.BindAddress, c.SecurePort = cmp.Or(c.BindAddress, "127.0.0.1"), cmp.Or(c.SecurePort, 6443)
	}
	c.PluginIdleTimeout = cmp.Or(c.PluginIdleTimeout, 5*time.Minute)
	c.RequestTimeout = cmp.Or(c.RequestTimeout, time.Minute)
	c.Controllers = cmp.Or(c.Controllers, ControllersOn)
	c.ServiceClusterIPRange = cmp.Or(c.ServiceClusterIPRange, "10.0.0.0/24")
	c.Connections.Max, c.Connections.MaxPerSource = cmp.Or(c.Connections.Max, 2048), cmp.Or(c.Connections.MaxPerSource, 1024)
	c.Logger = cmp.Or(c.Logger, slog.Default())

	for _, check := range []func() error{
		c.checkAddresses, c.checkLimits, c.checkExtensions, c.Controllers.check, runtimeConfig(c.RuntimeConfig).check, c.Etcd.check,
		c.completeStore, c.completeHistory, c.completePeers, c.OIDC.complete, c.Authorization.complete,
		c.completeTLS, c.Audit.complete, c.completeShutdown, c.completeConsole,
	} {
		if err := check(); err != nil {
			return Config{}, err
		}
	}
	return c, nil
}

func (c Config) checkAddresses() error {
	_, bindErr := netip.ParseAddr(c.BindAddress)
	advertised, advertiseErr := netip.ParseAddr(c.AdvertiseAddress)
	_, rangeErr := netip.ParsePrefix(c.ServiceClusterIPRange)
	switch {
	case c.HandlerOnly && (c.Listener != nil || c.BindAddress != "" || c.SecurePort != 0 || c.AdvertiseAddress != ""):
		return errors.New("HandlerOnly rules out Listener, BindAddress, SecurePort and AdvertiseAddress; leave them unset")
	case c.Listener != nil && (c.BindAddress != "" || c.SecurePort != 0):
		return errors.New("a Listener rules out BindAddress and SecurePort; leave them unset")
	case c.BindAddress != "" && bindErr != nil:
		return fmt.Errorf("bind address %q is not an IP address; give one such as 127.0.0.1, or 0.0.0.0 for all", c.BindAddress)
	case c.SecurePort < AnyPort || c.SecurePort > 65535:
		return fmt.Errorf("secure port %d is out of range; give one from 1 to 65535", c.SecurePort)
	case c.AdvertiseAddress != "" && (advertiseErr != nil || advertised.IsUnspecified() || advertised.IsMulticast() || advertised.Zone() != ""):
		return fmt.Errorf("advertise address %q is not one that a client can reach; give an IP address such as 192.0.2.1", c.AdvertiseAddress)
	case rangeErr != nil:
		return fmt.Errorf("service cluster IP range %q is not a CIDR; give one such as 10.0.0.0/24", c.ServiceClusterIPRange)
	}
	return nil
}

func (c Config) checkLimits() error {
	if c.RequestTimeout < 0 {
		return fmt.Errorf("request timeout %s is negative; give a duration such as 1m", c.RequestTimeout)
	}
	_, err := filters.CORS(c.CORSAllowedOrigins)
	return err
}

func (c Config) checkExtensions() error {
	noFilter := func(f filters.Filter) bool { return f == nil }
	if slices.Contains(c.Installers, nil) || slices.Contains(c.UnprotectedInstallers, nil) || slices.ContainsFunc(c.Filters, noFilter) {
		return errors.New("one of Installers, UnprotectedInstallers and Filters holds nil; leave it out")
	}
	return nil
}
