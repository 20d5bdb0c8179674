package images

import (
	"cmp"
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/installers/openshift/internal/imagestream"
	"github.com/outrigger-project/outrigger/installers/openshift/internal/kit"
)

// maxSpecTags bounds the work of resolving them within one write.
const maxSpecTags = 500

func streamKind() kit.Kind[imagestream.ImageStream] {
	const filled = `self.status.tags.filter(t, has(t.items))`
	return kit.Kind[imagestream.ImageStream]{
		Group: "image", Namespaced: true, ShortNames: []string{"is"}, Categories: []string{"all"},
		Columns: []installers.Column{
			{Name: "Image Repository", Type: "string", JSONPath: ".status.dockerImageRepository", Description: "Where the images are pushed and pulled."},
			{Name: "Tags", Type: "string", Expression: `self.status.tags.map(t, t.tag).join(',')`, Description: "The tags that have a history."},
			{
				Name: "Updated", Type: "date", Description: "The time since a tag last moved.",
				Expression: `timestamp(` + filled + `.map(t, string(t.items[0].created)).sort().reverse()[0])`,
			},
		},
	}
}

func (a *area) streamResource() installers.Resource {
	r := streamKind().Stored(kit.Hooks[imagestream.ImageStream]{Default: a.settleStream})
	r.Versions[0].Status = true
	return r
}

// settleStream brings the status in line with what a write has changed. It also
// validates, since it could not resolve a tag that is malformed.
func (a *area) settleStream(ctx context.Context, s, old *imagestream.ImageStream) error {
	if old == nil {
		old = &imagestream.ImageStream{}
	}
	address, err := a.registry.address(ctx, a.client)
	if err != nil {
		return err
	}
	s.Status.DockerImageRepository = repositoryOf(address, s)
	if info := request.From(ctx); info != nil && info.Subresource == "status" {
		return settleStatus(s, old)
	}
	for i := range s.Spec.Tags {
		policy := &s.Spec.Tags[i].ReferencePolicy
		policy.Type = cmp.Or(policy.Type, imagestream.PolicySource)
	}
	if errs := checkSpec(&s.Spec); errs != nil {
		return errs.ToAggregate()
	}
	return a.resolveTags(ctx, s, old)
}

func settleStatus(s, old *imagestream.ImageStream) error {
	if errs := checkStatus(&s.Status); errs != nil {
		return errs.ToAggregate()
	}
	for _, h := range slices.Clone(s.Status.Tags) {
		if len(h.Items) > 0 && !sameImage(&h.Items[0], old.Newest(h.Tag)) {
			moveAliases(s, h.Tag, s.Generation)
		}
	}
	return nil
}

func checkSpec(spec *imagestream.Spec) (errs field.ErrorList) {
	path := field.NewPath("spec")
	if len(spec.Tags) > maxSpecTags {
		return field.ErrorList{field.TooMany(path.Child("tags"), len(spec.Tags), maxSpecTags)}
	}
	if spec.DockerImageRepository != "" {
		errs = checkRepository(path.Child("dockerImageRepository"), spec.DockerImageRepository)
	}
	seen := map[string]bool{}
	for i := range spec.Tags {
		tag, path := &spec.Tags[i], path.Child("tags").Index(i)
		if seen[tag.Name] {
			errs = append(errs, field.Duplicate(path.Child("name"), tag.Name))
		}
		seen[tag.Name] = true
		errs = append(errs, checkSpecTag(path, tag)...)
	}
	return errs
}

func checkSpecTag(path *field.Path, tag *imagestream.SpecTag) field.ErrorList {
	errs := checkTag(path.Child("name"), tag.Name)
	policies := []string{imagestream.PolicySource, imagestream.PolicyLocal}
	if policy := tag.ReferencePolicy.Type; policy != "" && !slices.Contains(policies, policy) {
		errs = append(errs, field.NotSupported(path.Child("referencePolicy", "type"), policy, policies))
	}
	from, path := tag.From, path.Child("from")
	if from == nil {
		return errs
	}
	if from.Namespace != "" && len(validation.IsDNS1123Label(from.Namespace)) > 0 {
		errs = append(errs, field.Invalid(path.Child("namespace"), from.Namespace, "must be the name of a namespace"))
	}
	switch from.Kind {
	case imagestream.KindDockerImage:
		return append(errs, checkPullSpec(path.Child("name"), from.Name)...)
	case imagestream.KindTag, imagestream.KindImage:
		stream, part, named := cutSource(from)
		if part == "" || named && len(validation.IsDNS1123Subdomain(stream)) > 0 || from.Kind == imagestream.KindTag && checkTag(path, part) != nil {
			errs = append(errs, field.Invalid(path.Child("name"), from.Name, "must be STREAM:TAG for an ImageStreamTag, and STREAM@DIGEST for an ImageStreamImage"))
		}
		return errs
	}
	return append(errs, field.NotSupported(path.Child("kind"), from.Kind, []string{imagestream.KindDockerImage, imagestream.KindImage, imagestream.KindTag}))
}

func checkStatus(status *imagestream.Status) (errs field.ErrorList) {
	seen := map[string]bool{}
	for i, h := range status.Tags {
		path := field.NewPath("status", "tags").Index(i)
		if errs = append(errs, checkTag(path.Child("tag"), h.Tag)...); seen[h.Tag] {
			errs = append(errs, field.Duplicate(path.Child("tag"), h.Tag))
		}
		seen[h.Tag] = true
		for j, event := range h.Items {
			path := path.Child("items").Index(j)
			errs = append(errs, checkPullSpec(path.Child("dockerImageReference"), event.DockerImageReference)...)
			if event.Image != "" {
				errs = append(errs, checkDigest(path.Child("image"), event.Image)...)
			}
		}
	}
	return errs
}
