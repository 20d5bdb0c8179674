package installers_test

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"syscall"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/outrigger-project/outrigger/installers"
)

// exchange is a request that a script expects, and its reply. Without a code, the
// connection is refused.
type exchange struct {
	query string
	code  int
	body  string
}

// script stages the faults that a real server cannot be made to have on cue.
type script struct {
	t    *testing.T
	rest []exchange
}

func scripted(t *testing.T, exchanges ...exchange) installers.ResourceClient[unstructured.Unstructured] {
	s := &script{t, exchanges}
	t.Cleanup(func() {
		if len(s.rest) > 0 {
			t.Errorf("no request came for %v", s.rest)
		}
	})
	return installers.ClientFor[unstructured.Unstructured](installers.NewClient(s), "v1", "configmaps")
}

func (s *script) RoundTrip(r *http.Request) (*http.Response, error) {
	if len(s.rest) == 0 || !strings.Contains(r.URL.RawQuery, s.rest[0].query) || r.URL.Host != "outrigger" {
		s.t.Fatalf("unexpected request for %s; the script has %v left", r.URL, s.rest)
	}
	reply := s.rest[0]
	s.rest = s.rest[1:]
	if reply.code == 0 {
		return nil, &net.OpError{Op: "dial", Err: syscall.ECONNREFUSED}
	}
	w := httptest.NewRecorder()
	w.WriteHeader(reply.code)
	_, err := io.WriteString(w, reply.body)
	return w.Result(), err
}

// item reads its argument as name/uid/resourceVersion.
func item(id string) string {
	parts := strings.Split(id, "/")
	return fmt.Sprintf(`{"metadata":{"name":%q,"uid":%q,"resourceVersion":%q}}`, parts[0], parts[1], parts[2])
}

func page(version, next string, ids ...string) string {
	for i, id := range ids {
		ids[i] = item(id)
	}
	return fmt.Sprintf(`{"kind":"ConfigMapList","metadata":{"resourceVersion":%q,"continue":%q},"items":[%s]}`, version, next, strings.Join(ids, ","))
}

func event(change watch.EventType, object string) string {
	return fmt.Sprintf(`{"type":%q,"object":%s}`, change, object)
}

func TestWatch_MissesNothingThroughFaults(t *testing.T) {
	client := scripted(t,
		exchange{"limit=", 200, page("4", "more", "same/1/1", "changed/2/2")},
		exchange{"continue=more", 200, page("4", "", "reborn/3/3", "gone/4/4")},
		exchange{"resourceVersion=4", 200, event(watch.Added, item("new/5/5")) + `{"type":"MODI`},
		exchange{"resourceVersion=5", 0, ""},
		exchange{"resourceVersion=5", 503, "restarting"},
		exchange{"resourceVersion=5", 200, event(watch.Bookmark, item("//6"))},
		exchange{"resourceVersion=6", 200, event(watch.Error, `{"kind":"Status","code":410,"reason":"Expired"}`)},
		exchange{"limit=", 200, page("9", "", "same/1/1", "changed/2/7", "reborn/8/8", "new/5/5")},
		exchange{"resourceVersion=9", 200, event(watch.Deleted, item("new/5/10"))},
		exchange{"resourceVersion=10", 403, `{"kind":"Status","code":403,"reason":"Forbidden"}`},
	)
	var got []string
	err := client.Watch(t.Context(), func(change watch.EventType, obj *unstructured.Unstructured) error {
		got = append(got, fmt.Sprint(change, " ", obj.GetKind(), "/", obj.GetName()))
		return nil
	})
	want := strings.Split(strings.ReplaceAll("ADDED same,ADDED changed,ADDED reborn,ADDED gone,ADDED new,"+
		"MODIFIED changed,DELETED reborn,ADDED reborn,DELETED gone,DELETED new", " ", " ConfigMap/"), ",")
	if !apierrors.IsForbidden(err) || !slices.Equal(got, want) {
		t.Errorf("Watch = %v after\n%q, want 403 after\n%q", err, got, want)
	}
}

func TestWatch_EndsWithItsHandlersError(t *testing.T) {
	busy := apierrors.NewServiceUnavailable("not the stream's")
	err := scripted(t, exchange{"", 200, page("1", "", "a/1/1")}).
		Watch(t.Context(), func(watch.EventType, *unstructured.Unstructured) error { return busy })
	if !errors.Is(err, busy) {
		t.Errorf("Watch = %v, want the handler's error", err)
	}
}

func TestList_EndsWithTheErrorOfALaterPage(t *testing.T) {
	var got []string
	client := scripted(t, exchange{"labelSelector=a%3Db", 200, page("1", "more", "a/1/1")}, exchange{"continue=more", 404, "no such page\n"})
	for obj, err := range client.MatchingLabels("a=b").List(t.Context()) {
		if apierrors.IsNotFound(err) {
			got = append(got, err.Error())
		} else {
			got = append(got, obj.GetName())
		}
	}
	if want := []string{"a", "no such page"}; !slices.Equal(got, want) {
		t.Errorf("List yields %q, want %q", got, want)
	}
}

func TestResourceClient_LetsNoNameLeadElsewhere(t *testing.T) {
	client := installers.ClientFor[corev1.ConfigMap](installers.NewClient(&script{t: t}), "v1", "configmaps")
	for _, name := range []string{"", "..", "a/status"} {
		if err := client.In("default").Delete(t.Context(), name); !apierrors.IsBadRequest(err) {
			t.Errorf("Delete(%q) = %v, want 400", name, err)
		}
	}
	if _, err := client.In("a/secrets").Get(t.Context(), "b"); !apierrors.IsBadRequest(err) {
		t.Errorf("Get in a namespace with a slash = %v, want 400", err)
	}
}
