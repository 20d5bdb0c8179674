package etcd

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/outrigger-project/outrigger/internal/textfile"
)

// Config names a store in an etcd cluster. Only Servers is required.
type Config struct {
	// Servers are the members' URLs, such as https://192.0.2.1:2379. They are used
	// one at a time, in this order.
	Servers []string
	// CAFile holds the issuers of their certificates, as PEM. The default is the
	// system's.
	CAFile string
	// CertFile and KeyFile hold a client certificate and its key, as PEM. They are
	// read for each connection, so they can be replaced without a restart.
	CertFile, KeyFile string
	// Prefix sets this store apart from others in the cluster. The default is
	// /outrigger.
	Prefix string

	// SeenFile, if set, is a local file that keeps the latest version seen. It tells
	// of an etcd that was restored while this process was not running.
	SeenFile string
	// Log hears of outages and recoveries. Nil discards.
	Log *slog.Logger

	// These decide when etcd is compacted, and so how far back a watch can resume.
	// Only tests set them.
	historyBytes, historyChanges int
}

// Validate says what is wrong with the configuration. It reads no file.
func (c Config) Validate() error {
	_, secure, err := c.addresses()
	switch {
	case err != nil:
		return err
	case c.CertFile != "" && c.KeyFile == "":
		return fmt.Errorf("etcd certificate file %s has no key file; give both", c.CertFile)
	case c.CertFile == "" && c.KeyFile != "":
		return fmt.Errorf("etcd key file %s has no certificate file; give both", c.KeyFile)
	case !secure && c.CAFile+c.CertFile != "":
		return fmt.Errorf("%s is for TLS, but the etcd servers are http://; write https://, or leave the file out", cmp.Or(c.CAFile, c.CertFile))
	}
	return checkPrefix(c.prefix())
}

func (c Config) addresses() (addresses []string, secure bool, err error) {
	if len(c.Servers) == 0 {
		return nil, false, errors.New("no etcd server is named; give a URL such as https://192.0.2.1:2379")
	}
	for i, server := range c.Servers {
		u, err := url.Parse(strings.TrimSuffix(strings.TrimSpace(server), "/"))
		if err == nil && u.User != nil {
			return nil, false, fmt.Errorf("etcd server %q names a user; use a client certificate instead", u.Redacted())
		}
		if err != nil || !isMember(u) {
			return nil, false, fmt.Errorf("etcd server %q is not scheme://host:port; give a URL such as https://192.0.2.1:2379", server)
		}
		if i > 0 && secure != (u.Scheme == "https") {
			return nil, false, errors.New("the etcd servers mix http:// and https://; use one for all")
		}
		addresses, secure = append(addresses, u.Host), u.Scheme == "https"
	}
	return addresses, secure, nil
}

func isMember(u *url.URL) bool {
	port, err := strconv.ParseUint(u.Port(), 10, 16)
	return (u.Scheme == "http" || u.Scheme == "https") && u.Hostname() != "" && err == nil && port > 0 &&
		u.Path+u.RawQuery+u.Fragment == ""
}

// prefix is cleaned as kube-apiserver cleans its own.
func (c Config) prefix() string { return path.Join("/", cmp.Or(c.Prefix, "/outrigger")) }

func checkPrefix(prefix string) error {
	if prefix == "/" || len(prefix) > 128 || strings.ContainsFunc(prefix, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }) {
		return fmt.Errorf("etcd prefix %.140q is not a path of 1 to 127 bytes without spaces; give one such as /outrigger", prefix)
	}
	for _, segment := range strings.Split(prefix, "/")[2:] {
		if slices.Contains([]string{recordsDir, indexDir, leasesDir, leadersDir, replicasDir}, segment+"/") {
			return fmt.Errorf("etcd prefix %q could lie among another store's keys; choose another word than %q", prefix, segment)
		}
	}
	return nil
}

func (c Config) tls() (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if c.CAFile != "" {
		issuers, err := textfile.Read(c.CAFile)
		if err != nil {
			return nil, fmt.Errorf("etcd CA file: %w; name the PEM file of etcd's CA", err)
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(issuers) {
			return nil, fmt.Errorf("etcd CA file %s holds no certificate; name the PEM file of etcd's CA", c.CAFile)
		}
	}
	if c.CertFile == "" {
		return config, nil
	}
	config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return c.certificate() }
	_, err := c.certificate()
	return config, err
}

func (c Config) certificate() (*tls.Certificate, error) {
	const remedy = "name the PEM files of a client certificate and of its key"
	cert, err := textfile.Read(c.CertFile)
	if err != nil {
		return nil, fmt.Errorf("etcd certificate file: %w; %s", err, remedy)
	}
	key, err := textfile.Read(c.KeyFile)
	if err != nil {
		return nil, fmt.Errorf("etcd key file: %w; %s", err, remedy)
	}
	pair, err := tls.X509KeyPair(cert, key)
	if err != nil {
		return nil, fmt.Errorf("etcd certificate file %s and key file %s: %w; %s", c.CertFile, c.KeyFile, err, remedy)
	}
	return &pair, nil
}
