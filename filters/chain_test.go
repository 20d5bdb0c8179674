package filters_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/outrigger-project/outrigger/filters"
	"github.com/outrigger-project/outrigger/filters/request"
)

func isAdmin(a filters.Access) bool { return a.User.Name == "admin" }

// chain lets admin do everything, ann everything in the namespace lab, and
// anybody run health checks.
func chain(t testing.TB, cfg filters.Config, protected http.Handler) http.Handler {
	t.Helper()
	cfg.Authenticate = tokenIsName
	cfg.Authorize = allowIf(func(a filters.Access) bool {
		return isAdmin(a) || a.User.Name == "ann" && a.Namespace == "lab" || strings.HasSuffix(a.Path, "z") || a.Path == "/healthz/ready"
	})
	h, err := filters.Chain(cfg, protected)
	if err != nil {
		t.Fatal(err)
	}
	return h
}

func TestChain_RefusesAnIncompleteConfig(t *testing.T) {
	for want, cfg := range map[string]filters.Config{
		"Authorize":    {Authenticate: tokenIsName},
		"Authenticate": {Authorize: allowIf(isAdmin)},
		"CORS origin":  {Authenticate: tokenIsName, Authorize: allowIf(isAdmin), AllowedOrigins: []string{"*"}},
	} {
		if _, err := filters.Chain(cfg, answer(ok)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Chain = %v, want an error about %s", err, want)
		}
	}
}

func TestChain_AuthorizesTheImpersonatedUserInTheRightNamespace(t *testing.T) {
	eachProtocol(t, func(t *testing.T, p protocol) {
		s := p.serve(t, chain(t, filters.Config{}, answer(userName)))
		s.get("/api/v1/namespaces/lab", as("admin"), "Impersonate-User: ann").says("ann")
		s.get("/api/v1/namespaces/other", as("admin"), "Impersonate-User: ann").fails(403, `User "ann" cannot get`)
		s.get(configMaps, as("ann"), "Impersonate-User: admin").fails(403, `User "ann" cannot impersonate`)
		s.get(configMaps+"/../../other/secrets", as("ann")).fails(400, `".." segment`)
	})
}

func TestChain_MarksEveryReplyForBrowsersAndCaches(t *testing.T) {
	eachProtocol(t, func(t *testing.T, p protocol) {
		s := p.serve(t, chain(t, filters.Config{AllowedOrigins: []string{console}, Limits: filters.Limits{Reads: 1}}, http.HandlerFunc(holder)))
		const origin = "Origin: " + console
		for user, code := range map[string]int{"admin": 200, "bad": 401, "guest": 403} {
			s.get("/", origin, as(user)).is(code).has("Access-Control-Allow-Origin", console).has("Cache-Control", "no-store")
		}
		s.stream("GET", "/?hold", as("admin"))
		s.get("/", origin, as("admin")).is(429).has("Access-Control-Allow-Origin", console)
		s.send("OPTIONS", "/", nil, origin, "Access-Control-Request-Method: PATCH").is(204).has("Access-Control-Allow-Origin", console)
	})
}

func TestChain_ServesUnprotectedRoutesApart(t *testing.T) {
	s := serve(t, chain(t, filters.Config{
		Limits: filters.Limits{Reads: 1},
		Unprotected: func(i *request.Info) http.Handler {
			return map[string]http.Handler{
				"/login": answer(func(r *http.Request) string { return r.Header.Get("Authorization") }),
				"/slow":  http.HandlerFunc(holder),
			}[i.Path]
		},
	}, answer(ok)))
	s.get("/login", as("bad")).has("Cache-Control").says("Bearer bad")
	s.get("/other").is(403)

	s.stream("GET", "/slow?hold")
	s.get("/login").is(429)
	s.get("/other", as("admin")).says("ok")
}

func TestChain_RunsExtraFiltersInOrderOnceAuthorized(t *testing.T) {
	mark := func(name string) filters.Filter {
		return func(next http.Handler) http.Handler {
			return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				w.Header().Add("Seen", name+" "+userName(r))
				next.ServeHTTP(w, r)
			})
		}
	}
	s := serve(t, chain(t, filters.Config{InnerFilters: []filters.Filter{mark("first"), mark("second")}}, answer(ok)))
	s.get("/", as("admin")).has("Seen", "first admin", "second admin")
	s.get("/", as("guest")).is(403).has("Seen")
}

func TestChain_GivesACallMadeInProcessItsOwnIdentityAndSlot(t *testing.T) {
	var h http.Handler
	h = chain(t, filters.Config{Limits: filters.Limits{Reads: 1}}, answer(func(r *http.Request) string {
		if r.URL.Path != "/outer" {
			return ""
		}
		var codes []string
		for _, method := range []string{http.MethodPost, http.MethodGet} {
			inner := httptest.NewRecorder()
			h.ServeHTTP(inner, httptest.NewRequestWithContext(r.Context(), method, "/inner", nil))
			codes = append(codes, http.StatusText(inner.Code))
		}
		return userName(r) + ": " + strings.Join(codes, ", ")
	}))
	serve(t, h).get("/outer", as("admin")).says("admin: Forbidden, Too Many Requests")
}

func TestCacheControl_YieldsToAHandler(t *testing.T) {
	s := serve(t, filters.CacheControl(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/openapi" {
			w.Header().Set("Cache-Control", "private")
		}
	})))
	s.get("/").has("Cache-Control", "no-store")
	s.get("/openapi").has("Cache-Control", "private")
}

func BenchmarkChain(b *testing.B) {
	h := chain(b, filters.Config{}, answer(ok))
	r := httptest.NewRequest(http.MethodGet, configMaps+"/a", nil)
	b.ReportAllocs()
	for b.Loop() {
		r.Header.Set("Authorization", "Bearer ann")
		h.ServeHTTP(httptest.NewRecorder(), r)
	}
}
