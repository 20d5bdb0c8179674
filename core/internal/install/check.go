package install

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	kschema "k8s.io/apimachinery/pkg/runtime/schema"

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
	for _, o := range in.Observers {
		_, err := labels.Parse(o.LabelSelector)
		require(o.Name != "" && o.Resource.Version != "" && o.Resource.Resource != "" && o.Changed != nil,
			"observer %q needs a Name, a Resource with its version, and Changed", o.Name)
		require(err == nil, "the LabelSelector of observer %q cannot be read; write one such as zone=north", o.Name)
	}
	for _, a := range in.PathAliases {
		require(strings.HasPrefix(a.Path, "/") && path.Clean(a.Path) == a.Path && strings.Count(a.Path, "/") > 1,
			"alias %q needs a plain path that ends in a version, such as /legacy/v1", a.Path)
		require(!s.cfg.Reserved(a.Path), "alias %q is the server's own; choose another path", a.Path)
		require(len(a.Groups) > 0 && !slices.ContainsFunc(a.Groups, func(gv kschema.GroupVersion) bool { return gv.Version == "" }),
			"alias %q needs Groups, each with its version", a.Path)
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
