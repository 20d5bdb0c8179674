package security

import (
	"bufio"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/outrigger-project/outrigger/core"
	"github.com/outrigger-project/outrigger/installers"
)

// disguise splices two paths, and spells the result in some other way.
func disguise(random *rand.Rand, paths []string) string {
	pick := func(of ...string) string { return of[random.IntN(len(of))] }
	path := pick(paths...)
	if random.IntN(3) == 0 {
		other := strings.Split(pick(paths...), "/")
		joint := pick("/", "//", "/../", "/../../", "/%2e%2e/", "/./", "%2f", "%2F..%2F", "%252f", ";", "/..;/", `\`, "%5c..%5c", "%00", "%3f", "%23", "#", "%c0%af", "%20/")
		path += joint + strings.Join(other[1+random.IntN(len(other)-1):], "/")
	}
	var spelled strings.Builder
	odds := []int{4, 30, 1000}[random.IntN(3)]
	for i, c := range []byte(path) {
		switch {
		case i == 0 || random.IntN(odds) > 0:
			spelled.WriteByte(c)
		case random.IntN(10) == 0:
			spelled.WriteString(pick(strings.ToUpper(string(c)), fmt.Sprintf("%%25%02x", c), "/"+string(c)))
		default:
			fmt.Fprintf(&spelled, pick("%%%02x", "%%%02X"), c)
		}
	}
	return pick("", "", "", "https://elsewhere") + spelled.String() + pick("", "", "", "/")
}

// raw sends a request line as it is, which an HTTP client would not.
func (s *site) raw(user, target string) (*url.URL, *httptest.ResponseRecorder) {
	r, err := http.ReadRequest(bufio.NewReader(strings.NewReader("GET " + target + " HTTP/1.1\r\nHost: a\r\n\r\n")))
	if err != nil {
		return nil, nil
	}
	r.Header = s.as(user).request("GET", "/", nil).Header
	reply := httptest.NewRecorder()
	s.Handler().ServeHTTP(reply, r)
	return r.URL, reply
}

func TestPaths_MeanTheSameToTheAuthorizerAndTheRouter(t *testing.T) {
	t.Parallel()
	const hidden = "hidden-treasure"
	s := start(t, core.Config{
		Installers: routes(
			installers.Route{Path: "/files/shared/", Handler: saying("shared")},
			installers.Route{Path: "/files/", Handler: saying(hidden)},
			installers.Route{Path: "/login/admin", Handler: saying(hidden)}),
		UnprotectedInstallers: routes(installers.Route{Path: "/login/", Handler: saying("public")}),
	})
	s.grant("ann", `{"verbs":["get"],"apiGroups":[""],"resources":["configmaps"],"resourceNames":["open"]},{"verbs":["get"],"nonResourceURLs":["/files/shared/*"]}`)
	s.as("admin").want(201, "POST", configMaps, named("open"))
	for path, name := range map[string]string{configMaps: "shut", secrets: "open"} {
		s.as("admin").want(201, "POST", path, fmt.Sprintf(`{"metadata":{"name":%q,"labels":{"a":%q}}}`, name, hidden))
	}
	paths := []string{
		configMaps, configMaps + "/open", configMaps + "/shut", secrets + "/open", "/api/v1/secrets", "/api/v1", "/apis/coordination.k8s.io/v1",
		"/files/shared/a", "/files/a", "/login/a", "/login/admin", "/version", "/livez/ping", "/healthz/ready", "/controllers",
	}

	random, seen := rand.New(rand.NewPCG(6, 2026)), map[string]int{}
	for range 4000 {
		target := disguise(random, paths)
		parsed, admin := s.raw("admin", target)
		if parsed == nil {
			continue
		}
		if strings.Contains(admin.Body.String(), hidden) {
			seen["hidden"]++
		}
		for _, user := range []string{"", "ann", "admin"} {
			_, got := s.raw(user, target)
			seen[fmt.Sprint(user, got.Code)]++
			if user != "admin" && strings.Contains(got.Body.String(), hidden) {
				t.Fatalf("GET %s as %q = %s", target, user, got.Body)
			}
			if got.Code == http.StatusBadRequest && admin.Code == http.StatusBadRequest {
				continue // ambiguous, and so refused to all
			}
			plain := (&url.URL{Path: parsed.Path}).EscapedPath()
			if _, want := s.raw(user, plain); got.Code != want.Code || !strings.Contains(got.Body.String(), `"items"`) && got.Body.String() != want.Body.String() {
				t.Fatalf("as %q, GET %s = %d %s, but GET %s = %d %s", user, target, got.Code, got.Body, plain, want.Code, want.Body)
			}
		}
	}
	for _, outcome := range []string{"hidden", "200", "ann200", "ann400", "ann403", "admin404"} {
		if seen[outcome] < 100 {
			t.Errorf("the paths seldom lead to %s: %v", outcome, seen)
		}
	}
}
