package manifest

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

func read(t *testing.T, text string) (Manifest, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "probe.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return Read(path)
}

func TestRead_TakesEveryKeyHoweverTheFileWasSaved(t *testing.T) {
	clean := `sha256: ` + strings.Repeat("Ab", 32) + `
settings:
  since: 2024-01-01
  ports: {80: web}
  big: 9007199254740993
callTimeout: 1m
user: netconfig
memoryLimit: 128Mi
paths:
  read: &both [/etc/ssl/]
  write: *both
grants:
  unprotectedRoutes: [/login/]
  authenticators:
  - {prefix: acme_, systemNames: ["system:node:*"]}
  admission: [configmaps, "*.example.com", "*"]
`
	want := Manifest{
		SHA256:      strings.Repeat("ab", 32),
		Settings:    json.RawMessage(`{"big":9007199254740993,"ports":{"80":"web"},"since":"2024-01-01"}`),
		CallTimeout: time.Minute,
		Policy: Policy{
			User: "netconfig", MemoryLimit: 128 << 20, Paths: &Paths{Read: []string{"/etc/ssl"}, Write: []string{"/etc/ssl"}},
			Grants: Grants{
				UnprotectedRoutes: []string{"/login/"},
				Authenticators:    []Authenticator{{Prefix: "acme_", SystemNames: []string{"system:node:*"}}},
				Admission:         []schema.GroupResource{{Resource: "configmaps"}, {Group: "example.com", Resource: "*"}, {Group: "*", Resource: "*"}},
			},
		},
	}
	for name, text := range map[string]string{
		"clean":      clean,
		"on Windows": "\uFEFF" + strings.ReplaceAll(clean, "\n", "  \r\n\r\n"),
		"fenced":     "# note\n---\n" + clean + "---\n",
	} {
		got, err := read(t, text)
		if diff := cmp.Diff(want, got, cmp.Transformer("fields", fields)); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

// fields hides Manifest.Equal from cmp.
func fields(m Manifest) []any { return []any{m.SHA256, string(m.Settings), m.CallTimeout, m.Policy} }

func TestRead_TellsNoPathsFromNoRestriction(t *testing.T) {
	for text, restricted := range map[string]bool{"{}": false, "# paths: {}": false, "paths:": true, "paths: {}": true} {
		m, err := read(t, text)
		if err != nil || (m.Policy.Paths != nil) != restricted || m.Equal(Manifest{}) == restricted {
			t.Errorf("%q = %+v, %v; want restricted: %v", text, m, err, restricted)
		}
	}
}

func TestRead_NamesTheFileTheLineAndTheWayOut(t *testing.T) {
	for text, want := range map[string]string{
		"Settings: {}":                        `line 2: unknown key "Settings"; the keys here are callTimeout, grants,`,
		"paths:\n  exec: [/bin]":              `line 3: unknown key "exec"; the keys here are read, write`,
		"user: a\nuser: b":                    "line 3: user is already set on line 2",
		"user:":                               "line 2: the value is missing",
		"user: [a]":                           "line 2: expected a single value",
		"user: a\n---\nuser: b":               "line 4: a second document",
		"user: a\n\tpaths: {}":                "line 3: ",
		"- user":                              "line 2: expected KEY: VALUE pairs",
		"sha256: abc":                         `line 2: "abc" is not a SHA-256`,
		"callTimeout: 30":                     "such as 30s",
		"callTimeout: -1s":                    "positive",
		"memoryLimit: 64m":                    "such as 256Mi",
		"memoryLimit: 64MB":                   "such as 256Mi",
		"memoryLimit: 1e999999999":            "such as 256Mi",
		"paths: {read: /etc}":                 "line 2: expected a list",
		"paths: {write: [etc]}":               "not an absolute path",
		"settings: {a: 1,\n a: 2}":            "line 3: ",
		"settings: {a: .inf}":                 "line 2: this cannot be passed on as JSON",
		"settings: &a [*a]":                   "contains itself",
		"grants: {unprotectedRoutes: [/a/*]}": "as the plugin declares it",
		"grants: {admission: [ConfigMap]}":    "such as configmaps",
		"grants: {authenticators: [{}]}":      "needs a prefix",
		"grants: {authenticators: [{prefix: a, systemNames: [admin]}]}": "must start with system:",
		"#" + strings.Repeat("x", maxSize):                              "larger than 1 MiB",
	} {
		if _, err := read(t, "\n"+text); err == nil || !strings.Contains(err.Error(), "probe.yaml: ") || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60q = %v, want the file and %q", text, err, want)
		}
	}
}

func TestRead_NamesTheLineOfASyntaxError(t *testing.T) {
	for text, want := range map[string]string{
		"user: a: b\n":                               "line 1: mapping values",
		"user: 'a\ncallTimeout: 1s\n":                "line 1: found unexpected end",
		"\tuser: a":                                  "line 1: found character that cannot start any token; indent with spaces",
		"user: a\npaths:\n\tread: []\n":              "line 3: found character that cannot start any token; indent with spaces",
		"user: a\n\tpaths: {}\n":                     "line 2: found a tab character that violates indentation; indent with spaces",
		"user: a\npaths:\n  read: []\n write: []\n#": "line 4: did not find expected key",
		"user: a\nsettings: *b\n\n":                  "line 2: unknown anchor",
	} {
		if _, err := read(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q = %v, want %q", text, err, want)
		}
	}
}

func TestRead_TakesABlankFileForUnfinished(t *testing.T) {
	for _, text := range []string{"", "\n", "\uFEFF", " \t\r\n"} {
		if _, err := read(t, text); !errors.Is(err, ErrBlank) {
			t.Errorf("%q = %v, want ErrBlank", text, err)
		}
	}
}

func TestRead_KeepsThePolicyOnlyPastAFaultInTuning(t *testing.T) {
	for text, kept := range map[string]bool{
		"callTimeout: 30\nuser: a":             true,
		"settings: {a: .inf}\nuser: a":         true,
		"callTimeout: 30\nuser: a\npath: {}":   false,
		"user: a\nmemoryLimit: 64MB":           false,
		"callTimeout: 30\nuser: a\n---\nb: [c": false,
	} {
		if m, err := read(t, text); err == nil || errors.As(err, new(TuningError)) != kept || (m.Policy.User == "a") != kept {
			t.Errorf("%q = %+v, %v; want an error, and the policy kept: %v", text, m, err, kept)
		}
	}
}

func TestParse_TakesAllOfJSONsEscapes(t *testing.T) {
	m, err := Parse([]byte(`{"settings": {"path": "a\/b", "face": "\ud83d\ude00"}}`))
	if want := "{\"face\":\"\U0001F600\",\"path\":\"a/b\"}"; err != nil || string(m.Settings) != want {
		t.Errorf("settings = %s, %v; want %s", m.Settings, err, want)
	}
}
