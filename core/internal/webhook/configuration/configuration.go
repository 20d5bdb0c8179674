// Package configuration describes the kinds ValidatingWebhookConfiguration and
// MutatingWebhookConfiguration.
package configuration

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/outrigger-project/outrigger/core/internal/webhook"
	"github.com/outrigger-project/outrigger/core/internal/webhook/condition"
	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/internal/native"
)

// The kinds' group and plurals.
const (
	Group      = registrationv1.GroupName
	Mutating   = "mutatingwebhookconfigurations"
	Validating = "validatingwebhookconfigurations"
)

// Both kinds are read as the mutating one, whose only extra field is
// reinvocationPolicy.
type (
	// Configuration is a configuration of either kind.
	Configuration = registrationv1.MutatingWebhookConfiguration
	// Webhook is a webhook of either kind.
	Webhook = registrationv1.MutatingWebhook
)

// Resources describes the two kinds.
func Resources(conditions *condition.Compiler) []installers.Resource {
	return []installers.Resource{
		resource("MutatingWebhookConfiguration", native.Format[registrationv1.MutatingWebhookConfiguration](), conditions),
		resource("ValidatingWebhookConfiguration", native.Format[registrationv1.ValidatingWebhookConfiguration](), conditions),
	}
}

// Endpoint returns where a webhook is.
func Endpoint(w *Webhook) webhook.Endpoint {
	e := webhook.Endpoint{CABundle: w.ClientConfig.CABundle}
	if url := w.ClientConfig.URL; url != nil {
		e.URL = *url
	}
	if service := w.ClientConfig.Service; service != nil {
		e.Service = service.Namespace + "/" + service.Name
	}
	return e
}

func resource(kind string, format installers.Format, conditions *condition.Compiler) installers.Resource {
	plural := strings.ToLower(kind) + "s"
	return installers.Resource{
		Group: Group, Kind: kind, Plural: plural,
		Categories:  []string{"api-extensions"},
		Conventions: installers.Conventions{StrategicMerge: true},
		Versions: []installers.Version{{
			Name:   "v1",
			Format: format,
			Columns: []installers.Column{
				{Name: "Webhooks", Type: "integer", Description: "How many webhooks the configuration holds.", Cell: countWebhooks},
				{Name: "Age", Type: "date", Description: metav1.ObjectMeta{}.SwaggerDoc()["creationTimestamp"], JSONPath: ".metadata.creationTimestamp"},
			},
		}},
		Hooks: installers.Hooks{
			Default: native.Default(func(c, _ *Configuration) {
				for i := range c.Webhooks {
					setDefaults(&c.Webhooks[i], plural == Mutating)
				}
			}),
			Validate: func(ctx context.Context, change *installers.Change) error {
				c, _, err := native.Objects[Configuration](change)
				if err != nil {
					return err
				}
				if errs := validate(c, conditions); len(errs) > 0 {
					return errs.ToAggregate()
				}
				warn(ctx, c)
				return nil
			},
		},
	}
}

func countWebhooks(obj *unstructured.Unstructured) string {
	webhooks, _ := obj.Object["webhooks"].([]any)
	return strconv.Itoa(len(webhooks))
}

func setDefaults(w *Webhook, mutating bool) {
	w.FailurePolicy = cmp.Or(w.FailurePolicy, new(registrationv1.Fail))
	w.MatchPolicy = cmp.Or(w.MatchPolicy, new(registrationv1.Equivalent))
	w.NamespaceSelector = cmp.Or(w.NamespaceSelector, &metav1.LabelSelector{})
	w.ObjectSelector = cmp.Or(w.ObjectSelector, &metav1.LabelSelector{})
	w.TimeoutSeconds = cmp.Or(w.TimeoutSeconds, new(int32(10)))
	if mutating {
		w.ReinvocationPolicy = cmp.Or(w.ReinvocationPolicy, new(registrationv1.NeverReinvocationPolicy))
	}
	if service := w.ClientConfig.Service; service != nil {
		service.Port = cmp.Or(service.Port, new(int32(443)))
	}
	for i := range w.Rules {
		w.Rules[i].Scope = cmp.Or(w.Rules[i].Scope, new(registrationv1.AllScopes))
	}
}

// warn tells the writer of webhooks that are valid but that no call can reach.
func warn(ctx context.Context, c *Configuration) {
	for i := range c.Webhooks {
		if err := Endpoint(&c.Webhooks[i]).Callable(); err != nil {
			request.Warn(ctx, fmt.Sprintf("webhooks[%d].clientConfig: %v", i, err))
		}
	}
}
