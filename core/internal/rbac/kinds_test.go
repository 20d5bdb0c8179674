package rbac_test

import (
	"net/http"
	"testing"

	"github.com/outrigger-project/outrigger/core/internal/catalog"
	"github.com/outrigger-project/outrigger/core/internal/controller/controllertest"
	"github.com/outrigger-project/outrigger/installers"
)

func kind(name, plural string, role installers.Role) installers.Resource {
	r := controllertest.Kind(name, plural)
	r.MinRole, r.Versions[0].Status = role, true
	r.Subresources = []installers.Subresource{{Name: "console", Storage: installers.Storage{Connect: http.NotFoundHandler()}}}
	return r
}

// aggregating gives each default role to the user of the same name.
func (e env) aggregating() (stop func()) {
	e.Must(e.rbac.Bootstrap(e.Context()))
	for _, role := range []string{"view", "edit", "admin"} {
		e.put("ClusterRoleBinding "+role, binds("ClusterRole", role, role))
	}
	e.rbac.AggregateKinds(e.Catalog)
	defer e.Settle()
	return e.Start(e.rbac.RunAggregation)
}

func TestAggregateKinds_FollowsWhatIsInstalled(t *testing.T) {
	test(t, func(e env) {
		e.aggregating()
		e.Describe("plugin", kind("Clock", "clocks", installers.RoleView), kind("Secret", "secrets", installers.RoleEdit),
			kind("Key", "keys", installers.RoleAdmin), kind("Fuse", "fuses", ""))
		e.Settle()
		e.allows("view watch clocks.example.com", "view get clocks.example.com/status", "edit delete clocks.example.com", "edit get clocks.example.com/console",
			"edit get secrets.example.com", "edit patch secrets.example.com", "admin create secrets.example.com", "admin get keys.example.com", "admin update keys.example.com")
		e.refuses("view create clocks.example.com", "view get clocks.example.com/console", "admin update clocks.example.com/status",
			"view get secrets.example.com", "view get secrets", "edit get keys.example.com", "edit create keys.example.com", "admin get fuses.example.com")

		e.remove("ClusterRole system:installed-kinds:admin")
		e.Describe("plugin", kind("Clock", "clocks", installers.RoleAdmin))
		e.Settle()
		e.allows("admin get clocks.example.com")
		e.refuses("edit get clocks.example.com", "view get clocks.example.com", "admin get secrets.example.com")
	})
}

func TestAggregateKinds_WritesNothingOnAnUnchangedRestart(t *testing.T) {
	test(t, func(e env) {
		e.Describe("plugin", kind("Clock", "clocks", installers.RoleView))
		e.aggregating()()
		e.allows("view get clocks.example.com")
		e.WantIdle(func() { e.restart().aggregating() })
	})
}

func TestAggregateKinds_LeavesAnOperatorsVersionAlone(t *testing.T) {
	test(t, func(e env) {
		e.put(`ClusterRole "system:installed-kinds:view", annotations: {rbac.authorization.kubernetes.io/autoupdate: "false"}`, `rules: []`)
		e.Describe("plugin", kind("Clock", "clocks", installers.RoleView))
		e.aggregating()
		e.refuses("view get clocks.example.com")
	})
}

func TestAggregateKinds_CannotBeGivenAWildcard(t *testing.T) {
	test(t, func(e env) {
		for name, edit := range map[string]func(*installers.Resource){
			"group":       func(r *installers.Resource) { r.Group = "*" },
			"plural":      func(r *installers.Resource) { r.Plural = "*" },
			"subresource": func(r *installers.Resource) { r.Plural = "*/status" },
			"other's":     func(r *installers.Resource) { r.Group, r.Plural = "", "secrets" },
		} {
			r := kind("Clock", "clocks", installers.RoleView)
			edit(&r)
			if e.Catalog.Check(map[catalog.Source]catalog.Entry{{Origin: catalog.Plugin, Name: "p"}: {Resources: []installers.Resource{r}}}) == nil {
				e.Errorf("%s: the catalog takes %s", name, r.GroupResource())
			}
		}
	})
}
