package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/outrigger-project/outrigger/core/coretest"
)

func TestIdentityFlags_ReadAsKubeAPIServersDo(t *testing.T) {
	c, err := parse("--oidc-issuer-url=https://login.example.com", "--oidc-client-id=a", "--oidc-required-claim=dn=o=a,c=b", "--oidc-required-claim= hd = x",
		"--authorization-mode=RBAC, Webhook", "--authorization-webhook-config-file=f", "--authorization-webhook-cache-authorized-ttl=0")
	if got := fmt.Sprint(c.OIDC.RequiredClaims, c.Authorization); err != nil || got != "map[dn:o=a,c=b hd:x] {[RBAC Webhook] f -1ns 0s}" {
		t.Errorf("config = %s, %v", got, err)
	}
	for arg, want := range map[string]string{
		"--oidc-required-claim=hd": "hd=example.com", "--oidc-client-id=a": "--oidc-issuer-url", "--authorization-mode=rbac": "choose from RBAC",
		"--authorization-webhook-cache-unauthorized-ttl=-1s": "such as 30s",
	} {
		if _, err := parse(arg); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: error = %v, want %q", arg, err, want)
		}
	}
}

func TestUser_AddsListsAndRevokes(t *testing.T) {
	s := coretest.Start(t)
	for _, step := range []struct{ args, want string }{
		{"add ann --group ops --group dev,ops", "server: \"" + s.URL()},
		{"list", "ann     dev,ops"},
		{"revoke ann", "revoked ann (certificates: 1)"},
		{"revoke bob", `no certificate to "bob"`},
		{"add system:peer:a", "starts with system:"},
		{"add", "NAME is missing"},
	} {
		var out strings.Builder
		cmd := userCommand()
		cmd.SetOut(&out)
		cmd.SetErr(&out)
		cmd.SetArgs(append(strings.Fields(step.args), "--data-dir", s.DataDir))
		if err := cmd.ExecuteContext(t.Context()); !strings.Contains(out.String(), step.want) {
			t.Errorf("user %s = %q, %v; want %q", step.args, &out, err, step.want)
		}
	}
}
