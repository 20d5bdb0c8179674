package host

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func TestPolicy_StopsAPluginThatCannotBeRestricted(t *testing.T) {
	t.Parallel()
	e := newEnv(t).deploy("1").start()
	for _, restriction := range []string{"user: no-such-account", "paths: {read: [/no/such/folder]}"} {
		pid := e.await(stateRunning, "^$").PID
		e.configure("%s", restriction).await(stateFailed, "no-such-account|no/such/folder|Landlock|only on Linux")
		e.awaitGone(pid)
		e.unavailable(e.api().validate(t.Context(), nil), "cannot be started")
		e.configure("{}")
	}
	e.await(stateRunning, "^$")
}

func TestPolicy_IsNotLiftedByATypoOrARemoval(t *testing.T) {
	t.Parallel()
	e := newEnv(t)
	e.timing.linger, e.timing.maxPause = time.Hour, 50*time.Millisecond
	e.deploy("1").start().configure("user: no-such-account").await(stateFailed, "no-such-account")
	e.configure("usr: nobody").await(stateFailed, "unknown key")
	e.must(os.Remove(e.file("probe")))
	e.must(os.Remove(e.file("probe.yaml")))
	e.await(stateFailed, "no such file")
	e.must(match(e.notes(), "^start 1\ncleanup 1\n$"))
}

func TestPolicy_StopsAPluginWhoseFileMayHideARestriction(t *testing.T) {
	t.Parallel()
	for want, spoil := range map[string]func(*env){
		"unknown key":      func(e *env) { e.configure("usr: nobody") },
		"such as 256Mi":    func(e *env) { e.configure("memoryLimit: 64MB") },
		"not tabs":         func(e *env) { e.configure("paths:\n\tread: []") },
		"rename":           func(e *env) { e.put("probe.yml", []byte("user: nobody"), 0o600) },
		"others can write": func(e *env) { e.put("probe.yaml", []byte("user: nobody"), 0o666) },
		"no such file":     func(e *env) { e.must(os.Symlink("nowhere", e.file("probe.yaml"))) },
	} {
		t.Run(want, func(t *testing.T) {
			e := newEnv(t).deploy("1").start()
			pid := e.status().PID
			spoil(e)
			e.await(stateFailed, want+".*does not run until")
			e.awaitGone(pid)
			e.stop()
			e.start().await(stateFailed, want)
			e.must(match(e.notes(), "^start 1\ncleanup 1\n$"))
		})
	}
}

func TestPolicy_HoldsBesideAFaultInTuning(t *testing.T) {
	t.Parallel()
	e := newEnv(t).deploy("1").start()
	e.configure("callTimeout: 30\nuser: no-such-account").await(stateFailed, "positive duration")
}

func TestPolicy_IsNotLiftedByAnEmptiedFile(t *testing.T) {
	t.Parallel()
	e := newEnv(t).configure("").deploy("1").start()
	e.await(stateFailed, "it is empty")
	pid := e.configure("grants: {authenticators: [{prefix: probe_}]}").await(stateRunning, "^$").PID
	if status := e.configure("\n").await(stateRunning, "it is empty"); status.PID != pid {
		t.Errorf("pid = %d, want still %d", status.PID, pid)
	}
	e.stop()
	if status := e.start().await(stateRunning, "it is empty"); len(status.Withheld) > 0 {
		t.Errorf("after a restart %q is withheld, want the policy as it was", status.Withheld)
	}

	e.configure("user: no-such-account").await(stateFailed, "no-such-account")
	e.configure("").await(stateFailed, "it is empty")
	e.stop()
	e.start().await(stateFailed, "it is empty")
	e.configure("{}").await(stateRunning, "^$")
}

func TestPolicy_IsNotRolledBackWithABadVersion(t *testing.T) {
	t.Parallel()
	e := newEnv(t).configure("grants: {authenticators: [{prefix: probe_}]}").deploy("1").start()
	e.deploy("crashing").await(stateRunning, "firmware")
	e.configure("{}")
	e.eventually(func() error { return match(fmt.Sprint(len(e.api().Authenticators)), "^0$") })
	e.must(e.serves("1"))
}

func TestPolicy_LimitsAdmissionToWhatIsGranted(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct{ wants, grants, gets, withheld string }{
		"its own kinds":   {wants: "widgets.probe.example.com", gets: "[[widgets.probe.example.com]]"},
		"no grant":        {wants: "secrets", gets: "[]", withheld: "secrets"},
		"another's grant": {wants: "secrets", grants: "configmaps", gets: "[]", withheld: "secrets"},
		"a wider grant":   {wants: "secrets", grants: `"*"`, gets: "[[secrets]]"},
		"a narrower grant": {
			wants: `"*.*"`, grants: `secrets, "*.apps"`, withheld: "*.*",
			gets: "[[widgets.probe.example.com gauges.probe.example.com secrets *.apps]]",
		},
	} {
		t.Run(name, func(t *testing.T) {
			e := newEnv(t).configure("settings: {admit: [%s]}\ngrants: {admission: [%s]}", tc.wants, tc.grants).deploy("1").start()
			if got := e.admitted(); got != tc.gets {
				t.Errorf("admission on %s, want %s", got, tc.gets)
			}
			want := []string{`the authenticator for the prefix "probe_"`}
			if tc.withheld != "" {
				want = slices.Insert(want, 0, `admission "gate" on `+tc.withheld)
			}
			if diff := cmp.Diff(want, e.status().Withheld); diff != "" {
				t.Errorf("withheld:\n%s", diff)
			}
		})
	}
}

// admitted lists the resources of each admission hook.
func (e *env) admitted() string {
	var hooks [][]string
	for _, hook := range e.api().Admission {
		var names []string
		for _, resource := range hook.Resources {
			names = append(names, resource.String())
		}
		hooks = append(hooks, names)
	}
	return fmt.Sprint(hooks)
}

func TestPolicy_LimitsWhatAnAuthenticatorSeesAndSays(t *testing.T) {
	t.Parallel()
	e := newEnv(t).configure(`grants: {authenticators: [{prefix: probe_, systemNames: [system:nodes, "system:node:*"]}]}`).deploy("1").start()
	for token, accepted := range map[string]bool{
		"probe_ann,staff,system:authenticated": true,
		"probe_system:node:a,system:nodes":     true,
		"probe_system:admin":                   false,
		"probe_ann,system:masters":             false,
		"probe_ann,system:nodes2":              false,
		"probe_\xff":                           false,
		"another_ann":                          false,
	} {
		if user, err := e.api().Authenticators[0].Authenticate(t.Context(), token); err != nil || (user != nil) != accepted {
			t.Errorf("token %q = %v, %v; want accepted: %v", token, user, err, accepted)
		}
	}
	if strings.Contains(e.notes(), "another_") {
		t.Error("the plugin saw a token without its prefix")
	}
}

func TestPolicy_ShowsCredentialsOnlyToGrantedRoutes(t *testing.T) {
	t.Parallel()
	e := newEnv(t).configure("grants: {unprotectedRoutes: [/probe-login, /not-its-own]}").deploy("1").start()
	if got := fmt.Sprint(e.api().unprotected); got != "[/probe-login]" {
		t.Errorf("unprotected = %s, want only the granted route that it has", got)
	}
	for path, login := range map[string]bool{"/probe/": false, "/probe-login": true} {
		seen, reply := e.look(path, http.Header{
			"Authorization":          {"Bearer secret"},
			"Cookie":                 {"session=secret"},
			"Sec-Websocket-Protocol": {"chat, base64url.bearer.authorization.k8s.io.secret"},
			"Outrigger-Remote-Addr":  {"forged"},
			"Outrigger-Handle":       {"forged"},
		})
		headers := fmt.Sprint(seen.Header, seen.Remote)
		if secrets := strings.Count(headers, "secret"); login && secrets != 3 || !login && secrets != 0 || strings.Contains(headers, "forged") {
			t.Errorf("%s saw %s", path, headers)
		}
		e.must(match(headers, `chat.*192\.0\.2\.1`))
		got := fmt.Sprint(reply["Content-Security-Policy"], reply["X-Content-Type-Options"], reply["Access-Control-Allow-Origin"], reply["Set-Cookie"] != nil)
		if want := fmt.Sprint("[sandbox default-src *] [nosniff] [] ", login); got != want {
			t.Errorf("%s replied with %s, want %s", path, got, want)
		}
	}
}

func TestProcess_InheritsNothing(t *testing.T) {
	t.Parallel()
	e := newEnv(t)
	e.put("probe", e.binary("1"), 0o755)
	seen, _ := e.start().look("/probe/", nil)
	var names []string
	for _, variable := range seen.Env {
		name, value, _ := strings.Cut(variable, "=")
		if names = append(names, name); name == "TMPDIR" {
			info, err := os.Stat(value)
			e.must(err)
			e.must(match(fmt.Sprint(info.Mode(), within(value, e.host.scratchParent())), "drwx------ true"))
		}
	}
	if got, want := strings.Join(names, " "), "OUTRIGGER_PLUGIN OUTRIGGER_API_SOCKET PLUGIN_UNIX_SOCKET_DIR PLUGIN_PROTOCOL_VERSIONS TMPDIR PATH"; got != want {
		t.Errorf("environment: %s\nwant %s", got, want)
	}
	if want, _ := filepath.EvalSymlinks(e.workFile("")); seen.Dir != want {
		t.Errorf("working directory = %s, want %s", seen.Dir, want)
	}
}

func TestProcess_CopesWithAwkwardFolders(t *testing.T) {
	for name, folder := range map[string]string{"long": strings.Repeat("long", 50), "odd": "a|b %c"} {
		t.Run(name, func(t *testing.T) {
			e := newEnv(t)
			root, err := os.MkdirTemp("", "o") //nolint:usetesting // t.TempDir is long already
			e.must(err)
			t.Cleanup(func() { os.RemoveAll(root) })
			e.cfg.StateDir = filepath.Join(root, folder)
			t.Setenv("TMPDIR", "/no/such/folder")
			e.deploy("1").start().must(e.serves("1"))
			e.expect("as-self", "/", "system:plugin:probe")
			e.expect("write", "$TMPDIR/f", "^200")
		})
	}
}
