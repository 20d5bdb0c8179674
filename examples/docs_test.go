package examples

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// squeezed returns text with each run of white space as one blank.
func squeezed(text []byte) string { return strings.Join(strings.Fields(string(text)), " ") }

func TestGuides_BuildPluginsThatAnyUmaskLeavesTrusted(t *testing.T) {
	for _, guide := range []string{"../docs/plugins.md", "../cmd/outrigger/internal/scaffold/template/README.md.tmpl"} {
		text, err := os.ReadFile(guide)
		builds := regexp.MustCompile(`go build -o (plugins/\S+).*`).FindAllStringSubmatch(string(text), -1)
		if len(builds) == 0 {
			t.Errorf("%s builds no plugin: %v", guide, err)
		}
		for _, build := range builds {
			if !strings.Contains(build[0], "&& chmod 755 "+build[1]) {
				t.Errorf("%s leaves the plugin's mode to the umask: %s", guide, build[0])
			}
		}
	}
}

func TestGuides_QuoteOnlyCodeThatIsCompiled(t *testing.T) {
	var sources strings.Builder
	for _, pattern := range []string{"*/main.go", "../installers/example*_test.go", "../core/example_test.go", "../core/coretest/lamp_test.go", "../test/envtest/suite_test.go", "../installers/openshift/example_test.go", "../installers/openshift/*/example_test.go"} {
		paths, _ := filepath.Glob(pattern) // the patterns are well formed
		for _, path := range paths {
			text, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			sources.WriteString(squeezed(text))
		}
	}
	for _, guide := range []string{"../docs/plugins.md", "../docs/plugin-reference.md", "../docs/embedding.md", "../docs/openshift.md", "../docs/openshift-apps.md", "../docs/envtest.md", "../README.md"} {
		text, err := os.ReadFile(guide)
		blocks := regexp.MustCompile("(?s)```go\\s(.*?)```").FindAllSubmatch(text, -1)
		if len(blocks) == 0 {
			t.Errorf("%s has no Go code: %v", guide, err)
		}
		for _, block := range blocks {
			if !strings.Contains(sources.String(), squeezed(block[1])) {
				t.Errorf("%s quotes code that no example holds:\n%s", guide, block[1])
			}
		}
	}
}
