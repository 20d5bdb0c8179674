package installers

import (
	"errors"
	"fmt"
	"reflect"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/json"

	"github.com/outrigger-project/outrigger/installers/internal/structs"
	"github.com/outrigger-project/outrigger/internal/apierr"
)

// ReadSettings decodes Settings into the struct that into points to, whose
// fields keep their values where no setting is given. A setting that has no
// field is an error, so that a misspelt one is never ignored.
func (c *Container) ReadSettings(into any) error {
	if len(c.Settings) == 0 {
		return nil
	}
	unknown, err := json.UnmarshalStrict(c.Settings, into)
	if err = errors.Join(append(unknown, err)...); err == nil {
		return nil
	}
	var value any
	if into != nil && json.UnmarshalCaseSensitivePreserveInts(c.Settings, &value) == nil {
		if faults := structs.Explain(reflect.TypeOf(into), value, field.NewPath("settings")); len(faults) > 0 {
			err = errors.New(strings.Join(faults, "; "))
		}
	}
	return fmt.Errorf("%w: %w", apierr.ErrSettings, err)
}
