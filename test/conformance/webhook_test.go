package conformance

import (
	"cmp"
	"sync/atomic"

	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/outrigger-project/outrigger/test/internal/harness"
	"github.com/outrigger-project/outrigger/test/internal/wire"
)

type (
	review  = admissionv1.AdmissionRequest
	verdict = admissionv1.AdmissionResponse
)

func allow() *verdict { return &verdict{Allowed: true} }

func deny(message string) *verdict { return &verdict{Result: &metav1.Status{Message: message}} }

func patched(operations string) *verdict {
	return &verdict{Allowed: true, PatchType: new(admissionv1.PatchTypeJSONPatch), Patch: []byte(operations)}
}

// webhook is an admission webhook that sees only its site's namespace.
type webhook struct {
	// rules holds a rule's fields. The default is every write to a ConfigMap or a Widget.
	rules string
	// fields holds the webhook's further fields.
	fields string
	judge  harness.Judge
}

func (s site) webhooks(phase string) wire.Resource {
	return s.cluster("admissionregistration.k8s.io/v1", phase+"WebhookConfiguration")
}

// admit installs webhooks, named a.GROUP, b.GROUP and so on, for the phase
// Mutating or Validating. It returns once they are in force.
func (s site) admit(phase string, hooks ...webhook) {
	s.t.Helper()
	var called atomic.Bool
	probe := webhook{rules: `operations: [CREATE], resources: [leases]`, judge: func(*review) *verdict {
		called.Store(true)
		return allow()
	}}
	var entries string
	for i, h := range append(hooks, probe) {
		entries += `{name: ` + string(rune('a'+i)) + `.$group, admissionReviewVersions: [v1], sideEffects: None, ` + harness.Webhook(s.t, h.judge) + `,
			namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: $ns}},
			rules: [{apiGroups: ["*"], scope: Namespaced, ` + cmp.Or(h.rules, `operations: ["*"], resources: [configmaps, widgets]`) +
			`, apiVersions: [v1]}], ` + h.fields + `},`
	}
	s.own(s.webhooks(phase), s.ns, `webhooks: [`+entries+`]`)
	wire.Eventually(s.t, func() error {
		s.leases().With("dryRun=All").Add("probe", "")
		return wire.Holds(called.Load(), "the webhooks are not called")
	})
}
