package conformance

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/outrigger-project/outrigger/test/internal/wire"
)

// limit allows a number of r's objects, and returns a pattern for a quota that has counted some.
func (s site) limit(r wire.Resource, hard int) (used func(int) string) {
	s.t.Helper()
	name := "count/" + resourceOf(r).GroupResource().String()
	s.core("ResourceQuota").Add("limit", fmt.Sprintf(`spec: {hard: {%s: "%d"}}`, name, hard))
	return func(n int) string {
		return fmt.Sprintf(`status: {hard: {%[1]s: "%[2]d"}, used: {%[1]s: "%[3]d"}}`, name, hard, n)
	}
}

func TestQuota_CountsObjects(t *testing.T) {
	eachKind(t, func(t *testing.T, s site, r wire.Resource) {
		quotas := s.core("ResourceQuota")
		r.Add("earlier", "")
		used := s.limit(r, 2)
		quotas.Await("limit", used(1))
		wire.Until(t, 201, "", func() wire.Reply { return r.With("dryRun=All").Create("dry", "") })
		wire.Until(t, 201, "", func() wire.Reply { return r.Create("a", "") })
		quotas.Await("limit", used(2))

		r.Create("b", "").Fails(403, "Forbidden").Mentions("exceeded quota: limit")
		r.Apply("b", "me", "").Fails(403, "Forbidden")
		r.Merge("a", `data: {k: v}`).Is(200)
		s.neighbour().namespaced(r.APIVersion, r.Kind).Add("b", "")

		r.Delete("a").Is(200)
		quotas.Await("limit", used(1))
		wire.Until(t, 201, "", func() wire.Reply { return r.Create("b", "") })
		quotas.Delete("limit").Is(200)
		wire.Until(t, 201, "", func() wire.Reply { return r.Create("c", "") })
	})
}

func TestQuota_HoldsUnderConcurrentCreates(t *testing.T) {
	eachKind(t, func(t *testing.T, s site, r wire.Resource) {
		const hard = 5
		used := s.limit(r, hard)
		s.core("ResourceQuota").Await("limit", used(0))
		var created int
		for _, reply := range atOnce(30, func(i int) wire.Reply { return r.Create(fmt.Sprint("o", i), "") }) {
			switch reply.Code {
			case http.StatusCreated:
				created++
			case http.StatusConflict: // Kubernetes gives up after losing a few races
			default:
				reply.Fails(403, "Forbidden")
			}
		}
		if stored := len(r.List("").Strings("items", "metadata.name")); stored != created || stored == 0 || stored > hard {
			t.Errorf("%d creates succeeded and %d objects exist, with a limit of %d", created, stored, hard)
		}
		s.core("ResourceQuota").Await("limit", used(created))
	})
}
