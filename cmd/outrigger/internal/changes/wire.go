// Package changes is a client of change sets: it makes one of files, sends it over a link
// that may die, and follows or ends its trial.
package changes

import (
	"slices"
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	apiVersion = "outrigger.io/v1"
	collection = "/apis/" + apiVersion + "/changesets"
)

// The phases that a client tells apart.
const (
	DryRun    = "DryRun"
	Committed = "Committed"
	OnTrial   = "OnTrial"
	Confirmed = "Confirmed"
	Reverted  = "Reverted"
)

// Set is a ChangeSet.
type Set struct {
	metav1.TypeMeta
	metav1.ObjectMeta `json:"metadata"`
	Spec              spec   `json:"spec"`
	Status            Status `json:"status,omitzero"`
}

type spec struct {
	Operations    []operation `json:"operations,omitempty"`
	Namespace     string      `json:"namespace,omitempty"`
	FieldManager  string      `json:"fieldManager,omitempty"`
	ConfirmWithin string      `json:"confirmWithin,omitempty"`
	ReadyWithin   string      `json:"readyWithin,omitempty"`
}

type operation struct {
	Apply          map[string]any `json:"apply,omitempty"`
	Update         map[string]any `json:"update,omitempty"`
	Force          bool           `json:"force,omitempty"`
	Delete         *Reference     `json:"delete,omitempty"`
	IgnoreNotFound bool           `json:"ignoreNotFound,omitempty"`
	Preconditions  preconditions  `json:"preconditions,omitzero"`
}

type preconditions struct {
	UID             string `json:"uid,omitempty"`
	ResourceVersion string `json:"resourceVersion,omitempty"`
	Absent          bool   `json:"absent,omitempty"`
}

// Reference names an object.
type Reference struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Namespace  string `json:"namespace,omitempty"`
	Name       string `json:"name"`
}

func (r Reference) String() string {
	return r.Kind + " " + strconv.Quote(strings.TrimPrefix(r.Namespace+"/"+r.Name, "/"))
}

// Status is what has come of a set.
type Status struct {
	Phase       string   `json:"phase"`
	Message     string   `json:"message"`
	Author      string   `json:"author"`
	SecondsLeft int64    `json:"secondsLeft"`
	Awaiting    []string `json:"awaiting"`
	Results     []Result `json:"results"`
}

// Left returns the time to a trial's next deadline, as of the reply.
func (s Status) Left() time.Duration { return time.Duration(s.SecondsLeft) * time.Second }

// AwaitsReady reports whether a trial still waits for its objects.
func (s Status) AwaitsReady() bool { return s.Phase == OnTrial && slices.Contains(s.Awaiting, "Ready") }

// Result is what one operation did. A dry run has the object, unless that is withheld.
type Result struct {
	Reference
	Outcome  string         `json:"outcome"`
	Before   map[string]any `json:"before"`
	After    map[string]any `json:"after"`
	Withheld string         `json:"withheld"`
}
