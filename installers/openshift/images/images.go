// Package images serves OpenShift's images and image streams. It keeps the record
// of which tag names which image, and contacts no registry.
package images

import (
	"context"

	corev1 "k8s.io/api/core/v1"

	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/installers/openshift/internal/imagestream"
	"github.com/outrigger-project/outrigger/installers/openshift/internal/kit"
)

// Config holds the settings of images. The zero value works.
type Config struct {
	_ [0]func() // not comparable, so that it can gain any field

	// DefaultRegistry is the HOST[:PORT] of the registry that holds every stream's
	// images. ${NAME_SERVICE_HOST} and ${NAME_SERVICE_PORT} in it stand for the
	// address of a Service in the namespace default. If it is empty, the Service
	// docker-registry there is the registry, while it exists.
	DefaultRegistry string
}

// Validate reports a setting that New's installer would refuse.
func (cfg Config) Validate() error {
	_, err := parseRegistry(cfg.DefaultRegistry)
	return err
}

// New returns the installer of images, image streams and their views.
func New(cfg Config) installers.APIInstaller {
	return installers.APIInstallFunc(func(_ context.Context, c *installers.Container) ([]string, error) {
		registry, err := parseRegistry(cfg.DefaultRegistry)
		if err != nil {
			return nil, err
		}
		a := &area{client: c.Client, registry: registry}
		c.Observers = append(c.Observers, installers.Observer{Name: "image-repositories", Resource: streamKind().GVR(), Changed: a.streamChanged})
		if len(registry.services) > 0 {
			c.Observers = append(c.Observers, installers.Observer{
				Name: "image-registry", Resource: corev1.SchemeGroupVersion.WithResource("services"), Namespace: corev1.NamespaceDefault, Changed: a.serviceChanged,
			})
		}
		return kit.Add(c, imageResource(), a.streamImageResource(), a.mappingResource(), a.streamResource(), a.tagResource())
	})
}

// area is what the resources' functions share.
type area struct {
	client   *installers.Client
	registry registry
}

func (a *area) streams(namespace string) installers.ResourceClient[imagestream.ImageStream] {
	return imagestream.Client(a.client).In(namespace)
}

func (a *area) images() installers.ResourceClient[image] { return imageKind().Client(a.client) }
