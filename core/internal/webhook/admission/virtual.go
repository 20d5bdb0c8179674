package admission

import (
	"context"
	"fmt"
	"slices"
	"strings"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/outrigger-project/outrigger/core/internal/registry"
	"github.com/outrigger-project/outrigger/core/internal/webhook/configuration"
	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/internal/native"
)

// warnOfVirtual tells whoever writes a configuration of each virtual resource that it
// names. Writes to those do not pass the registry, so no webhook sees them.
func (a *Webhooks) warnOfVirtual(ctx context.Context, w *registry.Write) error {
	if w.Resource.Group != configuration.Group || w.Operation == installers.Delete {
		return nil
	}
	c, err := native.Decode[configuration.Configuration](w.Object)
	if err != nil {
		return err
	}
	for _, hook := range c.Webhooks {
		for _, rule := range hook.Rules {
			for _, name := range a.virtualIn(rule.Rule) {
				request.Warn(ctx, fmt.Sprintf("webhook %q will not be called for %s, since the server does not store it; limit that with RBAC", hook.Name, name))
			}
		}
	}
	return nil
}

// virtualIn returns the virtual resources and subresources that a rule spells out.
func (a *Webhooks) virtualIn(rule registrationv1.Rule) (names []string) {
	for _, r := range a.cfg.Catalog.Table().Resources() {
		if !among(rule.APIGroups, r.Group) {
			continue
		}
		for _, entry := range rule.Resources {
			plural, sub, _ := strings.Cut(entry, "/")
			named := func(s installers.Subresource) bool { return s.Name == sub }
			if plural == r.Plural && (r.Virtual != nil || slices.ContainsFunc(r.Subresources, named)) {
				names = append(names, schema.GroupResource{Group: r.Group, Resource: entry}.String())
			}
		}
	}
	return names
}
