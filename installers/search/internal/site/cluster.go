package site

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"reflect"
	"strings"
	"sync"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/internal/textfile"
)

// secretNamespace holds the Clusters' Secrets, so that no Cluster can send any
// other Secret abroad.
const secretNamespace = "outrigger-search"

type cluster = installers.Object[ClusterSpec, struct{}]

// ClusterSpec says how to reach an API server that is not a peer.
type ClusterSpec struct {
	_           struct{}  `doc:"Cluster makes any Kubernetes API server a member of this server's site."`
	APIEndpoint string    `json:"apiEndpoint" maxLength:"1024" column:"Endpoint" doc:"The server's URL, such as https://192.0.2.1:6443."`
	CABundle    []byte    `json:"caBundle,omitempty" doc:"The PEM certificates, in base64, that vouch for the server. The default is this machine's own roots."`
	SecretRef   SecretRef `json:"secretRef" doc:"The Secret whose key token is sent as the bearer token. Whoever writes this spec must have the right to get it."`
}

// SecretRef names a Secret in the fixed namespace.
type SecretRef struct {
	Name      string `json:"name" column:"Secret" doc:"The Secret's name."`
	Namespace string `json:"namespace,omitempty" enum:"outrigger-search" doc:"Always outrigger-search."`
}

// Validate finds what the schema cannot.
func (s ClusterSpec) Validate() error {
	spec := field.NewPath("spec")
	errs := checkName(spec.Child("secretRef", "name"), s.SecretRef.Name, validation.IsDNS1123Subdomain)
	if _, err := s.endpoint(); err != nil {
		// The value is not quoted, since it may hold a password.
		errs = append(errs, field.Invalid(spec.Child("apiEndpoint"), field.OmitValueType{}, err.Error()))
	}
	if _, err := s.roots(); err != nil {
		errs = append(errs, field.Invalid(spec.Child("caBundle"), field.OmitValueType{}, err.Error()))
	}
	return errs.ToAggregate()
}

func (s ClusterSpec) endpoint() (*url.URL, error) {
	u, err := url.Parse(s.APIEndpoint)
	if err != nil || u.Scheme != "https" || u.Hostname() == "" || u.User != nil || strings.ContainsAny(s.APIEndpoint, "?#") {
		return nil, errors.New("must be an https URL with no user, query or fragment, such as https://192.0.2.1:6443")
	}
	if strings.Contains(u.Path, "/apis/"+Group+"/") { // which could lead back here
		return nil, errors.New("must be one server, not the proxy of a site; give that server's own URL")
	}
	return u, nil
}

// roots returns nil for the machine's own.
func (s ClusterSpec) roots() (*x509.CertPool, error) {
	if len(s.CABundle) == 0 {
		return nil, nil
	}
	roots := x509.NewCertPool()
	if text, err := textfile.Clean(s.CABundle); err != nil || !roots.AppendCertsFromPEM(text) {
		return nil, errors.New("must be the base64 of a PEM file, with a line -----BEGIN CERTIFICATE-----")
	}
	return roots, nil
}

// Clusters describes the kind Cluster.
func (d *Directory) Clusters() installers.Kind[ClusterSpec, struct{}] {
	return installers.Kind[ClusterSpec, struct{}]{APIVersion: APIVersion, Validate: d.admitCluster}
}

// admitCluster lets only those choose where a token goes who could read it anyway.
func (d *Directory) admitCluster(ctx context.Context, obj, old *cluster) error {
	if old != nil && reflect.DeepEqual(obj.Spec, old.Spec) {
		return nil
	}
	err := d.Authorize(ctx, authorizationv1.ResourceAttributes{Verb: "get", Resource: "secrets", Namespace: secretNamespace, Name: obj.Spec.SecretRef.Name})
	if err != nil {
		return explain(err, "a Cluster sends that Secret's token to its endpoint, so its author must be able to read it")
	}
	if old != nil {
		return nil
	}
	servers, err := d.servers(ctx, d.client)
	if err == nil && find(servers, obj.Name) != nil {
		return field.Invalid(field.NewPath("metadata", "name"), obj.Name, "this server or one of its peers has that name; choose another")
	}
	return err
}

func explain(err error, why string) error {
	if refused, ok := errors.AsType[*apierrors.StatusError](err); ok && apierrors.IsForbidden(err) {
		refused.ErrStatus.Message += "; " + why
	}
	return err
}

func (d *Directory) clusterMember(c *cluster) *Member {
	return &Member{
		Name: c.Name, Type: Cluster, labels: c.Labels, address: fmt.Sprint(c.UID, " ", c.Generation),
		send: func(req *http.Request) (*http.Response, error) { return d.sendToCluster(c, req) },
	}
}

// sendToCluster follows no redirect and uses no proxy, so the token goes only to
// a server that has proved to be the endpoint.
func (d *Directory) sendToCluster(c *cluster, req *http.Request) (*http.Response, error) {
	endpoint, err := c.Spec.endpoint()
	if err != nil {
		return nil, fmt.Errorf("spec.apiEndpoint %w", err)
	}
	transport, err := d.pools.of(c)
	if err != nil {
		return nil, fmt.Errorf("spec.caBundle %w", err)
	}
	token, err := d.token(req.Context(), c.Spec.SecretRef.Name)
	if err != nil {
		return nil, err
	}
	req.URL = &url.URL{Scheme: endpoint.Scheme, Host: endpoint.Host, Path: strings.TrimSuffix(endpoint.Path, "/") + req.URL.Path, RawQuery: req.URL.RawQuery}
	req.Header.Set("Authorization", "Bearer "+token)
	return transport.RoundTrip(req)
}

func (d *Directory) token(ctx context.Context, name string) (string, error) {
	secret, err := installers.ClientFor[corev1.Secret](d.client, "v1", "secrets").In(secretNamespace).Get(ctx, name)
	if apierrors.IsNotFound(err) {
		return "", fmt.Errorf("there is no Secret %q in the namespace %s; create it with the key token", name, secretNamespace)
	}
	if err != nil {
		return "", fmt.Errorf("read its Secret: %w", err)
	}
	text, err := textfile.Clean(secret.Data["token"])
	token := string(bytes.TrimSpace(text))
	if err != nil || token == "" || strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return "", fmt.Errorf("the Secret %q in the namespace %s needs the key token, holding one bearer token", name, secretNamespace)
	}
	return token, nil
}

// pools keeps each Cluster's connections.
type pools struct {
	mu     sync.Mutex
	byName map[string]pool
}

type pool struct {
	caBundle  []byte
	transport *http.Transport
}

func (p *pools) of(c *cluster) (*http.Transport, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	old, ok := p.byName[c.Name]
	if ok && bytes.Equal(old.caBundle, c.Spec.CABundle) {
		return old.transport, nil
	}
	roots, err := c.Spec.roots()
	if err != nil {
		return nil, err
	}
	if ok {
		old.transport.CloseIdleConnections()
	}
	transport := &http.Transport{
		TLSClientConfig:        &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12},
		TLSHandshakeTimeout:    30 * time.Second, // a dial outlives the call that began it
		IdleConnTimeout:        90 * time.Second,
		MaxResponseHeaderBytes: 64 << 10,
		ForceAttemptHTTP2:      true,
		// Pings end the watches of a server that has vanished, and the window
		// bounds what piles up for a client that does not read.
		HTTP2: &http.HTTP2Config{SendPingTimeout: 15 * time.Second, PingTimeout: 10 * time.Second, MaxReceiveBufferPerStream: 256 << 10},
	}
	p.byName[c.Name] = pool{c.Spec.CABundle, transport}
	return transport, nil
}

// keep drops the connections of all but the given members.
func (p *pools) keep(members []*Member) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for name, pool := range p.byName {
		if find(members, name) == nil {
			pool.transport.CloseIdleConnections()
			delete(p.byName, name)
		}
	}
}
