package kube

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/internal/native"
	"github.com/outrigger-project/outrigger/internal/native/column"
	"github.com/outrigger-project/outrigger/internal/native/review"
)

func serviceAccounts() installers.Resource {
	return installers.Resource{
		Kind: "ServiceAccount", Plural: "serviceaccounts", ShortNames: []string{"sa"}, Namespaced: true,
		Conventions: installers.Conventions{UnconditionalUpdate: true, StrategicMerge: true, ReturnDeleted: true, NoGeneration: true},
		Versions: []installers.Version{{
			Name: "v1", Format: native.Format[corev1.ServiceAccount](),
			Columns: []installers.Column{column.Count("Secrets", "The number of secrets listed.", "secrets"), column.Age()},
		}},
		Hooks: installers.Hooks{
			Default: native.Default(defaultServiceAccount),
			// There is nothing to check beyond what all built-in kinds share.
			Validate: review.Hook(func(_ *review.Report, _, _ *corev1.ServiceAccount) {}),
		},
	}
}

// defaultServiceAccount keeps only the secrets' names, so that none can point
// into another namespace.
func defaultServiceAccount(account, _ *corev1.ServiceAccount) {
	for i, secret := range account.Secrets {
		account.Secrets[i] = corev1.ObjectReference{Name: secret.Name}
	}
}
