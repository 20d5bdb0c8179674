package gateway

import (
	"fmt"
	"net/http"
	"net/url"

	"github.com/munnerz/goautoneg"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/outrigger-project/outrigger/installers/search/internal/site"
)

const jsonType = "application/json"

// The kinds of meta.k8s.io as which any object can be read.
const (
	asTable    = "Table"
	asMetadata = "PartialObjectMetadata"
)

// form is how a client wants its objects. The zero value is as they are. Members
// are asked for exactly the same, so that their replies can be joined.
type form struct {
	as, version string
}

func negotiate(accept string, query url.Values) (form, error) {
	switch include := metav1.IncludeObjectPolicy(query.Get("includeObject")); include {
	case "", metav1.IncludeMetadata, metav1.IncludeObject, metav1.IncludeNone:
	default:
		return form{}, apierrors.NewBadRequest(fmt.Sprintf("includeObject is %q; it must be None, Metadata or Object", include))
	}
	if accept == "" {
		return form{}, nil
	}
	for _, choice := range goautoneg.ParseAccept(accept) {
		media, as, version := choice.Type+"/"+choice.SubType, choice.Params["as"], choice.Params["v"]
		switch {
		case choice.Q == 0, media != jsonType && media != "application/*" && media != "*/*":
		case as == "":
			return form{}, nil
		case choice.Params["g"] != metav1.GroupName, version != "v1" && version != "v1beta1":
		case as == asTable:
			return form{asTable, version}, nil
		case as == asMetadata, as == asMetadata+"List":
			return form{asMetadata, version}, nil
		}
	}
	return form{}, refusal(http.StatusNotAcceptable, metav1.StatusReasonNotAcceptable, "only the following media types are accepted: %s", jsonType)
}

// objectType is the type of what stands for one object.
func (f form) objectType(kind *site.Kind) metav1.TypeMeta {
	if f.as == "" {
		return metav1.TypeMeta{APIVersion: kind.GVK.GroupVersion().String(), Kind: kind.GVK.Kind}
	}
	return metav1.TypeMeta{APIVersion: metav1.GroupName + "/" + f.version, Kind: f.as}
}

func (f form) listType(kind *site.Kind) metav1.TypeMeta {
	t := f.objectType(kind)
	if f.as != asTable {
		t.Kind += "List"
	}
	return t
}

func (f form) acceptObject() string {
	if f.as == "" {
		return jsonType
	}
	return fmt.Sprintf("%s;as=%s;g=%s;v=%s", jsonType, f.as, metav1.GroupName, f.version)
}

func (f form) acceptList() string {
	if f.as == asMetadata {
		f.as += "List"
	}
	return f.acceptObject()
}
