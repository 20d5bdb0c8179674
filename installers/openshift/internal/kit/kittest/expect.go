package kittest

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/installers"
)

// Expect sends a request such as "GET /api", with a body of JSON that for a PATCH is a
// merge patch, and needs no apiVersion or kind. The reply, which it returns, must have
// the code and hold each fragment, or lack one that starts with "!". A ' stands for "
// in the body and in the fragments.
func Expect(t testing.TB, client http.RoundTripper, line, body string, code int, fragments ...string) string {
	t.Helper()
	method, path, _ := strings.Cut(line, " ")
	if method == http.MethodPost || method == http.MethodPut {
		body = typed(t, client, path, body)
	}
	req, err := http.NewRequestWithContext(t.Context(), method, path, strings.NewReader(strings.ReplaceAll(body, "'", `"`)))
	if err != nil {
		t.Fatal(err)
	}
	req.Header.Set("Content-Type", "application/json")
	if method == http.MethodPatch {
		req.Header.Set("Content-Type", "application/merge-patch+json")
	}
	resp, err := client.RoundTrip(req)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	reply, err := io.ReadAll(resp.Body)
	if err != nil || resp.StatusCode != code {
		t.Fatalf("%s %s = %d %s (%v), want %d", line, body, resp.StatusCode, reply, err, code)
	}
	for _, fragment := range fragments {
		text, banned := strings.CutPrefix(strings.ReplaceAll(fragment, "'", `"`), "!")
		if strings.Contains(string(reply), text) == banned {
			t.Errorf("%s %s = %s, want %s", line, body, reply, fragment)
		}
	}
	return string(reply)
}

// typed puts the type that discovery gives for a path into body.
func typed(t testing.TB, client http.RoundTripper, path, body string) string {
	t.Helper()
	info, err := request.Parse(httptest.NewRequest(http.MethodPost, path, nil))
	if err != nil || info.Group == "" || !strings.HasPrefix(body, "{'") {
		return body
	}
	var served metav1.APIResourceList
	if err := installers.NewClient(client).Call(t.Context(), http.MethodGet, "/apis/"+info.Group+"/"+info.Version, nil, &served); err != nil {
		t.Fatal(err)
	}
	for _, r := range served.APIResources {
		if r.Name == info.Resource {
			return "{'apiVersion':'" + served.GroupVersion + "','kind':'" + r.Kind + "'," + body[1:]
		}
	}
	return body
}

// Allow gives a user one rule, in JSON as for Expect, in a namespace or else in all.
func (s Server) Allow(t testing.TB, user, namespace, rule string) {
	t.Helper()
	kind, path := "ClusterRole", "POST /apis/rbac.authorization.k8s.io/v1/clusterrole"
	if namespace != "" {
		kind, path = "Role", "POST /apis/rbac.authorization.k8s.io/v1/namespaces/"+namespace+"/role"
	}
	reply := Expect(t, s.Client(), path+"s", `{'metadata':{'generateName':'allow-'},'rules':[`+rule+`]}`, http.StatusCreated)
	_, name, _ := strings.Cut(reply, `"name":"`)
	name, _, _ = strings.Cut(name, `"`)
	Expect(t, s.Client(), path+"bindings",
		`{'metadata':{'name':'`+name+`'},'roleRef':{'kind':'`+kind+`','name':'`+name+`'},'subjects':[{'kind':'User','name':'`+user+`'}]}`, http.StatusCreated)
}
