package images

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/installers/openshift/internal/imagestream"
	"github.com/outrigger-project/outrigger/installers/openshift/internal/kit"
)

// source is what a spec tag points at: a tag or a digest, in a stream.
type source struct{ namespace, stream, part string }

func (src source) isIn(s *imagestream.ImageStream) bool {
	return src.namespace == s.Namespace && src.stream == s.Name
}

func sourceOf(s *imagestream.ImageStream, tag *imagestream.SpecTag) source {
	stream, part, _ := cutSource(tag.From)
	return source{cmp.Or(tag.From.Namespace, s.Namespace), cmp.Or(stream, s.Name), part}
}

func cutSource(from *corev1.ObjectReference) (stream, part string, namesStream bool) {
	separator := ":"
	if from.Kind == imagestream.KindImage {
		separator = "@"
	}
	if stream, part, namesStream = strings.Cut(from.Name, separator); !namesStream {
		return "", from.Name, false
	}
	return stream, part, true
}

// needsResolving reports whether a write to old changes what a tag points at.
func needsResolving(tag *imagestream.SpecTag, old *imagestream.ImageStream) bool {
	was := old.SpecTag(tag.Name)
	// A later generation is ours, when the hook runs again after a mutating webhook.
	asked := tag.Generation != nil && (*tag.Generation == 0 || *tag.Generation > old.Generation)
	return was == nil || asked || was.Reference != tag.Reference || !ptr.Equal(was.From, tag.From)
}

// resolveTags records what each new or changed tag of the spec points at.
func (a *area) resolveTags(ctx context.Context, s, old *imagestream.ImageStream) error {
	// A changed tag changes the spec, so the server is about to count this generation.
	generation := old.Generation + 1
	var others, aliases []int
	for i := range s.Spec.Tags {
		tag := &s.Spec.Tags[i]
		switch {
		case !needsResolving(tag, old):
			tag.Generation = old.SpecTag(tag.Name).Generation
			continue
		case isAlias(s, tag):
			aliases = append(aliases, i)
		case tag.From != nil:
			others = append(others, i)
		}
		tag.Generation = &generation
	}
	for _, i := range slices.Concat(others, aliases) {
		tag := &s.Spec.Tags[i]
		warnOfImport(ctx, tag)
		event, err := a.eventFor(ctx, s, tag)
		if apierrors.IsNotFound(err) || apierrors.IsBadRequest(err) {
			return field.Invalid(field.NewPath("spec", "tags").Index(i).Child("from", "name"), tag.From.Name, err.Error())
		} else if err != nil {
			return err
		}
		if event != nil && record(s, tag.Name, imagestream.Event{DockerImageReference: event.DockerImageReference, Image: event.Image, Generation: generation}) {
			moveAliases(s, tag.Name, generation)
		}
	}
	return nil
}

// warnOfImport speaks up for a tag that oc would show as "importing" for ever.
func warnOfImport(ctx context.Context, tag *imagestream.SpecTag) {
	if tag.From != nil && tag.From.Kind == imagestream.KindDockerImage && !tag.Reference {
		request.Warn(ctx, fmt.Sprintf("the tag %s gets no image, since this server imports none; to use the name as it is, set reference: true (oc tag --reference)", tag.Name))
	}
}

// eventFor returns nil for a tag whose source has no image yet.
func (a *area) eventFor(ctx context.Context, s *imagestream.ImageStream, tag *imagestream.SpecTag) (*imagestream.Event, error) {
	if tag.From.Kind == imagestream.KindDockerImage {
		if !tag.Reference {
			return nil, nil
		}
		return &imagestream.Event{DockerImageReference: tag.From.Name}, nil
	}
	src := sourceOf(s, tag)
	if !src.isIn(s) {
		err := a.authorizeSource(ctx, s, tag)
		if err == nil {
			s, err = a.streams(src.namespace).Get(ctx, src.stream)
		}
		if err != nil {
			return nil, err
		}
	}
	if tag.From.Kind == imagestream.KindTag {
		return s.Newest(src.part), nil
	}
	event, err := s.FindImage(src.part)
	return &event, err
}

// authorizeSource refuses a tag that would copy from a stream that the caller may not use.
func (a *area) authorizeSource(ctx context.Context, s *imagestream.ImageStream, tag *imagestream.SpecTag) error {
	if tag.From == nil || tag.From.Kind == imagestream.KindDockerImage {
		return nil
	}
	src := sourceOf(s, tag)
	if src.isIn(s) {
		return nil
	}
	if src.namespace == s.Namespace {
		if allowed, err := a.callerMay(ctx, "get", "imagestreams", src.namespace, src.stream); allowed || err != nil {
			return err
		}
	}
	caller := request.UserFrom(ctx)
	if caller == nil {
		return fmt.Errorf("tag %s of %s was changed outside any request", tag.Name, s.Name)
	}
	return imagestream.MayPull(ctx, a.client, caller, src.namespace, src.stream)
}

func (a *area) callerMay(ctx context.Context, verb, resource, namespace, name string) (bool, error) {
	return kit.CallerMay(ctx, a.client, authorizationv1.ResourceAttributes{
		Verb: verb, Group: imagestream.Group, Resource: resource, Namespace: namespace, Name: name,
	})
}
