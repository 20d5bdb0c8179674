package images

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"

	apiequality "k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/installers/openshift/internal/imagestream"
	"github.com/outrigger-project/outrigger/installers/openshift/internal/kit"
	"github.com/outrigger-project/outrigger/installers/openshift/internal/retry"
)

type mapping struct {
	_                 struct{} `doc:"Publishes an image under a tag of the stream whose name it has."`
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Image image  `json:"image"`
	Tag   string `json:"tag,omitempty" doc:"The default is latest."`
}

func (a *area) mappingResource() installers.Resource {
	return kit.Kind[mapping]{Group: "image", Name: "ImageStreamMapping", Namespaced: true}.Virtual(installers.Storage{Create: kit.Write(a.publish)})
}

func (a *area) publish(ctx context.Context, req installers.Request, m *mapping) (*mapping, error) {
	tag, path := cmp.Or(m.Tag, imagestream.DefaultTag), field.NewPath("image")
	errs := slices.Concat(
		checkTag(field.NewPath("tag"), tag),
		checkDigest(path.Child("metadata", "name"), m.Image.Name),
		checkPullSpec(path.Child("dockerImageReference"), m.Image.Reference),
	)
	if m.Name == "" {
		errs = append(errs, field.Required(field.NewPath("metadata", "name"), "name the image stream"))
	}
	if errs != nil {
		return nil, errs.ToAggregate()
	}
	streams := a.streams(req.Namespace)
	if _, err := streams.Get(ctx, m.Name); err != nil {
		return nil, err
	}
	if err := a.addImage(ctx, req.Namespace, m.Image); err != nil {
		return nil, err
	}
	err := retry.OnConflict(ctx, func() error {
		stream, err := streams.Get(ctx, m.Name)
		if err != nil {
			return err
		}
		record(stream, tag, imagestream.Event{DockerImageReference: m.Image.Reference, Image: m.Image.Name, Generation: stream.Generation})
		_, err = streams.UpdateStatus(ctx, stream) // its hook moves the aliases
		return err
	})
	if err != nil {
		return nil, err
	}
	return nil, installers.SuccessStatus(http.StatusCreated, "")
}

// addImage creates an Image, or makes sure that the caller learns nothing new by
// putting the one that exists into a stream: a digest alone is no secret.
func (a *area) addImage(ctx context.Context, namespace string, img image) error {
	// Owners and finalizers would give the caller a hold on what others share.
	img.TypeMeta = imageKind().TypeMeta()
	img.ObjectMeta = metav1.ObjectMeta{Name: img.Name, Labels: img.Labels, Annotations: img.Annotations}
	if _, err := a.images().Create(ctx, &img); !apierrors.IsAlreadyExists(err) {
		return err
	}
	stored, err := a.images().Get(ctx, img.Name)
	if err != nil {
		return err
	}
	if apiequality.Semantic.DeepEqual(stored.Metadata, img.Metadata) && slices.Equal(stored.Layers, img.Layers) && slices.Equal(stored.Manifests, img.Manifests) {
		return nil
	}
	for stream, err := range a.streams(namespace).List(ctx) {
		if err != nil {
			return err
		}
		if event, _ := stream.FindImage(img.Name); event.Image == img.Name {
			return nil
		}
	}
	if allowed, err := a.callerMay(ctx, "get", "images", "", img.Name); allowed || err != nil {
		return err
	}
	return apierrors.NewForbidden(imageKind().GVR().GroupResource(), img.Name,
		errors.New("it exists with other metadata or layers; send the same, or tag it from a stream that you may pull from"))
}
