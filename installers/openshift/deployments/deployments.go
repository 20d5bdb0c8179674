// Package deployments serves OpenShift's DeploymentConfigs. It follows their
// triggers, and records each version as a ReplicationController. It runs no pods.
//
// It needs the package workloads beside it, and for image triggers the images area.
package deployments

import (
	"context"
	"net/http"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/installers/openshift/internal/imagestream"
	"github.com/outrigger-project/outrigger/installers/openshift/internal/kit"
	"github.com/outrigger-project/outrigger/installers/openshift/internal/retry"
)

const group = "apps"

// Config has no settings yet.
type Config struct {
	_ [0]func() // not comparable, so that it can gain any field
}

// New returns the installer of deployment configs, with their rollouts and rollbacks.
func New(Config) installers.APIInstaller {
	return installers.APIInstallFunc(install)
}

func install(_ context.Context, c *installers.Container) ([]string, error) {
	a := actions{c.Client}
	stored := configs().Stored(kit.Hooks[deploymentConfig]{Default: setDefaults, Validate: validate})
	stored.Conventions.StatusOnUpdate = true
	stored.Versions[0].Status = true
	stored.Versions[0].Scale = &installers.Scale{SpecReplicasPath: ".spec.replicas", StatusReplicasPath: ".status.replicas", LabelSelectorPath: ".spec.selector"}
	stored.Subresources = []installers.Subresource{
		rolloutRequests().Subresource("instantiate", installers.Storage{Create: kit.Write(a.instantiate), DryRun: true}),
		rollbacks().Subresource("rollback", installers.Storage{Create: kit.Write(a.rollBack), DryRun: true}),
		{Name: "log", Storage: installers.Storage{Connect: http.HandlerFunc(serveLog)}},
	}
	generated := kit.Kind[deploymentConfig]{Group: group, Name: "DeploymentConfig", Plural: "generatedeploymentconfigs", Namespaced: true, Columns: configs().Columns}.
		Virtual(installers.Storage{Get: kit.Get(a.generate)})
	generated.Singular = "generatedeploymentconfig"
	byController := rollbacks().Virtual(installers.Storage{Create: kit.Write(a.rollBackTo), DryRun: true})
	stored.MinRole, generated.MinRole, byController.MinRole = installers.RoleView, installers.RoleView, installers.RoleView

	k := &keeper{client: c.Client}
	c.Observers = append(c.Observers,
		installers.Observer{Name: "deployment configs", Resource: configs().GVR(), Changed: retry.Observing(k.configChanged)},
		installers.Observer{
			Name: "rollouts", Resource: corev1.SchemeGroupVersion.WithResource("replicationcontrollers"), LabelSelector: configLabel, Changed: retry.Observing(k.rolloutChanged),
		},
		installers.Observer{
			Name: "deployment triggers", Changed: retry.Observing(k.streamChanged),
			Resource: schema.GroupVersionResource{Group: imagestream.Group, Version: kit.Version, Resource: "imagestreams"},
		})
	return kit.Add(c, stored, generated, byController)
}

func configs() kit.Kind[deploymentConfig] {
	return kit.Kind[deploymentConfig]{
		Group: group, Name: "DeploymentConfig", ShortNames: []string{"dc"}, Categories: []string{"all"}, Namespaced: true,
		Columns: []installers.Column{
			{Name: "Revision", Type: "integer", JSONPath: ".status.latestVersion"},
			{Name: "Desired", Type: "integer", JSONPath: ".spec.replicas"},
			{Name: "Current", Type: "integer", JSONPath: ".status.updatedReplicas"},
			{Name: "Triggered By", Type: "string", Expression: `self.spec.triggers.filter(t, t.type == 'ConfigChange' || t.imageChangeParams.?automatic.orValue(false))
				.map(t, t.type == 'ConfigChange' ? 'config' : 'image(' + t.imageChangeParams.from.name + ')').join(',')`},
		},
	}
}

// serveLog refuses, since an empty log would pass for that of a quiet pod.
func serveLog(w http.ResponseWriter, _ *http.Request) {
	request.Fail(w, apierrors.NewBadRequest("there is no log, since this server runs no pods; oc rollout history and oc describe show what came of each rollout"))
}
