package authz

import (
	"strings"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/outrigger-project/outrigger/core/internal/controller/controllertest"
	"github.com/outrigger-project/outrigger/core/internal/rbac"
	"github.com/outrigger-project/outrigger/filters"
	"github.com/outrigger-project/outrigger/filters/request"
)

func TestChain_AsksInOrderUntilOneDecides(t *testing.T) {
	controllertest.Test(t, func(e *controllertest.Env) {
		roles, err := rbac.New(e.Context(), e.Store, e.Registry, e.Log)
		e.Must(err)
		e.Start(roles.Run)
		e.Must(roles.Bootstrap(e.Context()))
		e.Add(`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: open},
			roleRef: {kind: ClusterRole, name: cluster-admin}, subjects: [{kind: User, name: bound}, {kind: Group, name: "system:unauthenticated"}]}`)
		roles.GrantGroups("owner", []string{""})
		stranger := getsSecret(request.Anonymous, request.GroupUnauthenticated)
		asked := map[string]filters.Access{
			"bound": getsSecret("bound"), "unbound": getsSecret("unbound"), "owner": getsSecret("owner"), "master": getsSecret("m", request.GroupMasters),
			"stranger": stranger, "probe": {User: stranger.User, Verb: "get", Path: "/readyz/store"}, "snoop": {User: stranger.User, Verb: "get", Path: "/metrics"},
		}
		for _, tc := range []struct{ modes, webhook, bound, unbound string }{
			{"RBAC", "", "yes", "no"},
			{"AlwaysAllow", "", "yes", "yes"},
			{"AlwaysDeny", "", "no", "no"},
			{"AlwaysDeny,RBAC", "", "yes", "no"},
			{"Webhook", allow, "yes", "yes"},
			{"Webhook", abstain, "no", "no"},
			{"Webhook,RBAC", abstain, "yes", "no"},
			{"Webhook,RBAC", deny, "no", "no"},
			{"Webhook,RBAC", hang, "yes", "unavailable"},
			{"RBAC,Webhook", deny, "yes", "no"},
			{"Webhook,AlwaysAllow", deny, "no", "no"},
			{"Webhook", `{"status":{"allowed":true,"denied":true}}`, "no", "no"},
		} {
			h := startHook(e.T, tc.webhook, time.Minute)
			chain := &Chain{Roles: roles, Remote: h.Remote}
			for mode := range strings.SplitSeq(tc.modes, ",") {
				chain.Modes = append(chain.Modes, Mode(mode))
			}
			for who, want := range map[string]string{
				"bound": tc.bound, "unbound": tc.unbound, "owner": "yes", "master": "yes", "stranger": "no", "probe": "yes", "snoop": "no",
			} {
				got, before := "no", h.calls.Load()
				if err := filters.Authorizer(chain.Authorize).Require(e.Context(), asked[who]); err == nil {
					got = "yes"
				} else if apierrors.IsServiceUnavailable(err) {
					got = "unavailable"
				}
				if called := h.calls.Load() > before; got != want || called && !strings.HasSuffix(who, "bound") {
					e.Errorf("%s with %s: %s gets %s, want %s (the webhook was called: %t)", tc.modes, tc.webhook, who, got, want, called)
				}
			}
			rules, _, incomplete := chain.Rules(asked["bound"].User, "lab")
			if listed := strings.Contains(tc.modes, "RBAC") || strings.Contains(tc.modes, "Allow"); len(rules) > 0 != listed || incomplete != (tc.webhook != "") {
				e.Errorf("%s: Rules = %v, incomplete: %t", tc.modes, rules, incomplete)
			}
		}
	})
}
