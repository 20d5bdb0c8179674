package compat

import (
	"flag"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	_ "github.com/outrigger-project/outrigger/plugins" // registers the protocol that it speaks
	"github.com/outrigger-project/outrigger/test/compat/internal/cli"
	"github.com/outrigger-project/outrigger/test/compat/internal/surface"
	"github.com/outrigger-project/outrigger/test/internal/harness"
	"github.com/outrigger-project/outrigger/test/internal/wire"
)

var update = flag.Bool("update", false, "add what is new to api/*.txt, and write docs/flags.md")

// hold compares facts with a record in api/.
func hold(t *testing.T, name string, facts surface.Facts) {
	t.Helper()
	path := filepath.Join(harness.Root(), "api", name)
	if len(facts) == 0 {
		t.Fatalf("nothing was found for %s", path)
	}
	if *update {
		check(t, facts.Extend(path))
	}
	check(t, facts.Check(path))
}

func TestSurface_OfGo(t *testing.T) {
	t.Parallel()
	module, err := surface.LoadModule(harness.Root())
	check(t, err)
	hold(t, "go.txt", module.Facts())
}

func TestSurface_OfTheCommandLine(t *testing.T) {
	t.Parallel()
	hold(t, "commands.txt", surface.Commands(cli.Load(t)))
}

func TestSurface_OfTheCommandLineIsDocumented(t *testing.T) {
	t.Parallel()
	path, want := filepath.Join(harness.Root(), "docs", "flags.md"), cli.Reference(cli.Load(t))
	if *update {
		check(t, os.WriteFile(path, []byte(want), 0o644))
	}
	if readFile(t, path) != want {
		t.Errorf("%s differs from the program's help; run `make api`", path)
	}
}

func TestSurface_OfThePluginProtocol(t *testing.T) {
	t.Parallel()
	facts := surface.Facts{}
	protoregistry.GlobalFiles.RangeFiles(func(file protoreflect.FileDescriptor) bool {
		if strings.HasPrefix(string(file.Package()), "outrigger.") {
			maps.Copy(facts, surface.Protocol(file))
		}
		return true
	})
	hold(t, "protocol.txt", facts)

	// Plugins in other languages are made from the source, and not from the code that was read above.
	source := readFile(t, filepath.Join(harness.Root(), "plugins", "protocol", "plugin_v1.proto"))
	field := regexp.MustCompile(`^outrigger\.plugin\.v1\.(\w+)\.(\w+): field (\d+), (?:enum )?(.*?)(?:, in oneof.*)?$`)
	for fact := range facts {
		if f := field.FindStringSubmatch(fact); f != nil {
			_, rest, _ := strings.Cut(source, "\nmessage "+f[1]+" {")
			message, _, _ := strings.Cut(rest, "\n}")
			if declaration := "  " + f[4] + " " + f[2] + " = " + f[3] + ";"; !strings.Contains(message, declaration) {
				t.Errorf("message %s in plugin_v1.proto lacks what its generated code has:%s", f[1], declaration)
			}
		}
	}
}

func TestSurface_OfRoutesAndResources(t *testing.T) {
	t.Parallel()
	plain := served(t)
	all := maps.Clone(plain)
	for _, flag := range append(optionalAPIs(t), "--profiling") {
		maps.Copy(all, served(t, flag).Beyond(plain, flag))
	}
	hold(t, "routes.txt", all)
}

// optionalAPIs returns an --enable for each choice that its help names, so that none is forgotten.
func optionalAPIs(t *testing.T) (flags []string) {
	t.Helper()
	help := outrigger(t, "serve", "--help").OK()
	choices := regexp.MustCompile(`(?m)^ +--enable .*: ([a-z, -]+)$`).FindStringSubmatch(help)
	if choices == nil {
		t.Fatalf("the help of --enable does not end in a colon and its choices:\n%s", help)
	}
	for choice := range strings.SplitSeq(choices[1], ", ") {
		flags = append(flags, "--enable="+choice)
	}
	return flags
}

// served describes what a server's index and its discovery list.
func served(t *testing.T, flags ...string) surface.Facts {
	t.Helper()
	server := harness.Start(t, flags...)
	admin, facts := server.Client(t), surface.Facts{}
	for _, path := range decode[metav1.RootPaths](t, admin.Fetch("/")).Paths {
		facts.Add(path, "route")
	}
	for _, version := range apiVersions(t, admin) {
		facts.Resources(version)
	}
	check(t, server.Stop())
	return facts
}

func TestSurface_OfOurOwnKinds(t *testing.T) {
	t.Parallel()
	const group = "outrigger.io"
	admin, all := harness.Start(t).Client(t), surface.Facts{}
	for _, version := range decode[metav1.APIGroup](t, admin.Fetch("/apis/"+group)).Versions {
		facts, err := surface.Kinds(admin.Fetch("/openapi/v3/apis/"+version.GroupVersion).Is(200).Body, group)
		check(t, err)
		maps.Copy(all, facts)
	}
	hold(t, "kinds.txt", all)
}

func TestSurface_OfMetrics(t *testing.T) {
	t.Parallel()
	admin := harness.Start(t, "--audit-log-path", filepath.Join(t.TempDir(), "audit.log")).Client(t)
	// Some metrics show only once there is something to count.
	configMaps(admin, "default").Watch("")
	configMaps(admin, "default").Add("a", "")
	var scrape string
	wire.Eventually(t, func() error {
		scrape = string(admin.Fetch("/metrics").Is(200).Body)
		counted := strings.Contains(scrape, `code="201"`) && strings.Contains(scrape, `verb="WATCH"`)
		failed := regexp.MustCompile(`(?m)^outrigger_metrics_source_failed.* 1$`).MatchString(scrape) // as when the machine is slow
		return wire.Holds(counted && !failed, "the metrics are incomplete:\n%s", scrape)
	})
	hold(t, "metrics.txt", surface.Metrics(scrape))
}
