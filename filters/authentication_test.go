package filters_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/outrigger-project/outrigger/filters"
	"github.com/outrigger-project/outrigger/filters/request"
)

// whoAmI also lists the credentials that reached it, of which there should be none.
func whoAmI(r *http.Request) string {
	text := fmt.Sprint(*request.UserFrom(r.Context()))
	for name := range r.Header {
		if name == "Authorization" || strings.HasPrefix(name, "Impersonate-") {
			text += " " + name
		}
	}
	return text
}

func TestAuthentication_NamesTheCallerAndHidesTheToken(t *testing.T) {
	eachProtocol(t, func(t *testing.T, p protocol) {
		s := p.serve(t, filters.Authentication(tokenIsName)(answer(whoAmI)))
		s.get("/", as("ann")).says("{ann  [system:authenticated] map[]}")
		s.get("/").says("{system:anonymous  [system:unauthenticated] map[]}")
	})
}

func TestAuthentication_GivesNoReasonFor401(t *testing.T) {
	s := serve(t, filters.Authentication(tokenIsName)(answer(ok)))
	if status := s.get("/", as("bad")).has("WWW-Authenticate", "Bearer").fails(401, ""); status.Message != "Unauthorized" {
		t.Errorf("message = %q, want Unauthorized", status.Message)
	}
}

func TestAuthentication_RefusesAUserWithoutAName(t *testing.T) {
	nameless := func(*http.Request) (*request.User, error) { return &request.User{}, nil }
	serve(t, filters.Authentication(nameless)(answer(ok))).get("/").fails(401, "Unauthorized")
}

func TestAuthentication_DoesNotBlameCredentialsForAnOutage(t *testing.T) {
	s := serve(t, filters.Context(filters.ContextConfig{})(filters.Authentication(func(r *http.Request) (*request.User, error) {
		if r.URL.Path == "/down" {
			return nil, fmt.Errorf("check token: %w", apierrors.NewServiceUnavailable("the directory is down"))
		}
		<-r.Context().Done()
		return nil, fmt.Errorf("gave up: %s", r.Context().Err().Error())
	})(answer(ok))))
	s.get("/down").has("WWW-Authenticate").fails(503, "the directory is down")
	s.get("/slow?timeout=10ms").fails(504, "did not finish in time")
}
