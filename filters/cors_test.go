package filters_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/outrigger-project/outrigger/filters"
)

const console = "https://console.example.com"

func withCORS(t *testing.T, patterns ...string) site {
	t.Helper()
	filter, err := filters.CORS(patterns)
	if err != nil {
		t.Fatal(err)
	}
	return protocol(1).serve(t, filter(answer(ok)))
}

func TestCORS_MatchesWholeOrigins(t *testing.T) {
	for pattern, tc := range map[string]struct{ allowed, refused string }{
		console: {console, console + ".other.test " + console + ":8443 http://console.example.com https://consoleXexample.com https://a.test/" + console + " null"},

		"https://Console.Example.com":    {console, "https://example.com"},
		"https://example.com:443":        {"https://example.com", "https://example.com:4430"},
		"http://example.com:80":          {"http://example.com", "https://example.com"},
		"http://[::1]:8080":              {"http://[::1]:8080", "http://1:8080 http://[::1]"},
		`https://[a-z]+\.example\.com`:   {console, "https://example.com https://a.b.example.com " + console + ".other.test"},
		`https://[^/.]+\.example\.com`:   {console, "https://a.b.example.com"},
		`//localhost(:|$)`:               {"http://localhost https://localhost:3000", "http://localhost.other.test http://notlocalhost"},
		`^https:\/\/example\.com$`:       {"https://example.com", "https://example.com:1"},
		`https://a\.test|https://b\.org`: {"https://a.test https://b.org", "https://a.test.other.test xhttps://b.org"},
	} {
		t.Run(pattern, func(t *testing.T) {
			s := withCORS(t, " "+pattern) // as after a comma in a flag
			for origin := range strings.FieldsSeq(tc.allowed) {
				s.get("/", "Origin: "+origin).has("Access-Control-Allow-Origin", origin).has("Access-Control-Allow-Credentials", "true").has("Vary", "Origin")
			}
			for origin := range strings.FieldsSeq(tc.refused) {
				s.get("/", "Origin: "+origin).has("Access-Control-Allow-Origin").has("Access-Control-Allow-Credentials").has("Vary", "Origin")
			}
		})
	}
}

func TestCORS_RefusesAPatternThatMatchesEverythingOrNothing(t *testing.T) {
	for pattern, want := range map[string]string{
		"":                      "a scheme and a host",
		"*":                     "a scheme and a host",
		".*":                    "a scheme and a host",
		"example.com":           "a scheme and a host",
		console + "/":           "no path",
		console + "/app":        "no path",
		"https://*.example.com": "no wildcard",
		"https://.*":            "every site",
		"//.+":                  "every site",
		"https://.*:8443":       "every site",
		`http://.*:3000`:        "every site",
		"https://(a":            "missing closing )",
		"https://a)|(.*":        "unexpected )",
	} {
		if _, err := filters.CORS([]string{console, pattern}); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "`"+pattern+"`") {
			t.Errorf("CORS(%q) = %v, want an error that names it and says %q", pattern, err, want)
		}
	}
}

func TestCORS_IsOffUnlessConfigured(t *testing.T) {
	s := withCORS(t)
	s.get("/", "Origin: "+console).has("Access-Control-Allow-Origin").says("ok")
	s.send("OPTIONS", "/", nil, "Origin: "+console, "Access-Control-Request-Method: PUT").has("Access-Control-Allow-Origin").says("ok")
}

func TestCORS_AnswersPreflightsItself(t *testing.T) {
	s := withCORS(t, console)
	const headers = "authorization,content-type,impersonate-user"
	for _, method := range []string{"GET", "POST", "PUT", "PATCH", "DELETE"} {
		s.send("OPTIONS", configMaps, nil, "Origin: "+console, "Access-Control-Request-Method: "+method, "Access-Control-Request-Headers: "+headers).
			is(204).has("Access-Control-Allow-Origin", console).has("Access-Control-Allow-Methods", method).has("Access-Control-Allow-Headers", headers)
	}
	s.send("OPTIONS", configMaps, nil, "Origin: https://other.test", "Access-Control-Request-Method: GET").has("Access-Control-Allow-Origin")
}

func TestCORS_LetsNoOtherSiteUseABrowsersCertificate(t *testing.T) {
	const other, crossSite = "Origin: https://other.test", "Sec-Fetch-Site: cross-site"
	for name, tc := range map[string]struct {
		allowed       []string
		noCertificate bool
		method        string
		headers       []string
		want          int
	}{
		"a write from another site":        {method: "POST", headers: []string{other, crossSite}, want: 403},
		"the same from an older browser":   {method: "DELETE", headers: []string{other}, want: 403},
		"the same with others allowed":     {allowed: []string{console}, method: "POST", headers: []string{other, crossSite}, want: 403},
		"a WebSocket from another site":    {method: "GET", headers: []string{other, "Connection: Upgrade", "Upgrade: websocket"}, want: 403},
		"a WebSocket from kubectl":         {method: "GET", headers: []string{"Connection: Upgrade", "Upgrade: websocket"}, want: 200},
		"a read, which the page never has": {method: "GET", headers: []string{other, crossSite}, want: 200},
		"a write from an allowed site":     {allowed: []string{console}, method: "POST", headers: []string{"Origin: " + console, crossSite}, want: 200},
		"a write from the server's pages":  {method: "POST", headers: []string{"Sec-Fetch-Site: same-origin"}, want: 200},
		"a write from kubectl":             {method: "POST", want: 200},
		"a write with no certificate":      {noCertificate: true, method: "POST", headers: []string{other, crossSite}, want: 200},
	} {
		t.Run(name, func(t *testing.T) {
			s := withCORS(t, tc.allowed...)
			if transport, ok := s.Client().Transport.(*http.Transport); ok && !tc.noCertificate {
				transport.TLSClientConfig.Certificates = s.TLS.Certificates
			}
			if r := s.send(tc.method, configMaps, nil, tc.headers...).is(tc.want); tc.want == 403 {
				r.fails(403, `"https://other.test"`)
			}
		})
	}
}
