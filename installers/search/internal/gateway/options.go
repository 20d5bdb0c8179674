package gateway

import (
	"maps"
	"net/url"
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/internalversion"
	"k8s.io/apimachinery/pkg/apis/meta/internalversion/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kfields "k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/outrigger-project/outrigger/installers/search/internal/site"
	"github.com/outrigger-project/outrigger/installers/search/internal/token"
)

// listOptions are those of a list or a watch.
type listOptions struct {
	metav1.ListOptions
	// version is nil unless the client has given a combined one.
	version token.Version
}

// listOptions refuses what every member would, since there may be none to ask.
func (x *exchange) listOptions() (o listOptions, err error) {
	if err := metav1.Convert_url_Values_To_v1_ListOptions(&x.inner.Query, &o.ListOptions, nil); err != nil {
		return o, apierrors.NewBadRequest("cannot read the URL's query: " + err.Error())
	}
	const withInitialEvents = true
	errs := validation.ValidateListOptions(&internalversion.ListOptions{
		Watch: x.inner.Verb == "watch", ResourceVersion: o.ResourceVersion, ResourceVersionMatch: o.ResourceVersionMatch,
		Continue: o.Continue, SendInitialEvents: o.SendInitialEvents, AllowWatchBookmarks: o.AllowWatchBookmarks,
	}, withInitialEvents)
	if len(errs) > 0 {
		return o, apierrors.NewInvalid(schema.GroupKind{Group: metav1.GroupName, Kind: "ListOptions"}, "", errs)
	}
	if _, err := labels.Parse(o.LabelSelector); err != nil {
		return o, apierrors.NewBadRequest("invalid labelSelector: " + err.Error())
	}
	if _, err := kfields.ParseSelector(o.FieldSelector); err != nil {
		return o, apierrors.NewBadRequest("invalid fieldSelector: " + err.Error())
	}
	if name := x.inner.Name; name != "" { // the request was authorized for this name, wherever it came from
		if named := "metadata.name=" + kfields.EscapeValue(name); o.FieldSelector != named {
			o.FieldSelector = named + "," + o.FieldSelector
		}
	}
	switch {
	case o.ResourceVersion == "" || o.ResourceVersion == "0":
	case o.Continue != "":
		err = apierrors.NewBadRequest("specifying resource version is not allowed when using continue")
	case isNative(o.ResourceVersion):
		// An informer from before the registry has one, and would retry a 400 for ever.
		err = apierrors.NewResourceExpired("the resourceVersion is that of one server, not of the site; list again without it")
	default:
		o.version, err = token.ParseVersion(o.ResourceVersion)
	}
	return o, err
}

// isNative reports whether a version is a server's own, as a list's items have.
func isNative(version string) bool {
	_, err := strconv.ParseUint(version, 10, 64)
	return err == nil
}

// selection returns the call that asks a source for the client's objects, with
// those of the given parameters that have a value.
func (x *exchange) selection(source site.Source, o listOptions, parameters map[string]string) site.Call {
	query := url.Values{"labelSelector": {o.LabelSelector}, "fieldSelector": {o.FieldSelector}, "includeObject": {x.inner.Query.Get("includeObject")}}
	for name, value := range parameters {
		query.Set(name, value)
	}
	maps.DeleteFunc(query, func(_ string, values []string) bool { return values[0] == "" })
	return site.Call{Path: x.kind.Path(source.Namespace), Query: query, Accept: x.form.acceptList(), UserAgent: x.r.UserAgent()}
}
