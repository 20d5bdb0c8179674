package rest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/internalversion"
	listvalidation "k8s.io/apimachinery/pkg/apis/meta/internalversion/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/fields"
	kschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/outrigger-project/outrigger/core/internal/audit"
	"github.com/outrigger-project/outrigger/core/internal/registry"
	"github.com/outrigger-project/outrigger/internal/clip"
	"github.com/outrigger-project/outrigger/internal/native"
	"github.com/outrigger-project/outrigger/store"
)

// writeOptions reads the query of a create, an update or a patch.
func (x *exchange) writeOptions() (registry.Options, error) {
	var o metav1.PatchOptions // the other two have a subset of its fields
	if err := metav1.Convert_url_Values_To_v1_PatchOptions(&x.info.Query, &o, nil); err != nil {
		return registry.Options{}, x.badQuery(err)
	}
	var err error
	switch x.info.Verb {
	case "patch":
		err = invalidOptions("PatchOptions", validation.ValidatePatchOptions(&o, types.PatchType(x.mediaType())))
	case "create":
		err = invalidOptions("CreateOptions", validation.ValidateCreateOptions(
			&metav1.CreateOptions{DryRun: o.DryRun, FieldManager: o.FieldManager, FieldValidation: o.FieldValidation}))
	default:
		err = invalidOptions("UpdateOptions", validation.ValidateUpdateOptions(
			&metav1.UpdateOptions{DryRun: o.DryRun, FieldManager: o.FieldManager, FieldValidation: o.FieldValidation}))
	}
	x.noteDryRun(o.DryRun)
	return registry.Options{
		DryRun:          len(o.DryRun) > 0,
		FieldManager:    cmp.Or(o.FieldManager, programName(x.r.UserAgent()), "unknown"),
		FieldValidation: o.FieldValidation,
		Force:           o.Force != nil && *o.Force,
		BeforeCreate:    x.authorizeCreate,
	}, err
}

// programName makes a valid field manager of a User-Agent.
func programName(agent string) string {
	agent, _, _ = strings.Cut(agent, "/")
	agent = strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return -1
	}, agent)
	return clip.Text(agent, validation.FieldManagerMaxLength)
}

// deleteOptions reads the body or else the query. A dry run counts in either.
func (x *exchange) deleteOptions(ctx context.Context) (*metav1.DeleteOptions, error) {
	o := &metav1.DeleteOptions{}
	if err := metav1.Convert_url_Values_To_v1_DeleteOptions(&x.info.Query, o, nil); err != nil {
		return nil, x.badQuery(err)
	}
	body, err := x.readBody()
	if err != nil {
		return nil, err
	}
	if len(body) > 0 {
		dryRun := o.DryRun
		if o, err = x.decodeDeleteOptions(ctx, body); err != nil {
			return nil, err
		}
		if len(o.DryRun) == 0 {
			o.DryRun = dryRun
		}
	}
	x.noteDryRun(o.DryRun)
	return o, invalidOptions("DeleteOptions", validation.ValidateDeleteOptions(o))
}

func (x *exchange) noteDryRun(dryRun []string) {
	if len(dryRun) > 0 {
		audit.SetDryRun(x.r.Context())
	}
}

func (x *exchange) decodeDeleteOptions(ctx context.Context, body []byte) (*metav1.DeleteOptions, error) {
	format := native.Format[metav1.DeleteOptions]().Native
	obj, _, err := x.decode(ctx, body, format)
	if err != nil {
		return nil, err
	}
	if kind := obj.GetKind(); kind != "" && kind != "DeleteOptions" {
		return nil, malformed(fmt.Errorf("it is a %s, where a DELETE takes DeleteOptions", kind))
	}
	if _, err := format.Normalize(ctx, obj); err != nil {
		return nil, malformed(err)
	}
	o, err := native.Decode[metav1.DeleteOptions](obj)
	return o, malformed(err)
}

// listOptions reads the query of a list, a watch or a deletecollection.
func (x *exchange) listOptions() (*metav1.ListOptions, *registry.Selection, error) {
	o := &metav1.ListOptions{}
	if err := metav1.Convert_url_Values_To_v1_ListOptions(&x.info.Query, o, nil); err != nil {
		return nil, nil, x.badQuery(err)
	}
	const withInitialEvents = true
	errs := listvalidation.ValidateListOptions(&internalversion.ListOptions{
		Watch: x.info.Verb == "watch", ResourceVersion: o.ResourceVersion, ResourceVersionMatch: o.ResourceVersionMatch,
		Continue: o.Continue, SendInitialEvents: o.SendInitialEvents, AllowWatchBookmarks: o.AllowWatchBookmarks,
	}, withInitialEvents)
	if err := invalidOptions("ListOptions", errs); err != nil {
		return nil, nil, err
	}
	if err := cmp.Or(checkSelector("labelSelector", o.LabelSelector), checkSelector("fieldSelector", o.FieldSelector)); err != nil {
		return nil, nil, err
	}
	if name := x.info.Name; name != "" {
		// The request was authorized for this name, wherever it came from.
		o.FieldSelector = "metadata.name=" + fields.EscapeValue(name) + "," + o.FieldSelector
	}
	selection, err := registry.Select(x.ref.Version, x.ref.Namespace, o.LabelSelector, o.FieldSelector)
	return o, selection, err
}

// A selector is held against every object, and every change while a watch lasts.
const (
	maxSelectorBytes = 16 << 10
	maxSelectorTerms = 100
)

func checkSelector(parameter, selector string) error {
	terms, inSet := 1, false
	for _, c := range []byte(selector) {
		switch {
		case (c == '(' || c == ')') && parameter == "labelSelector":
			inSet = c == '('
		case c == ',' && !inSet:
			terms++
		}
	}
	if len(selector) > maxSelectorBytes || terms > maxSelectorTerms {
		return apierrors.NewBadRequest(fmt.Sprintf("the %s has %d bytes and %d terms; give at most %d and %d",
			parameter, len(selector), terms, maxSelectorBytes, maxSelectorTerms))
	}
	return nil
}

// parseVersion reads a stored resource's resourceVersion. Zero stands for none.
func parseVersion(text string) (store.Version, error) {
	if text == "" {
		return 0, nil
	}
	v, err := strconv.ParseUint(text, 10, 64)
	if err != nil {
		return 0, apierrors.NewBadRequest(fmt.Sprintf("invalid resource version %q: it must be a number, as the server gave it", text))
	}
	return store.Version(v), nil
}

// badQuery finds the parameter that err is about, which err does not name.
func (x *exchange) badQuery(err error) error {
	if number, ok := errors.AsType[*strconv.NumError](err); ok {
		for _, name := range []string{"limit", "timeoutSeconds", "gracePeriodSeconds"} {
			if x.info.Query.Has(name) && x.info.Query.Get(name) == number.Num {
				return apierrors.NewBadRequest(fmt.Sprintf("%s is %q in the URL's query; give a whole number", name, number.Num))
			}
		}
	}
	return apierrors.NewBadRequest("cannot read the URL's query: " + err.Error())
}

func invalidOptions(kind string, errs field.ErrorList) error {
	if len(errs) == 0 {
		return nil
	}
	return apierrors.NewInvalid(kschema.GroupKind{Group: metav1.GroupName, Kind: kind}, "", errs)
}
