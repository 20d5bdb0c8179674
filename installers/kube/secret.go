package kube

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"encoding/json"
	"maps"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/internal/native"
	"github.com/outrigger-project/outrigger/internal/native/column"
	"github.com/outrigger-project/outrigger/internal/native/review"
)

func secrets() installers.Resource {
	return installers.Resource{
		Kind: "Secret", Plural: "secrets", Namespaced: true, Encrypted: true,
		Conventions: installers.Conventions{UnconditionalUpdate: true, StrategicMerge: true, NoGeneration: true},
		Versions: []installers.Version{{
			Name: "v1", Format: native.Format[corev1.Secret](),
			Columns: []installers.Column{
				column.Text("Type", "What the secret holds.", "type"),
				column.Count("Data", "The number of keys.", "data"),
				column.Age(),
			},
			SelectableFields: []installers.SelectableField{{Name: "type"}},
		}},
		Hooks: installers.Hooks{Default: native.Default(defaultSecret), Validate: review.Hook(validateSecret)},
	}
}

func defaultSecret(s, _ *corev1.Secret) {
	s.Type = cmp.Or(s.Type, corev1.SecretTypeOpaque)
	if s.Data == nil {
		s.Data = map[string][]byte{}
	}
	for key, value := range s.StringData {
		s.Data[key] = []byte(value)
	}
	s.StringData = nil
	emptyNulls(s.Data)
}

func validateSecret(r *review.Report, s, old *corev1.Secret) {
	data := field.NewPath("data")
	if old != nil {
		r.Immutable(field.NewPath("type"), s.Type, old.Type)
		if ptr.Deref(old.Immutable, false) {
			r.Forbid(field.NewPath("immutable"), !ptr.Deref(s.Immutable, false), frozen)
			r.Forbid(data, !maps.EqualFunc(s.Data, old.Data, bytes.Equal), frozen)
		}
	}
	if validateData(r, data, s.Data) > maxDataSize {
		r.Add(field.TooLong(data, "", maxDataSize))
	}
	validateSecretType(r, s)
}

// validateSecretType checks that s holds what its type promises.
func validateSecretType(r *review.Report, s *corev1.Secret) {
	data := field.NewPath("data")
	has := func(key string) bool { return s.Data[key] != nil }
	require := func(key string) bool { return r.Require(data.Key(key), has(key)) }
	requireJSON := func(key string) {
		// The decoder's error would quote the secret.
		if require(key) && json.Unmarshal(s.Data[key], new(map[string]json.RawMessage)) != nil {
			r.Invalid(data.Key(key), field.OmitValueType{}, "must be a JSON object")
		}
	}

	switch s.Type {
	case corev1.SecretTypeServiceAccountToken:
		const key = corev1.ServiceAccountNameKey
		r.Require(field.NewPath("metadata", "annotations").Key(key), s.Annotations[key] != "")
	case corev1.SecretTypeDockercfg:
		requireJSON(corev1.DockerConfigKey)
	case corev1.SecretTypeDockerConfigJson:
		requireJSON(corev1.DockerConfigJsonKey)
	case corev1.SecretTypeBasicAuth:
		if !has(corev1.BasicAuthUsernameKey) && !has(corev1.BasicAuthPasswordKey) { // either will do
			require(corev1.BasicAuthUsernameKey)
			require(corev1.BasicAuthPasswordKey)
		}
	case corev1.SecretTypeSSHAuth:
		r.Require(data.Key(corev1.SSHAuthPrivateKey), len(s.Data[corev1.SSHAuthPrivateKey]) > 0)
	case corev1.SecretTypeTLS:
		require(corev1.TLSCertKey)
		require(corev1.TLSPrivateKeyKey)
		if _, err := tls.X509KeyPair(s.Data[corev1.TLSCertKey], s.Data[corev1.TLSPrivateKeyKey]); err != nil {
			r.Warn(err.Error())
		}
	}
}
