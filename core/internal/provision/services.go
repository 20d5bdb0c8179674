package provision

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/outrigger-project/outrigger/store"
)

// certifyService keeps the Secret that a Service names current.
func (p *Provisioner) certifyService(ctx context.Context, key store.Key) error {
	service, err := get[corev1.Service](ctx, p, key)
	if err != nil {
		return err
	}
	name, wanted := service.typed.Annotations[wantsSecret]
	if !wanted {
		return nil
	}
	if !isName(name) {
		return p.warn(ctx, service.raw, fmt.Sprintf("the annotation %s holds %.80q, which cannot be a Secret's name; give one such as web-tls", wantsSecret, name))
	}

	secretKey := keyOf(secrets, service.typed.Namespace, name)
	secret, err := get[corev1.Secret](ctx, p, secretKey)
	switch {
	case errors.Is(err, errGoing):
		return nil
	case errors.Is(err, errGone):
		secret = &stored[corev1.Secret]{ref: p.ref(secretKey), typed: emptySecret(service.typed, name)}
	case err != nil:
		return err
	case !belongsTo(secret.typed, service.typed):
		return p.warn(ctx, service.raw, fmt.Sprintf("the Secret %q was not made for this Service, and is left alone; delete it, or name another", name))
	}

	ca, err := p.cfg.ServiceCA.get(ctx)
	if err != nil {
		return err
	}
	oldCert, oldKey := secret.typed.Data[corev1.TLSCertKey], secret.typed.Data[corev1.TLSPrivateKeyKey]
	cert, privateKey, err := ca.RenewServer(oldCert, oldKey, service.typed.Name, hostsOf(service.typed))
	switch {
	case err != nil || bytes.Equal(cert, oldCert) && bytes.Equal(privateKey, oldKey):
		return err
	case ptr.Deref(secret.typed.Immutable, false):
		return p.remove(ctx, secret) // and so it is made anew
	}
	setData(secret.typed, map[string][]byte{corev1.TLSCertKey: cert, corev1.TLSPrivateKeyKey: privateKey})
	return p.write(ctx, secret.ref, secret.typed, service.raw)
}

func hostsOf(service *corev1.Service) []string {
	host := service.Name + "." + service.Namespace + ".svc"
	hosts := []string{host, host + ".cluster.local"}
	if service.Spec.ClusterIP == corev1.ClusterIPNone { // each endpoint has a name of its own
		hosts = append(hosts, "*."+hosts[0], "*."+hosts[1])
	}
	return hosts
}

func emptySecret(service *corev1.Service, name string) *corev1.Secret {
	return &corev1.Secret{Type: corev1.SecretTypeTLS, ObjectMeta: metav1.ObjectMeta{
		Name: name, Annotations: map[string]string{issuedFor: service.Name},
		OwnerReferences: []metav1.OwnerReference{{APIVersion: "v1", Kind: "Service", Name: service.Name, UID: service.UID, Controller: new(true)}},
	}}
}

func belongsTo(secret *corev1.Secret, service *corev1.Service) bool {
	return secret.Type == corev1.SecretTypeTLS && secret.Annotations[issuedFor] == service.Name && metav1.IsControlledBy(secret, service)
}

// retireIfUnwanted deletes a Secret that its Service names no more. If the Service is gone,
// that is for the garbage collector, which knows whether to orphan it.
func (p *Provisioner) retireIfUnwanted(ctx context.Context, secret *stored[corev1.Secret]) error {
	service, err := get[corev1.Service](ctx, p, keyOf(services, secret.typed.Namespace, secret.typed.Annotations[issuedFor]))
	if err != nil || !belongsTo(secret.typed, service.typed) || service.typed.Annotations[wantsSecret] == secret.typed.Name {
		return err
	}
	return p.remove(ctx, secret)
}

// injectBundle keeps the service CA's certificates in a ConfigMap, beside its other keys.
func (p *Provisioner) injectBundle(ctx context.Context, key store.Key) error {
	configMap, err := get[corev1.ConfigMap](ctx, p, key)
	if err != nil || !isTrue(configMap.typed.Annotations[wantsBundle]) {
		return err
	}
	ca, err := p.cfg.ServiceCA.get(ctx)
	if err != nil {
		return err
	}
	bundle := string(ca.Bundle())
	if configMap.typed.Data[bundleKey] == bundle {
		return nil
	}
	if configMap.typed.Data == nil {
		configMap.typed.Data = map[string]string{}
	}
	configMap.typed.Data[bundleKey] = bundle
	return p.write(ctx, configMap.ref, configMap.typed, configMap.raw)
}

// setData reports whether it has changed anything.
func setData(secret *corev1.Secret, values map[string][]byte) (changed bool) {
	if secret.Data == nil {
		secret.Data = map[string][]byte{}
	}
	for key, value := range values {
		changed = changed || !bytes.Equal(secret.Data[key], value)
		secret.Data[key] = value
	}
	return changed
}
