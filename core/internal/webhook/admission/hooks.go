package admission

import (
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync/atomic"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/outrigger-project/outrigger/core/internal/mirror"
	"github.com/outrigger-project/outrigger/core/internal/registry"
	"github.com/outrigger-project/outrigger/core/internal/webhook/condition"
	"github.com/outrigger-project/outrigger/core/internal/webhook/configuration"
)

// hook is a stored webhook, so it is valid and has its defaults.
type hook struct {
	configuration.Webhook
	namespaces, objects labels.Selector
	conditions          condition.Matcher
}

// mutates tells the two kinds apart: only one has a reinvocation policy.
func (h *hook) mutates() bool { return h.ReinvocationPolicy != nil }

func (h *hook) failsOpen() bool { return *h.FailurePolicy == registrationv1.Ignore }

// hookSet is the webhooks of one kind of configuration.
type hookSet struct {
	conditions      *condition.Compiler
	log             *slog.Logger
	byConfiguration map[string][]*hook // used by the mirror alone
	ordered         atomic.Pointer[[]*hook]
}

func newHookSet(conditions *condition.Compiler, log *slog.Logger) *hookSet {
	return &hookSet{conditions: conditions, log: log, byConfiguration: map[string][]*hook{}}
}

// reviewing returns the webhooks that may see w, in the order of their calls.
// None sees a configuration, so a broken webhook can always be removed.
func (s *hookSet) reviewing(w *registry.Write) []*hook {
	if w.Resource.Group == configuration.Group {
		return nil
	}
	return *s.ordered.Load()
}

func (s *hookSet) apply(changes []mirror.Change) {
	for _, change := range changes {
		delete(s.byConfiguration, change.ID)
		if change.Record == nil {
			continue
		}
		hooks, err := s.decode(change.Record.Body)
		if err != nil {
			s.log.Error("a webhook configuration is unreadable, and is not in force", "key", change.Record.Key.String(), "error", err)
			continue
		}
		s.byConfiguration[change.ID] = hooks
	}
	var ordered []*hook
	for _, name := range slices.Sorted(maps.Keys(s.byConfiguration)) {
		ordered = append(ordered, s.byConfiguration[name]...)
	}
	s.ordered.Store(&ordered)
}

func (s *hookSet) decode(body []byte) ([]*hook, error) {
	var c configuration.Configuration
	if err := json.Unmarshal(body, &c); err != nil {
		return nil, err
	}
	var hooks []*hook
	for _, w := range c.Webhooks {
		namespaces, namespaceErr := metav1.LabelSelectorAsSelector(w.NamespaceSelector)
		objects, objectErr := metav1.LabelSelectorAsSelector(w.ObjectSelector)
		if err := errors.Join(namespaceErr, objectErr); err != nil {
			return nil, fmt.Errorf("read the selectors of %s: %w", w.Name, err)
		}
		hooks = append(hooks, &hook{Webhook: w, namespaces: namespaces, objects: objects, conditions: s.conditions.Matcher(w.MatchConditions)})
	}
	return hooks, nil
}
