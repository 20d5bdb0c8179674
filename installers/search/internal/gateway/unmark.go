package gateway

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/outrigger-project/outrigger/installers/search/internal/site"
	"github.com/outrigger-project/outrigger/installers/search/internal/token"
)

const (
	protobufMagic = "k8s\x00"
	// metadataField is the number of metadata in every kind's protobuf message.
	metadataField = 1
)

// unmarker takes out of a write what the gateway has put into a read: the source
// annotation and the combined version. A body that has neither, or that cannot be
// read, goes on as it is, for the member to judge.
type unmarker struct{ site.Source }

// version returns the member's own part of a version.
func (u unmarker) version(text string) (string, error) {
	if text == "" || isNative(text) {
		return text, nil
	}
	combined, err := token.ParseVersion(text)
	if err != nil {
		return "", err
	}
	// A watch across namespaces has the second key.
	for _, key := range []string{u.Name + "/" + u.Namespace, u.Name} {
		if native := combined[key]; native != "" {
			return native, nil
		}
	}
	return "", refusal(http.StatusConflict, metav1.StatusReasonConflict,
		"the resourceVersion is not from member %q, which holds the object; read it again and retry", u.Name)
}

func (u unmarker) body(body []byte, media, method string) ([]byte, error) {
	deletes := method == http.MethodDelete
	switch media {
	case runtime.ContentTypeProtobuf:
		return u.protobuf(body, deletes)
	case string(types.JSONPatchType):
		return u.operations(body)
	case "", jsonType, runtime.ContentTypeYAML, string(types.MergePatchType), string(types.StrategicMergePatchType), string(types.ApplyYAMLPatchType):
		return u.document(body, deletes)
	}
	return body, nil
}

// decode reads JSON, or else YAML, which also covers JSON with a byte order mark.
func decode[T any](body []byte, into *T) bool {
	if !json.Valid(body) {
		body, _ = yaml.YAMLToJSON(body) // then nil is no JSON either
	}
	return json.Unmarshal(body, into) == nil
}

func (u unmarker) document(body []byte, deletes bool) ([]byte, error) {
	var document fields
	if !decode(body, &document) {
		return body, nil
	}
	key := "metadata"
	if deletes {
		key = "preconditions"
	}
	metadata := document.child(key)
	changed, err := u.metadata(metadata)
	if !changed {
		return body, err
	}
	document[key] = encode(metadata)
	return encode(document), nil
}

func (u unmarker) metadata(metadata fields) (changed bool, _ error) {
	given := metadata.text("resourceVersion")
	native, err := u.version(given)
	if err != nil {
		return false, err
	}
	if changed = native != given; changed {
		metadata["resourceVersion"] = encode(native)
	}
	if annotations := metadata.child("annotations"); annotations[sourceAnnotation] != nil {
		delete(annotations, sourceAnnotation)
		metadata["annotations"], changed = encode(annotations), true
		if len(annotations) == 0 {
			delete(metadata, "annotations")
		}
	}
	return changed, nil
}

// operations unmarks a JSON patch.
func (u unmarker) operations(body []byte) ([]byte, error) {
	var operations []fields
	if !decode(body, &operations) {
		return body, nil
	}
	before := len(operations)
	operations = slices.DeleteFunc(operations, func(op fields) bool {
		return op.text("path") == "/metadata/annotations/"+strings.ReplaceAll(sourceAnnotation, "/", "~1")
	})
	changed := len(operations) != before
	for _, op := range operations {
		key, inMetadata := strings.CutPrefix(op.text("path"), "/metadata/")
		if !inMetadata || op["value"] == nil {
			continue
		}
		metadata := fields{key: op["value"]}
		unmarked, err := u.metadata(metadata)
		if err != nil {
			return nil, err
		}
		if op["value"] = metadata[key]; op["value"] == nil {
			op["value"] = encode(fields{})
		}
		changed = changed || unmarked
	}
	if !changed {
		return body, nil
	}
	return encode(operations), nil
}

// protobuf unmarks what typed clients send.
func (u unmarker) protobuf(body []byte, deletes bool) ([]byte, error) {
	var envelope runtime.Unknown
	message, ok := bytes.CutPrefix(body, []byte(protobufMagic))
	if !ok || envelope.Unmarshal(message) != nil {
		return body, nil //nolint:nilerr // the member says what is wrong with it
	}
	unmark := u.objectMessage
	if deletes {
		unmark = u.deleteMessage
	}
	var err error
	if envelope.Raw, err = unmark(envelope.Raw); err != nil {
		return nil, err
	}
	message, err = envelope.Marshal()
	return append([]byte(protobufMagic), message...), err
}

func (u unmarker) objectMessage(message []byte) (out []byte, _ error) {
	for len(message) > 0 {
		number, wireType, size := protowire.ConsumeField(message)
		if size < 0 {
			return nil, badProtobuf(protowire.ParseError(size))
		}
		field := message[:size]
		if message = message[size:]; number != metadataField || wireType != protowire.BytesType {
			out = append(out, field...)
			continue
		}
		_, _, tagSize := protowire.ConsumeTag(field)
		value, _ := protowire.ConsumeBytes(field[tagSize:])
		value, err := u.metadataMessage(value)
		if err != nil {
			return nil, err
		}
		out = protowire.AppendBytes(append(out, field[:tagSize]...), value)
	}
	return out, nil
}

func (u unmarker) metadataMessage(message []byte) (_ []byte, err error) {
	var metadata metav1.ObjectMeta
	if err := metadata.Unmarshal(message); err != nil {
		return nil, badProtobuf(err)
	}
	delete(metadata.Annotations, sourceAnnotation)
	if metadata.ResourceVersion, err = u.version(metadata.ResourceVersion); err != nil {
		return nil, err
	}
	return metadata.Marshal()
}

func (u unmarker) deleteMessage(message []byte) (_ []byte, err error) {
	var options metav1.DeleteOptions
	if err := options.Unmarshal(message); err != nil {
		return nil, badProtobuf(err)
	}
	if p := options.Preconditions; p != nil && p.ResourceVersion != nil {
		if *p.ResourceVersion, err = u.version(*p.ResourceVersion); err != nil {
			return nil, err
		}
	}
	return options.Marshal()
}

func badProtobuf(err error) error {
	return apierrors.NewBadRequest(fmt.Sprintf("cannot read the request's body as protobuf: %v", err))
}
