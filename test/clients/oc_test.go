package clients

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/outrigger-project/outrigger/test/internal/harness"
	"github.com/outrigger-project/outrigger/test/internal/wire"
)

// password is that of every user in htpasswd.
const password = "correct horse"

const htpasswd = `alice:$2b$05$outriggeroutriggeroutuCRRxI.97ZTXOgZtmIR7hD5yQP7a38P.
bob:$2b$05$outriggeroutriggeroutuCRRxI.97ZTXOgZtmIR7hD5yQP7a38P.
carol:$2b$05$outriggeroutriggeroutuCRRxI.97ZTXOgZtmIR7hD5yQP7a38P.
`

// master is a server with --enable openshift, at which alice, bob and carol can log in.
type master struct {
	*harness.Server
	t    *testing.T
	path string
}

// startMaster returns once the default roles are in force.
func startMaster(t *testing.T, flags ...string) *master {
	t.Helper()
	m := &master{t: t, path: harness.Installed(t, "oc")}
	m.Server = harness.Start(t, append([]string{"--enable", "openshift", "--htpasswd-file", harness.File(t, "htpasswd", htpasswd)}, flags...)...)
	c := m.Client(t)
	c.ConfigMaps("openshift-infra").Await("bootstrap", "")
	for _, resource := range []string{"buildconfigs", "routes", "rolebindings.authorization.openshift.io", "imagestreamimages"} {
		m.admin().eventually(resource+`\S* +\[\] +\[\] +\[[a-z ]*get`, "describe", "clusterrole.rbac", "admin")
	}
	return m
}

func (m *master) authority() string { return filepath.Join(m.DataDir, "pki", "ca.crt") }

// session runs oc with a kubeconfig and a cache of its own.
type session struct {
	m                *master
	kubeconfig, home string
}

// admin returns the administrator's session.
func (m *master) admin() session {
	return session{m, m.Kubeconfig, m.DataDir + ".home"}
}

// stranger returns a session that has not logged in.
func (m *master) stranger() session {
	home := m.t.TempDir()
	return session{m, filepath.Join(home, "config"), home}
}

// login returns a user's session, after oc login.
func (m *master) login(user string) session {
	m.t.Helper()
	s := m.stranger()
	s.login(user, password).Says("Login successful")
	return s
}

func (s session) login(user, password string) harness.Result {
	s.m.t.Helper()
	return s.oc("login", s.m.Config.Host, "--certificate-authority", s.m.authority(), "-u", user, "-p", password)
}

// command is for harness.Background, or to be given an input.
func (s session) command(args ...string) *exec.Cmd {
	cmd := s.m.Command(s.m.path, args...)
	cmd.Env = append(cmd.Env, "KUBECONFIG="+s.kubeconfig, "HOME="+s.home) // the last of each counts
	return cmd
}

func (s session) oc(args ...string) harness.Result {
	s.m.t.Helper()
	return harness.Run(s.m.t, s.command(args...))
}

// eventually runs oc until it succeeds with output that matches pattern.
func (s session) eventually(pattern string, args ...string) {
	s.m.t.Helper()
	want := regexp.MustCompile("(?s)" + pattern)
	wire.Eventually(s.m.t, func() error {
		r := s.oc(args...)
		return wire.Holds(r.Err == nil && want.MatchString(r.Output), "oc %s printed %q (%v), want %s", args, r.Output, r.Err, pattern)
	})
}
