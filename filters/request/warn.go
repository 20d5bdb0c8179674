package request

import (
	"context"
	"slices"
)

// maxWarnings keeps a reply's headers small, whatever the request held.
const maxWarnings = 32

// Warn adds a warning to the reply, which kubectl prints. Repeats are dropped,
// and outside a request it does nothing.
func Warn(ctx context.Context, text string) {
	info := From(ctx)
	if info == nil {
		return
	}
	info.mu.Lock()
	defer info.mu.Unlock()
	if len(info.warnings) < maxWarnings && !slices.Contains(info.warnings, text) {
		info.warnings = append(info.warnings, text)
	}
}

// Warnings returns what Warn has collected, for whoever writes the reply's headers.
func (i *Info) Warnings() []string {
	i.mu.Lock()
	defer i.mu.Unlock()
	return slices.Clone(i.warnings)
}
