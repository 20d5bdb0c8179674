package core_test

import (
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/outrigger-project/outrigger/core"
	"github.com/outrigger-project/outrigger/core/coretest"
)

// Each object comes before what it needs, and the webhook refuses all.
const factoryDefaults = `apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: closed}
webhooks:
- name: closed.example.com
  admissionReviewVersions: [v1]
  sideEffects: None
  clientConfig: {service: {namespace: site, name: none}}
  rules: [{operations: ["*"], apiGroups: [example.com], apiVersions: ["*"], resources: ["*"]}]
---
{apiVersion: example.com/v1, kind: Lamp, metadata: {name: hall, namespace: site}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: lamps.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Lamp, plural: lamps}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
---
{apiVersion: v1, kind: Namespace, metadata: {name: site}}
`

func TestManifests_AreInPlaceWhenTheServerIsReady(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "defaults.yaml"), []byte(factoryDefaults), 0o600); err != nil {
		t.Fatal(err)
	}
	api := coretest.StartConfig(t, core.Config{ManifestDir: dir}).Client()
	err := errors.Join(
		api.Call(t.Context(), http.MethodGet, "/apis/example.com/v1/namespaces/site/lamps/hall", nil, nil),
		api.Call(t.Context(), http.MethodGet, "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations/closed", nil, nil),
		api.Call(t.Context(), http.MethodGet, "/readyz/manifests", nil, nil),
	)
	if err != nil {
		t.Error(err)
	}
}
