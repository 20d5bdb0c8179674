package authorization_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/outrigger-project/outrigger/installers/openshift/internal/kit/kittest"
)

const reader = `{'metadata':{'name':'reader'},'rules':[{'apiGroups':[''],'resources':['configmaps'],'verbs':['get']}]}`

func TestView_WritesThroughToRBAC(t *testing.T) {
	s := start(t)
	expect := func(request, body string, code int, fragments ...string) {
		t.Helper()
		kittest.Expect(t, s.As("ann"), request, body, code, fragments...)
	}
	expect("POST"+lab+"roles?dryRun=All", reader, 201)
	expect("GET"+rbacLab+"roles/reader", "", 404)
	expect("POST"+lab+"roles", reader, 201, `'apiVersion':'authorization.openshift.io/v1'`, `'kind':'Role'`)
	expect("PATCH"+lab+"roles/reader", `{'metadata':{'labels':{'a':'b'}}}`, 200)
	expect("GET"+rbacLab+"roles/reader", "", 200, `'labels':{'a':'b'}`, "configmaps")
	expect("GET"+lab+"roles?labelSelector=a=b", "", 200, `'kind':'RoleList'`, "reader")
	expect("GET"+lab+"roles?watch=true", "", 403)
	kittest.Expect(t, s.Client(), "GET"+lab+"roles?watch=true", "", 405)

	expect("POST"+lab+"rolebindings", `{'metadata':{'name':'readers'},'roleRef':{'name':'reader','namespace':'lab'},'userNames':null,'subjects':[
		{'kind':'User','name':'eve'},{'kind':'SystemUser','name':'system:x'},{'kind':'Group','name':'ops'},{'kind':'SystemGroup','name':'system:y'},{'kind':'ServiceAccount','name':'robot'}]}`,
		201, `'userNames':['eve','system:x','system:serviceaccount:lab:robot']`, `'groupNames':['ops','system:y']`, "SystemUser", "SystemGroup")
	expect("GET"+rbacLab+"rolebindings/readers", "", 200, `'kind':'Role',`, "!System")
	kittest.Expect(t, s.As("eve"), "GET /api/v1/namespaces/lab/configmaps/none", "", 404)

	expect("PATCH"+lab+"rolebindings/readers", `{'userNames':['system:serviceaccount:shop:till'],'groupNames':[]}`, 200,
		`'subjects':[{'kind':'ServiceAccount','name':'till','namespace':'shop'}]`)
	kittest.Expect(t, s.As("eve"), "GET /api/v1/namespaces/lab/configmaps/none", "", 403)
	if rows := s.Rows(t, strings.TrimSpace(lab)+"rolebindings/readers"); !slices.Equal(rows, []string{"readers|lab/reader|system:serviceaccount:shop:till|"}) {
		t.Errorf("the binding prints as %q", rows)
	}
	expect("PATCH"+lab+"rolebindings/readers", `{'userNames':[]}`, 200, "!subjects")
	expect("PUT"+lab+"rolebindings/readers", `{'metadata':{'name':'readers','resourceVersion':'1'},'roleRef':{'name':'reader','namespace':'lab'}}`, 409)

	expect("DELETE"+lab+"rolebindings/readers?dryRun=All", "", 200)
	expect("DELETE"+lab+"rolebindings/readers", "", 200)
	expect("GET"+rbacLab+"rolebindings/readers", "", 404)

	for _, bad := range []string{
		`'roleRef':{'name':'reader','namespace':'shop'}`, `'roleRef':{'name':'reader','kind':'Role'}`, `'roleRef':{'name':'view'},'subjects':[{'kind':'Robot','name':'a'}]`,
	} {
		expect("POST"+lab+"rolebindings", `{'metadata':{'name':'bad'},`+bad+"}", 422)
	}
	expect("POST"+lab+"roles", `{'metadata':{'name':'bad'},'aggregationRule':{}}`, 422)
	kittest.Expect(t, s.Client(), "POST"+api+"clusterrolebindings", `{'metadata':{'name':'all'},'roleRef':{'name':'view','namespace':'lab'}}`, 422)
	kittest.Expect(t, s.Client(), "POST"+api+"clusterrolebindings", `{'metadata':{'name':'all'},'roleRef':{'name':'view'},'userNames':['eve']}`, 201)
	kittest.Expect(t, s.As("eve"), "GET /api/v1/configmaps", "", 200)
}

func TestView_GivesNoMoreThanRBAC(t *testing.T) {
	s := start(t)
	ann := s.As("ann")
	kittest.Expect(t, ann, "POST"+lab+"rolebindings", `{'metadata':{'name':'up'},'roleRef':{'name':'cluster-admin'},'userNames':['ann']}`, 403, "not currently held")
	kittest.Expect(t, ann, "POST"+lab+"roles", `{'metadata':{'name':'up'},'rules':[{'apiGroups':['*'],'resources':['*'],'verbs':['*']}]}`, 403, "not currently held")
	kittest.Expect(t, ann, "POST"+lab+"roles", reader, 201)
	kittest.Expect(t, ann, "PATCH"+lab+"roles/reader", `{'rules':[{'apiGroups':[''],'resources':['nodes'],'verbs':['delete']}]}`, 403, "not currently held")

	// Every right on the views, and none on what they show.
	s.Allow(t, "eve", "", `{'apiGroups':['authorization.openshift.io'],'resources':['*'],'verbs':['*']}`)
	for _, refused := range []string{
		"GET" + lab + "roles", "GET" + lab + "roles/reader", "DELETE" + lab + "roles/reader", "GET" + api + "rolebindings", "GET" + api + "clusterrolebindings",
		"GET" + lab + "policies/default", "GET" + api + "policybindings", "GET" + api + "clusterpolicies", "GET" + api + "clusterpolicybindings/:default",
	} {
		kittest.Expect(t, s.As("eve"), refused, "", 403, "rbac.authorization.k8s.io")
	}
	kittest.Expect(t, s.As("eve"), "POST"+api+"clusterrolebindings", `{'metadata':{'name':'up'},'roleRef':{'name':'cluster-admin'},'userNames':['eve']}`, 403)
}

func TestPolicy_GathersRolesAndBindings(t *testing.T) {
	s := start(t)
	ann, admin := s.As("ann"), s.Client()
	kittest.Expect(t, ann, "GET"+lab+"policies/default", "", 404)
	kittest.Expect(t, ann, "POST"+lab+"roles", reader, 201)
	kittest.Expect(t, ann, "POST"+lab+"rolebindings", `{'metadata':{'name':'readers'},'roleRef':{'name':'reader','namespace':'lab'},'userNames':['eve']}`, 201)

	kittest.Expect(t, ann, "GET"+lab+"policies/default", "", 200, `'kind':'Policy'`, `'roles':[{'name':'reader','role':{`, "configmaps", `'lastModified':'2`)
	kittest.Expect(t, ann, "GET"+lab+"policybindings/lab:default", "", 200, `'roleBindings':[{'name':'readers','roleBinding':{`, `'policyRef':{'name':'default','namespace':'lab'}`, "!admin-ann")
	kittest.Expect(t, ann, "GET"+lab+"policybindings/:default", "", 200, "admin-ann", "view-bob", "!readers", "!sam")
	kittest.Expect(t, admin, "GET"+api+"policybindings", "", 200, "admin-ann", "admin-sam", "readers")
	kittest.Expect(t, admin, "GET"+api+"clusterpolicies/default", "", 200, `'kind':'ClusterPolicy'`, `'name':'cluster-admin'`, "!'name':'reader'")
	kittest.Expect(t, admin, "GET"+api+"clusterpolicybindings/:default", "", 200, "self-provisioners")
	if rows := s.Rows(t, strings.TrimSpace(lab)+"policies"); len(rows) != 1 || !strings.HasPrefix(rows[0], "default|reader|") {
		t.Errorf("the policy prints as %q", rows)
	}
	for _, write := range []string{"POST" + lab + "policies", "PUT" + lab + "policybindings/:default", "PATCH" + api + "clusterpolicies/default", "DELETE" + api + "clusterpolicybindings/:default"} {
		kittest.Expect(t, admin, write, "{}", 405)
	}
}
