package reviews_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/outrigger-project/outrigger/core/internal/authn"
	"github.com/outrigger-project/outrigger/core/internal/authz"
	"github.com/outrigger-project/outrigger/core/internal/rbac"
	"github.com/outrigger-project/outrigger/core/internal/registry/registrytest"
	"github.com/outrigger-project/outrigger/core/internal/reviews"
	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/installers"
)

const (
	getSecret = `resourceAttributes: {verb: get, resource: secrets, namespace: lab, name: a}`
	allowed   = `{allowed: true, reason: 'RBAC: allowed by RoleBinding "staff/lab" of ClusterRole "reader" to Group "staff"'}`
	refused   = `{allowed: false}`
)

type env struct {
	*registrytest.Env
	resources map[string]installers.Resource
}

// newEnv lets the group staff read the Secret lab/a, and the user ops get /metrics.
func newEnv(t *testing.T) env {
	e := env{registrytest.New(t), map[string]installers.Resource{}}
	check := func(err error) {
		if t.Helper(); err != nil {
			t.Fatal(err)
		}
	}
	authorizer, err := rbac.New(t.Context(), e.Store, e.Registry, e.Log)
	check(err)
	e.Go(authorizer.Run)
	for _, manifest := range []string{
		`ClusterRole, metadata: {name: reader},
			rules: [{verbs: [get], apiGroups: [""], resources: [secrets], resourceNames: [a]}, {verbs: [get], nonResourceURLs: [/metrics]}]`,
		`RoleBinding, metadata: {namespace: lab, name: staff}, roleRef: {kind: ClusterRole, name: reader}, subjects: [{kind: Group, name: staff}]`,
		`RoleBinding, metadata: {namespace: early, name: staff}, roleRef: {kind: Role, name: future}, subjects: [{kind: Group, name: staff}]`,
		`ClusterRoleBinding, metadata: {name: ops}, roleRef: {kind: ClusterRole, name: reader}, subjects: [{kind: User, name: ops}]`,
	} {
		e.Create(`{apiVersion: rbac.authorization.k8s.io/v1, kind: ` + manifest + `}`)
	}

	tokens := filepath.Join(t.TempDir(), "tokens.csv")
	check(os.WriteFile(tokens, []byte("s3cret,bob,2,staff"), 0o600))
	authenticator, err := authn.New(authn.Config{TokenFile: tokens, Audience: "api"})
	check(err)

	chain := &authz.Chain{Modes: []authz.Mode{authz.RBAC}, Roles: authorizer}
	var c installers.Container
	_, err = reviews.New(reviews.Config{Token: authenticator.Token, Authorize: chain.Authorize, Rules: chain.Rules}).InstallAPI(t.Context(), &c)
	check(err)
	e.Describe("reviews", c.Resources...)
	for _, r := range c.Resources {
		e.resources[r.Kind] = r
	}
	return e
}

// review returns the status of a review, which is sent to lab if it is namespaced.
func (e env) review(ctx context.Context, kind, fields string) (any, error) {
	r, req := e.resources[kind], installers.Request{Version: "v1"}
	if r.Namespaced {
		req.Namespace = "lab"
	}
	reply, err := r.Virtual.Create(ctx, req, e.Parse(`{apiVersion: `+r.Group+`/v1, kind: `+kind+`, `+fields+`}`))
	if err != nil {
		return nil, err
	}
	return reply.Object["status"], nil
}

func asAnn(t *testing.T) context.Context {
	ann := &request.User{Name: "ann", UID: "1", Groups: []string{"staff"}, Extra: map[string][]string{"scope": {"x"}}}
	return request.NewContext(t.Context(), &request.Info{User: ann})
}

func TestReviews_AnswerAsARequestWouldBe(t *testing.T) {
	e := newEnv(t)
	for _, tc := range []struct{ kind, fields, status string }{
		{"SelfSubjectReview", `status: {userInfo: {username: root}}`, `{userInfo: {username: ann, uid: "1", groups: [staff], extra: {scope: [x]}}}`},

		{"TokenReview", `spec: {token: s3cret}`, `{authenticated: true, audiences: [api], user: {username: bob, uid: "2", groups: [staff, "system:authenticated"]}}`},
		{"TokenReview", `spec: {token: s3cret, audiences: [vault]}`, `{user: {}, error: invalid bearer token}`},
		{"TokenReview", `spec: {token: other}, status: {authenticated: true}`, `{user: {}, error: invalid bearer token}`},

		{"SelfSubjectAccessReview", `spec: {` + getSecret + `}`, allowed},
		{"SelfSubjectAccessReview", `spec: {resourceAttributes: {verb: get, resource: secrets, namespace: lab, name: b}}`, refused},
		{"SelfSubjectAccessReview", `spec: {resourceAttributes: {verb: get, resource: secrets, namespace: lab, name: a, subresource: status}}`, refused},
		{"SelfSubjectAccessReview", `spec: {resourceAttributes: {verb: get, resource: secrets, namespace: lab, name: a, group: other}}`, refused},
		{"SelfSubjectAccessReview", `spec: {nonResourceAttributes: {verb: get, path: /metrics}}`, refused},

		{"SubjectAccessReview", `spec: {groups: [staff], ` + getSecret + `}`, allowed},
		{"SubjectAccessReview", `spec: {user: ann, ` + getSecret + `}, status: {allowed: true}`, refused},
		{"SubjectAccessReview", `spec: {user: ann, resourceAttributes: {labelSelector: {requirements: [{key: a, operator: Newer}]}}}`, refused},
		{
			"SubjectAccessReview", `spec: {user: ops, nonResourceAttributes: {verb: get, path: /metrics}}`,
			`{allowed: true, reason: 'RBAC: allowed by ClusterRoleBinding "ops" of ClusterRole "reader" to User "ops"'}`,
		},
		{"LocalSubjectAccessReview", `metadata: {namespace: lab}, spec: {groups: [staff], ` + getSecret + `}`, allowed},

		{"SelfSubjectRulesReview", `spec: {namespace: lab}`, `{incomplete: false,
			resourceRules: [{verbs: [get], apiGroups: [""], resources: [secrets], resourceNames: [a]}],
			nonResourceRules: [{verbs: [get], nonResourceURLs: [/metrics]}]}`},
		{"SelfSubjectRulesReview", `spec: {namespace: early}`, `{incomplete: false, resourceRules: [], nonResourceRules: [],
			evaluationError: 'role.rbac.authorization.k8s.io "future" not found'}`},
	} {
		got, err := e.review(asAnn(t), tc.kind, tc.fields)
		if diff := cmp.Diff(e.Parse(`{status: ` + tc.status + `}`).Object["status"], got); diff != "" {
			t.Errorf("%s {%s}: %v\n%s", tc.kind, tc.fields, err, diff)
		}
	}
}

func TestReviews_RefuseAnUnclearQuestion(t *testing.T) {
	e := newEnv(t)
	for _, tc := range []struct {
		kind, fields string
		code         int32
		text         string
	}{
		{"TokenReview", ``, 400, "token is required"},
		{"TokenReview", `spec: {token: [a]}`, 400, ""},
		{"SelfSubjectRulesReview", ``, 400, "spec.namespace"},
		{"SelfSubjectAccessReview", ``, 422, "exactly one of"},
		{"SelfSubjectAccessReview", `spec: {nonResourceAttributes: {}, ` + getSecret + `}`, 422, "in combination"},
		{"SelfSubjectAccessReview", `spec: {resourceAttributes: {fieldSelector: {}}}`, 422, "fieldSelector.requirements"},
		{"SelfSubjectAccessReview", `spec: {resourceAttributes: {fieldSelector: {requirements: [{key: a, operator: In}]}}}`, 422, "requirements[0].values"},
		{"SelfSubjectAccessReview", `spec: {resourceAttributes: {labelSelector: {rawSelector: a, requirements: [{key: a, operator: Exists}]}}}`, 422, "rawSelector"},
		{"SubjectAccessReview", `spec: {` + getSecret + `}`, 422, "spec.user"},
		{"SubjectAccessReview", `metadata: {name: a}, spec: {user: ann, ` + getSecret + `}`, 422, "must be empty"},
		{"LocalSubjectAccessReview", `metadata: {namespace: other}, spec: {user: ann, ` + getSecret + `}`, 400, "does not match"},
		{"LocalSubjectAccessReview", `spec: {user: ann, resourceAttributes: {namespace: other}}`, 422, "must match metadata.namespace"},
		{"LocalSubjectAccessReview", `spec: {user: ann, resourceAttributes: {verb: get}}`, 422, "must match metadata.namespace"},
		{"LocalSubjectAccessReview", `spec: {user: ann, nonResourceAttributes: {}}`, 422, "disallowed"},
	} {
		if _, err := e.review(asAnn(t), tc.kind, tc.fields); err == nil || request.StatusOf(err).Code != tc.code || !strings.Contains(err.Error(), tc.text) {
			t.Errorf("%s {%s} = %v, want %d and %q", tc.kind, tc.fields, err, tc.code, tc.text)
		}
	}
}

func TestReviews_OfOneselfNeedACaller(t *testing.T) {
	e := newEnv(t)
	for _, kind := range []string{"SelfSubjectReview", "SelfSubjectAccessReview", "SelfSubjectRulesReview"} {
		if _, err := e.review(t.Context(), kind, ""); err == nil || !strings.Contains(err.Error(), "no user") {
			t.Errorf("%s = %v, want a refusal", kind, err)
		}
	}
}
