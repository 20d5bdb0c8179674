package coretest

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/http"
	"os"
	"path/filepath"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// HTTPClient returns a client that trusts the server and has no credentials, for
// requests to URL as a stranger or with a token. Client is the administrator's.
func (s *Server) HTTPClient() *http.Client { return &s.stranger }

// RESTConfig returns a new configuration for client-go and controller-runtime, which
// signs in as the administrator and has no rate limit. If the server has no URL, it
// leads there by way of Client.
func (s *Server) RESTConfig() *rest.Config { return rest.CopyConfig(s.admin) }

func (s *Server) openClients() error {
	ca, err := os.ReadFile(filepath.Join(s.DataDir, "pki", "ca.crt"))
	if err != nil {
		return fmt.Errorf("read the server's CA: %w", err)
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(ca)
	s.stranger.Transport = &http.Transport{ForceAttemptHTTP2: true, TLSClientConfig: &tls.Config{RootCAs: roots}}

	if s.URL() == "" {
		s.admin = &rest.Config{Host: "http://outrigger", Transport: s.Client()}
	} else if s.admin, err = clientcmd.BuildConfigFromFlags("", s.KubeconfigFile()); err != nil {
		return fmt.Errorf("read the administrator's kubeconfig: %w", err)
	}
	s.admin.QPS = -1
	return nil
}
