package identity_test

import (
	"slices"
	"testing"

	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/internal/identity"
)

func TestServiceAccount_KnowsOnlyWellFormedNames(t *testing.T) {
	if namespace, name, ok := identity.ServiceAccount(identity.ServiceAccountName("lab", "a.b")); !ok || namespace != "lab" || name != "a.b" {
		t.Errorf("ServiceAccount = %q, %q, %t; want lab and a.b", namespace, name, ok)
	}
	for _, user := range []string{"ann", "system:serviceaccount:lab", "system:serviceaccount::a", "system:serviceaccount:lab:a:b", "system:serviceaccount:Lab:a"} {
		if _, _, ok := identity.ServiceAccount(user); ok {
			t.Errorf("%q counts as a ServiceAccount", user)
		}
	}
}

func TestComplete_SaysOnceWhetherAUserSignedIn(t *testing.T) {
	const in, out = request.GroupAuthenticated, request.GroupUnauthenticated
	for _, tc := range []struct {
		name         string
		groups, want []string
	}{
		{"ann", []string{"staff"}, []string{"staff", in}},
		{"ann", []string{in, "staff"}, []string{in, "staff"}},
		{"ann", []string{out}, []string{out}},
		{request.Anonymous, nil, []string{out}},
		{identity.Peer("b").Name, identity.Peer("b").Groups, []string{"system:peers"}},
	} {
		if got := identity.Complete(&request.User{Name: tc.name, Groups: tc.groups}).Groups; !slices.Equal(got, tc.want) {
			t.Errorf("groups of %s in %q = %q, want %q", tc.name, tc.groups, got, tc.want)
		}
	}
}

func TestComplete_LeavesASharedUserAlone(t *testing.T) {
	groups := []string{"staff", "spare"}
	user := &request.User{Name: "ann", Groups: groups[:1]}
	if identity.Complete(user); len(user.Groups) != 1 || groups[1] != "spare" {
		t.Errorf("the user's groups became %q, in %q", user.Groups, groups)
	}
}
