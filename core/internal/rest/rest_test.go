package rest

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/outrigger-project/outrigger/filters/request"
)

func TestNegotiate_PicksTheBestFormThatItHas(t *testing.T) {
	const table = jsonType + ";as=Table;v=v1;g=meta.k8s.io"
	const metadata = ";as=PartialObjectMetadata;g=meta.k8s.io;v=v1"
	for name, tc := range map[string]struct {
		accept, verb string
		want         form
		refused      bool
	}{
		"nothing said":             {verb: "get"},
		"protobuf falls back":      {accept: protobufType + ", " + jsonType, verb: "get"},
		"a name beats a wildcard":  {accept: "*/*, " + yamlType, verb: "get", want: form{syntax: blockYAML}},
		"quality beats order":      {accept: yamlType + ";q=0.2," + jsonType + ";q=0.9", verb: "get"},
		"the first of equals":      {accept: table + "," + jsonType, verb: "list", want: form{as: asTable, asVersion: "meta.k8s.io/v1"}},
		"metadata in JSON":         {accept: protobufType + metadata + "," + jsonType + metadata, verb: "watch", want: form{as: asMetadata, asVersion: "meta.k8s.io/v1"}},
		"quality zero is a no":     {accept: jsonType + ";q=0", verb: "get", refused: true},
		"a watch has no YAML":      {accept: yamlType, verb: "watch", refused: true},
		"a list is not one object": {accept: jsonType + metadata, verb: "list", refused: true},
	} {
		t.Run(name, func(t *testing.T) {
			r := httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/", http.NoBody)
			r.Header.Set("Accept", tc.accept)
			if got, err := negotiate(r, &request.Info{Verb: tc.verb}); got != tc.want || apierrors.IsNotAcceptable(err) != tc.refused {
				t.Errorf("negotiate = %+v, %v; want %+v, refused %t", got, err, tc.want, tc.refused)
			}
		})
	}
}

func TestWrite_NeedsTheRightToCreateWhatIsMissing(t *testing.T) {
	const path = "/apis/coordination.k8s.io/v1/namespaces/default/leases/"
	lease := func(name string) string {
		return `{"apiVersion":"coordination.k8s.io/v1","kind":"Lease","metadata":{"name":"` + name + `"}}`
	}
	e := newEnv(t)
	e.withheld = "create"
	e.Create("{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {name: old, namespace: default}}")

	e.expect(http.StatusOK, http.MethodPatch, path+"old?fieldManager=m", applyPatch, lease("old"))
	e.expect(http.StatusForbidden, http.MethodPatch, path+"new?fieldManager=m", applyPatch, lease("new"))
	e.expect(http.StatusForbidden, http.MethodPut, path+"new", jsonType, lease("new"))
}

func TestDelete_TakesADryRunFromTheQueryEvenWithABody(t *testing.T) {
	e := newEnv(t)
	e.Describe("knots", knot(""))
	e.expect(http.StatusCreated, http.MethodPost, knots, yamlType, knotType+"metadata: {name: reef}")
	e.expect(http.StatusOK, http.MethodDelete, knots+"/reef?dryRun=All", jsonType, `{"propagationPolicy":"Background"}`)
	e.get(knots + "/reef")
}

func TestDeleteCollection_GoesOnPastABatchAndStopsAtALimit(t *testing.T) {
	const total, limit = 2*deleteBatch + 5, deleteBatch + 1
	e := newEnv(t)
	e.Describe("knots", knot(""))
	for i := range total {
		e.Create(fmt.Sprintf("{apiVersion: example.com/v1, kind: Knot, metadata: {name: k%03d}}", i))
	}

	first := e.expect(http.StatusOK, http.MethodDelete, fmt.Sprint(knots, "?limit=", limit), "", "")
	if deleted, left := count(first), count(e.get(knots)); deleted != limit || left != total-limit || first.GetContinue() == "" {
		t.Fatalf("deleted %d and left %d, with the token %q; want %d deleted, and a token", deleted, left, first.GetContinue(), limit)
	}
	if deleted := count(e.expect(http.StatusOK, http.MethodDelete, knots, "", "")); deleted != total-limit || count(e.get(knots)) != 0 {
		t.Errorf("deleted %d of the other %d", deleted, total-limit)
	}
}

func TestContinue_FromALostSnapshotOffersTheRestAsItIsNow(t *testing.T) {
	e := newEnv(t)
	e.Describe("knots", knot(""))
	for _, name := range []string{"a", "b"} {
		e.expect(http.StatusCreated, http.MethodPost, knots, yamlType, knotType+"metadata: {name: "+name+"}")
	}
	old := e.get(knots + "?limit=1").GetContinue()
	e.outlive()
	for name, lost := range map[string]string{"too old": old, "of another store": token{At: 1 << 62, After: "a"}.String()} {
		fresh := e.expect(http.StatusGone, http.MethodGet, knots+"?continue="+lost, "", "").GetContinue()
		if rest := e.get(knots + "?continue=" + fresh); count(rest) != 1 {
			t.Errorf("%s: the rest is %v, want b alone", name, rest)
		}
	}
}

func TestQuery_NamesTheParameterThatIsNoNumber(t *testing.T) {
	status := newEnv(t).expect(http.StatusBadRequest, http.MethodGet, "/api/v1/configmaps?timeoutSeconds=5&limit=x", "", "")
	if message := fmt.Sprint(status.Object["message"]); !strings.HasPrefix(message, `limit is "x"`) {
		t.Errorf("message = %s", message)
	}
}

func FuzzParseToken(f *testing.F) {
	for _, seed := range []string{"", "nonsense", "e30", token{At: 7, After: "a/b", Left: 3}.String()} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		parsed, err := parseToken(text)
		if err != nil {
			if !apierrors.IsBadRequest(err) {
				t.Errorf("parseToken(%q) = %v, want a 400", text, err)
			}
			return
		}
		if again, err := parseToken(parsed.String()); err != nil || again != parsed {
			t.Errorf("%+v reads back as %+v, %v", parsed, again, err)
		}
	})
}

func TestProgramName_IsAlwaysAValidFieldManager(t *testing.T) {
	for agent, want := range map[string]string{
		"kubectl/v1.34.3 (linux/amd64)": "kubectl",
		"a\tb":                          "ab",
		"a" + strings.Repeat("é", 100):  "a" + strings.Repeat("é", 63),
	} {
		if got := programName(agent); got != want {
			t.Errorf("programName(%q) = %q, want %q", agent, got, want)
		}
	}
}
