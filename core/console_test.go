package core_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/outrigger-project/outrigger/core"
	"github.com/outrigger-project/outrigger/core/coretest"
)

// browse sends one request as a page would, with no certificate, and follows no redirect.
func browse(t *testing.T, server *coretest.Server, method, path, header, value string) (code int, location string) {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), method, server.URL()+path, nil)
	if err != nil {
		t.Fatal(err)
	}
	req.Header.Set(header, value)
	resp, err := server.HTTPClient().Transport.RoundTrip(req)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	return resp.StatusCode, resp.Header.Get("Location")
}

func TestConsole_DrawsOnlyBrowsersAwayFromTheIndex(t *testing.T) {
	const page, vendors = "text/html,application/xhtml+xml,*/*;q=0.8", "https://console.example.com/#home"
	with, without := coretest.StartConfig(t, core.Config{Console: core.ConsoleConfig{URL: vendors}}), coretest.Start(t)
	for _, tc := range []struct {
		server       *coretest.Server
		accept, want string
	}{{with, page, vendors}, {with, "*/*", ""}, {with, "application/json", ""}, {without, page, ""}} {
		if code, location := browse(t, tc.server, http.MethodGet, "/", "Accept", tc.accept); location != tc.want || (code == http.StatusOK) != (tc.want == "") {
			t.Errorf("accepting %s: got %d to %q, want %q", tc.accept, code, location, tc.want)
		}
	}
	if link, err := core.NewAdmin(without.DataDir).ConsoleLink(t.Context()); err == nil || !strings.Contains(err.Error(), "has no console") {
		t.Errorf("ConsoleLink without a console = %q, %v", link, err)
	}
}

func TestConsole_ALinksSessionEndsOnSignOutOrRevocation(t *testing.T) {
	server := coretest.StartConfig(t, core.Config{Console: core.ConsoleConfig{URL: "/ui/"}})
	admin := core.NewAdmin(server.DataDir)
	session := func() string {
		t.Helper()
		link, err := admin.ConsoleLink(t.Context())
		code, ok := strings.CutPrefix(link, server.URL()+"/ui/#link=")
		if !ok {
			t.Fatalf("ConsoleLink = %q, %v", link, err)
		}
		return "Bearer link~" + code + ".0123456789abcdef012345"
	}
	want := func(code int, method, path, token string) {
		t.Helper()
		if got, _ := browse(t, server, method, path, "Authorization", token); got != code {
			t.Errorf("%s %s = %d, want %d", method, path, got, code)
		}
	}
	const secrets = "/api/v1/secrets"
	first, second, unused := session(), session(), session()
	want(http.StatusOK, http.MethodGet, secrets, first)
	want(http.StatusUnauthorized, http.MethodGet, secrets, first+"x")
	want(http.StatusMethodNotAllowed, http.MethodGet, "/signout", first)
	want(http.StatusNoContent, http.MethodPost, "/signout", first)
	want(http.StatusUnauthorized, http.MethodGet, secrets, first)
	want(http.StatusOK, http.MethodGet, secrets, second)

	if _, err := admin.RevokeUser(t.Context(), "admin"); err != nil {
		t.Fatal(err)
	}
	want(http.StatusUnauthorized, http.MethodGet, secrets, second)
	want(http.StatusUnauthorized, http.MethodGet, secrets, unused)
	want(http.StatusOK, http.MethodGet, secrets, session())
}

func TestConsoleConfig_TakesOnlyWhatABrowserCanFollow(t *testing.T) {
	for url, ok := range map[string]bool{
		"https://console.example.com": true, "http://192.0.2.1:8080/ui?a=b": true, "/ui/": true,
		"console.example.com": false, "//console.example.com": false, "/": false, "/?a": false, `/\example.com`: false, "https://": false,
		"javascript:alert(1)": false, "https://ann:secret@example.com": false, "/my ui": false, "/ui\n": false,
	} {
		if _, err := (core.Config{DataDir: "data", Console: core.ConsoleConfig{URL: url}}).Complete(); (err == nil) != ok {
			t.Errorf("Complete with %q = %v", url, err)
		}
	}
}
