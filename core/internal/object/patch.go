package object

import (
	"errors"
	"fmt"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
)

// MaxPatchOperations bounds a JSON patch, as Kubernetes does.
const MaxPatchOperations = 10000

// ErrMalformedPatch marks a patch that would be wrong for any object.
var ErrMalformedPatch = errors.New("malformed patch")

// JSONPatch returns obj with an RFC 6902 patch applied. It leaves obj unchanged.
func JSONPatch(obj map[string]any, patch []byte) (patched map[string]any, err error) {
	defer recoverPatch(&err)
	if patch, err = cleanJSON(patch); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrMalformedPatch, err)
	}
	operations, err := jsonpatch.DecodePatch(patch)
	if err != nil {
		return nil, fmt.Errorf("%w: want a list of JSON patch operations: %w", ErrMalformedPatch, err)
	}
	if len(operations) > MaxPatchOperations {
		return nil, tooManyOperationsError(len(operations))
	}
	if err := checkDeepening(operations); err != nil {
		return nil, err
	}
	text, err := Append(nil, obj)
	if err != nil {
		return nil, err
	}
	// Each copy can double the document, so their sum needs a limit.
	text, err = operations.ApplyWithOptions(text, &jsonpatch.ApplyOptions{AccumulatedCopySizeLimit: MaxBytes})
	if _, ok := errors.AsType[*jsonpatch.AccumulatedCopySizeError](err); ok {
		return nil, fmt.Errorf("the patch copies too much: %w", ErrTooLarge)
	} else if err != nil {
		// The library sometimes wraps an error that is nil.
		return nil, errors.New(strings.ReplaceAll(err.Error(), ": %!w(<nil>)", ""))
	}
	if patched, _, err = ParseJSON(text); err != nil {
		return nil, fmt.Errorf("read the patched object: %w", err)
	}
	return patched, nil
}

// checkDeepening bounds how deep a patch can nest the document on its way. Moves
// can stack up far more levels than a body may have, and the library would
// recurse through all of them before the result could be checked.
func checkDeepening(operations jsonpatch.Patch) error {
	levels := 0
	for _, operation := range operations {
		path, _ := operation.Path() // DecodePatch has checked it
		depth := strings.Count(path, "/")
		if kind := operation.Kind(); kind == "move" || kind == "copy" {
			from, _ := operation.From()
			levels += max(depth-strings.Count(from, "/"), 0)
		}
		if depth > MaxDepth || levels > MaxPatchOperations {
			return ErrTooDeep
		}
	}
	return nil
}

type tooManyOperationsError int

func (e tooManyOperationsError) Error() string {
	return fmt.Sprintf("The allowed maximum operations in a JSON patch is %d, got %d", MaxPatchOperations, int(e))
}

func (tooManyOperationsError) Is(target error) bool { return target == ErrTooLarge }

// MergePatch applies an RFC 7386 patch to obj, in place, and returns the result,
// which shares nothing with patch.
func MergePatch(obj, patch map[string]any) map[string]any {
	if obj == nil {
		obj = map[string]any{}
	}
	for name, value := range patch {
		switch value := value.(type) {
		case nil:
			delete(obj, name)
		case map[string]any:
			inner, _ := obj[name].(map[string]any)
			obj[name] = MergePatch(inner, value)
		default:
			obj[name] = runtime.DeepCopyJSONValue(value)
		}
	}
	return obj
}

// StrategicMergePatch is MergePatch with lists merged as meta says.
func StrategicMergePatch(obj, patch map[string]any, meta strategicpatch.LookupPatchMeta) (patched map[string]any, err error) {
	defer recoverPatch(&err)
	return strategicpatch.StrategicMergeMapPatchUsingLookupPatchMeta(obj, runtime.DeepCopyJSON(patch), meta)
}

// recoverPatch is there because both libraries panic on some odd patches: a test
// of a list that holds null, or a merge key that is an object.
func recoverPatch(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("the patch does not fit the object: %v", cause)
	}
}
