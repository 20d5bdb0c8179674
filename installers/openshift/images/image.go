package images

import (
	"cmp"
	"context"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/installers/openshift/internal/imagestream"
	"github.com/outrigger-project/outrigger/installers/openshift/internal/kit"
)

type image struct {
	_                 struct{} `doc:"What is known of one container image. Its name is its digest."`
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Reference         string           `json:"dockerImageReference,omitempty" doc:"Where the image can be pulled from."`
	Metadata          map[string]any   `json:"dockerImageMetadata,omitzero" doc:"Its configuration, size and architecture."`
	MetadataVersion   string           `json:"dockerImageMetadataVersion,omitempty"`
	Layers            []layer          `json:"dockerImageLayers,omitempty"`
	Manifest          string           `json:"dockerImageManifest,omitempty"`
	ManifestMediaType string           `json:"dockerImageManifestMediaType,omitempty"`
	Manifests         []platform       `json:"dockerImageManifests,omitempty" doc:"The images that a manifest list holds."`
	Config            string           `json:"dockerImageConfig,omitempty"`
	Signatures        []map[string]any `json:"signatures,omitempty" patchStrategy:"merge" patchMergeKey:"name"`
	DockerSignatures  [][]byte         `json:"dockerImageSignatures,omitempty"`
}

type layer struct {
	Name      string `json:"name"`
	Size      int64  `json:"size" default:"0"`
	MediaType string `json:"mediaType,omitempty"`
}

type platform struct {
	Digest       string `json:"digest"`
	MediaType    string `json:"mediaType,omitempty"`
	ManifestSize int64  `json:"manifestSize,omitempty"`
	Architecture string `json:"architecture,omitempty"`
	OS           string `json:"os,omitempty"`
	Variant      string `json:"variant,omitempty"`
}

func imageKind() kit.Kind[image] {
	return kit.Kind[image]{Group: "image", Name: "Image", NameRule: installers.PathSegment, Columns: []installers.Column{
		{Name: "Image Reference", Type: "string", JSONPath: ".dockerImageReference", Description: "Where the image can be pulled from."},
	}}
}

func imageResource() installers.Resource {
	return imageKind().Stored(kit.Hooks[image]{Default: defaultImage, Validate: func(_ context.Context, img, _ *image) error {
		return checkPullSpec(field.NewPath("dockerImageReference"), img.Reference).ToAggregate()
	}})
}

func defaultImage(_ context.Context, img, _ *image) error {
	if img.Metadata == nil {
		img.Metadata = map[string]any{} // oc cannot describe an image without
	}
	img.MetadataVersion = cmp.Or(img.MetadataVersion, "1.0")
	return nil
}

// imageOf returns an event's image as the members of a project see it. The
// reference is the event's, since the Image's own may name another's project.
func (a *area) imageOf(ctx context.Context, event imagestream.Event) (image, error) {
	img, err := a.images().Get(ctx, event.Image)
	if err != nil {
		return image{}, err
	}
	img.Reference, img.Manifest, img.Config, img.ManagedFields = event.DockerImageReference, "", "", nil
	return *img, nil
}

type streamImage struct {
	_                 struct{} `doc:"An image in the history of a stream. Its name is STREAM@DIGEST."`
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Image image `json:"image"`
}

func (a *area) streamImageResource() installers.Resource {
	return kit.Kind[streamImage]{
		Group: "image", Name: "ImageStreamImage", Namespaced: true, ShortNames: []string{"isimage"}, NameRule: installers.PathSegment,
		Columns: []installers.Column{updatedColumn()},
	}.Virtual(installers.Storage{Get: kit.Get(a.getStreamImage)})
}

func updatedColumn() installers.Column {
	return installers.Column{Name: "Updated", Type: "date", JSONPath: ".metadata.creationTimestamp", Description: "The time since the image was tagged."}
}

func (a *area) getStreamImage(ctx context.Context, req installers.Request) (*streamImage, error) {
	name, digest, _ := strings.Cut(req.Name, "@")
	if name == "" || digest == "" {
		return nil, apierrors.NewBadRequest("the name of an ImageStreamImage has the form STREAM@DIGEST")
	}
	stream, err := a.streams(req.Namespace).Get(ctx, name)
	if err != nil {
		return nil, err
	}
	event, err := stream.FindImage(digest)
	if err != nil {
		return nil, err
	}
	img, err := a.imageOf(ctx, event)
	return &streamImage{ObjectMeta: metav1.ObjectMeta{Name: req.Name, Namespace: req.Namespace, CreationTimestamp: event.Created}, Image: img}, err
}
