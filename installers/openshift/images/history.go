package images

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/outrigger-project/outrigger/installers/openshift/internal/imagestream"
)

// maxHistory keeps a tag that is pushed for years from outgrowing its stream.
const maxHistory = 100

// record makes an event the newest of a tag, and reports whether the tag now
// names something else.
func record(s *imagestream.ImageStream, tag string, event imagestream.Event) (moved bool) {
	h := s.History(tag)
	if h == nil {
		at, _ := slices.BinarySearchFunc(s.Status.Tags, tag, func(h imagestream.History, tag string) int { return strings.Compare(h.Tag, tag) })
		s.Status.Tags = slices.Insert(s.Status.Tags, at, imagestream.History{Tag: tag})
		h = &s.Status.Tags[at]
	}
	h.Conditions = nil
	if len(h.Items) > 0 {
		newest := &h.Items[0]
		if newest.DockerImageReference == event.DockerImageReference || newest.Image == event.Image {
			moved, event.Created = !sameImage(newest, &event), newest.Created
			*newest = event
			return moved
		}
	}
	event.Created = metav1.Now()
	h.Items = slices.Insert(h.Items[:min(len(h.Items), maxHistory-1)], 0, event)
	return true
}

func sameImage(a, b *imagestream.Event) bool {
	return a != nil && b != nil && a.DockerImageReference == b.DockerImageReference && a.Image == b.Image
}

// moveAliases passes what a tag names on to the tags that follow it, and to
// theirs. A circle ends at the first tag that already names it.
func moveAliases(s *imagestream.ImageStream, tag string, generation int64) {
	event := *s.Newest(tag)
	event.Generation = generation
	for _, alias := range s.Spec.Tags {
		if isAlias(s, &alias) && sourceOf(s, &alias).part == tag && record(s, alias.Name, event) {
			moveAliases(s, alias.Name, generation)
		}
	}
}

func isAlias(s *imagestream.ImageStream, tag *imagestream.SpecTag) bool {
	return tag.From != nil && tag.From.Kind == imagestream.KindTag && sourceOf(s, tag).isIn(s)
}
