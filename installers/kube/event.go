package kube

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/internal/native"
	"github.com/outrigger-project/outrigger/internal/native/column"
	"github.com/outrigger-project/outrigger/internal/native/review"
)

// eventTTL is how long an Event outlives its last write.
const eventTTL = time.Hour

// The limits on the text of an Event that has an eventTime.
const (
	maxEventLabel = 128
	maxEventNote  = 1024
)

// coreEvents holds the Events of both API groups.
func coreEvents() installers.Resource {
	return installers.Resource{
		Kind: "Event", Plural: "events", ShortNames: []string{"ev"}, Namespaced: true,
		NameRule:    installers.PathSegment, // an Event is named after its object, whatever the kind
		Conventions: eventConventions(),
		TTL:         eventTTL,
		Versions: []installers.Version{{
			Name: "v1", Format: native.Format[corev1.Event](),
			Columns: eventColumns(func(e *corev1.Event) *corev1.Event { return e }),
			SelectableFields: append(eventFields("involvedObject", "reportingComponent"),
				installers.SelectableField{Name: "source", Path: "source.component"}),
		}},
		Hooks: installers.Hooks{Validate: review.Hook(func(r *review.Report, e, _ *corev1.Event) {
			validateEitherEvent(r, e, "reportingComponent")
		})},
	}
}

func eventConventions() installers.Conventions {
	return installers.Conventions{
		CreateOnUpdate: true, UnconditionalUpdate: true, StrategicMerge: true, NoGeneration: true, NoGarbageCollection: true,
	}
}

// eventFields takes a group's names for the object and for the controller.
func eventFields(object, controller string) []installers.SelectableField {
	fields := []installers.SelectableField{{Name: "reason"}, {Name: "type"}, {Name: controller}}
	for _, part := range []string{"kind", "namespace", "name", "uid", "apiVersion", "resourceVersion", "fieldPath"} {
		fields = append(fields, installers.SelectableField{Name: object + "." + part})
	}
	return fields
}

// validateEitherEvent holds the rules of both groups. An Event with an
// eventTime is of the newer style, which must say who did what, and why.
func validateEitherEvent(r *review.Report, e *corev1.Event, controllerField string) {
	modern := !e.EventTime.IsZero()
	var inPlace bool
	if e.InvolvedObject.Namespace == "" {
		inPlace = e.Namespace == metav1.NamespaceDefault || modern && e.Namespace == metav1.NamespaceSystem
	} else {
		inPlace = modern || e.Namespace == e.InvolvedObject.Namespace
	}
	if !inPlace {
		r.Invalid(field.NewPath("involvedObject", "namespace"), e.InvolvedObject.Namespace, "does not match event.namespace")
	}
	if !modern {
		return
	}

	controller := field.NewPath(controllerField)
	r.Require(controller, e.ReportingController != "")
	r.Text(controller, e.ReportingController, validation.IsQualifiedName)
	limit := func(name, text string, size int) {
		if len(text) > size {
			r.Invalid(field.NewPath(name), field.OmitValueType{}, fmt.Sprintf("must be at most %d bytes long", size))
		}
	}
	label := func(name, text string) {
		r.Require(field.NewPath(name), text != "")
		limit(name, text, maxEventLabel)
	}
	label("reportingInstance", e.ReportingInstance)
	label("action", e.Action)
	label("reason", e.Reason)
	limit("message", e.Message, maxEventNote)
}

// eventColumns returns the columns of a group whose Events are of the type T.
func eventColumns[T any](toCore func(*T) *corev1.Event) []installers.Column {
	computed := func(name, description string, cell func(*corev1.Event) string) installers.Column {
		return column.Of(name, description, func(e *T) string { return cell(toCore(e)) })
	}
	count := computed("Count", "How often it has happened.", eventCountCell)
	count.Type = "integer"
	return []installers.Column{
		computed("Last Seen", "The time since it last happened.", func(e *corev1.Event) string { return column.Since(lastSeen(e)) }),
		column.Text("Type", "Normal or Warning.", "type"),
		column.Text("Reason", "Why it happened, in one word.", "reason"),
		computed("Object", "What it happened to.", eventObjectCell),
		column.Wide(computed("Subobject", "The part of the object.", func(e *corev1.Event) string { return e.InvolvedObject.FieldPath })),
		column.Wide(computed("Source", "Who reported it.", eventSourceCell)),
		computed("Message", "What happened.", func(e *corev1.Event) string { return strings.TrimSpace(e.Message) }),
		column.Wide(computed("First Seen", "The time since it first happened.", func(e *corev1.Event) string { return column.Since(firstSeen(e)) })),
		column.Wide(count),
		column.Wide(installers.Column{Name: "Name", Type: "string", Format: "name", Description: "The Event's own name."}),
	}
}

func firstSeen(e *corev1.Event) time.Time {
	if e.FirstTimestamp.IsZero() {
		return e.EventTime.Time
	}
	return e.FirstTimestamp.Time
}

func lastSeen(e *corev1.Event) time.Time {
	switch {
	case e.Series != nil:
		return e.Series.LastObservedTime.Time
	case e.LastTimestamp.IsZero():
		return firstSeen(e)
	default:
		return e.LastTimestamp.Time
	}
}

func eventCountCell(e *corev1.Event) string {
	if e.Series != nil {
		return strconv.Itoa(int(e.Series.Count))
	}
	return strconv.Itoa(int(cmp.Or(e.Count, 1)))
}

func eventObjectCell(e *corev1.Event) string {
	kind := strings.ToLower(e.InvolvedObject.Kind)
	if e.InvolvedObject.Name == "" {
		return kind
	}
	return kind + "/" + e.InvolvedObject.Name
}

func eventSourceCell(e *corev1.Event) string {
	component, instance := cmp.Or(e.Source.Component, e.ReportingController), cmp.Or(e.Source.Host, e.ReportingInstance)
	if instance == "" {
		return component
	}
	return component + ", " + instance
}
