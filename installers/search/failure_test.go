package search_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/installers/search"
)

func failWith(w http.ResponseWriter, code int32, format string, args ...any) {
	request.Fail(w, &apierrors.StatusError{ErrStatus: metav1.Status{Code: code, Message: fmt.Sprintf(format, args...)}})
}

func unless(ok bool, complaint string) error {
	if ok {
		return nil
	}
	return errors.New(complaint)
}

func saying(text string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, text) }
}

func hang(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }

func TestMember_ThatFailsIsNamedAndLeftOut(t *testing.T) {
	t.Parallel()
	hub := startHub(t, search.Config{})
	hub.add("a")
	hub.offer("site", "", configMapKind)
	for want, handler := range map[string]http.HandlerFunc{
		"it answered 500 Internal Server Error": func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, "a page of its own", http.StatusInternalServerError)
		},
		"it answered 302 Found": func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/elsewhere" {
				t.Error("the redirect was followed")
			}
			http.Redirect(w, r, "/elsewhere", http.StatusFound)
		},
		"not a Kubernetes API server":    http.NotFound,
		"it answered 400 Bad Request":    func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "no such host", http.StatusBadRequest) },
		"(Unavailable): never":           func(w http.ResponseWriter, _ *http.Request) { failWith(w, 405, "never") },
		"slow down":                      func(w http.ResponseWriter, _ *http.Request) { failWith(w, 429, "slow down") },
		"stream error":                   func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		"invalid character '<'":          saying("<html>"),
		"its reply is not a list":        saying(`{}`),
		"something other than an object": saying(`{"items":[{"metadata":{"name":"b"}},7]}`),
		"EOF":                            saying(`{"items":[{"metadata":{"name":"b"}}`),
		"more than 8 MiB":                saying(`{"items":["` + strings.Repeat("x", 9<<20)),
	} {
		hub.addFake("fake", handler)
		hub.get(cache + configMaps).lists("hub:a").warns(`left out member "fake" (Unavailable): `).warns(want)
		hub.get(cache + configMaps + "/a").lists("hub:a").warns(`member "fake"`)
		hub.merge(proxy+configMaps+"/a", `data: {k: w}`).is(http.StatusOK).warns(`member "fake"`)
		hub.get(proxy+configMaps+"/b").fails(404, `could not be asked: "fake" (Unavailable)`)
	}
}

func TestMember_ThatCannotProveWhoItIsGetsNoToken(t *testing.T) {
	t.Parallel()
	hub := startHub(t, search.Config{})
	impostor := hub.addFake("east", func(http.ResponseWriter, *http.Request) { t.Error("it got a request") })
	hub.addCluster("east", hub, "admin") // for a CA that is not the impostor's
	hub.merge(clusters+"/east", `spec: {apiEndpoint: "`+impostor.URL+`"}`).is(http.StatusOK)
	hub.offer("site", "", configMapKind)
	hub.get(cache + configMaps).lists("").warns("certificate")
}

func TestMember_ThatHangsIsGivenUp(t *testing.T) {
	t.Parallel()
	hub := startHub(t, search.Config{MemberTimeout: 100 * time.Millisecond})
	hub.addFake("silent", hang)
	hub.addFake("stalled", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, `{"items":[{"metadata":{"name":"a"}},`)
		_ = http.NewResponseController(w).Flush()
		hang(w, r)
	})
	hub.offer("site", "exclude: [hub]", configMapKind)
	const why = " (Unavailable): no answer within 100ms"
	hub.get(proxy+configMaps).lists("").warns(`"silent"`+why, `"stalled"`+why)
	hub.get(only("silent")+configMaps+"?watch=true").fails(503, why)
	hub.awaitStatus("site", "no answer within 100ms")
}

func TestList_ThatLosesAMemberMidwayNeverLooksWhole(t *testing.T) {
	t.Parallel()
	hub := startHub(t, search.Config{})
	item := `{"metadata":{"name":"a"},"data":{"k":"` + strings.Repeat("x", 200<<10) + `"}}`
	hub.addFake("fake", func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Has("continue") {
			panic(http.ErrAbortHandler)
		}
		fmt.Fprint(w, `{"metadata":{"resourceVersion":"1","continue":"more"},"items":[`+item+`]}`)
	})
	hub.offer("site", "", configMapKind)
	resp, err := hub.open(http.MethodGet, proxy+configMaps, "", "")
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	if text, err := io.ReadAll(resp.Body); err == nil {
		t.Errorf("the reply of %d bytes ended in good order", len(text))
	}
}

func TestWatch_PassesAMembersErrorOn(t *testing.T) {
	t.Parallel()
	hub := startHub(t, search.Config{})
	hub.offer("site", "", configMapKind)
	hub.addFake("fake", saying(`{"type":"ERROR","object":{"kind":"Status","code":410,"reason":"Expired","message":"too old"}}`))
	hub.watch(proxy+configMaps, "").expires(`member "fake": too old`)
	hub.addFake("fake", saying(`{"type":"ADDED","object":{"meta`))
	hub.watch(proxy+configMaps, "").next("ERROR").has("503", "code")
}

func TestWarnings_NameEveryMemberOfALargeSite(t *testing.T) {
	t.Parallel()
	hub := startHub(t, search.Config{})
	names := make([]string, 200)
	for i := range names {
		names[i] = fmt.Sprintf("%s-%03d", strings.Repeat("n", 59), i)
	}
	hub.offer("site", "clusterNames: ["+strings.Join(names, ",")+"]", configMapKind)
	warnings := strings.Join(hub.get(cache+configMaps).lists("").warnings(), "\n")
	for _, name := range names {
		if !strings.Contains(warnings, name) {
			t.Fatalf("%s is missing from:\n%s", name, warnings)
		}
	}
}

func TestMember_ThatLacksAKindIsNoFailure(t *testing.T) {
	t.Parallel()
	hub := startHub(t, search.Config{})
	hub.addFake("kube", func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/version" {
			http.NotFound(w, r) // in plain text, as Kubernetes has it
		}
	})
	hub.offer("site", "", configMapKind)
	hub.get(cache + configMaps).lists("").warns()
	hub.awaitStatus("site", `"2/2"`, `"notServed":["v1 ConfigMap"]`)
}
