package checkout

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestRoot_OutlastsAChangeOfFolder(t *testing.T) {
	t.Chdir(t.TempDir())
	if _, err := os.Stat(filepath.Join(Root(), "cmd", "outrigger")); err != nil {
		t.Error(err)
	}
}

func TestRoot_FailsOutsideTheRepositoryOnlyWhenCalled(t *testing.T) {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	runOutside := func(tests string) ([]byte, error) {
		cmd := exec.CommandContext(t.Context(), self, "-test.run="+tests)
		cmd.Dir = "/dev" // the temporary folder may be set to lie in the repository
		return cmd.CombinedOutput()
	}
	if out, err := runOutside("^$"); err != nil {
		t.Errorf("a program that only links the package: %v\n%s", err, out)
	}
	if out, err := runOutside("^TestRoot_Outlasts"); err == nil || !strings.Contains(string(out), "run it in a folder of that") {
		t.Errorf("a program that calls Root: %v, want it to say where to run\n%s", err, out)
	}
}
