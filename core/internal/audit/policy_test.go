package audit

import (
	"encoding/json"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	upstream "k8s.io/apiserver/pkg/apis/audit"
	auditv1 "k8s.io/apiserver/pkg/apis/audit/v1"
	"k8s.io/apiserver/pkg/audit/policy"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/authorization/authorizer"

	"github.com/outrigger-project/outrigger/filters/request"
)

const policyHead = "apiVersion: audit.k8s.io/v1\nkind: Policy\n"

func TestReadPolicy_RefusesWhatItCannotFollow(t *testing.T) {
	const rules = policyHead + "rules: "
	for text, want := range map[string]string{
		"\ufeff# note\r\n---\r\n" + strings.ReplaceAll(rules, "\n", "\r\n") + "\r\n- level: Metadata \r\n---\r\n": "",

		"":                                   "kind: Policy",
		"- a":                                "kind: Policy",
		"a: [":                               "line 1",
		rules + "[]":                         "no rules",
		rules + "[{level: RequestResponse}]": "rule 1: level RequestResponse records bodies",
		rules + "[{level: metadata}]":        "no level",
		rules + "[{level: None, user: [a]}]": `unknown field "rules[0].user"`,
		rules + "[{level: None, omitStages: [Done]}]":                      "no stage",
		rules + "[{level: None, nonResourceURLs: [/a*b]}]":                 "only at its end",
		rules + "[{level: None, nonResourceURLs: [/a], namespaces: [b]}]":  "two rules",
		rules + "[{level: None, resources: [{group: apps/v1}]}]":           "without a version",
		rules + "[{level: None, resources: [{resourceNames: [a]}]}]":       "needs resources",
		rules + "[{level: None}]\n---\n" + rules + "[{level: Metadata}]\n": "several documents",
	} {
		path := filepath.Join(t.TempDir(), "policy.yaml")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := ReadPolicy(path); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%q: error = %v, want %q", text, err, want)
		}
	}
}

type dice struct{ *rand.Rand }

func (d dice) one(of ...string) string { return of[d.IntN(len(of))] }

func (d dice) some(of ...string) (some []string) {
	for range d.IntN(2) * (1 + d.IntN(2)) {
		some = append(some, d.one(of...))
	}
	return some
}

func (d dice) rule() auditv1.PolicyRule {
	r := auditv1.PolicyRule{
		Level: auditv1.Level(d.one("None", "Metadata", "Metadata")), Users: d.some("ann", "bob"), UserGroups: d.some("ops", "dev"), Verbs: d.some("get", "patch"),
		OmitStages: allStages()[:d.IntN(3)],
	}
	if r.NonResourceURLs = d.some("*", "/a", "/a*", "/a/*"); len(r.NonResourceURLs) > 0 {
		return r
	}
	r.Namespaces = d.some("", "lab")
	for _, group := range d.some("", "x", "*") {
		target := auditv1.GroupResources{Group: group, Resources: d.some("*", "*/*", "a", "b", "a/*", "a/status", "*/status")}
		if len(target.Resources) > 0 {
			target.ResourceNames = d.some("one", "two")
		}
		r.Resources = append(r.Resources, target)
	}
	return r
}

func (d dice) request() *request.Info {
	info := &request.Info{User: &request.User{Name: d.one("ann", "bob"), Groups: d.some("ops", "dev")}, Verb: d.one("get", "patch"), Path: d.one("/a", "/ab", "/a/b", "/b")}
	if info.Resource = d.one("", "a", "b"); info.Resource != "" {
		info.Group, info.Subresource, info.Name, info.AuthorizedIn = d.one("", "x"), d.one("", "status", "scale"), d.one("", "one"), d.one("", "lab")
	}
	return info
}

func TestPolicy_DecidesAsKubernetesDoes(t *testing.T) {
	d, recorded := dice{rand.New(rand.NewPCG(6, 6))}, 0
	for range 300 {
		text, _ := json.Marshal(auditv1.Policy{
			TypeMeta: metav1.TypeMeta{APIVersion: "audit.k8s.io/v1", Kind: "Policy"},
			Rules:    []auditv1.PolicyRule{d.rule(), d.rule(), d.rule()}, OmitStages: allStages()[3+d.IntN(2):],
		})
		ours, err := parsePolicy(text)
		if err != nil {
			t.Fatalf("%s: %v", text, err)
		}
		theirs, err := policy.LoadPolicyFromBytes(text)
		if err != nil {
			t.Fatalf("%s: %v", text, err)
		}
		evaluator := policy.NewPolicyRuleEvaluator(theirs)
		for range 50 {
			info := d.request()
			verdict := evaluator.EvaluatePolicyRule(authorizer.AttributesRecord{
				User: &user.DefaultInfo{Name: info.User.Name, Groups: info.User.Groups}, Verb: info.Verb, Path: info.Path, ResourceRequest: info.Resource != "",
				APIGroup: info.Group, Resource: info.Resource, Subresource: info.Subresource, Name: info.Name, Namespace: info.AuthorizedIn,
			})
			want := slices.DeleteFunc(allStages(), func(stage auditv1.Stage) bool {
				return verdict.Level == upstream.LevelNone || slices.Contains(verdict.OmitStages, upstream.Stage(stage))
			})
			if got := ours.stages(info); !slices.Equal(got, want) {
				t.Fatalf("%s\n%+v: stages = %v, want %v", text, info, got, want)
			}
			recorded += min(len(want), 1)
		}
	}
	if recorded < 1000 {
		t.Errorf("only %d requests met a rule that records", recorded)
	}
}
