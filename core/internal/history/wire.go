package history

import (
	"encoding/json"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// History is what a client is told of one object.
type History struct {
	metav1.TypeMeta
	// ObjectMeta has the object's namespace, name and UID.
	metav1.ObjectMeta `json:"metadata"`
	// Versions is never empty, and the newest comes first.
	Versions []Version `json:"versions"`
	Deleted  bool      `json:"deleted,omitempty"`
	// Earlier names the other objects that have had the name, the latest first.
	Earlier []Predecessor `json:"earlier,omitempty"`
}

// Operation is what led to a version.
type Operation string

// The operations.
const (
	Create Operation = "Create"
	Update Operation = "Update"
	Delete Operation = "Delete"
)

// Version is one change of an object.
type Version struct {
	// Revision counts from 1, so a number that is missing is a version that is lost.
	Revision  uint64    `json:"revision"`
	Operation Operation `json:"operation"`
	Signature
	// Object is the content after the change. A Delete has none.
	Object json.RawMessage `json:"object,omitempty"`
}

// Predecessor is a deleted object, with the signature of its deletion.
type Predecessor struct {
	UID types.UID `json:"uid"`
	Signature
}

// Signature says who made a change and when, if that is known.
type Signature struct {
	Author string    `json:"author,omitempty"`
	Time   time.Time `json:"time,omitzero"`
}
