package provision_test

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/outrigger-project/outrigger/core"
	"github.com/outrigger-project/outrigger/core/coretest"
	"github.com/outrigger-project/outrigger/installers"
)

const webHost = "web.default.svc"

func TestService_KeepsAWorkingSecret(t *testing.T) {
	e := start(t, core.Config{})
	if cas := must(e.admin.CAs(t.Context())); cas[2].Key != "" || e.admin.BeginRotation(t.Context(), core.ServiceCA) == nil {
		t.Errorf("before its first need, the service CA is %+v, or can be rotated", cas[2])
	}
	e.addService("web", "web-tls")
	e.addBundle()
	bundle := e.bundle(1)
	if secret := e.serving("web-tls", bundle, webHost+".cluster.local"); serves(secret, bundle, "other.default.svc") == nil {
		t.Error("the certificate is good for another Service")
	}

	check(e.secrets.Delete(t.Context(), "web-tls"))
	e.serving("web-tls", bundle, webHost)
	for _, harm := range []string{`{"data":{"tls.crt":"AAAA"}}`, `{"data":{"tls.key":""}}`, `{"data":{"tls.key":""},"immutable":true}`} {
		patch(t, e.secrets, "web-tls", harm)
		e.serving("web-tls", bundle, webHost)
	}
	patch(t, e.configMaps, "trust", `{"data":{"service-ca.crt":"mine"}}`)
	if e.bundle(1) != bundle || must(e.configMaps.Get(t.Context(), "trust")).Data["own"] != "kept" {
		t.Error("want the same bundle back, beside the ConfigMap's own key")
	}

	patch(t, e.services, "web", `{"spec":{"type":"ExternalName","externalName":"web.example"}}`)
	patch(t, e.services, "web", `{"spec":{"type":"ClusterIP","externalName":null,"clusterIP":"None"}}`)
	e.serving("web-tls", bundle, "web-0."+webHost)

	patch(t, e.services, "web", fmt.Sprintf(`{"metadata":{"annotations":{%q:"renamed"}}}`, wantsSecret))
	e.serving("renamed", bundle, webHost)
	coretest.WaitGone(t, e.secrets, "web-tls")
	check(e.services.Delete(t.Context(), "web"))
	coretest.WaitGone(t, e.secrets, "renamed")
}

func TestService_LeavesOthersObjectsAlone(t *testing.T) {
	e := start(t, core.Config{})
	mine := must(e.secrets.Create(t.Context(), &corev1.Secret{ObjectMeta: annotated("mine", "service.beta.openshift.io/originating-service-name", "web")}))
	e.addService("web", "mine")
	e.warned("web", "left alone")
	if now := must(e.secrets.Get(t.Context(), "mine")); now.ResourceVersion != mine.ResourceVersion {
		t.Errorf("the Secret has become %v", now)
	}
	check(e.secrets.Delete(t.Context(), "mine"))
	e.addBundle()
	e.serving("mine", e.bundle(1), webHost)

	e.addService("rival", "mine")
	e.warned("rival", "left alone")
	check(e.services.Delete(t.Context(), "web"))
	e.serving("mine", e.bundle(1), "rival.default.svc")

	for i, name := range []string{"", "kube-system/x", "a\x00b", strings.Repeat("é", 5000), strings.Repeat("😀", 5000)} {
		e.addService(fmt.Sprint("odd", i), name)
		e.warned(fmt.Sprint("odd", i), "cannot be a Secret's name")
	}
	must(e.configMaps.Create(t.Context(), &corev1.ConfigMap{ObjectMeta: annotated("frozen", wantsBundle, "true"), Immutable: new(true)}))
	e.warned("frozen", "immutable")
}

func TestServiceCA_RotatesWithAnOverlap(t *testing.T) {
	e := start(t, core.Config{})
	e.addService("web", "web-tls")
	e.addBundle()
	oldBundle := e.bundle(1)
	oldSecret := e.serving("web-tls", oldBundle, webHost)

	check(e.admin.BeginRotation(t.Context(), core.ServiceCA))
	both := e.bundle(2)
	newSecret := await(t, e.secrets, "web-tls", func(s *corev1.Secret) error { return holds(string(s.Data["tls.crt"]), 2) })
	if err := errors.Join(serves(oldSecret, both, webHost), serves(newSecret, oldBundle, webHost), serves(newSecret, both, webHost)); err != nil {
		t.Errorf("during the overlap: %v", err)
	}

	check(e.admin.FinishRotation(t.Context(), core.ServiceCA))
	newBundle := e.bundle(1)
	last := await(t, e.secrets, "web-tls", func(s *corev1.Secret) error { return holds(string(s.Data["tls.crt"]), 1) })
	if err := errors.Join(serves(newSecret, newBundle, webHost), serves(last, both, webHost)); err != nil {
		t.Errorf("after it: %v", err)
	}
	if serves(oldSecret, newBundle, webHost) == nil {
		t.Error("the old key is still trusted")
	}
}

func TestTokenSecret_FollowsItsAccountAndTheCAs(t *testing.T) {
	e := start(t, core.Config{})
	e.addToken("early", "robot")
	e.warned("early", "no ServiceAccount")
	e.addAccount("robot")
	first := await(t, e.secrets, "early", e.signsIn)
	if err := holds(string(first.Data[bundleKey]), 2); err != nil || string(first.Data["namespace"]) != "default" {
		t.Errorf("namespace %q, and service-ca.crt: %v", first.Data["namespace"], err)
	}

	check(e.admin.BeginRotation(t.Context(), core.ServingCA))
	await(t, e.secrets, "early", func(s *corev1.Secret) error { return holds(string(s.Data["ca.crt"]), 2) })
	check(e.admin.BeginRotation(t.Context(), core.ServiceCA))
	await(t, e.secrets, "early", func(s *corev1.Secret) error { return holds(string(s.Data[bundleKey]), 4) })
	check(e.admin.FinishRotation(t.Context(), core.ServingCA))
	last := await(t, e.secrets, "early", func(s *corev1.Secret) error { return errors.Join(holds(string(s.Data["ca.crt"]), 1), e.signsIn(s)) })
	if !bytes.Equal(last.Data["token"], first.Data["token"]) {
		t.Error("a rotation has changed the token")
	}

	// As when a saved manifest is applied again.
	check(e.secrets.Delete(t.Context(), "early"))
	if e.signsIn(last) == nil {
		t.Error("the token outlives its Secret")
	}
	last.ResourceVersion = ""
	must(e.secrets.Create(t.Context(), last))
	await(t, e.secrets, "early", e.signsIn)

	check(e.accounts.Delete(t.Context(), "robot"))
	e.addAccount("robot")
	coretest.WaitGone(t, e.secrets, "early")
}

func TestProvisioner_WaitsForTheControllersAndThenWritesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := start(t, core.Config{HandlerOnly: true, Controllers: core.ControllersPaused})
		version := func() string {
			time.Sleep(24 * time.Hour)
			var list metav1.List
			check(e.Client().Call(t.Context(), http.MethodGet, "/api/v1/secrets", nil, &list))
			return fmt.Sprint(len(list.Items), " Secrets at ", list.ResourceVersion)
		}
		e.addService("web", "web-tls")
		e.addBundle()
		e.addAccount("robot")
		e.addToken("token", "robot")
		if got := version(); !strings.HasPrefix(got, "1 ") {
			t.Errorf("while paused: %s, want 1", got)
		}
		e.Close()
		e = start(t, core.Config{HandlerOnly: true, DataDir: e.DataDir})
		settled := version()
		e.Close()
		e = start(t, core.Config{HandlerOnly: true, DataDir: e.DataDir})
		if got := version(); got != settled || !strings.HasPrefix(got, "2 ") {
			t.Errorf("after a restart and a day: %s; before: %s; want 2, and no write", got, settled)
		}
	})
}

func TestService_GetsItsSecretPastAQuotaThatCountsIt(t *testing.T) {
	e := start(t, core.Config{})
	quotas := installers.ClientFor[corev1.ResourceQuota](e.Client(), "v1", "resourcequotas").In("default")
	must(quotas.Create(t.Context(), &corev1.ResourceQuota{
		ObjectMeta: metav1.ObjectMeta{Name: "none"}, Spec: corev1.ResourceQuotaSpec{Hard: corev1.ResourceList{"secrets": {}}},
	}))
	e.addService("web", "web-tls")
	await(t, quotas, "none", func(q *corev1.ResourceQuota) error {
		if used := q.Status.Used["secrets"]; used.Value() != 1 {
			return fmt.Errorf("the quota counts %s Secrets, want 1", &used)
		}
		return nil
	})
}
