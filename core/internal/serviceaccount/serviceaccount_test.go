package serviceaccount_test

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/outrigger-project/outrigger/core/internal/registry"
	"github.com/outrigger-project/outrigger/core/internal/registry/registrytest"
	"github.com/outrigger-project/outrigger/core/internal/serviceaccount"
	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/installers"
)

const (
	account = `{apiVersion: v1, kind: ServiceAccount, metadata: {namespace: lab, name: agent}}`
	secret  = `{apiVersion: v1, kind: Secret, metadata: {namespace: lab, name: anchor}}`
	bound   = `spec: {boundObjectRef: {apiVersion: v1, kind: Secret, name: anchor}}`

	accepted = "accepted as system:serviceaccount:lab:agent"
	foreign  = "another issuer's"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newKey() crypto.Signer { return must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)) }

type env struct {
	*registrytest.Env
	t      *testing.T
	now    time.Time
	tokens *serviceaccount.Tokens
}

func newEnv(t *testing.T) *env {
	e := &env{Env: registrytest.New(t), t: t, now: time.Now().Truncate(time.Second)}
	e.start(newKey())
	return e
}

func (e *env) start(key crypto.Signer) {
	e.tokens = must(serviceaccount.New(e.Store, key, func() time.Time { return e.now }))
}

func (e *env) request(name, fields string) (*unstructured.Unstructured, error) {
	body := e.Parse(`{apiVersion: authentication.k8s.io/v1, kind: TokenRequest, ` + fields + `}`)
	return e.tokens.Subresource().Storage.Create(e.t.Context(), installers.Request{Namespace: "lab", Name: name}, body)
}

func (e *env) issue(fields string) string {
	token, _, _ := unstructured.NestedString(must(e.request("agent", fields)).Object, "status", "token")
	return token
}

func (e *env) delete(manifest string) {
	must(e.Registry.Delete(e.t.Context(), e.Ref(e.Parse(manifest)), metav1.DeleteOptions{}, registry.Options{}))
}

// want checks the verdict on a token, for the server's own audience by default.
func (e *env) want(token, verdict string, audiences ...string) {
	e.t.Helper()
	if audiences == nil {
		audiences = []string{serviceaccount.Issuer}
	}
	got := foreign
	if user, matched, err := e.tokens.Verify(e.t.Context(), token, audiences); err != nil {
		got = err.Error()
	} else if user != nil {
		got = fmt.Sprint("accepted as ", user.Name, " for ", matched)
	}
	if !strings.Contains(got, verdict) {
		e.t.Errorf("verdict = %s, want %s", got, verdict)
	}
}

func TestToken_CarriesKubernetesClaimsAndStoresNothing(t *testing.T) {
	e := newEnv(t)
	uid := string(e.Create(account).GetUID())
	before := must(e.Store.Version(t.Context()))
	token := e.issue(`spec: {audiences: [a, b]}`)

	var claims map[string]any
	if err := json.Unmarshal(must(base64.RawURLEncoding.DecodeString(strings.Split(token, ".")[1])), &claims); err != nil {
		t.Fatal(err)
	}
	now := float64(e.now.Unix())
	if diff := cmp.Diff(map[string]any{
		"iss": serviceaccount.Issuer, "sub": "system:serviceaccount:lab:agent", "aud": []any{"a", "b"},
		"iat": now, "nbf": now, "exp": now + 3600, "jti": claims["jti"],
		"kubernetes.io": map[string]any{"namespace": "lab", "serviceaccount": map[string]any{"name": "agent", "uid": uid}},
	}, claims); diff != "" {
		t.Error(diff)
	}
	user, _, err := e.tokens.Verify(t.Context(), token, []string{"a"})
	if diff := cmp.Diff(&request.User{
		Name: "system:serviceaccount:lab:agent", UID: uid,
		Groups: []string{"system:serviceaccounts", "system:serviceaccounts:lab", "system:authenticated"},
		Extra:  map[string][]string{"authentication.kubernetes.io/credential-id": {fmt.Sprint("JTI=", claims["jti"])}},
	}, user); diff != "" {
		t.Error(diff, err)
	}
	if after := must(e.Store.Version(t.Context())); after != before {
		t.Errorf("the store went from version %s to %s", before, after)
	}
}

func TestToken_FollowsTheWallClock(t *testing.T) {
	e := newEnv(t)
	e.Create(account)
	issued, short, longest := e.now, e.issue(`spec: {expirationSeconds: 600}`), e.issue(`spec: {expirationSeconds: 4294967296}`)
	e.want(short, accepted)
	for age, verdict := range map[time.Duration]string{
		-61 * time.Second: "check the server's clock",
		-time.Minute:      accepted,
		599 * time.Second: accepted,
		600 * time.Second: "has expired",
	} {
		e.now = issued.Add(age)
		e.want(short, verdict)
	}
	e.now = issued.AddDate(135, 0, 0)
	e.want(longest, accepted)
}

func TestToken_IsGoodOnlyForItsAudiences(t *testing.T) {
	e := newEnv(t)
	e.Create(account)
	token := e.issue(`spec: {audiences: [vault]}`)
	e.want(token, accepted+" for [vault]", "other", "vault")
	e.want(token, "invalid for the target audiences")
	e.want(e.issue(""), "invalid for the target audiences", "vault")
}

func TestToken_DiesForGoodWithWhatItIsBoundTo(t *testing.T) {
	for name, manifest := range map[string]string{"agent": account, "anchor": secret} {
		t.Run(name, func(t *testing.T) {
			e := newEnv(t)
			e.Create(account)
			e.Create(secret)
			token := e.issue(bound)
			e.want(token, accepted)
			e.delete(manifest)
			e.want(token, `"`+name+`" has been deleted`)
			e.Create(manifest)
			e.want(token, `"`+name+`" has been deleted`)
			e.want(e.issue(bound), accepted)
		})
	}
}

func TestToken_OutlivesAHeldDeletionByAMinute(t *testing.T) {
	e := newEnv(t)
	e.Create(strings.Replace(account, "name: agent", "name: agent, finalizers: [example.com/hold]", 1))
	token := e.issue("")
	e.delete(account)
	e.want(token, accepted)
	e.now = time.Now().Add(61 * time.Second)
	e.want(token, "has been deleted")
}

func TestToken_NeedsThisServersSignature(t *testing.T) {
	e := newEnv(t)
	e.Create(account)
	earlier := e.issue("")
	e.start(newKey())
	e.want(earlier, foreign)

	token := e.issue("")
	e.want(token, accepted)
	parts, longer := strings.Split(token, "."), strings.Split(e.issue(`spec: {expirationSeconds: 9999}`), ".")
	e.want(parts[0]+"."+longer[1]+"."+parts[2], "verify service account token")
	e.want(parts[0]+"."+parts[1]+".", "verify service account token")
	e.want(base64.RawURLEncoding.EncodeToString([]byte(`{"alg":"none"}`))+"."+parts[1]+".", foreign)
	for _, other := range []string{"", "..", "plain"} {
		e.want(other, foreign)
	}
}

func TestToken_SurvivesARestartWithAnyKindOfKey(t *testing.T) {
	e := newEnv(t)
	e.Create(account)
	for _, key := range []crypto.Signer{newKey(), must(rsa.GenerateKey(rand.Reader, 2048)), ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))} {
		e.start(key)
		token := e.issue("")
		e.start(key)
		e.want(token, accepted)
	}
}

func TestToken_IsNotBlamedForAFailedStore(t *testing.T) {
	e := newEnv(t)
	e.Create(account)
	token := e.issue("")
	if err := e.Store.Close(); err != nil {
		t.Fatal(err)
	}
	if _, _, err := e.tokens.Verify(t.Context(), token, []string{serviceaccount.Issuer}); !apierrors.IsServiceUnavailable(err) {
		t.Errorf("Verify = %v, want a 503", err)
	}
}

func TestTokenRequest_RefusesWhatKubernetesDoes(t *testing.T) {
	e := newEnv(t)
	e.Create(account)
	e.Create(secret)
	for _, tc := range []struct {
		name, fields string
		code         int32
		text         string
	}{
		{"absent", ``, 404, `serviceaccounts "absent" not found`},
		{"agent", `metadata: {name: other}`, 422, "metadata.name"},
		{"agent", `metadata: {namespace: other}`, 422, "metadata.namespace"},
		{"agent", `metadata: {uid: other}`, 409, "does not match"},
		{"agent", `spec: {expirationSeconds: 599}`, 422, "less than 10 minutes"},
		{"agent", `spec: {expirationSeconds: 4294967297}`, 422, "larger than 2^32"},
		{"agent", `spec: {expirationSeconds: soon}`, 400, ""},
		{"agent", `spec: {boundObjectRef: {apiVersion: v1, kind: ConfigMap, name: anchor}}`, 400, "bind it to a Secret"},
		{"agent", `spec: {boundObjectRef: {apiVersion: v1, kind: Secret}}`, 400, "spec.boundObjectRef.name"},
		{"agent", `spec: {boundObjectRef: {apiVersion: v1, kind: Secret, name: "../\0"}}`, 404, "secrets"},
		{"agent", `spec: {boundObjectRef: {apiVersion: v1, kind: Secret, name: anchor, uid: other}}`, 409, "does not match"},
	} {
		if _, err := e.request(tc.name, tc.fields); err == nil || request.StatusOf(err).Code != tc.code || !strings.Contains(err.Error(), tc.text) {
			t.Errorf("%s with {%s} = %v, want %d and %q", tc.name, tc.fields, err, tc.code, tc.text)
		}
	}
}
