package images

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/installers/openshift/internal/imagestream"
	"github.com/outrigger-project/outrigger/installers/openshift/internal/kit"
)

// registry is the default registry's address, which may depend on Services.
type registry struct {
	pattern  string
	services []string
}

func parseRegistry(setting string) (registry, error) {
	r := registry{pattern: strings.TrimSpace(setting)}
	if r.pattern == "" {
		r.pattern = "${DOCKER_REGISTRY_SERVICE_HOST}:${DOCKER_REGISTRY_SERVICE_PORT}"
	}
	sample := os.Expand(r.pattern, func(variable string) string {
		name, _ := serviceOf(variable)
		if len(validation.IsDNS1123Label(name)) > 0 {
			return "?"
		}
		if !slices.Contains(r.services, name) {
			r.services = append(r.services, name)
		}
		return "1"
	})
	if checkPullSpec(nil, sample) != nil || strings.ContainsAny(sample, "/@") || strings.Count(r.pattern, "{") != strings.Count(r.pattern, "}") {
		return r, fmt.Errorf("the default registry %q is not HOST[:PORT], in which ${NAME_SERVICE_HOST} and ${NAME_SERVICE_PORT} may stand for a Service's", setting)
	}
	return r, nil
}

// serviceOf reads a variable such as DOCKER_REGISTRY_SERVICE_PORT.
func serviceOf(variable string) (name string, port bool) {
	name, host := strings.CutSuffix(variable, "_SERVICE_HOST")
	if !host {
		if name, port = strings.CutSuffix(variable, "_SERVICE_PORT"); !port {
			return "", false
		}
	}
	return strings.ToLower(strings.ReplaceAll(name, "_", "-")), port
}

// address returns "" while a Service that it needs is missing or has no address.
func (r registry) address(ctx context.Context, c *installers.Client) (string, error) {
	specs := map[string]corev1.ServiceSpec{}
	for _, name := range r.services {
		service, err := installers.ClientFor[corev1.Service](c, "v1", "services").In(metav1.NamespaceDefault).Get(ctx, name)
		switch {
		case apierrors.IsNotFound(err):
			return "", nil
		case err != nil:
			return "", fmt.Errorf("look up the default registry: %w", err)
		case service.Spec.ClusterIP == "" || service.Spec.ClusterIP == corev1.ClusterIPNone || len(service.Spec.Ports) == 0:
			return "", nil
		}
		specs[name] = service.Spec
	}
	return os.Expand(r.pattern, func(variable string) string {
		name, port := serviceOf(variable)
		switch spec := specs[name]; {
		case port:
			return strconv.Itoa(int(spec.Ports[0].Port))
		case strings.Contains(spec.ClusterIP, ":"):
			return "[" + spec.ClusterIP + "]"
		default:
			return spec.ClusterIP
		}
	}), nil
}

// repositoryOf returns what a stream's status.dockerImageRepository should be.
func repositoryOf(address string, s *imagestream.ImageStream) string {
	if address == "" {
		return s.Spec.DockerImageRepository
	}
	return address + "/" + s.Namespace + "/" + s.Name
}

// streamChanged matters at start-up, when the setting may be another.
func (a *area) streamChanged(ctx context.Context, namespace, name string) error {
	stream, err := a.streams(namespace).Get(ctx, name)
	if err != nil {
		return kit.IgnoreNotFound(err)
	}
	address, err := a.registry.address(ctx, a.client)
	if err != nil {
		return err
	}
	return a.relocate(ctx, address, stream)
}

func (a *area) serviceChanged(ctx context.Context, _, name string) error {
	if !slices.Contains(a.registry.services, name) {
		return nil
	}
	address, err := a.registry.address(ctx, a.client)
	if err != nil {
		return err
	}
	for stream, err := range a.streams("").List(ctx) {
		if err == nil {
			err = a.relocate(ctx, address, stream)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// relocate has the Default hook, which runs on any write, renew a stale repository.
func (a *area) relocate(ctx context.Context, address string, s *imagestream.ImageStream) error {
	if s.Status.DockerImageRepository == repositoryOf(address, s) {
		return nil
	}
	_, err := a.streams(s.Namespace).Patch(ctx, s.Name, types.MergePatchType, []byte("{}"))
	return kit.IgnoreNotFound(err)
}
