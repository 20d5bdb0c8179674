package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"

	"github.com/outrigger-project/outrigger/cmd/outrigger/internal/settings"
	"github.com/outrigger-project/outrigger/core/coretest"
)

// outrigger runs a command, and returns all that it has printed, and its exit status.
func outrigger(t *testing.T, args ...string) (output string, status int) {
	t.Helper()
	var out strings.Builder
	root := rootCommand()
	root.SetOut(&out)
	root.SetErr(&out)
	root.SetArgs(args)
	if err := root.ExecuteContext(t.Context()); err != nil {
		status = fail(&out, err)
	}
	return out.String(), status
}

func configFile(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "c.yaml")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// configured returns the service that a file and a command line come to, and its log.
func configured(t *testing.T, path string, args ...string) (*service, string) {
	t.Helper()
	cmd := versionCommand()
	load := takeSettings(cmd)
	err := cmd.ParseFlags(append(args, "--config", path))
	s := &service{log: &heldWriter{}}
	if err == nil {
		s.settings, err = load()
	}
	if err == nil {
		err = s.configure()
	}
	if err != nil {
		t.Fatal(err)
	}
	return s, string(s.log.held)
}

func TestConfig_OverridesTheCommandLineAndSaysSo(t *testing.T) {
	path := configFile(t, `data-dir: state
secure-port: 8443
cors-allowed-origins: ['https://a{1,2}\.example\.com', https://b.example.com]
runtime-config: {api/alpha: false}
audit-log-path: "-"
token-auth-file: ../tokens.csv
client-ca-file: /etc/ca.crt
request-timeout: 5s
profiling: yes
oidc-issuer-url: https://login.example.com
oidc-client-id: 0123
oidc-required-claim: {hd: "a,b"}
enable: []
`)
	s, log := configured(t, path, "--secure-port=1", "--cors-allowed-origins=https://c.example.com", "--request-timeout=5s",
		"--oidc-required-claim=x=y", "--plugin-dir=plugins", "--enable=search")
	c, dir := s.cfg, filepath.Dir(path)
	got := fmt.Sprintln(c.DataDir, c.SecurePort, c.CORSAllowedOrigins, c.RuntimeConfig, c.Audit.Path, c.TokenAuthFile, c.ClientCAFile,
		c.Profiling, c.OIDC.ClientID, c.OIDC.RequiredClaims, c.PluginDir, len(c.Installers))
	want := fmt.Sprintf("%s/state 8443 [https://a{1,2}\\.example\\.com https://b.example.com] map[api/alpha:false] - %s/tokens.csv /etc/ca.crt "+
		"true 0123 map[hd:a,b] plugins 0\n", dir, filepath.Dir(dir))
	if got != want {
		t.Errorf("config = %swant     %s", got, want)
	}
	if !strings.Contains(log, "setting=secure-port value=8443 commandLine=1 at="+path+":2") || strings.Count(log, "overrides") != 4 {
		t.Errorf("want a line for each of the four values that differ, got:\n%s", log)
	}
}

func TestConfig_ReportsAllMistakesWithTheirLines(t *testing.T) {
	path := configFile(t, `secure-prot: 8443
bind-address: localhost
dataDir: data
request-timeout: 30
controllers: off
peer-name: [a, b]
v: 1
v: 2
max-connections: -1
max-connections-per-source: -2
plugin-dir:
runtime-config:
  - v1=true
  - [a]
profiling: maybe
apiserver-count: 010
token-auth-file: ~/tokens.csv
client-ca-file: true
audit-log-path: audit.log
audit-log-maxbackup: 5000
colour: red
`)
	output, status := outrigger(t, "serve", "--config", path, "--advertise-address=nowhere")
	want := []string{
		`outrigger: the settings have 18 mistakes:`,
		`--advertise-address: advertise address "nowhere"`,
		`:1: there is no setting "secure-prot"; did you mean secure-port?`,
		`:2: bind-address: bind address "localhost" is not an IP address`,
		`:3: there is no setting "dataDir"; did you mean data-dir?`,
		`:4: request-timeout is "30"; give a duration with its unit`,
		`:5: controllers: controllers cannot be "off"`,
		`:6: peer-name takes a single value`,
		`:8: v is already set on line 7`,
		`:9: max-connections is -1`,
		`:10: max-connections-per-source is -2`,
		`:11: plugin-dir has no value`,
		`:14: runtime-config has an item that is not a single value`,
		`:15: profiling is "maybe"; give true or false`,
		`:16: apiserver-count is "010"`,
		`:17: token-auth-file is "~/tokens.csv"`,
		`:18: client-ca-file is true, but is no switch`,
		`:20: audit-log-maxbackup: the audit log has 5000 backups`,
		`:21: there is no setting "colour"; outrigger config lists them all`,
	}
	got := strings.Split(strings.TrimSpace(strings.ReplaceAll(output, path, "")), "\n")
	for i := range min(len(got), len(want)) {
		if strings.HasPrefix(strings.TrimSpace(got[i]), want[i]) {
			got[i] = want[i]
		}
	}
	if diff := cmp.Diff(want, got); diff != "" || status != 1 {
		t.Errorf("exit status %d, and:\n%s", status, diff)
	}
}

func TestConfig_ReportsOneMistakeOnce(t *testing.T) {
	const dir, oidc = "data-dir: d\n", "data-dir: d\noidc-client-id: a\noidc-groups-claim: g\n"
	for content, want := range map[string]string{
		dir + "etcd-servers: [nowhere]\netcd-prefix: /a\netcd-cafile: ca":            `:2: etcd-servers: `,
		dir + "tls-cert-fil: a\ntls-private-key-file: b":                             `:2: .*did you mean tls-cert-file`,
		dir + "tls-cert-file: a":                                                     `:2: tls-cert-file and tls-private-key-file go together`,
		dir + "disable-search: true\nenable: serch":                                  `:3: enable has "serch"`,
		dir + "etcd-servers: http://192.0.2.1:2379\njoin: j":                         `:3: join: .*a replica cannot have peers`,
		dir + "authorization-mode: [webhook]\nauthorization-webhook-config-file: f":  `:2: authorization-mode: .*"webhook"`,
		oidc + "oidc-issuer-url: http://a":                                           `:4: oidc-issuer-url: .*not a plain https URL`,
		oidc + "oidc-signing-algs: none\noidc-issuer-url: https://login.example.com": `:4: oidc-signing-algs: `,
		oidc: `:3: .*issuer URL is not set`,
		"tls-cert-file: a\ntls-private-key-file: b": `^outrigger: --data-dir is missing`,
		dir + "---\nv: 1": `:3: a second document`,
		dir + "\tv: 1":    `line 2: .*indent with spaces`,
		dir + "--v=1: 2":  `:2: .*did you mean v\?`,
		dir + "port: 1":   `:2: .*did you mean secure-port\?`,
		dir + "runtime-config: {v1: true, v1: no}": `:2: runtime-config has "v1" on lines 2 and 2`,
		dir + "secure-port: 99999999999999999999":  `:2: .*give a smaller number`,
		"data-dir: $STATE_DIRECTORY":               `:1: .*only a shell knows variables`,
		"data-dir: “/data”":                        `:1: .*curly quotes`,
		"data-dir=d":                               `:1: this is not a setting`,
		" \n":                                      `it is empty`,
		dir + "peer-name: caf\xe9":                 `line 2 is not UTF-8`,
	} {
		output, _ := outrigger(t, "config", "--config", configFile(t, content))
		if !regexp.MustCompile(want).MatchString(output) || strings.Count(output, "\n") != 1 {
			t.Errorf("%q gives %swant one line with %s", content, output, want)
		}
	}
}

func TestConfig_ReadsTheSameFromEveryEditor(t *testing.T) {
	const plain = "data-dir: /é\nsecure-port: 8443\nauthorization-mode:\n  - RBAC\n  - AlwaysDeny\n"
	wide := []byte("\xff\xfe")
	for _, unit := range utf16.Encode([]rune(strings.ReplaceAll(plain, "\n", "\r\n"))) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	for _, content := range []string{
		plain, string(wide), "\ufeff" + strings.ReplaceAll(plain, "\n", " \t\r\n\r\n"), "---\n# a note\n" + plain + "---\n",
		"{\n\t\"data-dir\": \"\\/\\u00e9\",\n\t\"secure-port\": \"8443\",\n\t\"authorization-mode\": \"RBAC, AlwaysDeny\"\n}",
	} {
		s, _ := configured(t, configFile(t, content))
		if got := fmt.Sprintln(s.cfg.DataDir, s.cfg.SecurePort, s.cfg.Authorization.Modes); got != "/é 8443 [RBAC AlwaysDeny]\n" {
			t.Errorf("%q gives %s", content, got)
		}
	}
}

func TestConfig_PrintsAFileThatMeansTheSame(t *testing.T) {
	path := configFile(t, "data-dir: 'a: #b'\nsecure-port: 8443\ncors-allowed-origins: ['https://a{1,2}\\.example\\.com']\npeer-name: 'true'\nenable: []")
	output, _ := outrigger(t, "config", "--config", path, "--secure-port=1", "--runtime-config=v1,api/beta=false", "-v=2")
	for _, want := range []string{
		`secure-port: 8443 +# .*c.yaml:2, which overrides 1 on the command line`, `v: 2 +# command line`, `# bind-address: 127.0.0.1 +# default`,
		`# audit-log-maxsize: 10 +# default`, `# advertise-address: +# default: the one it listens on`, `# plugin-dir: +# not set`,
	} {
		if !regexp.MustCompile(`(?m)^` + want + `$`).MatchString(output) {
			t.Errorf("no line is %s in:\n%s", want, output)
		}
	}
	again, _ := outrigger(t, "config", "--config", configFile(t, output))
	sources := regexp.MustCompile(` +# .*`)
	if diff := cmp.Diff(sources.ReplaceAllString(output, ""), sources.ReplaceAllString(again, "")); diff != "" {
		t.Error(diff)
	}
}

func TestConfig_LeavesTheCommandLinesHelpAndErrorsAlone(t *testing.T) {
	if help, _ := outrigger(t, "serve", "--help"); strings.Contains(help, "(default [])") || !strings.Contains(help, "(default 6443)") {
		t.Errorf("the help has wrong defaults:\n%s", help)
	}
	if output, _ := outrigger(t, "serve", "--data-dir=d", "--secure-port=-1"); output != "outrigger: --secure-port is -1; give 0 or more\n" {
		t.Errorf("a bad flag gives %q", output)
	}
}

func TestConfig_StandsForTheDataDirOfOtherCommands(t *testing.T) {
	s := coretest.Start(t)
	path := configFile(t, "secure-port: broken\nnonsense: 1\ndata-dir: "+s.DataDir)
	for _, tc := range []struct {
		args []string
		want string
	}{
		{[]string{"user", "list", "--config", path}, "NAME"},
		{[]string{"user", "list", "--config", path, "--data-dir", s.DataDir + "/"}, "NAME"},
		{[]string{"user", "list", "--config", path, "--data-dir", "other"}, "--data-dir differs from what " + path + ":3 says"},
		{[]string{"status", "--config", configFile(t, "datadir: d")}, "did you mean data-dir?"},
		{[]string{"migrate", "--to=etcd", "--config", configFile(t, "data-dir: d\netcd-servers: [nowhere]")}, "--etcd-servers: "},
	} {
		if output, _ := outrigger(t, tc.args...); !strings.Contains(output, tc.want) {
			t.Errorf("%s gives %q, want %q", tc.args, output, tc.want)
		}
	}
}

func TestConfig_ThatIsPackagedIsValid(t *testing.T) {
	text, err := os.ReadFile("../../packaging/config.yaml")
	if err != nil {
		t.Fatal(err)
	}
	all, err := settings.Load(declareServeFlags, nil, configFile(t, regexp.MustCompile(`(?m)^# ([a-z-]+: )`).ReplaceAllString(string(text), "$1")))
	if err != nil || len(all.Given) < 2 {
		t.Errorf("with its examples turned on: %v, %v", all, err)
	}
}
