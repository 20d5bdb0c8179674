package images

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/installers/openshift/internal/imagestream"
	"github.com/outrigger-project/outrigger/installers/openshift/internal/kit"
	"github.com/outrigger-project/outrigger/installers/openshift/internal/retry"
)

type streamTag struct {
	_                 struct{} `doc:"One tag of an image stream, with its image. Its name is STREAM:TAG."`
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Tag          *imagestream.SpecTag     `json:"tag,omitempty" doc:"The tag in the stream's spec. One that was only pushed has none."`
	Generation   int64                    `json:"generation" default:"0"`
	LookupPolicy imagestream.LookupPolicy `json:"lookupPolicy" default:"{}"`
	Conditions   []imagestream.Condition  `json:"conditions,omitempty"`
	Image        image                    `json:"image,omitzero"`
}

// shownTag is a streamTag as replies have it, in which a missing tag is null.
type shownTag struct {
	streamTag
	Tag *imagestream.SpecTag `json:"tag"`
}

func tagsResource() schema.GroupResource {
	return schema.GroupResource{Group: imagestream.Group, Resource: "imagestreamtags"}
}

func (a *area) tagResource() installers.Resource {
	r := kit.Kind[streamTag]{
		Group: "image", Name: "ImageStreamTag", Namespaced: true, ShortNames: []string{"istag"}, NameRule: installers.PathSegment,
		Columns: []installers.Column{
			{Name: "Image Reference", Type: "string", JSONPath: ".image.dockerImageReference", Description: "Where the image can be pulled from."},
			updatedColumn(),
		},
	}.Virtual(installers.Storage{
		Get: kit.Get(a.getTag), List: kit.List(a.listTags), Create: kit.Write(a.createTag), Update: kit.Write(a.updateTag), Delete: a.deleteTag,
	})
	r.Conventions.CreateOnUpdate = true
	return r
}

// streamOfTag returns the stream and the tag that a request names.
func (a *area) streamOfTag(ctx context.Context, req installers.Request) (*imagestream.ImageStream, string, error) {
	name, tag, _ := strings.Cut(req.Name, ":")
	if name == "" || tag == "" {
		return nil, "", apierrors.NewBadRequest(fmt.Sprintf("the name of an ImageStreamTag has the form STREAM:TAG, unlike %q", req.Name))
	}
	stream, err := a.streams(req.Namespace).Get(ctx, name)
	if apierrors.IsNotFound(err) {
		return &imagestream.ImageStream{ObjectMeta: metav1.ObjectMeta{Name: name, Namespace: req.Namespace}}, tag, nil
	}
	return stream, tag, err
}

// view returns a tag with its image, which is empty if there is none.
func (a *area) view(ctx context.Context, s *imagestream.ImageStream, tag string) (*shownTag, error) {
	out := &shownTag{Tag: s.SpecTag(tag)}
	out.ObjectMeta = metav1.ObjectMeta{Name: s.Name + ":" + tag, Namespace: s.Namespace, UID: s.UID, ResourceVersion: s.ResourceVersion, Labels: s.Labels}
	out.LookupPolicy = s.Spec.LookupPolicy
	if out.Tag != nil {
		out.Annotations = out.Tag.Annotations
	}
	if h := s.History(tag); h != nil {
		out.Conditions = h.Conditions
	}
	newest := s.Newest(tag)
	if newest == nil || newest.Image == "" {
		return out, nil
	}
	out.Generation, out.CreationTimestamp = newest.Generation, newest.Created
	event := *newest
	event.DockerImageReference, _ = s.PullSpec(tag) // it has one
	var err error
	if out.Image, err = a.imageOf(ctx, event); err != nil {
		return out, kit.IgnoreNotFound(err)
	}
	for key, value := range out.Annotations { // oc describe shows only the image's
		metav1.SetMetaDataAnnotation(&out.Image.ObjectMeta, key, value)
	}
	return out, nil
}

func (a *area) getTag(ctx context.Context, req installers.Request) (*shownTag, error) {
	stream, tag, err := a.streamOfTag(ctx, req)
	if err != nil {
		return nil, err
	}
	out, err := a.view(ctx, stream, tag)
	if err == nil && out.Image.Name == "" {
		return nil, apierrors.NewNotFound(tagsResource(), req.Name)
	}
	return out, err
}

func (a *area) listTags(ctx context.Context, req installers.Request) (tags []shownTag, _ string, _ error) {
	for stream, err := range a.streams(req.Namespace).List(ctx) {
		if err != nil {
			return nil, "", err
		}
		for _, h := range stream.Status.Tags {
			tag, err := a.view(ctx, stream, h.Tag)
			if err != nil {
				return nil, "", err
			}
			if tag.Image.Name != "" {
				tags = append(tags, *tag)
			}
		}
	}
	return tags, "", nil
}

func (a *area) createTag(ctx context.Context, req installers.Request, in *streamTag) (*shownTag, error) {
	return a.writeTag(ctx, req, in, func(s *imagestream.ImageStream, tag string) error {
		if s.SpecTag(tag) != nil {
			return apierrors.NewAlreadyExists(tagsResource(), req.Name)
		}
		if s.UID != "" {
			return nil
		}
		s.Labels, s.Spec.LookupPolicy = in.Labels, in.LookupPolicy
		if allowed, err := a.callerMay(ctx, "create", "imagestreams", s.Namespace, ""); allowed || err != nil {
			return err
		}
		return apierrors.NewForbidden(tagsResource(), req.Name, fmt.Errorf("there is no image stream %s, and you may not create one", s.Name))
	})
}

func (a *area) updateTag(ctx context.Context, req installers.Request, in *streamTag) (*shownTag, error) {
	return a.writeTag(ctx, req, in, func(s *imagestream.ImageStream, tag string) error {
		if s.SpecTag(tag) == nil && s.History(tag) == nil {
			return apierrors.NewNotFound(tagsResource(), req.Name) // the server then creates it
		}
		if in.ResourceVersion != "" && in.ResourceVersion != s.ResourceVersion {
			return retry.Final(apierrors.NewConflict(tagsResource(), req.Name, errors.New("the stream has changed; read the tag again and retry")))
		}
		return nil
	})
}

// writeTag puts a tag into its stream's spec, if admit has nothing against it.
func (a *area) writeTag(ctx context.Context, req installers.Request, in *streamTag, admit func(*imagestream.ImageStream, string) error) (*shownTag, error) {
	var stream *imagestream.ImageStream
	var tag string
	err := retry.OnConflict(ctx, func() (err error) {
		if stream, tag, err = a.streamOfTag(ctx, req); err != nil {
			return err
		}
		if err := admit(stream, tag); err != nil {
			return err
		}
		if err := a.putTag(ctx, stream, tag, in); err != nil {
			return err
		}
		if stream.UID != "" {
			stream, err = a.streams(req.Namespace).Update(ctx, stream)
		} else if stream, err = a.streams(req.Namespace).Create(ctx, stream); apierrors.IsAlreadyExists(err) {
			return apierrors.NewConflict(tagsResource(), req.Name, err)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return a.view(ctx, stream, tag)
}

func (a *area) putTag(ctx context.Context, s *imagestream.ImageStream, tag string, in *streamTag) error {
	var was imagestream.SpecTag
	slot := s.SpecTag(tag)
	if slot != nil {
		was = *slot
	}
	next := was
	if in.Tag != nil {
		next = *in.Tag
	}
	// The annotations are there twice, and a patch changes just one of the two.
	if in.Tag == nil || !maps.Equal(in.Annotations, was.Annotations) && (len(in.Annotations) > 0 || maps.Equal(next.Annotations, was.Annotations)) {
		next.Annotations = in.Annotations
	}
	next.Name = tag

	errs := checkSpecTag(field.NewPath("tag"), &next)
	if in.Tag != nil && in.Tag.Name != "" && in.Tag.Name != tag {
		errs = append(errs, field.Invalid(field.NewPath("tag", "name"), in.Tag.Name, "must be the tag in metadata.name, or empty"))
	}
	if len(in.Labels) > 0 && !maps.Equal(in.Labels, s.Labels) {
		errs = append(errs, field.Forbidden(field.NewPath("metadata", "labels"), "they are the image stream's; change them there"))
	}
	if errs != nil {
		return errs.ToAggregate()
	}
	// The stream's own hook will see us, and not the caller.
	if needsResolving(&next, s) {
		warnOfImport(ctx, &next)
		if err := a.authorizeSource(ctx, s, &next); err != nil {
			return err
		}
	}
	if slot != nil {
		*slot = next
	} else {
		s.Spec.Tags = append(s.Spec.Tags, next)
	}
	return nil
}

// deleteTag takes two writes. If the second fails, the tag is still there to be deleted again.
func (a *area) deleteTag(ctx context.Context, req installers.Request) error {
	found := false
	return retry.OnConflict(ctx, func() error {
		stream, tag, err := a.streamOfTag(ctx, req)
		if err != nil {
			return err
		}
		if found = found || stream.SpecTag(tag) != nil || stream.History(tag) != nil; !found {
			return apierrors.NewNotFound(tagsResource(), req.Name)
		}
		if stream.SpecTag(tag) != nil {
			stream.Spec.Tags = slices.DeleteFunc(stream.Spec.Tags, func(t imagestream.SpecTag) bool { return t.Name == tag })
			if stream, err = a.streams(req.Namespace).Update(ctx, stream); err != nil {
				return err
			}
		}
		if stream.History(tag) != nil {
			stream.Status.Tags = slices.DeleteFunc(stream.Status.Tags, func(h imagestream.History) bool { return h.Tag == tag })
			_, err = a.streams(req.Namespace).UpdateStatus(ctx, stream)
		}
		return err
	})
}
