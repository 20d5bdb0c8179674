package security

import (
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/outrigger-project/outrigger/core"
	"github.com/outrigger-project/outrigger/core/coretest"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/installers/console"
	"github.com/outrigger-project/outrigger/installers/openshift"
	"github.com/outrigger-project/outrigger/installers/openshift/login"
	"github.com/outrigger-project/outrigger/installers/search"
	"github.com/outrigger-project/outrigger/installers/workloads"
)

// What is open is listed here, as "METHOD PATH". Whatever else the server has must
// refuse, so a new route fails this test until someone decides that it is public.
const (
	openToAnyone = `^((GET|HEAD) /(version|(healthz|livez|readyz)(/.*)?)?|\w+ /swaggerapi/|\w+ /login/.*|\w+ /console(/.*)?|` + logins + `)$`
	openToUsers  = `^((GET|HEAD) /(api(/[^/]*/?)?|apis(/[^/]*){0,2}/?|openapi/.*)|POST /apis/auth\w+\.k8s\.io/v1/selfsubject\w*reviews|` + ownSets + `|` + selfService + `)$`
	// A change set is seen only by its author, and each of its operations is authorized by itself.
	ownSets = `(GET|HEAD) ` + own + `(watch/)?changesets(/x)?|DELETE ` + own + `changesets/x|POST ` + own + `changesets(/x/(confirm|revert)(/.*)?)?`
	own     = `/apis/outrigger\.io/v1/`

	logins = `\w+ /(\.well-known/oauth-authorization-server|oauth/(authorize|token|token/implicit))`
	// Each of these shows users only what is theirs, or takes a secret in its path.
	selfService = `(GET|HEAD) (/oapi(/v1)?|/osapi(/v1beta3)?|` + inOpenShift + `(watch/)?projects)|DELETE ` + inOpenShift + `oauthaccesstokens/x|` +
		`POST ` + inOpenShift + `((namespaces/default/)?local)?subjectaccessreviews|(GET|HEAD|POST) ` + inOpenShift + `namespaces/default/buildconfigs/x/webhooks(/.*)?`
	inOpenShift = `(/apis/\w+\.openshift\.io/v1|/oapi/v1|/osapi/v1beta3)/`
)

// everyPath returns the index, which the router makes from its own tables, a path below
// each entry, and each form of path of all that is in discovery.
func everyPath(s *site) []string {
	admin := s.as("admin")
	paths := []string{"/", "/unknown", "/apis/unknown/v1/things", "/openapi/v3/api/v1"}
	for _, root := range decode[metav1.RootPaths](s.t, admin.want(200, "GET", "/", "")).Paths {
		paths = append(paths, root, strings.TrimSuffix(root, "/")+"/x")
		if !regexp.MustCompile(`^/(api|oapi|osapi|apis/[^/]+)/[^/]+$`).MatchString(root) {
			continue
		}
		for _, r := range decode[metav1.APIResourceList](s.t, admin.want(200, "GET", root, "")).APIResources {
			plural, subresource, _ := strings.Cut(r.Name, "/")
			scoped := root + "/" + plural
			if r.Namespaced {
				scoped = root + "/namespaces/default/" + plural
			}
			if subresource == "" {
				paths = append(paths, root+"/"+plural, root+"/watch/"+plural, scoped, scoped+"?watch=true", scoped+"/x")
			} else {
				paths = append(paths, scoped+"/x/"+subresource, scoped+"/x/"+subresource+"/api/v1/secrets")
			}
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

func TestRoutes_RefuseAllButTheAdministratorUnlessListed(t *testing.T) {
	onEachStore(t, walkEveryRoute)
}

func walkEveryRoute(t *testing.T, cfg core.Config) {
	t.Parallel()
	plugins := coretest.BuildPlugins(t, "../internal/widget/plugin")
	if err := os.Chmod(filepath.Join(plugins, "plugin"), 0o700); err != nil {
		t.Fatal(err)
	}
	cfg.PluginDir, cfg.Profiling, cfg.Console.URL = plugins, true, console.Path
	cfg.Installers = append(routes(installers.Route{Path: "/private/", Handler: saying("private")}),
		search.New(search.Config{}), workloads.New(workloads.Config{}), openshift.New(openshift.Config{}))
	cfg.UnprotectedInstallers = append(routes(installers.Route{Path: "/login/", Handler: saying("public")}), console.New(), login.New(login.Config{}))
	s := start(t, cfg)
	paths := everyPath(s)
	for _, part := range []string{"/widgets/x/scale", "/memos", "/peers/x/proxy", "/proxying/x/proxy", "/serviceaccounts/x/token", "/metrics", "/debug/pprof/trace", "/controllers",
		"/pods/x/status", "/buildconfigs/x/webhooks", "/oapi/v1/projects", "/oauth/token"} {
		if !slices.ContainsFunc(paths, func(path string) bool { return strings.HasSuffix(path, part) }) {
			t.Errorf("the walk misses %s", part)
		}
	}

	anyone, users, count := regexp.MustCompile(openToAnyone), regexp.MustCompile(openToUsers), 0
	for _, path := range paths {
		bare, query, _ := strings.Cut(path, "?")
		target := bare + "?dryRun=All&seconds=0&" + query
		for _, method := range []string{"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"} {
			route := method + " " + bare
			if route == "DELETE /controllers" {
				continue
			}
			count++
			admin := s.as("admin").code(method, target)
			if refused(admin) || admin == http.StatusInternalServerError {
				t.Errorf("%s as admin = %d", route, admin)
			}
			for user, open := range map[string]bool{"": anyone.MatchString(route), "ann": anyone.MatchString(route) || users.MatchString(route)} {
				code := s.as(user).code(method, target)
				// No resource has some methods at some paths, whoever asks.
				impossible := code == http.StatusMethodNotAllowed && (method == "POST" && strings.HasSuffix(bare, "/x") || strings.Contains(bare, "/watch/"))
				if open && code != admin || !open && !refused(code) && !impossible {
					t.Errorf("%s as %q = %d, and as admin %d; listed as open: %t", route, user, code, admin, open)
				}
			}
		}
	}
	t.Logf("walked %d methods of %d paths", count, len(paths))

	// This one ends the server.
	if stranger, ann := s.as("").code("DELETE", "/controllers"), s.as("ann").code("DELETE", "/controllers"); !refused(stranger) || !refused(ann) {
		t.Errorf("DELETE /controllers = %d for a stranger and %d for ann", stranger, ann)
	}
	s.as("admin").want(202, "DELETE", "/controllers", "")
}

func refused(code int) bool { return code == http.StatusUnauthorized || code == http.StatusForbidden }
