// Package changeset is the wire form of the kind ChangeSet, for the server and its clients.
package changeset

import (
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/outrigger-project/outrigger/internal/ownapi"
)

// The kind's names.
const (
	Group      = ownapi.Group
	Version    = ownapi.Version
	APIVersion = ownapi.APIVersion
	Kind       = "ChangeSet"
	Plural     = "changesets"
	Path       = ownapi.Prefix + Plural
)

// The limits of a set.
const (
	MaxOperations = 100
	MinTrial      = time.Second
	MaxTrial      = time.Hour
)

// CauseOnTrial marks the refusal of a write to an object on trial. Its message is the set's name.
const CauseOnTrial metav1.CauseType = "OnTrial"

// ChangeSet is several writes that are committed together or not at all.
type ChangeSet struct {
	metav1.TypeMeta
	metav1.ObjectMeta `json:"metadata"`
	Spec              Spec   `json:"spec"`
	Status            Status `json:"status,omitzero"`
}

// Spec is what a set is to do. Replies hold only its durations.
type Spec struct {
	Operations []Operation `json:"operations,omitempty"`
	// Namespace is for the objects that need one and name none.
	Namespace    string `json:"namespace,omitempty"`
	FieldManager string `json:"fieldManager,omitempty"`
	// ConfirmWithin and ReadyWithin are durations such as 2m. Either puts the set on trial.
	ConfirmWithin string `json:"confirmWithin,omitempty"`
	ReadyWithin   string `json:"readyWithin,omitempty"`
}

// Operation has one of Apply, Update and Delete.
type Operation struct {
	Apply map[string]any `json:"apply,omitempty"`
	// Force lets an apply take fields from other managers.
	Force bool `json:"force,omitempty"`
	// Update replaces an object, as a PUT does.
	Update            map[string]any             `json:"update,omitempty"`
	Delete            *Reference                 `json:"delete,omitempty"`
	PropagationPolicy metav1.DeletionPropagation `json:"propagationPolicy,omitempty"`
	// IgnoreNotFound lets a delete find nothing.
	IgnoreNotFound bool          `json:"ignoreNotFound,omitempty"`
	Preconditions  Preconditions `json:"preconditions,omitzero"`
}

// Preconditions must hold for an operation's object, or the whole set fails.
type Preconditions struct {
	UID             types.UID `json:"uid,omitempty"`
	ResourceVersion string    `json:"resourceVersion,omitempty"`
	Absent          bool      `json:"absent,omitempty"`
}

// Reference names an object.
type Reference struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Namespace  string `json:"namespace,omitempty"`
	Name       string `json:"name"`
}

// String returns the kind and the name, as in ConfigMap "default/motd".
func (r Reference) String() string {
	if r.Namespace == "" {
		return r.Kind + " " + strconv.Quote(r.Name)
	}
	return r.Kind + " " + strconv.Quote(r.Namespace+"/"+r.Name)
}

// Status is what has come of a set.
type Status struct {
	Phase Phase `json:"phase,omitempty"`
	// Reason and Message say why a trial has ended.
	Reason  Reason `json:"reason,omitempty"`
	Message string `json:"message,omitempty"`
	Author  string `json:"author,omitempty"`
	// SecondsLeft runs to a trial's next deadline. It is no time of day, since
	// neither side's clock can be trusted.
	SecondsLeft *int64   `json:"secondsLeft,omitempty"`
	Awaiting    []Need   `json:"awaiting,omitempty"`
	Results     []Result `json:"results,omitempty"`
}

// Phase is where a set stands.
type Phase string

// The phases. Only OnTrial leads to another.
const (
	DryRun    Phase = "DryRun"
	Committed Phase = "Committed"
	OnTrial   Phase = "OnTrial"
	Confirmed Phase = "Confirmed"
	Reverted  Phase = "Reverted"
	// Abandoned is a trial whose changes stay, since what they replaced is unreadable.
	Abandoned Phase = "Abandoned"
)

// Reason is why a trial has ended.
type Reason string

// The reasons.
const (
	ReasonConfirmed    Reason = "Confirmed"
	ReasonReady        Reason = "Ready"
	ReasonNotConfirmed Reason = "NotConfirmed"
	ReasonNotReady     Reason = "NotReady"
	ReasonRestarted    Reason = "Restarted"
	ReasonRequested    Reason = "Requested"
)

// Need is something that a trial waits for.
type Need string

// The needs.
const (
	NeedReady        Need = "Ready"
	NeedConfirmation Need = "Confirmation"
)

// Result is what one operation did.
type Result struct {
	Reference
	Outcome Outcome `json:"outcome"`
	// Before and After are set in a dry run, unless Withheld says why not.
	Before   map[string]any `json:"before,omitempty"`
	After    map[string]any `json:"after,omitempty"`
	Withheld Withheld       `json:"withheld,omitempty"`
}

// Outcome is what an operation did to its object.
type Outcome string

// The outcomes.
const (
	Created   Outcome = "Created"
	Updated   Outcome = "Updated"
	Unchanged Outcome = "Unchanged"
	Deleted   Outcome = "Deleted"
	// Deleting is a deletion that waits for finalizers.
	Deleting Outcome = "Deleting"
)

// Withheld is why a dry run does not show an object.
type Withheld string

// The causes.
const (
	Forbidden Withheld = "Forbidden"
	TooLarge  Withheld = "TooLarge"
)
