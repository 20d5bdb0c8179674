package core

import (
	"fmt"
	"log/slog"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/outrigger-project/outrigger/core/internal/catalog"
)

// runtimeConfig is Config.RuntimeConfig.
type runtimeConfig map[string]bool

func (rc runtimeConfig) check() error {
	valid := regexp.MustCompile(`^(v1|api/(v1|all|ga|beta|alpha)|[a-z0-9.-]+/[a-z][a-z0-9-]*)$`)
	for _, key := range slices.Sorted(maps.Keys(rc)) {
		if !valid.MatchString(key) || strings.HasPrefix(key, "api/") && !isSelector(key) && key != "api/v1" {
			return fmt.Errorf("runtime config %q names no API version; give GROUP/VERSION, v1, api/ga, api/beta, api/alpha or api/all", key)
		}
	}
	return nil
}

func isSelector(key string) bool {
	return slices.Contains([]string{"api/all", "api/ga", "api/beta", "api/alpha"}, key)
}

// keysOf returns the keys that speak of a version, the narrowest first.
func keysOf(gv schema.GroupVersion) []string {
	stage := "api/ga"
	switch {
	case strings.Contains(gv.Version, "alpha"):
		stage = "api/alpha"
	case strings.Contains(gv.Version, "beta"):
		stage = "api/beta"
	}
	if gv.Group == "" {
		return []string{gv.Version, "api/" + gv.Version, stage, "api/all"}
	}
	return []string{gv.String(), stage, "api/all"}
}

func (rc runtimeConfig) enabled(gv schema.GroupVersion) bool {
	for _, key := range keysOf(gv) {
		if on, ok := rc[key]; ok {
			return on
		}
	}
	return true
}

// warnUnused points out likely typos. They are no error, since the version may
// belong to a plugin or a definition that is yet to come.
func (rc runtimeConfig) warnUnused(table *catalog.Table, log *slog.Logger) {
	unused := maps.Clone(rc)
	for _, r := range table.Resources() {
		for _, v := range r.All {
			for _, key := range keysOf(v.GVK.GroupVersion()) {
				delete(unused, key)
			}
		}
	}
	for key := range unused {
		if !isSelector(key) {
			log.Warn("the runtime config names an API version that is not installed", "version", key)
		}
	}
}
