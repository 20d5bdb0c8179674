package dist

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/outrigger-project/outrigger/test/internal/harness"
)

// machine is a scratch copy of this one, with mounts and a network of its own.
type machine struct{ holder *harness.Process }

func newMachine(t *testing.T) machine {
	t.Helper()
	cmd := commandIn("/", "unshare", "--mount", "--propagation=private", "--net", "sh", inCheckout("test/dist/testdata/machine.sh"), t.TempDir(), harness.Root())
	_, err := cmd.StdinPipe() // it closes with this process, however that ends
	check(t, err)
	m := machine{harness.Background(t, cmd)}
	m.holder.AwaitOutput(t, "^ready\n")
	return m
}

func (m machine) command(args ...string) *exec.Cmd {
	cmd := exec.Command("nsenter", append([]string{fmt.Sprint("--target=", m.holder.PID()), "--mount", "--net"}, args...)...)
	cmd.Env = []string{"PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", "HOME=/run/home"}
	return cmd
}

// shell runs a script as root.
func (m machine) shell(t *testing.T, script string) harness.Result {
	t.Helper()
	return harness.Run(t, m.command("sh", "-ec", script))
}

// put copies a file in, as an executable.
func (m machine) put(t *testing.T, source, path string) {
	t.Helper()
	harness.Run(t, exec.Command("install", source, filepath.Join(fmt.Sprintf("/proc/%d/root", m.holder.PID()), path))).OK()
}

// pretendSystemd makes it seem to packages that systemd runs.
func (m machine) pretendSystemd(t *testing.T) {
	t.Helper()
	m.shell(t, "mkdir -p /run/systemd/system; touch /run/systemd/asked").OK()
	m.put(t, "testdata/systemctl.sh", "/usr/local/sbin/systemctl")
}

// askedOfSystemd returns the requests since it was last called, without repeats.
func (m machine) askedOfSystemd(t *testing.T) harness.Result {
	t.Helper()
	return m.shell(t, "uniq /run/systemd/asked; : >/run/systemd/asked")
}
