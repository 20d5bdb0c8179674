package installers

import (
	"errors"
	"fmt"

	"sigs.k8s.io/json"
)

// ReadSettings decodes Settings into the struct that into points to, whose
// fields keep their values where no setting is given. A setting that has no
// field is an error, so that a misspelt one is never ignored.
func (c *Container) ReadSettings(into any) error {
	if len(c.Settings) == 0 {
		return nil
	}
	unknown, err := json.UnmarshalStrict(c.Settings, into)
	if err := errors.Join(append(unknown, err)...); err != nil {
		return fmt.Errorf("read settings: %w", err)
	}
	return nil
}
