package authorization_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/outrigger-project/outrigger/installers/openshift/authorization"
	"github.com/outrigger-project/outrigger/installers/openshift/internal/kit/kittest"
)

const (
	api     = " /apis/authorization.openshift.io/v1/"
	rbacAPI = " /apis/rbac.authorization.k8s.io/v1/"
	lab     = api + "namespaces/lab/"
	rbacLab = rbacAPI + "namespaces/lab/"

	allowed, denied = `'allowed':true`, `'allowed':false`
)

// start serves the projects lab, where ann is admin and bob may view, and shop.
func start(t *testing.T) kittest.Server {
	t.Helper()
	t.Parallel()
	s := kittest.Start(t, authorization.New(authorization.Config{}))
	s.Project(t, "lab", "ann")
	s.Project(t, "shop", "sam")
	s.Grant(t, "lab", "view", "bob")
	return s
}

func TestSubjectReview_AnyoneMayAskAboutThemselves(t *testing.T) {
	s := start(t)
	for question, want := range map[string]string{
		`'namespace':'lab','verb':'get','resource':'configmaps','content':null,'user':'','groups':null,'scopes':null`: allowed,
		`'namespace':'lab','verb':'get','resource':'secrets'`:                                                         denied,
		`'namespace':'shop','verb':'get','resource':'configmaps'`:                                                     denied,
		`'namespace':'lab','verb':'get','resource':'builds/log'`:                                                      allowed,
		`'namespace':'lab','verb':'get','resource':'builds/other'`:                                                    denied,
		`'verb':'list','resource':'projectrequests','resourceAPIGroup':''`:                                            allowed,
		`'verb':'list','resource':'projectrequests','resourceAPIGroup':'example.com'`:                                 denied,
		`'verb':'get','path':'/version','isNonResourceURL':true`:                                                      allowed,
		`'verb':'get','path':'/metrics','isNonResourceURL':true`:                                                      denied,
		`'namespace':'lab','verb':'get','resource':'configmaps','scopes':['user:info']`:                               denied,
	} {
		kittest.Expect(t, s.As("bob"), "POST"+api+"subjectaccessreviews", "{"+question+"}", 201, want, `'kind':'SubjectAccessReviewResponse'`)
	}
	kittest.Expect(t, s.As("bob"), "POST"+api+"namespaces/shop/localsubjectaccessreviews", `{'namespace':'lab','verb':'get','resource':'configmaps'}`, 201, denied, `'namespace':'shop'`)
	for _, bad := range []string{
		`'resource':'pods'`, `'verb':'get'`, `'verb':'get','isNonResourceURL':true`, `'verb':'get','resource':'pods','namespace':'../x'`,
		`'verb':'get','resource':'pods','scopes':['user:root']`, `'verb':'get','resource':'pods','content':{'a':1}`,
	} {
		kittest.Expect(t, s.As("bob"), "POST"+api+"subjectaccessreviews", "{"+bad+"}", 422)
	}
}

func TestSubjectReview_AskingAboutOthersTakesTheRight(t *testing.T) {
	s := start(t)
	const cluster, aboutBob = "POST" + api + "subjectaccessreviews", `'verb':'get','resource':'configmaps','user':'bob'`
	ann, bob := s.As("ann"), s.As("bob")
	kittest.Expect(t, ann, "POST"+lab+"localsubjectaccessreviews", "{"+aboutBob+"}", 201, allowed)
	kittest.Expect(t, ann, cluster, `{'namespace':'lab',`+aboutBob+"}", 201, allowed)

	kittest.Expect(t, ann, cluster, `{'namespace':'shop',`+aboutBob+"}", 403)
	kittest.Expect(t, ann, cluster, "{"+aboutBob+"}", 403)
	kittest.Expect(t, ann, "POST"+api+"namespaces/shop/localsubjectaccessreviews", `{'namespace':'lab',`+aboutBob+"}", 403)
	kittest.Expect(t, ann, "POST"+lab+"localsubjectaccessreviews", `{'verb':'get','path':'/metrics','isNonResourceURL':true,'user':'bob'}`, 403)
	kittest.Expect(t, bob, "POST"+lab+"localsubjectaccessreviews", `{'verb':'get','resource':'secrets','user':'ann'}`, 403)
	kittest.Expect(t, bob, cluster, `{'verb':'get','resource':'secrets','groups':['system:masters']}`, 403)

	// A named user has just the groups that are sent.
	const question = `{'verb':'list','resource':'projects','user':'bob'`
	kittest.Expect(t, s.Client(), cluster, question+`}`, 201, denied)
	kittest.Expect(t, s.Client(), cluster, question+`,'groups':['system:authenticated']}`, 201, allowed)
}

func TestResourceReview_TakesTheRightInThatNamespace(t *testing.T) {
	s := start(t)
	const cluster, secrets = "POST" + api + "resourceaccessreviews", `'verb':'get','resource':'secrets'`
	kittest.Expect(t, s.Client(), "POST"+rbacLab+"rolebindings",
		`{'metadata':{'name':'robot'},'roleRef':{'kind':'ClusterRole','name':'edit'},'subjects':[{'kind':'ServiceAccount','name':'robot'},{'kind':'Group','name':'ops'}]}`, 201)
	s.Grant(t, "lab", "missing", "eve")
	kittest.Expect(t, s.As("ann"), "POST"+lab+"localresourceaccessreviews", `{'namespace':'shop',`+secrets+"}", 201,
		`'users':['ann','system:serviceaccount:lab:robot']`, `'groups':['ops','system:masters']`, `'evalutionError':'clusterrole.rbac.authorization.k8s.io \'missing\' not found'`)
	kittest.Expect(t, s.Client(), cluster, "{"+secrets+"}", 201, `'users':[]`, `'kind':'ResourceAccessReviewResponse'`)

	kittest.Expect(t, s.As("bob"), "POST"+lab+"localresourceaccessreviews", "{"+secrets+"}", 403)
	kittest.Expect(t, s.As("ann"), "POST"+api+"namespaces/shop/localresourceaccessreviews", "{"+secrets+"}", 403)
	kittest.Expect(t, s.As("ann"), cluster, `{'namespace':'lab',`+secrets+"}", 403)
	s.Allow(t, "ann", "", `{'apiGroups':['authorization.openshift.io'],'resources':['resourceaccessreviews'],'verbs':['create']}`)
	kittest.Expect(t, s.As("ann"), cluster, `{'namespace':'lab',`+secrets+"}", 201, "robot")
	kittest.Expect(t, s.As("ann"), cluster, `{'namespace':'shop',`+secrets+"}", 403, "!sam")
}

// The review reads rules for itself, so it is held to the server's own decisions.
func TestResourceReview_AgreesWithTheAuthorizer(t *testing.T) {
	s := start(t)
	holders := [][2]string{
		{"lab", `{'apiGroups':['*'],'resources':['*'],'verbs':['get']}`},
		{"lab", `{'apiGroups':[''],'resources':['*/log'],'verbs':['*']}`},
		{"lab", `{'apiGroups':[''],'resources':['pods/*'],'verbs':['*']}`},
		{"shop", `{'apiGroups':[''],'resources':['pods'],'verbs':['get']}`},
		{"", `{'apiGroups':[''],'resources':['pods','pods/log'],'verbs':['get'],'resourceNames':['a']}`},
		{"", `{'apiGroups':[''],'resources':['users'],'verbs':['impersonate']}`},
		{"", `{'nonResourceURLs':['/logs/*','/metrics'],'verbs':['get']}`},
	}
	for i, holder := range holders {
		s.Allow(t, fmt.Sprint("user", i), holder[0], holder[1])
	}
	agreed := map[bool]int{}
	for _, what := range []string{
		`'verb':'get','resource':'pods'`, `'verb':'get','resource':'pods','resourceName':'a'`, `'verb':'delete','resource':'pods/log'`,
		`'verb':'get','resource':'pods/log','resourceName':'a'`, `'verb':'get','resource':'routes'`, `'verb':'impersonate','resource':'users'`,
		`'verb':'get','isNonResourceURL':true,'path':'/logs/a'`, `'verb':'get','isNonResourceURL':true,'path':'/metrics/a'`,
	} {
		for _, namespace := range []string{"", "lab"} {
			question := "{'namespace':'" + namespace + "'," + what
			listed := kittest.Expect(t, s.Client(), "POST"+api+"resourceaccessreviews", question+"}", 201)
			for i := range holders {
				user := fmt.Sprint("user", i)
				may := strings.Contains(listed, `"`+user+`"`)
				kittest.Expect(t, s.Client(), "POST"+api+"subjectaccessreviews", question+",'user':'"+user+"'}", 201, fmt.Sprint(`'allowed':`, may))
				agreed[may]++
			}
		}
	}
	if agreed[true] != 14 {
		t.Errorf("%d of the questions were allowed, want 14", agreed[true])
	}
}
