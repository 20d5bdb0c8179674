package kube

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/internal/native"
	"github.com/outrigger-project/outrigger/internal/native/column"
	"github.com/outrigger-project/outrigger/internal/native/review"
)

// events serves the core group's Events under the names of events.k8s.io.
func events() installers.Resource {
	return installers.Resource{
		Group: eventsv1.GroupName, Kind: "Event", Plural: "events", ShortNames: []string{"ev"}, Namespaced: true,
		StoredAs:    schema.GroupResource{Resource: "events"},
		NameRule:    installers.PathSegment, // for those that the core group made; see validateNewEvent
		Conventions: eventConventions(),
		Versions: []installers.Version{{
			Name: "v1", Format: native.Format[eventsv1.Event](),
			Columns:          eventColumns(toCoreEvent),
			SelectableFields: eventFields("regarding", "reportingController"),
		}},
		Hooks: installers.Hooks{Validate: review.Hook(validateEvent), Convert: convertEvents},
	}
}

func convertEvents(_ context.Context, objs []*unstructured.Unstructured, apiVersion string) ([]*unstructured.Unstructured, error) {
	for _, obj := range objs {
		var err error
		switch {
		case obj.GetAPIVersion() == apiVersion:
		case apiVersion == corev1.SchemeGroupVersion.String():
			err = convert(obj, toCoreEvent)
		default:
			err = convert(obj, fromCoreEvent)
		}
		if err != nil {
			return nil, fmt.Errorf("convert event %s to %s: %w", obj.GetName(), apiVersion, err)
		}
	}
	return objs, nil
}

// convert rewrites all of obj but its metadata.
func convert[From any, To runtime.Object](obj *unstructured.Unstructured, translate func(*From) To) error {
	from, err := column.DecodeBody[From](obj)
	if err != nil {
		return err
	}
	to, err := native.Encode(translate(from))
	if err != nil {
		return err
	}
	if metadata, ok := obj.Object["metadata"]; ok {
		to.Object["metadata"] = metadata
	}
	obj.Object = to.Object
	return nil
}

func toCoreEvent(e *eventsv1.Event) *corev1.Event {
	return &corev1.Event{
		TypeMeta:            metav1.TypeMeta{APIVersion: corev1.SchemeGroupVersion.String(), Kind: e.Kind},
		ObjectMeta:          e.ObjectMeta,
		InvolvedObject:      e.Regarding,
		Related:             e.Related,
		Type:                e.Type,
		Action:              e.Action,
		Reason:              e.Reason,
		Message:             e.Note,
		EventTime:           e.EventTime,
		Series:              (*corev1.EventSeries)(e.Series),
		ReportingController: e.ReportingController,
		ReportingInstance:   e.ReportingInstance,
		Source:              e.DeprecatedSource,
		FirstTimestamp:      e.DeprecatedFirstTimestamp,
		LastTimestamp:       e.DeprecatedLastTimestamp,
		Count:               e.DeprecatedCount,
	}
}

func fromCoreEvent(e *corev1.Event) *eventsv1.Event {
	return &eventsv1.Event{
		TypeMeta:                 metav1.TypeMeta{APIVersion: eventsv1.SchemeGroupVersion.String(), Kind: e.Kind},
		ObjectMeta:               e.ObjectMeta,
		Regarding:                e.InvolvedObject,
		Related:                  e.Related,
		Type:                     e.Type,
		Action:                   e.Action,
		Reason:                   e.Reason,
		Note:                     e.Message,
		EventTime:                e.EventTime,
		Series:                   (*eventsv1.EventSeries)(e.Series),
		ReportingController:      e.ReportingController,
		ReportingInstance:        e.ReportingInstance,
		DeprecatedSource:         e.Source,
		DeprecatedFirstTimestamp: e.FirstTimestamp,
		DeprecatedLastTimestamp:  e.LastTimestamp,
		DeprecatedCount:          e.Count,
	}
}

// validateEvent names fields as the core group does, because Kubernetes does.
func validateEvent(r *review.Report, event, old *eventsv1.Event) {
	e := toCoreEvent(event)
	validateEitherEvent(r, e, "reportingController")
	if e.Series != nil && (old == nil || !equality.Semantic.DeepEqual(event.Series, old.Series)) {
		if e.Series.Count < 2 {
			r.Invalid(field.NewPath("series", "count"), e.Series.Count, "must be at least 2")
		}
		r.Require(field.NewPath("series", "lastObservedTime"), !e.Series.LastObservedTime.IsZero())
	}
	if old == nil {
		validateNewEvent(r, e)
	} else {
		validateEventUpdate(r, e, toCoreEvent(old))
	}
}

func validateNewEvent(r *review.Report, e *corev1.Event) {
	r.Text(field.NewPath("metadata", "name"), e.Name, validation.IsDNS1123Subdomain)
	r.Require(field.NewPath("eventTime"), !e.EventTime.IsZero())
	if e.Type != corev1.EventTypeNormal && e.Type != corev1.EventTypeWarning {
		r.Invalid(field.NewPath("type"), e.Type, "must be Normal or Warning")
	}
	retired := func(name string, set bool) {
		if set {
			r.Invalid(field.NewPath(name), field.OmitValueType{}, "is deprecated, and must be left out")
		}
	}
	retired("firstTimestamp", !e.FirstTimestamp.IsZero())
	retired("lastTimestamp", !e.LastTimestamp.IsZero())
	retired("count", e.Count != 0)
	retired("source", e.Source != corev1.EventSource{})
}

// validateEventUpdate lets only the series and the metadata change.
func validateEventUpdate(r *review.Report, e, old *corev1.Event) {
	r.Immutable(field.NewPath("involvedObject"), e.InvolvedObject, old.InvolvedObject)
	r.Immutable(field.NewPath("reason"), e.Reason, old.Reason)
	r.Immutable(field.NewPath("message"), e.Message, old.Message)
	r.Immutable(field.NewPath("source"), e.Source, old.Source)
	r.Immutable(field.NewPath("firstTimestamp"), e.FirstTimestamp, old.FirstTimestamp)
	r.Immutable(field.NewPath("lastTimestamp"), e.LastTimestamp, old.LastTimestamp)
	r.Immutable(field.NewPath("count"), e.Count, old.Count)
	r.Immutable(field.NewPath("type"), e.Type, old.Type)
	r.Immutable(field.NewPath("eventTime"), e.EventTime, old.EventTime)
	r.Immutable(field.NewPath("action"), e.Action, old.Action)
	r.Immutable(field.NewPath("related"), e.Related, old.Related)
	r.Immutable(field.NewPath("reportingController"), e.ReportingController, old.ReportingController)
	r.Immutable(field.NewPath("reportingInstance"), e.ReportingInstance, old.ReportingInstance)
}
