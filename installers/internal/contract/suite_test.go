package contract

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/outrigger-project/outrigger/core"
	"github.com/outrigger-project/outrigger/core/coretest"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/internal/testlog"
)

// suite is a server with the installer in it, one way or the other.
type suite struct {
	harbour
	config core.Config
	server *coretest.Server
	admin  *installers.Client
	log    testlog.Buffer
}

func newSuite(t *testing.T, configure way) *suite {
	s := &suite{harbour: harbour{Dir: t.TempDir()}}
	s.config = configure(t, s.harbour)
	s.config.DataDir = filepath.Join(t.TempDir(), "data")
	s.config.Logger = slog.New(slog.NewTextHandler(io.MultiWriter(&s.log, t.Output()), nil))
	return s
}

// start boots a server that lasts as long as t, in place of any earlier one.
func (s *suite) start(t *testing.T) {
	if s.server != nil {
		s.server.Close()
	}
	s.server = coretest.StartConfig(t, s.config)
	s.admin = s.server.Client()
}

// grant lets a user do anything with the given resources, or paths.
func (s *suite) grant(t *testing.T, user string, resources ...string) {
	t.Helper()
	role := &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{GenerateName: user + "-"}}
	for _, resource := range resources {
		rule := rbacv1.PolicyRule{Verbs: []string{"*"}, APIGroups: []string{"*"}, Resources: []string{resource}}
		if strings.HasPrefix(resource, "/") {
			rule = rbacv1.PolicyRule{Verbs: rule.Verbs, NonResourceURLs: rule.Resources}
		}
		role.Rules = append(role.Rules, rule)
	}
	role, err := installers.ClientFor[rbacv1.ClusterRole](s.admin, "rbac.authorization.k8s.io/v1", "clusterroles").Create(t.Context(), role)
	must(t, err)
	_, err = installers.ClientFor[rbacv1.ClusterRoleBinding](s.admin, "rbac.authorization.k8s.io/v1", "clusterrolebindings").Create(t.Context(), &rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: role.Name},
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: role.Name},
		Subjects:   []rbacv1.Subject{{Kind: "User", Name: user}},
	})
	must(t, err)
}

// call is a request. Without a user it is the administrator's, made in process.
type call struct {
	user, as, method, path, body, accept string
}

func (s *suite) open(t *testing.T, c call, body io.Reader) *http.Response {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second) // a hang fails its own rule alone
	t.Cleanup(cancel)
	req, err := http.NewRequestWithContext(ctx, c.method, s.server.URL()+c.path, body)
	must(t, err)
	req.Header.Set("Accept", c.accept)
	req.Header.Set("Content-Type", "application/yaml")
	if c.method == http.MethodPatch {
		req.Header.Set("Content-Type", "application/merge-patch+json")
	}
	if c.as != "" {
		req.Header.Set("Impersonate-User", c.as)
	}
	send := s.admin.RoundTrip
	if c.user != "" {
		req.Header.Set("Authorization", "Bearer "+tokenPrefix+c.user)
		send = s.server.HTTPClient().Do
	}
	resp, err := send(req)
	must(t, err)
	return resp
}

// try reports whether a reply has that code, and all those texts in its body or
// its warnings.
func (s *suite) try(t *testing.T, c call, code int, texts ...string) error {
	t.Helper()
	resp := s.open(t, c, strings.NewReader(c.body))
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	must(t, err)
	reply := fmt.Sprint(string(body), resp.Header.Values("Warning"))
	for _, text := range append(texts, "") {
		if resp.StatusCode != code || !strings.Contains(reply, text) {
			return fmt.Errorf("%+v = %d %s\nwant %d with %q", c, resp.StatusCode, reply, code, text)
		}
	}
	return nil
}

func (s *suite) expect(t *testing.T, c call, code int, texts ...string) {
	t.Helper()
	if err := s.try(t, c, code, texts...); err != nil {
		t.Error(err)
	}
}

func (s *suite) await(t *testing.T, c call, code int, texts ...string) {
	t.Helper()
	coretest.Eventually(t, func() error { return s.try(t, c, code, texts...) })
}

// notes returns what the installer has noted so far.
func (s *suite) notes(name string) string {
	text, _ := os.ReadFile(s.path(name)) // there may be none yet
	return string(text)
}

// awaitNotes waits for the installer to have noted a text that many times.
func (s *suite) awaitNotes(t *testing.T, name, text string, times int) {
	t.Helper()
	coretest.Eventually(t, func() error {
		if notes := s.notes(name); strings.Count(notes, text) < times {
			return fmt.Errorf("%s holds %q, want %q %d times", name, notes, text, times)
		}
		return nil
	})
}

func (s *suite) awaitNote(t *testing.T, name, text string) {
	t.Helper()
	s.awaitNotes(t, name, text, 1)
}

func (s *suite) awaitLog(t *testing.T, pattern string) {
	t.Helper()
	coretest.Eventually(t, func() error {
		if !regexp.MustCompile(pattern).MatchString(s.log.String()) {
			return fmt.Errorf("no line of the log matches %s", pattern)
		}
		return nil
	})
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
