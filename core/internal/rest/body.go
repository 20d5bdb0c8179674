package rest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/outrigger-project/outrigger/core/internal/object"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/internal/apierr"
)

const protobufMark = "k8s\x00"

// mediaType returns the body's type. Some clients send JSON without saying so.
func (x *exchange) mediaType() string {
	media, _, _ := strings.Cut(x.r.Header.Get("Content-Type"), ";")
	if media = strings.ToLower(strings.TrimSpace(media)); media == "" {
		return jsonType
	}
	return media
}

// decode reads a body as an object. Only a kind with a Go type can be protobuf.
func (x *exchange) decode(ctx context.Context, body []byte, native *installers.Native) (*unstructured.Unstructured, []string, error) {
	protobuf := native != nil && native.DecodeProtobuf != nil
	switch media := x.mediaType(); {
	case media == jsonType:
		return parse(object.ParseJSON, body)
	case media == yamlType:
		return parse(object.ParseYAML, body)
	case media == protobufType && protobuf:
		obj, err := decodeProtobuf(ctx, body, native)
		return obj, nil, malformed(err)
	case protobuf:
		return nil, nil, x.unsupported(jsonType, yamlType, protobufType)
	}
	return nil, nil, x.unsupported(jsonType, yamlType)
}

func parse(parser func([]byte) (map[string]any, []string, error), body []byte) (*unstructured.Unstructured, []string, error) {
	content, complaints, err := parser(body)
	return &unstructured.Unstructured{Object: content}, complaints, malformed(err)
}

func decodeProtobuf(ctx context.Context, body []byte, native *installers.Native) (*unstructured.Unstructured, error) {
	message, ok := bytes.CutPrefix(body, []byte(protobufMark))
	if !ok {
		return nil, errors.New(`protobuf must start with the bytes "k8s\x00"`)
	}
	var envelope runtime.Unknown
	if err := envelope.Unmarshal(message); err != nil {
		return nil, err
	}
	obj, err := native.DecodeProtobuf(ctx, envelope.Raw)
	if err != nil {
		return nil, err
	}
	obj.SetAPIVersion(envelope.APIVersion)
	obj.SetKind(envelope.Kind)
	return obj, nil
}

// malformed returns the answer to a body that cannot be read, or nil for nil.
func malformed(err error) error {
	switch {
	case err == nil || apierr.HasStatus(err):
		return err
	case errors.Is(err, object.ErrTooLarge):
		return apierrors.NewRequestEntityTooLargeError(err.Error())
	}
	return apierrors.NewBadRequest("cannot read the request's body: " + err.Error())
}

func (x *exchange) unsupported(accepted ...string) error {
	return apierr.New(http.StatusUnsupportedMediaType, metav1.StatusReasonUnsupportedMediaType,
		fmt.Sprintf("the body of the request was in an unknown format (%q) - accepted media types include: %s", x.mediaType(), strings.Join(accepted, ", ")))
}
