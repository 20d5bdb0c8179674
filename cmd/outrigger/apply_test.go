package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/outrigger-project/outrigger/core/coretest"
	"github.com/outrigger-project/outrigger/installers"
)

type Lamp struct {
	Watts int `json:"watts" min:"0" max:"1000"`
}

type Safe struct {
	Codes []string `json:"codes"`
}

// appliance is a folder of files, and a server with encrypted Safes and with Lamps, which are Ready below 100 watts.
type appliance struct {
	*coretest.Server
	t          *testing.T
	dir        string
	kubeconfig string
	transport  http.RoundTripper
}

func newAppliance(t *testing.T) appliance {
	t.Helper()
	t.Parallel()
	s := coretest.Start(t, installers.Kind[Safe, struct{}]{APIVersion: "boat.example.com/v1", Plural: "safes", Encrypted: true}, installers.Kind[Lamp, struct{}]{
		APIVersion: "boat.example.com/v1",
		Reconcile: func(_ context.Context, l *installers.Object[Lamp, struct{}]) error {
			if l.Spec.Watts >= 100 {
				return errors.New("the fuse has blown")
			}
			return nil
		},
	})
	a := appliance{Server: s, t: t, dir: t.TempDir(), kubeconfig: filepath.Join(s.DataDir, "admin.kubeconfig")}
	config, err := clientcmd.BuildConfigFromFlags("", a.kubeconfig)
	if err == nil {
		a.transport, err = rest.TransportFor(config)
	}
	if err != nil {
		t.Fatal(err)
	}
	return a
}

// file saves documents, and returns their path.
func (a appliance) file(name string, documents ...string) string {
	a.t.Helper()
	path := filepath.Join(a.dir, name)
	if err := os.WriteFile(path, []byte(strings.Join(documents, "\n---\n")), 0o600); err != nil {
		a.t.Fatal(err)
	}
	return path
}

// expect runs a command, in which ./ is the folder, and matches its output, in which a dot matches any byte.
func (a appliance) expect(wantStatus int, command, pattern string) string {
	a.t.Helper()
	args := append(strings.Fields(command), "--kubeconfig", a.kubeconfig)
	for i, arg := range args {
		if name, local := strings.CutPrefix(arg, "./"); local {
			args[i] = filepath.Join(a.dir, name)
		}
	}
	output, status := outrigger(a.t, args...)
	output = strings.ReplaceAll(output, a.dir+"/", "")
	if status != wantStatus || !regexp.MustCompile("(?s)"+pattern).MatchString(output) {
		a.t.Fatalf("%s: exit status %d, want %d and %s in:\n%s", command, status, wantStatus, pattern, output)
	}
	return output
}

// apply applies documents with further flags, and expects success.
func (a appliance) apply(flags string, documents ...string) string {
	a.t.Helper()
	a.file("applied.yaml", documents...)
	return a.expect(0, "apply -f ./applied.yaml "+flags, "")
}

// as returns the appliance as a user sees it who may do these verbs to ConfigMaps.
func (a appliance) as(user, verbs string) appliance {
	a.t.Helper()
	const rbac = "apiVersion: rbac.authorization.k8s.io/v1\nmetadata: {name: %s}\nkind: "
	a.apply("", fmt.Sprintf(rbac+"Role\nrules: [{apiGroups: [''], resources: [configmaps], verbs: [%s]}]", user, verbs),
		fmt.Sprintf(rbac+"RoleBinding\nroleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: %[1]s}\nsubjects: [{kind: User, name: %[1]s}]", user))
	kubeconfig, _ := outrigger(a.t, "user", "add", user, "--data-dir", a.DataDir)
	a.kubeconfig = a.file(user+".kubeconfig", kubeconfig)
	return a
}

func configMap(name, data string) string {
	return "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: " + name + "}\ndata: {" + data + "}"
}

func lamp(name string, watts int) string {
	return fmt.Sprintf("apiVersion: boat.example.com/v1\nkind: Lamp\nmetadata: {name: %s}\nspec:\n  watts: %d", name, watts)
}

func TestApply_CreatesUpdatesAndDeletesInOneSet(t *testing.T) {
	a := newAppliance(t)
	a.file("a.yaml", configMap("a", "k: v"), configMap("b", "k: v"), configMap("c", "k: v"))
	a.file("z.json", `{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "team", "labels": {"k": "v"}}}`)
	a.expect(0, "apply -n team -f ./", `^ConfigMap "team/a" created\n.*"team/c" created\nNamespace "team" created\n$`)

	a.file("a.yaml", configMap("a", "k: w"))
	a.file("b.txt", configMap("b", ""))
	a.expect(0, "apply -n team -f ./a.yaml ./z.json --dry-run=server",
		`^ConfigMap "team/a" would be updated\n    data:\n  -   k: v\n  \+   k: w\nNamespace "team" unchanged\n$`)
	a.expect(0, "apply -n team -f ./a.yaml --delete cm/c --delete-file ./b.txt",
		`^ConfigMap "team/c" deleted\nConfigMap "team/b" deleted\nConfigMap "team/a" updated\n$`)
	a.expect(0, "apply -n team -f ./a.yaml --delete cm/c --delete-file ./b.txt --ignore-not-found", `^(ConfigMap "team/." unchanged\n){3}$`)
}

func TestApply_TellsEveryProblemAtOnce(t *testing.T) {
	a := newAppliance(t)
	a.file("a.yaml", configMap("good", "k: v"), lamp("mast", -1), lamp("bow", 1)+"\n  wats: 1\n  volts: 1", configMap("b", "port: 80, tls: yes"), configMap("d, lables: {}, nots: 1", ""))
	a.file("b.yaml", "kind: [")
	a.file("c.yaml", configMap("c, namespace: other", ""))
	a.expect(1, "apply -n default -f ./ --delete nothing/a", `^--delete nothing/a: the server has no kind "nothing"[^\n]*
a.yaml:10: Lamp "mast": spec.watts: Invalid value: -1[^\n]*
a.yaml:17: Lamp "bow": spec.wats: there is no such field[^\n]*
a.yaml:18: Lamp "bow": spec.volts: there is no such field[^\n]*
a.yaml:23: ConfigMap "default/b": data.port: must be a string; put the value in quotes
a.yaml:23: ConfigMap "default/b": data.tls: must be a string; put the value in quotes
a.yaml:27: ConfigMap "default/d": metadata.lables: there is no such field[^\n]*
a.yaml:27: ConfigMap "default/d": metadata.nots: there is no such field[^\n]*
b.yaml:1: [^\n]*
c.yaml:3: the namespace is "other", but --namespace is "default"[^\n]*
outrigger: nothing was changed, for 10 problems\n$`)

	a.file("a.yaml", configMap("good", "k: v"))
	a.expect(1, "apply -f ./a.yaml ./b.yaml", "for 1 problem")
	a.expect(1, "apply -f ./a.yaml ./a.yaml", `a.yaml:1: .*a.yaml:1`)
	a.expect(0, "apply -f ./a.yaml", `"default/good" created`)
}

func TestApply_RefusesSlipsInItsFlags(t *testing.T) {
	a := newAppliance(t)
	a.file("a.yaml", configMap("a", ""))
	a.file("none.yaml", "# nothing")
	for args, want := range map[string]string{
		"":                                      "-f is missing",
		"./a.yaml":                              "put -f before it",
		"-f ./none.yaml":                        "hold no object",
		"--delete-file ./a.yaml b.yaml":         "whether \"b.yaml\" is to be applied or deleted",
		"--delete cm":                           "as in configmap/motd",
		"--delete cm/a":                         `^--delete cm/a: .*not found`,
		"-f ./a.yaml --dry-run=client":          "give --dry-run alone",
		"-f ./a.yaml --confirm-within 120":      "with its unit",
		"-f ./a.yaml --confirm-within 0":        "positive duration",
		"-f ./a.yaml --confirm-within 2h":       "--confirm-within: .*1h",
		"-f ./a.yaml --revert-unless-ready 30s": "write --revert-unless-ready=30s",
		"-f ./a.yaml --name A_":                 "^--name: ",
	} {
		a.expect(1, "apply "+args, want)
	}
	a.expect(0, "apply -f ./a.yaml", "created")
}

func TestApply_KeepsSecretsOutOfItsOutput(t *testing.T) {
	a := newAppliance(t)
	secret := func(data string) string {
		return "apiVersion: v1\nkind: Secret\nmetadata: {name: s}\nstringData: {" + data + "}"
	}
	output := a.apply("--dry-run", secret("pin: first-value")) + a.apply("", secret("pin: first-value"))
	a.file("s.yaml", secret("pin: later-value"))
	output += a.expect(0, "apply -f ./s.yaml --dry-run", `-   pin: \(hidden, old\)\n  \+   pin: \(hidden, new\)`)
	output += a.expect(0, "apply -f ./s.yaml", "updated") + a.expect(0, "history secret s", "hidden, new") + a.expect(0, "undo secret s", "hidden, new")
	output += a.expect(0, "apply --delete secret/s --dry-run", `-   pin: \(hidden\)`)
	a.file("s.yaml", secret("pin: 31415926535"))
	output += a.expect(1, "apply -f ./s.yaml", `s.yaml:4: .*stringData.pin.*quotes`)
	const safe = "apiVersion: boat.example.com/v1\nkind: Safe\nmetadata: {name: s}\nspec: {codes: [%s-value]}"
	a.apply("", fmt.Sprintf(safe, "first"))
	a.file("s.yaml", fmt.Sprintf(safe, "later"), lamp("mast", 25))
	output += a.expect(0, "apply -f ./s.yaml --dry-run", `codes: \(hidden, new\).*watts: 25`)
	output += a.expect(0, "apply -f ./s.yaml", "updated") + a.expect(0, "history safe s", "hidden, new") + a.expect(0, "undo safe s", "hidden, new")
	if leak := regexp.MustCompile(`-value|Zmlyc3Qt|bGF0ZXIt|31415926535`).FindString(output); leak != "" {
		t.Errorf("the output has %s:\n%s", leak, output)
	}
}

func TestApply_ShowsNothingThatTheCallerMayNotGet(t *testing.T) {
	a := newAppliance(t)
	a.apply("", configMap("a", "private: text"))
	a.file("a.yaml", configMap("a", "k: v"))
	ann := a.as("ann", "patch")
	ann.expect(0, "apply -f ./a.yaml --dry-run", `^ConfigMap "default/a" would be updated \(not shown, since you may not get it\)\n$`)
	ann.expect(1, "history cm a", "forbidden")
	ann.expect(1, "apply --delete cm/a", `^--delete cm/a: .*"ann" cannot delete`)
}

func TestApply_TakesFieldsOverOnlyIfTold(t *testing.T) {
	a := newAppliance(t)
	a.apply("--field-manager other", configMap("a", "k: theirs"))
	a.file("a.yaml", configMap("a", "k: ours"))
	a.expect(1, "apply -f ./a.yaml", `^a.yaml:4: .*"other".*--force-conflicts`)
	a.expect(0, "apply -f ./a.yaml --force-conflicts", "updated")
	a.expect(0, "apply -f ./a.yaml --field-manager third --dry-run", `would be updated \(only in who manages its fields\)\n$`)
}

func TestApply_TakesAnExportAndChecksItsVersionIfTold(t *testing.T) {
	a := newAppliance(t)
	a.apply("--if-unchanged", configMap("a", "k: first"))
	a.expect(1, "apply -f ./applied.yaml --if-unchanged", "applied.yaml:1: .*exists")
	a.file("export.json", strings.Replace(a.get("/api/v1/namespaces/default/configmaps/a"), "first", "second", 1))
	a.expect(0, "apply -f ./export.json --if-unchanged", "updated")
	a.expect(1, "apply -f ./export.json --if-unchanged", "export.json:1: .*(?i:resourceVersion)")
	a.expect(0, "apply --delete cm/a", "deleted")
	a.expect(0, "apply -f ./export.json", "created")
}

func (a appliance) get(path string) string {
	a.t.Helper()
	var body strings.Builder
	resp, err := (&http.Client{Transport: a.transport}).Get(a.URL() + path)
	if err == nil {
		defer resp.Body.Close()
		_, err = io.Copy(&body, resp.Body)
	}
	if err != nil {
		a.t.Fatal(err)
	}
	return body.String()
}
