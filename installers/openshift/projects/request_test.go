package projects

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/outrigger-project/outrigger/core/coretest"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/installers/openshift/internal/kit/kittest"
)

const (
	projectRequests = " /apis/project.openshift.io/v1/projectrequests"
	loggedIn        = "system:authenticated:oauth"
)

func awaitGone(t *testing.T, s kittest.Server, name string) {
	t.Helper()
	coretest.WaitGone(t, installers.ClientFor[corev1.Namespace](s.Client(), "v1", "namespaces"), name)
}

func TestRequest_MakesItsSenderAdminOfANewProjectAlone(t *testing.T) {
	s := start(t, Config{RequestMessage: "Call 555-0100."})
	ann, eve := s.As("ann", loggedIn), s.As("eve", loggedIn)
	const lab = `{'metadata':{'name':'lab','labels':{'tier':'high'},'annotations':{'a':'b'}},'displayName':'${PROJECT_NAME} \'x\'','description':'Two\nlines'}`
	kittest.Expect(t, ann, "GET"+projectRequests, "", 200, `'kind':'Status'`, `'status':'Success'`)
	kittest.Expect(t, s.As("robot"), "GET"+projectRequests, "", 403, `'message':'Call 555-0100.'`)
	kittest.Expect(t, s.As("robot"), "POST"+projectRequests, lab, 403)

	kittest.Expect(t, eve, "POST"+projectRequests+"?dryRun=All", lab, 201)
	kittest.Expect(t, ann, "POST"+projectRequests, lab, 201, `'kind':'Project'`, `'openshift.io/requester':'ann'`,
		`'openshift.io/display-name':'${PROJECT_NAME} \'x\''`, `'openshift.io/description':'Two\nlines'`, "!tier", `!'a':'b'`)
	kittest.Expect(t, ann, "GET"+rbacAPI+"namespaces/lab/rolebindings/admin", "", 200, `'name':'ann'`)

	for name, code := range map[string]int{
		"lab": 409, "default": 409, "openshift": 403, "openshift-x": 403, "kube": 403, "kube-system": 403, "kubernetes-x": 403, "x": 422, "Lab": 422, "": 422,
	} {
		kittest.Expect(t, eve, "POST"+projectRequests, `{'metadata':{'name':'`+name+`'}}`, code)
	}
	kittest.Expect(t, eve, "POST"+projectRequests, `{'metadata':{'name':'tabs'},'displayName':'a\tb'}`, 422, "displayName")
	if names, _ := list(t, eve, ""); names != "" {
		t.Errorf("after refusals alone, eve has %q", names)
	}
	kittest.Expect(t, eve, "POST"+projectRequests, `{'metadata':{'name':'kubelab'}}`, 201)

	var winners atomic.Int32
	var all sync.WaitGroup
	for i := range 6 {
		all.Go(func() {
			rival, wanted := s.As(fmt.Sprint("rival", i), loggedIn), &projectRequest{}
			wanted.Name = "prize"
			err := rival.Call(t.Context(), http.MethodPost, strings.TrimSpace(projectRequests), wanted, nil)
			if inside := rival.Call(t.Context(), http.MethodGet, "/api/v1/namespaces/prize/secrets", nil, nil); (err == nil) != (inside == nil) {
				t.Errorf("the request ended with %v, and a look inside with %v", err, inside)
			} else if err == nil {
				winners.Add(1)
			}
		})
	}
	if all.Wait(); winners.Load() != 1 {
		t.Errorf("%d users got the one project", winners.Load())
	}
}

func TestRequest_FollowsTheTemplateOrLeavesNothing(t *testing.T) {
	s := start(t, Config{RequestTemplate: "default/request"})
	admin, ann := s.Client(), s.As("ann", loggedIn)
	const (
		stored     = " /apis/template.openshift.io/v1/namespaces/default/templates"
		theProject = `{'apiVersion':'v1','kind':'Project','metadata':{'name':'${PROJECT_NAME}','labels':{'tier':'low'}}}`
		binding    = `{'apiVersion':'rbac.authorization.k8s.io/v1','kind':'RoleBinding','metadata':{'name':'viewer'},
			'roleRef':{'kind':'ClusterRole','name':'view'},'subjects':[{'kind':'User','name':'${PROJECT_ADMIN_USER}'}]}`
		note = `{'apiVersion':'v1','kind':'ConfigMap','metadata':{'name':'note','namespace':'${PROJECT_DESCRIPTION}'},'data':{'by':'${PROJECT_REQUESTING_USER}'}}`
	)
	use := func(objects ...string) {
		t.Helper()
		kittest.Expect(t, admin, "PATCH"+stored+"/request", `{'objects':[`+strings.Join(objects, ",")+`]}`, 200)
	}
	kittest.Expect(t, ann, "POST"+projectRequests, `{'metadata':{'name':'early'}}`, 500)
	kittest.Expect(t, admin, "POST"+stored, `{'metadata':{'name':'request'},'parameters':[
		{'name':'PROJECT_NAME'},{'name':'PROJECT_DESCRIPTION'},{'name':'PROJECT_ADMIN_USER','value':'eve'},{'name':'PROJECT_REQUESTING_USER'}]}`, 201)

	use(binding, note, note, theProject, `{'apiVersion':'template.openshift.io/v1','kind':'Template','metadata':{'name':'starter'}}`)
	kittest.Expect(t, ann, "POST"+projectRequests, `{'metadata':{'name':'lab'},'description':'default'}`, 201, `'tier':'low'`)
	kittest.Expect(t, ann, "GET /api/v1/namespaces/lab/configmaps/note", "", 200, `'by':'ann'`)
	kittest.Expect(t, ann, "GET /apis/template.openshift.io/v1/namespaces/lab/templates/starter", "", 200)
	kittest.Expect(t, ann, "GET /api/v1/namespaces/lab/secrets", "", 403)
	kittest.Expect(t, admin, "GET /api/v1/namespaces/default/configmaps/note", "", 404)

	for name, objects := range map[string][]string{
		"no-project":   {note},
		"two-projects": {theProject, theProject},
		"cluster-wide": {theProject, strings.Replace(binding, "'RoleBinding'", "'ClusterRoleBinding'", 1)},
		"unknown":      {theProject, `{'apiVersion':'example.com/v1','kind':'Thing','metadata':{'name':'a'}}`},
		"no-kind":      {theProject, `{'metadata':{'name':'a'}}`},
		"invalid":      {theProject, binding, `{'apiVersion':'v1','kind':'Secret','metadata':{'name':'hunter2!'}}`},
	} {
		use(objects...)
		kittest.Expect(t, ann, "POST"+projectRequests, `{'metadata':{'name':'`+name+`'}}`, 500, "!hunter2")
		awaitGone(t, s, name)
	}
	kittest.Expect(t, admin, "GET"+rbacAPI+"clusterrolebindings/viewer", "", 404)
}

func TestConfig_RefusesATemplateWithNoNamespace(t *testing.T) {
	for _, name := range []string{"request", "/request", "default/", "a/b/c"} {
		if _, err := New(Config{RequestTemplate: name}).InstallAPI(t.Context(), &installers.Container{}); err == nil || !strings.Contains(err.Error(), "NAMESPACE/NAME") {
			t.Errorf("the template %q gives %v", name, err)
		}
	}
}
