package builds

import (
	"cmp"

	"github.com/outrigger-project/outrigger/installers/openshift/internal/imagestream"
)

func (s *commonSpec) setDefaults() {
	s.Source.setType()
	if s.Strategy.Type == "Docker" && s.Strategy.kinds() == nil {
		s.Strategy.Docker = &dockerStrategy{}
	}
	if kinds := s.Strategy.kinds(); len(kinds) == 1 {
		s.Strategy.Type = kinds[0]
	}
	for _, ref := range s.inputs() {
		ref.Kind = cmp.Or(ref.Kind, imagestream.KindTag)
	}
}

// setType names what the source holds. oc changes the one without the other.
func (s *source) setType() {
	switch {
	case s.Git != nil:
		s.Type = "Git"
	case s.Binary != nil:
		s.Type = "Binary"
	case s.Type == "Binary":
		s.Binary = &binarySource{}
	case s.Dockerfile != nil:
		s.Type = "Dockerfile"
	case len(s.Images) > 0:
		s.Type = "Image"
	default:
		s.Type = cmp.Or(s.Type, "None")
	}
}
