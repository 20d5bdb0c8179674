package projects

import (
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/outrigger-project/outrigger/core"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/installers/openshift/internal/kit/kittest"
	"github.com/outrigger-project/outrigger/installers/openshift/templates"
)

const (
	projects = " /apis/project.openshift.io/v1/projects"
	rbacAPI  = " " + rbacPath
)

func start(t *testing.T, cfg Config) kittest.Server {
	t.Helper()
	t.Parallel()
	return kittest.Start(t, New(cfg), templates.New(templates.Config{}))
}

// list returns the names of the projects that a client sees, and the list's version.
func list(t *testing.T, client *installers.Client, query string) (names, resourceVersion string) {
	t.Helper()
	var all struct {
		Metadata metav1.ListMeta `json:"metadata"`
		Items    []project       `json:"items"`
	}
	if err := client.Call(t.Context(), http.MethodGet, strings.TrimSpace(projects)+query, nil, &all); err != nil {
		t.Fatal(err)
	}
	for _, p := range all.Items {
		names += p.Name + " "
	}
	return strings.TrimSpace(names), all.Metadata.ResourceVersion
}

func TestProject_IsSeenByThoseWhoMayGetItsNamespace(t *testing.T) {
	s := start(t, Config{})
	s.Project(t, "lab", "ann")
	s.Project(t, "shop", "sam")
	s.Grant(t, "shop", "view", "ann")
	s.Allow(t, "named", "", `{'apiGroups':[''],'resources':['namespaces'],'verbs':['get'],'resourceNames':['shop']}`)
	s.Allow(t, "lister", "", `{'apiGroups':[''],'resources':['namespaces'],'verbs':['list']}`)
	s.Allow(t, "inside", "lab", `{'apiGroups':[''],'resources':['configmaps'],'verbs':['get']}`)
	for _, tc := range [][3]string{
		{"ann", "", "lab shop"}, {"sam", "", "shop"}, {"named", "", "shop"}, {"lister", "", ""}, {"inside", "", ""}, {"eve", "", ""},
		{"ann", "?fieldSelector=metadata.name=lab", "lab"}, {"sam", "?fieldSelector=metadata.name=lab", ""},
		{"sam", "?labelSelector=kubernetes.io/metadata.name=lab", ""},
	} {
		if got, _ := list(t, s.As(tc[0]), tc[1]); got != tc[2] {
			t.Errorf("%s lists %q with %q, want %q", tc[0], got, tc[1], tc[2])
		}
	}
	if got, _ := list(t, s.Client(), ""); !strings.Contains(got, "default") || !strings.Contains(got, "lab") {
		t.Errorf("the administrator lists %q", got)
	}

	kittest.Expect(t, s.As("ann"), "GET"+projects+"/shop", "", 200, `'kind':'Project'`, `'phase':'Active'`)
	for _, refused := range []string{"GET" + projects + "/lab", "GET" + projects + "/none", "PATCH" + projects + "/lab", "DELETE" + projects + "/lab", "POST" + projects} {
		kittest.Expect(t, s.As("sam"), refused, "{}", 403)
	}
	kittest.Expect(t, s.As("sam"), "GET /apis/project.openshift.io/v1/namespaces/shop/projects/lab", "", 404, "!Active")
	kittest.Expect(t, s.As("ann"), "DELETE"+projects+"/shop", "", 403)
	kittest.Expect(t, s.Client(), "GET"+projects+"/none", "", 404, `projects.project.openshift.io \'none\' not found`)
}

func TestProject_ItsAdminChangesTwoAnnotationsAndNoMore(t *testing.T) {
	s := start(t, Config{})
	admin, ann := s.Client(), s.As("ann")
	for _, bad := range []string{`'name':'x'`, `'name':'a.b'`, `'name':''`, `'name':'ab','annotations':{'openshift.io/display-name':'a\tb'}`} {
		kittest.Expect(t, admin, "POST"+projects, `{'metadata':{`+bad+`}}`, 422)
	}
	const lab = `{'metadata':{'name':'lab','labels':{'tier':'low'},'annotations':{'openshift.io/requester':'ann'}},'spec':{},'status':{}}`
	kittest.Expect(t, admin, "POST"+projects+"?dryRun=All", lab, 201)
	kittest.Expect(t, admin, "POST"+projects, lab, 201, `'finalizers':['kubernetes']`)
	kittest.Expect(t, admin, "POST"+projects, lab, 409)
	s.AwaitProject(t, "lab")
	s.Grant(t, "lab", "admin", "ann")

	for _, bad := range []string{
		`'metadata':{'labels':{'tier':'high'}}`, `'metadata':{'labels':null}`, `'metadata':{'annotations':{'openshift.io/requester':null}}`,
		`'metadata':{'annotations':{'other':''}}`, `'metadata':{'annotations':{'openshift.io/display-name':'a\nb'}}`, `'metadata':{'finalizers':['example.com/a']}`,
		`'metadata':{'ownerReferences':[{'apiVersion':'v1','kind':'Namespace','name':'a','uid':'1'}]}`, `'spec':{'finalizers':null}`, `'status':{'phase':'Terminating'}`,
	} {
		kittest.Expect(t, ann, "PATCH"+projects+"/lab", "{"+bad+"}", 422)
	}
	kittest.Expect(t, ann, "PATCH"+projects+"/lab", `{'metadata':{'name':'default'}}`, 400)
	kittest.Expect(t, ann, "PUT"+projects+"/lab", `{'metadata':{'name':'lab','resourceVersion':'1'}}`, 409)
	kittest.Expect(t, ann, "PATCH"+projects+"/lab", `{'metadata':{'annotations':{'openshift.io/display-name':'The Lab','openshift.io/description':'Tests'}}}`, 200)
	kittest.Expect(t, ann, "GET /api/v1/namespaces/lab", "", 200, "The Lab", "Tests", `'tier':'low'`)
	if rows := s.Rows(t, strings.TrimSpace(projects)+"/lab"); !slices.Equal(rows, []string{"lab|The Lab|Active"}) {
		t.Errorf("the project prints as %q", rows)
	}

	kittest.Expect(t, ann, "DELETE"+projects+"/lab?dryRun=All", "", 200)
	kittest.Expect(t, ann, "GET"+projects+"/lab", "", 200, "Active")
	kittest.Expect(t, ann, "DELETE"+projects+"/lab", "", 200, `'status':'Success'`)
	awaitGone(t, s, "lab")
	kittest.Expect(t, admin, "DELETE"+projects+"/default", "", 403)
}

// events reads a watch of projects.
type events struct {
	t      *testing.T
	stream *json.Decoder
}

func follow(t *testing.T, client *installers.Client, query string) events {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, strings.TrimSpace(projects)+"?watch=true&timeoutSeconds=60&"+query, nil)
	if err != nil {
		t.Fatal(err)
	}
	resp, err := client.RoundTrip(req)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { resp.Body.Close() })
	return events{t, json.NewDecoder(resp.Body)}
}

// expect reads one event for each "TYPE name", and returns the last.
func (e events) expect(wanted ...string) (last project) {
	e.t.Helper()
	for _, want := range wanted {
		var event struct {
			Type   string
			Object struct {
				project
				Status json.RawMessage `json:"status"`
				Reason string
			}
		}
		err := e.stream.Decode(&event)
		if last = event.Object.project; event.Type+" "+last.Name+event.Object.Reason != want {
			e.t.Fatalf("the next event is %+v (%v), want %s", event, err, want)
		}
	}
	return last
}

func describe(t *testing.T, s kittest.Server, name, description string) {
	t.Helper()
	kittest.Expect(t, s.Client(), "PATCH"+projects+"/"+name, `{'metadata':{'annotations':{'openshift.io/description':'`+description+`'}}}`, 200)
}

// remote is a user on a real connection, where a watch's headers come only once it has
// started. In process they come at once. The user's name is the token.
type remote struct {
	server kittest.Server
	user   string
}

func (r remote) RoundTrip(req *http.Request) (*http.Response, error) {
	req.URL.Scheme, req.URL.Host = "https", strings.TrimPrefix(r.server.URL(), "https://")
	req.Header.Set("Authorization", "Bearer "+r.user)
	return r.server.HTTPClient().Transport.RoundTrip(req)
}

func TestProject_AWatchFollowsAccess(t *testing.T) {
	t.Parallel()
	tokens := filepath.Join(t.TempDir(), "tokens")
	if err := os.WriteFile(tokens, []byte("ann,ann,1\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	s := kittest.StartConfig(t, core.Config{TokenAuthFile: tokens, Installers: []installers.APIInstaller{New(Config{})}})
	admin, ann := s.Client(), installers.NewClient(remote{s, "ann"})
	s.Project(t, "lab", "ann")
	s.Project(t, "shop")
	all, fresh, one := follow(t, ann, "resourceVersion=0"), follow(t, ann, ""), follow(t, ann, "resourceVersion=0&fieldSelector=metadata.name=shop")
	all.expect("ADDED lab")

	s.Project(t, "secret", "sam")
	describe(t, s, "secret", "unseen")
	describe(t, s, "lab", "seen")
	all.expect("MODIFIED lab")
	fresh.expect("MODIFIED lab")

	s.Grant(t, "shop", "view", "ann")
	all.expect("ADDED shop")
	one.expect("ADDED shop")
	kittest.Expect(t, admin, "DELETE"+rbacAPI+"namespaces/shop/rolebindings/view-ann", "", 200)
	describe(t, s, "shop", "no longer for ann")
	if gone := all.expect("DELETED shop"); gone.Annotations != nil {
		t.Errorf("a lost project shows %v", gone.Annotations)
	}
	one.expect("DELETED shop")

	// By the rules of a role, and by a binding of the cluster's.
	kittest.Expect(t, admin, "POST"+rbacAPI+"clusterroles", `{'metadata':{'name':'some'}}`, 201)
	kittest.Expect(t, admin, "POST"+rbacAPI+"clusterrolebindings", `{'metadata':{'name':'some'},'roleRef':{'kind':'ClusterRole','name':'some'},'subjects':[{'kind':'User','name':'ann'}]}`, 201)
	kittest.Expect(t, admin, "PATCH"+rbacAPI+"clusterroles/some", `{'rules':[{'apiGroups':[''],'resources':['namespaces'],'verbs':['get'],'resourceNames':['shop']}]}`, 200)
	all.expect("ADDED shop")
	kittest.Expect(t, admin, "DELETE"+rbacAPI+"clusterrolebindings/some", "", 200)
	all.expect("DELETED shop")

	s.Allow(t, "ann", "shop", `{'apiGroups':[''],'resources':['namespaces'],'verbs':['get']}`)
	all.expect("ADDED shop")
}

func TestProject_AWatchGoesOnFromAList(t *testing.T) {
	s := start(t, Config{})
	ann := s.As("ann")
	s.Project(t, "lost", "ann")
	s.Project(t, "kept", "ann")
	s.Project(t, "secret", "sam")
	_, version := list(t, ann, "")
	kittest.Expect(t, s.Client(), "DELETE"+rbacAPI+"namespaces/lost/rolebindings/admin-ann", "", 200)
	kittest.Expect(t, s.Client(), "DELETE"+projects+"/secret", "", 200)
	s.Project(t, "gained", "ann")

	resumed := follow(t, ann, "resourceVersion="+version)
	resumed.expect("DELETED lost", "ADDED gained")
	describe(t, s, "kept", "changed")
	resumed.expect("MODIFIED kept")

	// From Ann's list, Eve would learn the names that she lacks.
	follow(t, s.As("eve"), "resourceVersion="+version).expect("ERROR Expired")
	follow(t, ann, "sendInitialEvents=true&resourceVersionMatch=NotOlderThan&allowWatchBookmarks=true").expect("ADDED gained", "ADDED kept", "BOOKMARK ")
}

func TestListings_AreBoundedAndDoubtWhatDiffered(t *testing.T) {
	var l listings
	named := func(names ...string) (all []project) {
		for _, name := range names {
			all = append(all, project{ObjectMeta: metav1.ObjectMeta{Name: name, UID: "1"}})
		}
		return all
	}
	first := listing{0, 0, 1}
	l.remember(first, named("both", "before"))
	l.remember(first, named("both", "after"))
	if got := l.recall(first); len(got) != 3 || got["both"].doubtful || !got["before"].doubtful || !got["after"].doubtful {
		t.Errorf("two lists of one version are recalled as %v", got)
	}
	for i := range maxRemembered {
		l.remember(listing{byte(i), byte(i >> 8)}, named("a"))
	}
	if want := maxRemembered / (listingWeight + 1); len(l.all) != want || l.recall(first) != nil {
		t.Errorf("%d listings are remembered, want the last %d", len(l.all), want)
	}
}
