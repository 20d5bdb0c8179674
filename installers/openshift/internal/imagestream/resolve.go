package imagestream

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/installers/openshift/internal/kit"
)

// Client returns a client for image streams.
func Client(c *installers.Client) installers.ResourceClient[ImageStream] {
	return installers.ClientFor[ImageStream](c, APIVersion, "imagestreams")
}

// StreamOf returns the stream that a reference made in namespace points into.
// Its name is empty for a DockerImage.
func StreamOf(namespace string, ref corev1.ObjectReference) (streamNamespace, stream string) {
	switch ref.Kind {
	case KindTag, "":
		stream, _, _ = strings.Cut(ref.Name, ":")
	case KindImage:
		stream, _, _ = strings.Cut(ref.Name, "@")
	}
	return cmp.Or(ref.Namespace, namespace), stream
}

// Resolve returns the pull spec of a reference that an object in namespace makes.
// An empty kind is ImageStreamTag. The error is NotFound if the stream, the tag
// or the image is missing.
//
// c's rights must not show one namespace another's images. So a reference that
// leaves namespace is Forbidden unless the service account that would pull the
// image may do so, or the sender of the request that ctx belongs to may.
func Resolve(ctx context.Context, c *installers.Client, namespace, serviceAccount string, ref corev1.ObjectReference) (string, error) {
	if ref.Kind == KindDockerImage {
		return ref.Name, nil
	}
	source, name := StreamOf(namespace, ref)
	if name == "" {
		return "", apierrors.NewBadRequest(fmt.Sprintf("%s %q names no image; use an ImageStreamTag, an ImageStreamImage or a DockerImage", ref.Kind, ref.Name))
	}
	if source != namespace {
		err := MayPull(ctx, c, accountOf(namespace, serviceAccount), source, name)
		if caller := request.UserFrom(ctx); apierrors.IsForbidden(err) && caller != nil && MayPull(ctx, c, caller, source, name) == nil {
			err = nil
		}
		if err != nil {
			return "", err
		}
	}
	stream, err := Client(c).In(source).Get(ctx, name)
	if err != nil {
		return "", err
	}
	if ref.Kind != KindImage {
		_, tag, _ := strings.Cut(ref.Name, ":")
		return stream.PullSpec(cmp.Or(tag, DefaultTag))
	}
	_, digest, _ := strings.Cut(ref.Name, "@")
	event, err := stream.FindImage(digest)
	return event.DockerImageReference, err
}

// MayPull returns a Forbidden error unless user may use a stream's images.
func MayPull(ctx context.Context, c *installers.Client, user *request.User, namespace, stream string) error {
	allowed, err := kit.May(ctx, c, user, authorizationv1.ResourceAttributes{
		Verb: "get", Group: Group, Resource: "imagestreams", Subresource: "layers", Namespace: namespace, Name: stream,
	})
	if err != nil {
		return err
	}
	if !allowed {
		return apierrors.NewForbidden(schema.GroupResource{Group: Group, Resource: "imagestreams"}, stream,
			fmt.Errorf("%s cannot get imagestreams/layers in the namespace %q; the role system:image-puller there allows it", user.Name, namespace))
	}
	return nil
}

func accountOf(namespace, name string) *request.User {
	return &request.User{
		Name:   "system:serviceaccount:" + namespace + ":" + cmp.Or(name, "default"),
		Groups: []string{"system:serviceaccounts", "system:serviceaccounts:" + namespace, request.GroupAuthenticated},
	}
}

// PullSpec returns what to pull for a tag, or NotFound.
func (s *ImageStream) PullSpec(tag string) (string, error) {
	newest := s.Newest(tag)
	if newest == nil || newest.DockerImageReference == "" {
		return "", apierrors.NewNotFound(schema.GroupResource{Group: Group, Resource: "imagestreamtags"}, s.Name+":"+tag)
	}
	if spec := s.SpecTag(tag); spec != nil && spec.ReferencePolicy.Type == PolicyLocal && newest.Image != "" && s.Status.DockerImageRepository != "" {
		return s.Status.DockerImageRepository + "@" + newest.Image, nil
	}
	return newest.DockerImageReference, nil
}

// FindImage returns the event of the one image in the stream's history whose
// digest starts with prefix, in which the algorithm may be left out.
func (s *ImageStream) FindImage(prefix string) (found Event, err error) {
	for _, history := range s.Status.Tags {
		for _, event := range history.Items {
			_, hex, _ := strings.Cut(event.Image, ":")
			switch {
			case prefix == "" || event.Image == found.Image:
			case event.Image == prefix:
				return event, nil
			case !strings.HasPrefix(event.Image, prefix) && !strings.HasPrefix(hex, prefix):
			case found.Image != "":
				err = apierrors.NewBadRequest(fmt.Sprintf("several images of %s start with %q; give more of the digest", s.Name, prefix))
			default:
				found = event
			}
		}
	}
	if found.Image == "" {
		err = apierrors.NewNotFound(schema.GroupResource{Group: Group, Resource: "imagestreamimages"}, s.Name+"@"+prefix)
	}
	if err != nil {
		return Event{}, err
	}
	return found, nil
}
