package provision_test

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/outrigger-project/outrigger/core"
	"github.com/outrigger-project/outrigger/core/coretest"
	"github.com/outrigger-project/outrigger/installers"
)

const (
	wantsSecret = "service.beta.openshift.io/serving-cert-secret-name"
	wantsBundle = "service.beta.openshift.io/inject-cabundle"
	bundleKey   = "service-ca.crt"
)

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

type env struct {
	*coretest.Server
	t          *testing.T
	admin      *core.Admin
	services   installers.ResourceClient[corev1.Service]
	secrets    installers.ResourceClient[corev1.Secret]
	configMaps installers.ResourceClient[corev1.ConfigMap]
	accounts   installers.ResourceClient[corev1.ServiceAccount]
}

func start(t *testing.T, cfg core.Config) env {
	s := coretest.StartConfig(t, cfg)
	return env{
		Server: s, t: t, admin: core.NewAdmin(s.DataDir),
		services:   installers.ClientFor[corev1.Service](s.Client(), "v1", "services").In("default"),
		secrets:    installers.ClientFor[corev1.Secret](s.Client(), "v1", "secrets").In("default"),
		configMaps: installers.ClientFor[corev1.ConfigMap](s.Client(), "v1", "configmaps").In("default"),
		accounts:   installers.ClientFor[corev1.ServiceAccount](s.Client(), "v1", "serviceaccounts").In("default"),
	}
}

func annotated(name, key, value string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Name: name, Annotations: map[string]string{key: value}}
}

func (e env) addService(name, secret string) {
	must(e.services.Create(e.t.Context(), &corev1.Service{
		ObjectMeta: annotated(name, wantsSecret, secret), Spec: corev1.ServiceSpec{Ports: []corev1.ServicePort{{Port: 443}}},
	}))
}

func (e env) addBundle() {
	must(e.configMaps.Create(e.t.Context(), &corev1.ConfigMap{ObjectMeta: annotated("trust", wantsBundle, "true"), Data: map[string]string{"own": "kept"}}))
}

func (e env) addToken(name, account string) {
	must(e.secrets.Create(e.t.Context(), &corev1.Secret{
		ObjectMeta: annotated(name, corev1.ServiceAccountNameKey, account), Type: corev1.SecretTypeServiceAccountToken,
	}))
}

func (e env) addAccount(name string) {
	must(e.accounts.Create(e.t.Context(), &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: name}}))
}

func patch[T any](t *testing.T, client installers.ResourceClient[T], name, patch string) {
	must(client.Patch(t.Context(), name, types.MergePatchType, []byte(patch)))
}

// await returns an object once it passes a test.
func await[T any](t *testing.T, client installers.ResourceClient[T], name string, test func(*T) error) (obj *T) {
	t.Helper()
	coretest.Eventually(t, func() (err error) {
		if obj, err = client.Get(t.Context(), name); err != nil {
			return err
		}
		return test(obj)
	})
	return obj
}

func holds(text string, certificates int) error {
	if got := strings.Count(text, "BEGIN CERTIFICATE"); got != certificates {
		return fmt.Errorf("%d certificates, want %d", got, certificates)
	}
	return nil
}

func (e env) bundle(certificates int) string {
	e.t.Helper()
	return await(e.t, e.configMaps, "trust", func(c *corev1.ConfigMap) error { return holds(c.Data[bundleKey], certificates) }).Data[bundleKey]
}

// serves makes a handshake between a server with the Secret and a client with the bundle.
func serves(secret *corev1.Secret, bundle, host string) error {
	pair, err := tls.X509KeyPair(secret.Data["tls.crt"], secret.Data["tls.key"])
	if err != nil {
		return err
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(bundle))
	listener := must(tls.Listen("tcp", "127.0.0.1:0", &tls.Config{Certificates: []tls.Certificate{pair}}))
	defer listener.Close()
	go func() {
		if conn, err := listener.Accept(); err == nil {
			_, _ = conn.Read(make([]byte, 1))
			conn.Close()
		}
	}()
	client := tls.Client(must(net.Dial("tcp", listener.Addr().String())), &tls.Config{RootCAs: roots, ServerName: host})
	defer client.Close()
	return client.Handshake()
}

func (e env) serving(name, bundle, host string) *corev1.Secret {
	e.t.Helper()
	return await(e.t, e.secrets, name, func(s *corev1.Secret) error { return serves(s, bundle, host) })
}

func (e env) warned(name, about string) {
	e.t.Helper()
	coretest.Eventually(e.t, func() error {
		for event, err := range installers.ClientFor[corev1.Event](e.Client(), "v1", "events").In("default").List(e.t.Context()) {
			if must(event, err).InvolvedObject.Name == name && strings.Contains(event.Message, about) {
				return nil
			}
		}
		return fmt.Errorf("no Event on %s says %q", name, about)
	})
}

// signsIn calls the server with nothing but what a token Secret holds.
func (e env) signsIn(secret *corev1.Secret) error {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(secret.Data["ca.crt"])
	req := must(http.NewRequestWithContext(e.t.Context(), http.MethodGet, e.URL()+"/api", nil))
	req.Header.Set("Authorization", "Bearer "+string(secret.Data["token"]))
	resp, err := (&http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true}).RoundTrip(req)
	if err != nil {
		return err
	}
	if resp.Body.Close(); resp.StatusCode != http.StatusOK {
		return errors.New(resp.Status)
	}
	return nil
}
