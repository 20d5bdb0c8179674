package authn_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/outrigger-project/outrigger/core/internal/authn"
	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/installers"
)

const unknown = "invalid bearer token"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// named takes what follows prefix for the user's name.
func named(prefix string) []installers.Authenticator {
	return []installers.Authenticator{{TokenPrefix: prefix, Authenticate: func(_ context.Context, token string) (*request.User, error) {
		switch name := strings.TrimPrefix(token, prefix); name {
		case "nobody":
			return nil, nil
		case "down":
			return nil, apierrors.NewServiceUnavailable("the directory is down")
		default:
			return &request.User{Name: name}, nil
		}
	}}}
}

func TestToken_IsJudgedByTheFirstSourceThatKnowsIt(t *testing.T) {
	a := must(authn.New(authn.Config{
		Audience:  "api",
		TokenFile: tokenFile(t, "x-static,ann,1"),
		ServiceAccounts: func(_ context.Context, token string, audiences []string) (*request.User, []string, error) {
			switch token {
			case "x-issued":
				return &request.User{Name: "agent"}, audiences, nil
			case "x-expired":
				return nil, nil, errors.New("expired")
			}
			return nil, nil, nil
		},
	}))
	if err := a.Set("login", named("x-")); err != nil {
		t.Fatal(err)
	}
	for asked, want := range map[string]string{
		"x-static":           "ann/1 in [system:authenticated] for [api]",
		"x-static vault api": "ann/1 in [system:authenticated] for [api]",
		"x-static vault":     unknown,
		"x-issued":           "agent/ in [system:authenticated] for [api]",
		"x-issued vault":     "agent/ in [system:authenticated] for [vault]",
		"x-expired":          "expired",
		"x-bob":              "bob/ in [system:authenticated] for [api]",
		"x-bob vault":        unknown,
		"x-nobody":           unknown,
		"x-":                 unknown,
		"y-bob":              unknown,
	} {
		if words := strings.Fields(asked); owner(t, a, words[0], words[1:]...) != want {
			t.Errorf("%s: %s, want %s", asked, owner(t, a, words[0], words[1:]...), want)
		}
	}
	if _, _, err := a.Token(t.Context(), "x-down", nil); !apierrors.IsServiceUnavailable(err) {
		t.Errorf("an outage = %v, want its 503", err)
	}
}

func TestSet_ShowsATokenToOneInstallerAtMost(t *testing.T) {
	a := must(authn.New(authn.Config{}))
	for _, step := range []struct {
		owner          string
		authenticators []installers.Authenticator
		refusal        string
		working        []string
	}{
		{"one", named("a-"), "", []string{"a-"}},
		{"two", named("b-"), "", []string{"a-", "b-"}},
		{"two", named("a"), `"a" overlaps "a-" of one`, []string{"a-", "b-"}},
		{"two", append(named("c-"), named("a-x")...), `"a-x" overlaps "a-" of one`, []string{"a-", "b-"}},
		{"two", named(""), "TokenPrefix", []string{"a-", "b-"}},
		{"two", []installers.Authenticator{{TokenPrefix: "c-"}}, "Authenticate", []string{"a-", "b-"}},
		{"two", named("c-"), "", []string{"a-", "c-"}},
		{"one", nil, "", []string{"c-"}},
	} {
		if err := a.Set(step.owner, step.authenticators); (err == nil) != (step.refusal == "") || err != nil && !strings.Contains(err.Error(), step.refusal) {
			t.Fatalf("Set(%s) = %v, want the refusal %q", step.owner, err, step.refusal)
		}
		working := slices.DeleteFunc([]string{"a-", "b-", "c-"}, func(prefix string) bool { return owner(t, a, prefix+"ann") == unknown })
		if !slices.Equal(working, step.working) {
			t.Fatalf("after Set(%s) the prefixes are %q, want %q", step.owner, working, step.working)
		}
	}
}
