package request_test

import (
	"math/rand/v2"
	"net/http"
	"net/url"
	"path"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"
	upstream "k8s.io/apiserver/pkg/endpoints/request"

	"github.com/outrigger-project/outrigger/filters/request"
)

// newRequest reads a request line as net/http does. It returns nil if that would refuse it.
func newRequest(line string) *http.Request {
	method, target, _ := strings.Cut(line, " ")
	u, err := url.ParseRequestURI(target)
	if err != nil {
		return nil
	}
	return &http.Request{Method: method, URL: u}
}

type parsed struct{ verb, group, version, namespace, resource, name, subresource, rest string }

func partsOf(i *request.Info) parsed {
	return parsed{i.Verb, i.Group, i.Version, i.Namespace, i.Resource, i.Name, i.Subresource, i.Rest}
}

func TestParse_FindsWhatIsAskedFor(t *testing.T) {
	secrets := func(verb, name string) parsed {
		return parsed{verb: verb, version: "v1", resource: "secrets", name: name}
	}
	for line, want := range map[string]parsed{
		"GET /":              {verb: "get"},
		"HEAD /":             {verb: "get"},
		"PUT /controllers":   {verb: "put"},
		"GET /api/v1/":       {verb: "get"},
		"GET /apis/g/v1":     {verb: "get"},
		"GET /apix/v1/thing": {verb: "get"},

		"GET /api/v1/secrets":              secrets("list", ""),
		"GET /api/v1/secrets/":             secrets("list", ""),
		"GET /api/v1/secrets?watch":        secrets("watch", ""),
		"GET /api/v1/secrets?watch=False":  secrets("list", ""),
		"GET /api/v1/secrets/a?watch=true": secrets("get", "a"),
		"GET /api/v1/watch/secrets/a":      secrets("watch", "a"),
		"HEAD /api/v1/secrets/%61%20b":     secrets("get", "a b"),
		"GET /api/v1/secrets/a%252Fb":      secrets("get", "a%2Fb"),
		"POST /api/v1/secrets":             secrets("create", ""),
		"PUT /api/v1/secrets/a":            secrets("update", "a"),
		"PATCH /api/v1/secrets/a":          secrets("patch", "a"),
		"DELETE /api/v1/secrets/a":         secrets("delete", "a"),
		"OPTIONS /api/v1/secrets":          secrets("options", ""),

		"GET /api/v1/secrets?fieldSelector=type=x,metadata.name=a": secrets("list", "a"),
		"GET /api/v1/secrets?fieldSelector=metadata.name!=a":       secrets("list", ""),
		"GET /api/v1/secrets?fieldSelector=metadata.name=a/b":      secrets("list", ""),
		"GET /api/v1/secrets?fieldSelector=metadata.name":          secrets("list", ""),
		"GET /api/v1/watch/secrets?fieldSelector=metadata.name=a":  secrets("watch", "a"),
		"DELETE /api/v1/secrets?fieldSelector=metadata.name=a":     secrets("deletecollection", ""),

		"GET /api/v1/namespaces/lab":                      {verb: "get", version: "v1", resource: "namespaces", name: "lab"},
		"PUT /api/v1/namespaces/lab/finalize":             {verb: "update", version: "v1", resource: "namespaces", name: "lab", subresource: "finalize"},
		"POST /apis/g/v2/namespaces/lab/jobs/a/proxy/b/c": {"create", "g", "v2", "lab", "jobs", "a", "proxy", "b/c"},
	} {
		info, err := request.Parse(newRequest(line))
		if err != nil {
			t.Errorf("%s: %v", line, err)
		} else if got := partsOf(info); got != want || info.LongRunning != (want.verb == "watch") || info.AuthorizedIn != want.namespace {
			t.Errorf("%s = %+v, want %+v", line, info, want)
		}
	}
}

func TestParse_RefusesWhatCouldBeReadInTwoWays(t *testing.T) {
	for line, want := range map[string]struct {
		code int32
		text string
	}{
		"OPTIONS *":                              {400, "start with a slash"},
		"GET //api/v1/secrets":                   {400, "two slashes"},
		"GET /api/v1/secrets//":                  {400, "two slashes"},
		"GET /healthz/../api/v1/secrets":         {400, `".." segment`},
		"GET /healthz/%2e%2E":                    {400, `".." segment`},
		"GET /api/./v1":                          {400, `"." or`},
		"GET /api/v1/secrets/a%2fb":              {400, "encoded slash"},
		"GET /api/v1/secrets/a%00":               {400, "without NUL"},
		"GET /api/v1/secrets/%ff":                {400, "UTF-8"},
		"DELETE /api/v1/secrets?labelSelector=%": {400, "percent-encode"},
		"DELETE /api/v1/secrets?a=b;dryRun=All":  {400, "semicolon"},
		"POST /api/v1/secrets/a":                 {405, "method POST"},
		"DELETE /api/v1/watch/secrets":           {405, "method DELETE"},
		"GET /api/v1/watch/secrets/a/status":     {405, "method GET"},
		"TRACE /api/v1/secrets":                  {405, "method TRACE"},

		"DELETE /api/v1/secrets?" + strings.Repeat("a&", 10_001) + "dryRun=All": {400, "query"},
	} {
		if _, err := request.Parse(newRequest(line)); err == nil || request.StatusOf(err).Code != want.code || !strings.Contains(err.Error(), want.text) {
			t.Errorf("%.60s = %v, want %d and %q", line, err, want.code, want.text)
		}
	}
}

func randomLine(random *rand.Rand) string {
	pick := func(choices string) string {
		list := strings.Split(choices, " ")
		return list[random.IntN(len(list))]
	}
	segments := []string{pick("/api/v1 /api/v1 /apis/g/v1 /apis/g/v1 /api /apis /other")}
	for range random.IntN(7) {
		segments = append(segments, pick("namespaces namespaces watch status finalize secrets a b %61 x%20y api"))
	}
	return pick("GET GET GET HEAD POST PUT PATCH DELETE") + " " + strings.Join(segments, "/") + pick("  /") + "?" +
		pick("  watch watch=1 watch=0 watch=FALSE watch=no watch=0&watch=1") + "&" +
		pick("  fieldSelector=metadata.name=a fieldSelector=metadata.name==a,x=y fieldSelector=metadata.name!=a fieldSelector=metadata.name=.. "+
			"fieldSelector=metadata.name=a%25 fieldSelector=metadata.name=b,metadata.name=a fieldSelector=x=y&fieldSelector=metadata.name=a")
}

func TestParse_AgreesWithKubernetes(t *testing.T) {
	factory := upstream.RequestInfoFactory{APIPrefixes: sets.NewString("api", "apis"), GrouplessAPIPrefixes: sets.NewString("api")}
	random, compared := rand.New(rand.NewPCG(1, 2)), 0
	for range 10_000 {
		line := randomLine(random)
		r := newRequest(line)
		ours, err := request.Parse(r)
		theirs, theirErr := factory.NewRequestInfo(r)
		if err != nil || theirErr != nil {
			continue
		}
		compared++
		got := partsOf(ours)
		got.rest = strings.TrimSuffix(got.rest, "/") // a proxy needs that slash
		want := parsed{theirs.Verb, theirs.APIGroup, theirs.APIVersion, theirs.Namespace, theirs.Resource, theirs.Name, theirs.Subresource, ""}
		if len(theirs.Parts) > 3 {
			want.rest = path.Join(theirs.Parts[3:]...)
		}
		// These three differences are meant.
		if want.verb == "head" {
			want.verb = "get"
		}
		if want.resource == "namespaces" && got.namespace == "" && want.namespace == want.name {
			want.namespace = "" // left to the namespacing filter
		}
		if want.verb == "watch" && want.name == "" && strings.Contains(r.URL.Path, "/watch/") {
			got.name = "" // the selector counts here as it does with ?watch
		}
		if got != want {
			t.Fatalf("%s = %+v, but in Kubernetes %+v", line, got, want)
		}
	}
	if compared < 5000 {
		t.Errorf("only %d requests were compared", compared)
	}
}

// FuzzParse wants each path refused, or else accounted for segment by segment.
func FuzzParse(f *testing.F) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 20 {
		f.Add(randomLine(random))
	}
	f.Add("GET /api/v1/../%2e//a%2Fb?%")
	f.Fuzz(func(t *testing.T, line string) {
		r := newRequest(line)
		if r == nil {
			return
		}
		i, err := request.Parse(r)
		if err != nil {
			if !apierrors.IsBadRequest(err) && !apierrors.IsMethodNotSupported(err) {
				t.Fatalf("error = %v, want a 400 or a 405", err)
			}
			return
		}
		clean := path.Clean(i.Path)
		if i.Path != clean && i.Path != clean+"/" {
			t.Fatalf("accepted %q, which also reads as %q", i.Path, clean)
		}
		if i.Resource == "" {
			return
		}
		root, namespace := path.Join("/apis", i.Group, i.Version), ""
		if i.Group == "" {
			root = path.Join("/api", i.Version)
		}
		if i.Namespace != "" {
			namespace = "namespaces/" + i.Namespace
		}
		collection := path.Join(namespace, i.Resource)
		object := path.Join(collection, i.Name, i.Subresource, i.Rest)
		switch rest := strings.TrimPrefix(clean, root+"/"); {
		case rest == object:
		case i.Verb == "list" && rest == collection:
		case i.Verb == "watch" && (rest == collection || rest == "watch/"+collection):
		case (i.Verb == "watch" || i.Verb == "options") && rest == "watch/"+object:
		default:
			t.Fatalf("%q was read as %+v", i.Path, partsOf(i))
		}
	})
}
