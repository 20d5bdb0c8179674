package rbac_test

import (
	"encoding/json"
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
)

func selects(labels ...string) string {
	return `aggregationRule: {clusterRoleSelectors: [{matchLabels: {part-of: ` + strings.Join(labels, `}}, {matchLabels: {part-of: `) + `}}]}`
}

func (e env) part(name, label, resource string) {
	e.put("ClusterRole "+name+", labels: {part-of: "+label+"}", `rules: [`+reads(resource)+`]`)
}

// holds wants a stored ClusterRole to end up with rules for these resources.
func (e env) holds(name, resources string) {
	e.Helper()
	e.Settle()
	record, err := e.Store.Get(e.Context(), e.Ref(e.Parse(object("ClusterRole "+name, ""))).Key())
	e.Must(err)
	var role rbacv1.ClusterRole
	e.Must(json.Unmarshal(record.Body, &role))
	var got []string
	for _, rule := range role.Rules {
		got = append(got, rule.Resources...)
	}
	if strings.Join(got, " ") != resources {
		e.Errorf("%s holds %q, want %q", name, got, resources)
	}
}

func TestAggregation_FollowsItsSources(t *testing.T) {
	test(t, func(e env) {
		e.part("z", "a", "apples")
		e.put("ClusterRole sum", selects("a", "b")+`, rules: [`+reads("handwritten")+`]`)
		e.put("ClusterRoleBinding sum", binds("ClusterRole", "sum", "ann"))
		e.put("Role lab/local, labels: {part-of: a}", `rules: [`+reads("local")+`]`)
		e.holds("sum", "handwritten")
		e.Start(e.rbac.RunAggregation)
		e.holds("sum", "apples")

		e.part("x", "b", "pears")
		e.part("twin", "b", "apples")
		e.holds("sum", "apples pears")
		e.allows("ann get pears")
		e.part("x", "b", "plums")
		e.holds("sum", "apples plums")
		e.part("x", "other", "plums")
		e.remove("ClusterRole twin")
		e.remove("ClusterRole z")
		e.holds("sum", "")
		e.refuses("ann get apples")
	})
}

func TestAggregation_ACycleKeepsNoRuleAlive(t *testing.T) {
	test(t, func(e env) {
		e.Start(e.rbac.RunAggregation)
		e.put("ClusterRole one, labels: {part-of: two}", selects("one", "two"))
		e.put("ClusterRole two, labels: {part-of: one}", selects("two"))
		e.part("source", "one", "apples")
		e.holds("two", "apples")
		e.WantIdle(func() {})
		e.remove("ClusterRole source")
		e.holds("one", "")
		e.holds("two", "")
	})
}

func TestAggregation_LeavesARoleThatStoppedAggregating(t *testing.T) {
	test(t, func(e env) {
		e.Start(e.rbac.RunAggregation)
		e.put("ClusterRole sum", selects("a"))
		e.put("ClusterRole sum", `rules: [`+reads("handwritten")+`]`)
		e.part("source", "a", "apples")
		e.holds("sum", "handwritten")
	})
}
