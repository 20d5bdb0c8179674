package security

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode"

	authnv1 "k8s.io/api/authentication/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	auditv1 "k8s.io/apiserver/pkg/apis/audit/v1"
	kjson "sigs.k8s.io/json"

	"github.com/outrigger-project/outrigger/core"
	"github.com/outrigger-project/outrigger/core/coretest"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/internal/etcdtest"
	"github.com/outrigger-project/outrigger/test/internal/harness"
)

const everything = "{apiVersion: audit.k8s.io/v1, kind: Policy, rules: [{level: Metadata}]}"

// audited starts a server. The function stops it, and returns its audit log.
func audited(t *testing.T, cfg core.Config) (*site, func() (string, []auditv1.Event)) {
	cfg.Audit.Path = filepath.Join(t.TempDir(), "audit.log")
	s := start(t, cfg)
	return s, func() (_ string, events []auditv1.Event) {
		s.Close()
		data, err := os.ReadFile(cfg.Audit.Path)
		if err != nil {
			t.Fatal(err)
		}
		for line := range strings.Lines(string(data)) {
			var event auditv1.Event
			if unknown, err := kjson.UnmarshalStrict([]byte(line), &event); err != nil || len(unknown) > 0 || event.APIVersion != "audit.k8s.io/v1" || event.Kind != "Event" {
				t.Fatalf("%s is no audit event: %v %v", line, unknown, err)
			}
			events = append(events, event)
		}
		return string(data), events
	}
}

func onEachStore(t *testing.T, test func(*testing.T, core.Config)) {
	t.Parallel()
	t.Run("bbolt", func(t *testing.T) { test(t, core.Config{}) })
	t.Run("etcd", func(t *testing.T) { test(t, core.Config{Etcd: core.EtcdConfig{Servers: etcdtest.Start(t, 1).URLs()}}) })
}

func summary(e auditv1.Event) string {
	who, name := e.User.Username, ""
	if e.ImpersonatedUser != nil {
		who += ">" + e.ImpersonatedUser.Username
	}
	if e.ObjectRef != nil {
		name = e.ObjectRef.Name
	}
	return strings.Join(strings.Fields(fmt.Sprintln(who, e.Verb, e.RequestURI, name, e.ResponseStatus.Code, e.Annotations["authorization.k8s.io/decision"])), " ")
}

func TestAudit_RecordsChangesRefusalsAndSecretsByDefault(t *testing.T) {
	onEachStore(t, func(t *testing.T, cfg core.Config) {
		s, stop := audited(t, cfg)
		admin := s.as("admin")
		admin.want(201, "POST", configMaps+"?fieldManager=me", named("a"), "X-Forwarded-For: 192.0.2.1", "Audit-Id: mine")
		admin.want(200, "GET", configMaps, "")
		admin.want(200, "DELETE", configMaps+"/a", `{"dryRun":["All"]}`)
		admin.want(404, "GET", secrets+"/b", "")
		admin.want(200, "GET", "/api", "", "Impersonate-User: bob")
		admin.want(201, "POST", leases, named("lead"))
		admin.want(200, "PATCH", leases+"/lead", `{"spec":{"holderIdentity":"me"}}`)
		admin.want(200, "GET", "/metrics", "")
		s.as("ann").want(201, "POST", "/apis/authentication.k8s.io/v1/selfsubjectreviews", "{}")
		s.as("ann").want(403, "GET", configMaps, "")
		s.as("nobody").want(401, "GET", "/api", "")

		_, events := stop()
		var got []string
		for _, e := range events {
			if got = append(got, summary(e)); !slices.Equal(e.SourceIPs, []string{"127.0.0.1"}) || !strings.Contains(s.log.String(), "id="+string(e.AuditID)) {
				t.Errorf("%s has the sources %v and the id %s", summary(e), e.SourceIPs, e.AuditID)
			}
		}
		want := []string{
			"admin create " + configMaps + " a 201 allow",
			"admin delete " + configMaps + "/a?dryRun=All a 200 allow",
			"admin get " + secrets + "/b b 404 allow",
			"admin>bob get /api 200 allow",
			"admin create " + leases + " lead 201 allow",
			"ann list " + configMaps + " 403 forbid",
			"get /api 401",
		}
		if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
			t.Errorf("events:\n%s\nwant:\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
		}
	})
}

func TestAudit_OfEverythingIsEmptyOnAnIdleServer(t *testing.T) {
	onEachStore(t, func(t *testing.T, cfg core.Config) {
		cfg.Audit.PolicyFile = harness.File(t, "policy.yaml", everything)
		s, stop := audited(t, cfg)
		s.as("").want(200, "GET", "/livez", "")
		s.as("admin").want(404, "GET", leases+"/lead", "")
		if text, _ := stop(); text != "" {
			t.Errorf("the audit log has:\n%s", text)
		}
	})
}

// Vault is an encrypted kind whose hooks fail with errors that quote its key.
type Vault struct {
	Key string `json:"key"`
}

func (v Vault) Validate() error {
	if strings.HasSuffix(v.Key, "!") {
		return apierrors.NewInternalError(errors.New(v.Key))
	}
	return nil
}

func vaults() installers.APIInstaller {
	return installers.Kind[Vault, struct{}]{
		APIVersion: "example.com/v1", Plural: "vaults", Encrypted: true,
		Reconcile: func(_ context.Context, v *installers.Object[Vault, struct{}]) error { return errors.New(v.Spec.Key) },
	}
}

func TestLogs_HoldNoSecret(t *testing.T) {
	t.Parallel()
	s, stop := audited(t, core.Config{
		Audit: core.AuditConfig{PolicyFile: harness.File(t, "policy.yaml", everything)}, Installers: []installers.APIInstaller{vaults()},
		UnprotectedInstallers: routes(installers.Route{Path: "/login", Handler: saying("")}),
	})
	echo := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { http.Error(w, canary, http.StatusBadRequest) }))
	defer echo.Close()
	ca := "-----BEGIN CERTIFICATE-----\n" + base64.StdEncoding.EncodeToString(echo.Certificate().Raw) + "\n-----END CERTIFICATE-----\n"
	admin := s.as("admin")
	admin.want(201, "POST", "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations", fmt.Sprintf(`{"metadata":{"name":"echo"},"webhooks":[{
		"name":"echo.example.com","clientConfig":{"url":%q,"caBundle":%q},"failurePolicy":"Ignore","sideEffects":"None","admissionReviewVersions":["v1"],
		"rules":[{"operations":["CREATE"],"apiGroups":[""],"apiVersions":["v1"],"resources":["secrets"]}]}]}`, echo.URL, base64.StdEncoding.EncodeToString([]byte(ca))))

	admin.want(201, "POST", secrets, `{"metadata":{"name":"a"},"stringData":{"k":"`+canary+`"}}`)
	admin.want(200, "GET", secrets+"/a", "")
	admin.want(422, "PATCH", secrets+"/a", `{"metadata":{"labels":{"k":"`+canary+`!"}}}`)
	for key, code := range map[string]int{canary: 201, canary + "!": 500} {
		admin.want(code, "POST", "/apis/example.com/v1/vaults", `{"apiVersion":"example.com/v1","kind":"Vault","metadata":{"generateName":"a"},"spec":{"key":"`+key+`"}}`)
	}
	coretest.Eventually(t, func() error {
		if !strings.Contains(s.log.String(), "work failed") {
			return errors.New("the vault has not been reconciled")
		}
		return nil
	})
	admin.want(201, "POST", "/api/v1/namespaces/default/serviceaccounts", named("a"))
	token := decode[authnv1.TokenRequest](t, admin.want(201, "POST", "/api/v1/namespaces/default/serviceaccounts/a/token", "{}")).Status.Token
	for _, text := range []string{token, token + "x", canary} {
		admin.want(201, "POST", "/apis/authentication.k8s.io/v1/tokenreviews", `{"spec":{"token":"`+text+`"}}`)
	}
	admin.want(200, "GET", "/api", "", "Authorization: Bearer "+token)
	for _, header := range []string{"Bearer " + token + "x", "Bearer " + canary, "Bearer " + canary + "." + canary + "." + canary} {
		admin.want(401, "GET", "/api", "", "Authorization: "+header)
	}
	s.as("").code("GET", "/api?"+canary+"=%zz")
	s.as("").want(200, "POST", "/login?password="+canary, canary, "Cookie: a="+canary, "Authorization: Basic "+canary)
	admin.want(400, "GET", secrets+"?labelSelector="+canary+"!!", "")
	notices, figures := admin.want(200, "GET", "/api/v1/events", ""), admin.want(200, "GET", "/metrics", "")

	trail, events := stop()
	if len(events) < 30 || strings.Count(s.log.String(), "may quote a secret") < 3 {
		t.Errorf("%d events, and this log:\n%s", len(events), s.log)
	}
	for name, text := range map[string]string{"the audit log": trail, "the log": s.log.String(), "/metrics": figures, "an Event": notices} {
		for line := range strings.Lines(text) {
			for _, secret := range []string{canary, base64.StdEncoding.EncodeToString([]byte(canary)), token[strings.LastIndex(token, "."):]} {
				if strings.Contains(line, secret) {
					t.Errorf("%s has a secret: %s", name, line)
				}
			}
		}
	}
}

func TestLogs_TakeUsersTextAsText(t *testing.T) {
	t.Parallel()
	s, stop := audited(t, core.Config{})
	const forgery = "%0Aforged%0D%22%7D%1B%5B2J%C2%85%E2%80%A8%E2%80%AE"
	s.as("ann").want(403, "DELETE", configMaps+"/"+forgery, "", "User-Agent: \"}\u0085\u009b\xff"+strings.Repeat("a", 20_000))
	s.as("").code("POST", "/"+forgery+strings.Repeat("a", 20_000))
	s.as("admin").want(422, "POST", configMaps, `{"metadata":{"name":"a\nforged"}}`)
	s.as("admin").want(200, "GET", "/api", "", "Impersonate-User: bob\" user=admin\u0085forged")

	trail, events := stop()
	if len(events) != 4 || len(trail) > 6<<10 {
		t.Errorf("%d events of %d bytes, want 4 short ones", len(events), len(trail))
	}
	for line := range strings.SplitSeq(strings.TrimSpace(trail+s.log.String()), "\n") {
		if !strings.HasPrefix(line, `{"kind":"Event"`) && !strings.HasPrefix(line, "time=") || strings.ContainsFunc(line, func(r rune) bool { return !unicode.IsPrint(r) }) {
			t.Errorf("a line of a log is %.300q", line)
		}
	}
}
