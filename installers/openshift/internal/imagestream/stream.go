// Package imagestream holds the kind ImageStream and resolves references to its
// tags, for the areas that are triggered by images.
package imagestream

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The API that serves image streams.
const (
	Group      = "image.openshift.io"
	APIVersion = Group + "/v1"
)

// The kinds that a reference to an image can have.
const (
	KindDockerImage = "DockerImage"
	KindTag         = "ImageStreamTag"
	KindImage       = "ImageStreamImage"
)

// DefaultTag is the tag of a reference that names none.
const DefaultTag = "latest"

// ImageStream is a set of tags, each with the history of the images that it has named.
type ImageStream struct {
	_                 struct{} `doc:"A set of tags, each with the history of the images that it has named."`
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`

	Spec   Spec   `json:"spec" default:"{}"`
	Status Status `json:"status" default:"{}"`
}

// Spec is what users ask of a stream.
type Spec struct {
	LookupPolicy          LookupPolicy `json:"lookupPolicy" default:"{}"`
	DockerImageRepository string       `json:"dockerImageRepository,omitempty" doc:"The repository that holds the images, if no default registry does."`
	Tags                  []SpecTag    `json:"tags,omitempty" patchStrategy:"merge" patchMergeKey:"name" doc:"Tags that point at other images."`
}

// LookupPolicy is for whoever runs pods.
type LookupPolicy struct {
	Local bool `json:"local" default:"false" doc:"Asks whoever runs pods to look up short image names in this stream."`
}

// SpecTag says where a tag gets its image from.
type SpecTag struct {
	Name            string                  `json:"name,omitempty"`
	Annotations     map[string]string       `json:"annotations,omitempty"`
	From            *corev1.ObjectReference `json:"from,omitempty" doc:"An ImageStreamTag, an ImageStreamImage or a DockerImage."`
	Reference       bool                    `json:"reference,omitempty" doc:"Records a DockerImage as it is written, with no import."`
	Generation      *int64                  `json:"generation,omitempty" doc:"The stream's generation when the tag last changed. Send 0 to resolve it again."`
	ImportPolicy    ImportPolicy            `json:"importPolicy,omitzero"`
	ReferencePolicy ReferencePolicy         `json:"referencePolicy" default:"{}"`
}

// ImportPolicy is for an importer.
type ImportPolicy struct {
	_          struct{} `doc:"Settings for an importer. The server itself contacts no registry."`
	Insecure   bool     `json:"insecure,omitempty"`
	Scheduled  bool     `json:"scheduled,omitempty"`
	ImportMode string   `json:"importMode,omitempty"`
}

// ReferencePolicy says which pull spec a tag resolves to.
type ReferencePolicy struct {
	Type string `json:"type,omitempty" doc:"Source, the default, resolves to where the image came from, and Local to the stream's own repository."`
}

// The types of ReferencePolicy.
const (
	PolicySource = "Source"
	PolicyLocal  = "Local"
)

// Status is what a stream holds.
type Status struct {
	DockerImageRepository string    `json:"dockerImageRepository,omitempty" doc:"Where the stream's images are pushed and pulled."`
	Tags                  []History `json:"tags,omitempty" patchStrategy:"merge" patchMergeKey:"tag"`
}

// History is what one tag has named.
type History struct {
	Tag        string      `json:"tag"`
	Items      []Event     `json:"items,omitempty" doc:"The newest comes first."`
	Conditions []Condition `json:"conditions,omitempty" doc:"What an importer has to say of the tag."`
}

// Event is one image in a History.
type Event struct {
	Created              metav1.Time `json:"created,omitzero"`
	DockerImageReference string      `json:"dockerImageReference,omitempty"`
	Image                string      `json:"image" default:"" doc:"The digest, which names an Image."`
	Generation           int64       `json:"generation" default:"0"`
}

// Condition is an importer's word on a tag.
type Condition struct {
	Type               string      `json:"type"`
	Status             string      `json:"status"`
	LastTransitionTime metav1.Time `json:"lastTransitionTime,omitzero"`
	Reason             string      `json:"reason,omitempty"`
	Message            string      `json:"message,omitempty"`
	Generation         int64       `json:"generation" default:"0"`
}

// SpecTag returns the spec's tag of that name, or nil.
func (s *ImageStream) SpecTag(tag string) *SpecTag {
	if i := slices.IndexFunc(s.Spec.Tags, func(t SpecTag) bool { return t.Name == tag }); i >= 0 {
		return &s.Spec.Tags[i]
	}
	return nil
}

// History returns a tag's history, or nil.
func (s *ImageStream) History(tag string) *History {
	if i := slices.IndexFunc(s.Status.Tags, func(h History) bool { return h.Tag == tag }); i >= 0 {
		return &s.Status.Tags[i]
	}
	return nil
}

// Newest returns what a tag names now, or nil.
func (s *ImageStream) Newest(tag string) *Event {
	if h := s.History(tag); h != nil && len(h.Items) > 0 {
		return &h.Items[0]
	}
	return nil
}
