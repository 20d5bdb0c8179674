package conformance

import (
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/outrigger-project/outrigger/test/internal/harness"
	"github.com/outrigger-project/outrigger/test/internal/wire"
)

func denyAll(*review) *verdict { return deny("not today") }

func TestAdmission_DescribesEachWrite(t *testing.T) {
	eachKind(t, func(t *testing.T, s site, r wire.Resource) {
		reviews := make(chan string, 16)
		s.admit("Validating", webhook{judge: func(r *review) *verdict {
			reviews <- wire.Encode(r)
			return allow()
		}})
		reviewed := func(pattern string) {
			t.Helper()
			if len(reviews) != 1 {
				t.Fatalf("the webhook was called %d times, want once", len(reviews))
			}
			harness.Must(t, wire.Match(wire.Decode(<-reviews), pattern))
		}

		r.Via(s.As("ann", "system:masters")).Add("a", `data: {k: v}`)
		reviewed(`operation: CREATE, name: a, namespace: ` + s.ns + `, dryRun: false, uid: "~.",
			kind: {version: v1, kind: ` + r.Kind + `}, resource: {resource: ` + r.Plural + `}, requestKind: {kind: ` + r.Kind + `},
			userInfo: {username: ann, groups: [..., "system:masters"]}, options: {kind: CreateOptions},
			object: {kind: ` + r.Kind + `, data: {k: v}, metadata: {uid: "~."}}, oldObject: null`)
		r.With("dryRun=All").Merge("a", `data: {k: w}`).Is(200)
		reviewed(`operation: UPDATE, dryRun: true, options: {kind: UpdateOptions}, object: {data: {k: w}}, oldObject: {data: {k: v}}`)
		r.Apply("b", "me", "").Is(201)
		reviewed(`operation: CREATE, name: b`)
		r.DeleteWith("a", `propagationPolicy: Background`).Is(200)
		reviewed(`operation: DELETE, name: a, object: null, oldObject: {data: {k: v}}, options: {kind: DeleteOptions, propagationPolicy: Background}`)
		r.Delete("").Is(200)
		reviewed(`operation: DELETE, oldObject: {metadata: {name: b}}`)
	})
}

func TestAdmission_PassesOnRefusalsAndWarnings(t *testing.T) {
	eachKind(t, func(_ *testing.T, s site, r wire.Resource) {
		s.admit("Validating", webhook{judge: func(r *review) *verdict {
			switch {
			case r.Name == "plain" || r.Operation == "DELETE":
				return deny("not today")
			case r.Name == "coded":
				return &verdict{Result: &metav1.Status{Code: 403, Reason: metav1.StatusReasonForbidden}}
			}
			return &verdict{Allowed: true, Warnings: []string{"mind the gap"}}
		}})
		r.Create("plain", "").Is(400).Mentions(`admission webhook "a.` + s.group + `" denied the request: not today`)
		r.Create("coded", "").Fails(403, "Forbidden")
		r.Add("warned", "").Warns("mind the gap")
		r.Delete("warned").Is(400)
		r.List("").Lists("warned")
		s.neighbour().namespaced(r.APIVersion, r.Kind).Add("plain", "")
	})
}

func TestAdmission_MutatesInOrderBeforeValidation(t *testing.T) {
	eachKind(t, func(_ *testing.T, s site, r wire.Resource) {
		const writes = `operations: [CREATE, UPDATE], resources: [configmaps, widgets]`
		s.admit("Mutating",
			webhook{rules: writes, judge: func(*review) *verdict { return patched(`[{"op":"add","path":"/data/first","value":"set"}]`) }},
			webhook{rules: writes, judge: func(r *review) *verdict {
				if r.Name == "spoiled" {
					return patched(`[{"op":"add","path":"/metadata/labels","value":{"a b":"c"}}]`)
				}
				return patched(`[{"op":"copy","from":"/data/first","path":"/data/second"},{"op":"add","path":"/unknown","value":1}]`)
			}})
		s.admit("Validating", webhook{rules: writes, judge: func(r *review) *verdict {
			return &verdict{Allowed: strings.Contains(string(r.Object.Raw), `"second":"set"`)}
		}})
		const mutated = `data: {k: v, first: set, second: set}, unknown: null`
		stored := r.Add("a", `data: {k: v}`).Has(mutated)
		r.Get("a").Has(mutated)
		r.Merge("a", `data: {first: changed}`).Has(mutated).Has(`metadata: {uid: "` + stored.UID() + `"}`)
		r.Apply("b", "me", `data: {k: v}`).Has(mutated)
		r.Create("spoiled", `data: {k: v}`).Invalid("metadata.labels")
	})
}

func TestAdmission_CallsAgainAfterALaterMutation(t *testing.T) {
	s := newSite(t)
	s.admit("Mutating",
		webhook{fields: `reinvocationPolicy: IfNeeded`, judge: func(*review) *verdict {
			return patched(`[{"op":"copy","from":"/data/k","path":"/data/seen"}]`)
		}},
		webhook{judge: func(*review) *verdict { return patched(`[{"op":"add","path":"/data/k","value":"late"}]`) }})
	s.configMaps().Add("a", `data: {k: early}`).Has(`data: {k: late, seen: late}`)
}

func TestAdmission_MatchesOnlyWhatItNames(t *testing.T) {
	eachCustomKind(t, func(_ *testing.T, s site, widgets wire.Resource) {
		s.admit("Validating",
			webhook{judge: denyAll, rules: `operations: [UPDATE], resources: [widgets/status]`},
			webhook{judge: denyAll, fields: `objectSelector: {matchLabels: {guarded: "yes"}}`},
			webhook{judge: denyAll, fields: `matchConditions: [{name: named, expression: "request.name.startsWith('cel')"}]`})

		widgets.Add("a", "")
		widgets.Merge("a", `spec: {size: 1}`).Is(200)
		widgets.Merge("a/status", `status: {phase: Up}`).Is(400).Mentions(`"a.`)
		widgets.Merge("a", `metadata: {labels: {guarded: "yes"}}`).Is(400).Mentions(`"b.`)
		widgets.Create("cel", "").Is(400).Mentions(`"c.`)
		s.secrets().Add("cel", "")
	})
}

func TestAdmission_SeesAndChangesAScale(t *testing.T) {
	eachCustomKind(t, func(t *testing.T, s site, r wire.Resource) {
		r.Add("a", `spec: {replicas: 1}`)
		const rules = `operations: [UPDATE], resources: [widgets/scale]`
		reviews := make(chan string, 16)
		s.admit("Mutating", webhook{rules: rules, judge: func(*review) *verdict {
			return patched(`[{"op":"replace","path":"/spec/replicas","value":3}]`)
		}})
		s.admit("Validating", webhook{rules: rules, judge: func(r *review) *verdict {
			reviews <- wire.Encode(r)
			return allow()
		}})
		r.Merge("a/scale", `spec: {replicas: 9}`).Has(`spec: {replicas: 3}`)
		r.Get("a").Has(`spec: {replicas: 3}`)
		if len(reviews) == 0 {
			t.Fatal("the validating webhook was not called")
		}
		harness.Must(t, wire.Match(wire.Decode(<-reviews), `subResource: scale, kind: {group: autoscaling, kind: Scale}, resource: {resource: widgets},
			object: {kind: Scale, spec: {replicas: 3}}, oldObject: {kind: Scale, spec: {replicas: 1}}`))
	})
}

func TestAdmission_SeesOtherVersionsAsItsOwn(t *testing.T) {
	s := newSite(t)
	s.define(definition{versions: served(`name: v1, storage: true`, "") + served(`name: v2, storage: false`, "")})
	const rules = `operations: [CREATE], resources: [gadgets]`
	s.admit("Validating",
		webhook{rules: rules, fields: `matchPolicy: Exact`, judge: denyAll},
		webhook{rules: rules, judge: func(r *review) *verdict {
			return &verdict{Allowed: true, Warnings: []string{r.RequestKind.Version + " as " + r.Kind.Version}}
		}})
	s.gadgets("v2").Add("a", "").Warns("v2 as v1")
}

func TestAdmission_FollowsItsFailurePolicy(t *testing.T) {
	t.Parallel()
	for name, judge := range map[string]func(*review) *verdict{
		"hangs":                   func(*review) *verdict { return nil },
		"answers another request": func(*review) *verdict { return &verdict{Allowed: true, UID: "other"} },
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			s.admit("Validating",
				webhook{judge: judge, fields: `timeoutSeconds: 1`},
				webhook{judge: judge, fields: `timeoutSeconds: 1, failurePolicy: Ignore`, rules: `operations: [CREATE], resources: [secrets]`})
			s.secrets().Add("a", "")
			s.configMaps().Create("a", "").Fails(500, "InternalError").Mentions(`failed calling webhook "a.` + s.group + `"`)

			s.webhooks("Validating").Delete(s.ns).Is(200)
			wire.Until(t, 201, "", func() wire.Reply { return s.configMaps().Create("a", "") })
		})
	}
}

func TestAdmission_VerifiesTheWebhooksCertificate(t *testing.T) {
	s := newSite(t)
	s.admit("Validating", webhook{judge: func(*review) *verdict { return allow() }})
	s.webhooks("Validating").Patch(s.ns, `{op: remove, path: /webhooks/0/clientConfig/caBundle}`).Is(200)
	wire.Until(t, 500, `message: "~certificate"`, func() wire.Reply { return s.configMaps().With("dryRun=All").Create("a", "") })
}

func TestAdmission_NeverGuardsItsOwnConfiguration(t *testing.T) {
	s := newSite(t)
	// The label keeps this webhook from every object but its own configuration.
	s.admit("Validating", webhook{judge: denyAll})
	configurations := s.webhooks("Validating")
	configurations.Patch(s.ns, s.expand(`{op: add, path: /metadata/labels, value: {test: $ns}},
		{op: add, path: /webhooks/0/objectSelector, value: {matchLabels: {test: $ns}}},
		{op: add, path: /webhooks/0/rules/0/resources, value: ["*"]}, {op: add, path: /webhooks/0/rules/0/scope, value: "*"}`)).Is(200)
	wire.Until(t, 400, "", func() wire.Reply {
		return s.secrets().With("dryRun=All").Create("a", `metadata: {labels: {test: `+s.ns+`}}`)
	})
	configurations.Delete(s.ns).Is(200)
}

func TestWebhookConfiguration_IsDefaultedAndValidated(t *testing.T) {
	s := newSite(t)
	const valid = `name: a.example.com, admissionReviewVersions: [v1], sideEffects: None, clientConfig: {url: "https://127.0.0.1:1"}`
	for _, phase := range []string{"Mutating", "Validating"} {
		r := s.webhooks(phase).With("dryRun=All")
		r.Add(s.ns, `webhooks: [{`+valid+`, rules: [{operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [things]}]}]`).
			Has(`metadata: {generation: 1}, webhooks: [{failurePolicy: Fail, matchPolicy: Equivalent, timeoutSeconds: 10,
				namespaceSelector: {}, objectSelector: {}, rules: [{scope: "*"}]}]`)
		for hook, field := range map[string]string{
			strings.Replace(valid, "a.example.com", "short", 1):       "name",
			strings.Replace(valid, "https", "http", 1):                "clientConfig.url",
			strings.Replace(valid, "None", "Some", 1):                 "sideEffects",
			strings.Replace(valid, "[v1]", "[v9]", 1):                 "admissionReviewVersions",
			valid + `, timeoutSeconds: 31`:                            "timeoutSeconds",
			valid + `, failurePolicy: Shrug`:                          "failurePolicy",
			valid + `, rules: [{}]`:                                   "rules[0].operations",
			valid + `, matchConditions: [{name: a, expression: "("}]`: "matchConditions[0].expression",
		} {
			r.Create(s.ns, `webhooks: [{`+hook+`}]`).Invalid("webhooks[0]." + field)
		}
	}
}
