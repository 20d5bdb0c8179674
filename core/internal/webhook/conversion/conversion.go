// Package conversion converts custom resources by calling their webhook.
package conversion

import (
	"context"
	"errors"
	"fmt"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/uuid"

	"github.com/outrigger-project/outrigger/core/internal/webhook"
)

// timeout is Kubernetes' own. A definition cannot change it.
const timeout = 30 * time.Second

// Converter calls one conversion webhook.
type Converter struct {
	caller   *webhook.Caller
	endpoint webhook.Endpoint
	versions []string
}

// New returns a Converter for a definition's spec.conversion.webhook.
func New(caller *webhook.Caller, config *apiextensionsv1.WebhookConversion) *Converter {
	return &Converter{caller: caller, endpoint: Endpoint(config), versions: config.ConversionReviewVersions}
}

// Endpoint returns where the webhook is.
func Endpoint(config *apiextensionsv1.WebhookConversion) webhook.Endpoint {
	var e webhook.Endpoint
	if c := config.ClientConfig; c != nil {
		e.CABundle = c.CABundle
		if c.URL != nil {
			e.URL = *c.URL
		}
		if c.Service != nil {
			e.Service = c.Service.Namespace + "/" + c.Service.Name
		}
	}
	return e
}

// Convert is a Convert hook. It sends, in one call, the objects that are not in
// apiVersion yet, and replaces them in objs.
func (c *Converter) Convert(ctx context.Context, objs []*unstructured.Unstructured, apiVersion string) ([]*unstructured.Unstructured, error) {
	request := &apiextensionsv1.ConversionRequest{UID: uuid.NewUUID(), DesiredAPIVersion: apiVersion}
	var sent []int
	for i, obj := range objs {
		switch {
		case obj.GetAPIVersion() == apiVersion:
		case len(obj.Object) <= 2:
			// Server-side apply converts blanks, which webhooks do not expect.
			obj.SetAPIVersion(apiVersion)
		default:
			sent = append(sent, i)
			request.Objects = append(request.Objects, runtime.RawExtension{Object: obj})
		}
	}
	if len(sent) == 0 {
		return objs, nil
	}
	kind := objs[sent[0]].GroupVersionKind()
	converted, err := c.call(ctx, request)
	if err != nil {
		return nil, fmt.Errorf("conversion webhook for %v failed: %w", kind, err)
	}
	if len(converted) != len(sent) {
		return nil, fmt.Errorf("conversion webhook for %v returned %d objects, expected %d", kind, len(converted), len(sent))
	}
	for n, i := range sent {
		if objs[i], err = accept(objs[i], converted[n].Raw, apiVersion); err != nil {
			return nil, fmt.Errorf("conversion webhook for %v returned invalid object at index %d: %w", kind, n, err)
		}
	}
	return objs, nil
}

func (c *Converter) call(ctx context.Context, request *apiextensionsv1.ConversionRequest) ([]runtime.RawExtension, error) {
	version, ok := webhook.ReviewVersion(c.versions)
	if !ok {
		return nil, errors.New("conversionReviewVersions has neither v1 nor v1beta1")
	}
	review := apiextensionsv1.ConversionReview{
		TypeMeta: metav1.TypeMeta{APIVersion: apiextensionsv1.GroupName + "/" + version, Kind: "ConversionReview"},
		Request:  request,
	}
	var reply apiextensionsv1.ConversionReview
	if err := c.caller.Call(ctx, c.endpoint, timeout, &review, &reply); err != nil {
		return nil, err
	}
	switch response, strict := reply.Response, version == "v1"; {
	case strict && reply.TypeMeta != review.TypeMeta:
		return nil, fmt.Errorf("expected webhook response of %v, got %v", review.GroupVersionKind(), reply.GroupVersionKind())
	case response == nil:
		return nil, errors.New("no response provided")
	case strict && response.UID != request.UID:
		return nil, fmt.Errorf("expected response.uid=%q, got %q", request.UID, response.UID)
	case response.Result.Status == metav1.StatusSuccess:
		return response.ConvertedObjects, nil
	case response.Result.Message != "":
		return nil, errors.New(response.Result.Message)
	default:
		return nil, fmt.Errorf("response.result.status was '%s', not 'Success'", response.Result.Status)
	}
}
