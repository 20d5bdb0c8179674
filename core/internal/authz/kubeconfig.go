package authz

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"sigs.k8s.io/yaml"

	"github.com/outrigger-project/outrigger/internal/textfile"
)

// kubeconfig is the part of the format that a webhook can use. Other fields, such
// as exec, are refused.
type kubeconfig struct {
	APIVersion     string   `json:"apiVersion"`
	Kind           string   `json:"kind"`
	Preferences    struct{} `json:"preferences"`
	CurrentContext string   `json:"current-context"`
	Contexts       []entry  `json:"contexts"`
	Clusters       []entry  `json:"clusters"`
	Users          []entry  `json:"users"`
}

// entry has the field for the list that it is in.
type entry struct {
	Name    string `json:"name"`
	Context struct {
		Cluster string `json:"cluster"`
		User    string `json:"user"`
	} `json:"context"`
	Cluster cluster `json:"cluster"`
	User    user    `json:"user"`
}

type cluster struct {
	Server     string `json:"server"`
	ServerName string `json:"tls-server-name"`
	CAFile     string `json:"certificate-authority"`
	CA         []byte `json:"certificate-authority-data"`
}

type user struct {
	CertFile  string `json:"client-certificate"`
	Cert      []byte `json:"client-certificate-data"`
	KeyFile   string `json:"client-key"`
	Key       []byte `json:"client-key-data"`
	Token     string `json:"token"`
	TokenFile string `json:"tokenFile"`
}

// target is a webhook, and the way to it.
type target struct {
	url       string
	transport *http.Transport
	user      user
	// dir is what the kubeconfig's relative paths start from.
	dir string
}

func loadTarget(path string) (*target, error) {
	text, err := textfile.Read(path)
	if err != nil {
		return nil, err
	}
	var file kubeconfig
	if err := yaml.UnmarshalStrict(text, &file); err != nil {
		return nil, fmt.Errorf("%w; give a server, a certificate authority, and a client certificate or a token", err)
	}
	cluster, user, err := file.current()
	if err != nil {
		return nil, err
	}
	if err := checkServer(cluster.Server); err != nil {
		return nil, err
	}
	t := &target{url: cluster.Server, user: user, dir: filepath.Dir(path)}
	config, err := t.tlsConfig(cluster)
	if err != nil {
		return nil, err
	}
	t.transport = &http.Transport{
		Proxy: http.ProxyFromEnvironment, TLSClientConfig: config, TLSHandshakeTimeout: callTimeout,
		MaxConnsPerHost: maxConnections, MaxIdleConnsPerHost: maxConnections, IdleConnTimeout: 90 * time.Second,
	}
	return t, t.sign(&http.Request{Header: http.Header{}})
}

func (k *kubeconfig) current() (cluster, user, error) {
	context, err := find(k.Contexts, "context", k.CurrentContext)
	if err != nil {
		return cluster{}, user{}, err
	}
	where, err := find(k.Clusters, "cluster", context.Context.Cluster)
	if err != nil || context.Context.User == "" {
		return where.Cluster, user{}, err
	}
	who, err := find(k.Users, "user", context.Context.User)
	return where.Cluster, who.User, err
}

func find(entries []entry, what, name string) (entry, error) {
	i := slices.IndexFunc(entries, func(e entry) bool { return e.Name == name })
	if i < 0 {
		return entry{}, fmt.Errorf("it has no %s named %q; set current-context to a context whose cluster and user it lists", what, name)
	}
	return entries[i], nil
}

func checkServer(server string) error {
	u, err := url.Parse(server)
	if err != nil || u.Hostname() == "" || u.User != nil {
		return errors.New("its server is not a URL without a password; give one such as https://authz.example.com/review")
	}
	addr, _ := netip.ParseAddr(u.Hostname())
	if local := addr.IsLoopback() || u.Hostname() == "localhost"; u.Scheme != "https" && (u.Scheme != "http" || !local) {
		return fmt.Errorf("anyone on the way to its server %s could answer in its place; use https, or http on loopback", server)
	}
	return nil
}

func (t *target) tlsConfig(c cluster) (*tls.Config, error) {
	config := &tls.Config{ServerName: c.ServerName, MinVersion: tls.VersionTLS12}
	if c.CAFile != "" || len(c.CA) > 0 {
		ca, err := t.read(c.CA, c.CAFile)
		if err != nil {
			return nil, err
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(ca) {
			return nil, errors.New("its certificate authority holds no certificate; it must be PEM, with a line -----BEGIN CERTIFICATE-----")
		}
	}
	if u := t.user; u.CertFile == "" && u.KeyFile == "" && len(u.Cert) == 0 && len(u.Key) == 0 {
		return config, nil
	}
	config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return t.certificate() }
	_, err := t.certificate()
	return config, err
}

// certificate reads its files each time, so that they can be renewed.
func (t *target) certificate() (*tls.Certificate, error) {
	cert, certErr := t.read(t.user.Cert, t.user.CertFile)
	key, keyErr := t.read(t.user.Key, t.user.KeyFile)
	if err := errors.Join(certErr, keyErr); err != nil {
		return nil, err
	}
	pair, err := tls.X509KeyPair(cert, key)
	if err != nil {
		return nil, fmt.Errorf("its client certificate is unusable: %w; give a certificate and its key, as PEM", err)
	}
	return &pair, nil
}

// sign adds the token, if there is one. It reads its file each time, too.
func (t *target) sign(req *http.Request) error {
	text, err := t.read([]byte(t.user.Token), t.user.TokenFile)
	if token := strings.TrimSpace(string(text)); token != "" {
		req.Header.Set("Authorization", "Bearer "+token)
	}
	return err
}

// read returns a value that can be given in place or in a file.
func (t *target) read(inline []byte, file string) ([]byte, error) {
	switch {
	case file == "":
		return inline, nil
	case len(inline) > 0:
		return nil, fmt.Errorf("it names the file %s, and also has that value in place; remove one", file)
	case !filepath.IsAbs(file):
		file = filepath.Join(t.dir, file)
	}
	return textfile.Read(file)
}
