package kube

import (
	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/internal/native"
	"github.com/outrigger-project/outrigger/internal/native/column"
	"github.com/outrigger-project/outrigger/internal/native/review"
)

func leases() installers.Resource {
	return installers.Resource{
		Group: coordinationv1.GroupName, Kind: "Lease", Plural: "leases", Namespaced: true,
		Conventions: installers.Conventions{CreateOnUpdate: true, StrategicMerge: true, NoGeneration: true},
		Versions: []installers.Version{{
			Name: "v1", Format: native.Format[coordinationv1.Lease](),
			Columns: []installers.Column{column.Text("Holder", "Who holds the lease.", "spec", "holderIdentity"), column.Age()},
		}},
		Hooks: installers.Hooks{Default: native.Default(defaultLease), Validate: review.Hook(validateLease)},
	}
}

// defaultLease drops the fields of coordinated leader election, which is how
// Kubernetes shows that the feature is off.
func defaultLease(lease, _ *coordinationv1.Lease) {
	lease.Spec.Strategy, lease.Spec.PreferredHolder = nil, nil
}

func validateLease(r *review.Report, lease, _ *coordinationv1.Lease) {
	if seconds := lease.Spec.LeaseDurationSeconds; seconds != nil && *seconds <= 0 {
		r.Invalid(field.NewPath("spec", "leaseDurationSeconds"), *seconds, "must be greater than 0")
	}
	if count := lease.Spec.LeaseTransitions; count != nil && *count < 0 {
		r.Invalid(field.NewPath("spec", "leaseTransitions"), *count, "must not be negative")
	}
}
