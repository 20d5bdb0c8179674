// Package workloads installs the kinds with which Kubernetes describes what to
// run: Pod, ReplicationController, Node, PersistentVolume, PersistentVolumeClaim,
// LimitRange, and those of apps, autoscaling, batch and networking.k8s.io.
//
// They are defaulted, validated, stored and printed. Nothing acts on them: that
// is left to an agent, or to a test.
package workloads

import (
	"context"
	"path"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/internal/native/review"
)

// Config has no settings yet.
type Config struct {
	_ [0]func() // not comparable, so that it can gain any field
}

// New returns the installer of all these kinds. It runs only in the server's process,
// and not as a plugin.
func New(Config) installers.APIInstaller {
	return installers.APIInstallFunc(install)
}

func install(_ context.Context, c *installers.Container) ([]string, error) {
	resources := []installers.Resource{
		pods(), replicationControllers(), nodes(), persistentVolumes(), claims(), limitRanges(),
		deployments(), replicaSets(), statefulSets(), daemonSets(), controllerRevisions(),
		autoscalers(), jobs(), cronJobs(),
		ingresses(), ingressClasses(), networkPolicies(), ipAddresses(), serviceCIDRs(),
	}
	c.Resources = append(c.Resources, resources...)

	var lines []string
	for _, r := range resources {
		root := "/apis"
		if r.Group == "" {
			root = "/api"
		}
		lines = append(lines, "workloads, which nothing here runs, at "+path.Join(root, r.Group, r.Versions[0].Name))
	}
	return slices.Compact(lines), nil
}

// DefaultPodTemplate fills in what a Deployment's template would get, for a kind
// of your own that holds one.
func DefaultPodTemplate(template *corev1.PodTemplateSpec) { defaultPodSpec(&template.Spec) }

// ValidatePodTemplate returns what a Deployment would refuse in template, which
// has its defaults and lies at path.
func ValidatePodTemplate(template *corev1.PodTemplateSpec, path *field.Path) field.ErrorList {
	var r review.Report
	validateLastingTemplate(&r, path, template)
	return r.Errors()
}

// usual returns the conventions that most of these kinds follow.
func usual() installers.Conventions {
	return installers.Conventions{UnconditionalUpdate: true, StrategicMerge: true}
}

// inAll is the category of kubectl get all.
func inAll() []string { return []string{"all"} }
