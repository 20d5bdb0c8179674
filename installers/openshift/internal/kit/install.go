package kit

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/outrigger-project/outrigger/installers"
)

// Add puts resources into c, and returns the lines for the start-up log: one for each group.
func Add(c *installers.Container, resources ...installers.Resource) (lines []string, _ error) {
	plurals := map[string][]string{}
	for _, r := range resources {
		if _, err := r.Versions[0].Schema(); err != nil {
			return nil, fmt.Errorf("describe %s: %w", r.GroupResource(), err)
		}
		plurals[r.Group] = append(plurals[r.Group], r.Plural)
	}
	c.Resources = append(c.Resources, resources...)
	for group, names := range plurals {
		lines = append(lines, fmt.Sprintf("%s at /apis/%s/%s", strings.Join(names, ", "), group, Version))
	}
	slices.Sort(lines)
	return lines, nil
}

// All returns an installer that runs each of parts in turn.
func All(parts ...installers.APIInstaller) installers.APIInstaller {
	return installers.APIInstallFunc(func(ctx context.Context, c *installers.Container) (all []string, _ error) {
		for _, part := range parts {
			lines, err := part.InstallAPI(ctx, c)
			if err != nil {
				return nil, err
			}
			all = append(all, lines...)
		}
		return all, nil
	})
}
