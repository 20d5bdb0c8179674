package install

import (
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/outrigger-project/outrigger/core/internal/schema"
	"github.com/outrigger-project/outrigger/installers"
)

// check finds what an installer left incomplete, outside its resources.
func (s *Set) check(in *installation) error {
	var errs []error
	require := func(ok bool, format string, name string) {
		if !ok {
			errs = append(errs, fmt.Errorf(format, name))
		}
	}
	for _, route := range in.Routes {
		clean := strings.HasPrefix(route.Path, "/") && path.Clean(route.Path) == strings.TrimSuffix(route.Path, "/")
		require(clean || route.Path == "/", "route %q needs a plain path, such as /status or /files/", route.Path)
		require(!strings.ContainsAny(route.Path, "{}*"), "route %q cannot be a pattern; end its path in a slash, and match the rest in its Handler", route.Path)
		require(!s.cfg.Reserved(route.Path), "route %q is the server's own; choose another path", route.Path)
		require(route.Handler != nil, "route %q needs a Handler", route.Path)
	}
	for _, a := range in.Admission {
		require(a.Name != "" && len(a.Resources) > 0 && (a.Mutate != nil || a.Validate != nil),
			"admission hook %q needs a Name, Resources, and Mutate or Validate", a.Name)
	}
	for _, c := range in.ReadinessChecks {
		require(c.Name != "" && c.Ready != nil, "readiness check %q needs a Name and Ready", c.Name)
	}
	for _, task := range in.Tasks {
		require(task.Name != "" && task.Run != nil, "task %q needs a Name and Run", task.Name)
	}
	return errors.Join(errs...)
}

// schemasOf returns the texts of the schemas that a resource is held to, by the
// name of their version or subresource.
func schemasOf(r *installers.Resource) (map[string][]byte, error) {
	formats := map[string]installers.Format{}
	for _, v := range r.Versions {
		formats["version "+v.Name] = v.Format
	}
	for _, sub := range r.Subresources {
		formats["subresource "+sub.Name] = sub.Format
	}
	texts := map[string][]byte{}
	for name, format := range formats {
		if format.Schema == nil || format.Native != nil {
			continue
		}
		var err error
		if texts[name], err = format.Schema(); err != nil {
			return nil, fmt.Errorf("load the schema of %s: %w", name, err)
		}
	}
	return texts, nil
}

func checkSchemas(texts map[string][]byte) error {
	for name, text := range texts {
		if errs := schema.Check(text); len(errs) > 0 {
			return fmt.Errorf("%s: %w", name, errs.ToAggregate())
		}
	}
	return nil
}
