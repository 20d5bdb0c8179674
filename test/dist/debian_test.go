package dist

import (
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/outrigger-project/outrigger/test/internal/harness"
)

const (
	unitFile   = "/usr/lib/systemd/system/outrigger.service"
	configFile = "/etc/outrigger/config.yaml"
	dataDir    = "/var/lib/outrigger"

	install = "dpkg --install /run/outrigger.deb"
	// upgrade installs the same files as a later version.
	upgrade = `dpkg-deb --raw-extract /run/outrigger.deb /run/next
		sed -i 's/^Version: .*/&+next/' /run/next/DEBIAN/control
		dpkg-deb -Znone --build /run/next /run/next.deb
		dpkg --install /run/next.deb`
	// enabledUnits lists the links by which units start at boot.
	enabledUnits = "find /etc/systemd/system -name 'outrigger.*' -printf '%f\n' | sort"
)

func machineWithPackage(t *testing.T) machine {
	t.Helper()
	m := newMachine(t)
	m.put(t, released(runtime.GOARCH+".deb"), "/run/outrigger.deb")
	return m
}

// startUnit runs the installed unit's command, as the unit's user.
func (m machine) startUnit(t *testing.T) *harness.Server {
	t.Helper()
	setting := func(name string) string { return m.shell(t, "sed -n 's/^"+name+"=//p' "+unitFile).OK() }
	user := setting("User")
	asUser := []string{"setpriv", "--reuid", user, "--regid", user, "--init-groups", "--no-new-privs"}
	return start(t, m.command(append(asUser, strings.Fields(setting("ExecStart"))...)...), dataDir)
}

func (m machine) kubectl(t *testing.T, args ...string) harness.Result {
	t.Helper()
	return harness.Run(t, m.command(append([]string{"kubectl", "--kubeconfig", dataDir + "/admin.kubeconfig"}, args...)...))
}

func TestPackage_ServesAndKeepsItsData(t *testing.T) {
	m := machineWithPackage(t)
	m.put(t, harness.Kubectl.Path(t), "/usr/local/sbin/kubectl")
	m.shell(t, install).OK()
	m.shell(t, "dpkg --verify outrigger").Is("")
	m.shell(t, "stat -c '%U:%G %a' "+dataDir+" /usr/lib/outrigger/plugins").Is("outrigger:outrigger 700 root:root 755")
	m.put(t, harness.Netconfig.Path(t), "/usr/lib/outrigger/plugins/netconfig")

	s := m.startUnit(t)
	file := applyInterface(t, m.kubectl)
	checkNetworkFile(t, m.shell(t, "cat "+file).OK())
	m.shell(t, "stat -c %U "+file).Is("outrigger")
	m.shell(t, "outrigger status --config "+configFile).Says(regexp.QuoteMeta("+outrigger." + version()))
	m.shell(t, upgrade).OK()
	m.kubectl(t, "get", "interface/lan").OK()
	check(t, s.Stop())

	m.shell(t, "dpkg --purge outrigger").Says("rm -r " + dataDir)
	m.shell(t, install).OK()
	s = m.startUnit(t)
	m.kubectl(t, "get", "interface/lan", "-o", "jsonpath={.spec.mtu}").Is("1500")
	check(t, s.Stop())
}

func TestPackage_KeepsAnEditedConfigUntilItIsPurged(t *testing.T) {
	m := machineWithPackage(t)
	m.shell(t, install).OK()
	m.shell(t, enabledUnits).Is("outrigger.service") // for the boot of an image that is built without systemd
	m.shell(t, "echo 'secure-port: 8443' >>"+configFile).OK()
	for _, step := range []string{upgrade, "dpkg --remove outrigger"} {
		m.shell(t, step).OK()
		m.shell(t, "tail -n 1 "+configFile).Is("secure-port: 8443")
	}
	m.shell(t, "dpkg --purge outrigger").OK()
	m.shell(t, "find /etc /usr/bin /usr/lib /usr/share /var/lib -maxdepth 4 -name '*outrigger*'").Is("")
}

func TestPackage_StartsAndStopsItsService(t *testing.T) {
	const (
		restarted = "daemon-reload restart outrigger.service"
		stopped   = "stop outrigger.socket outrigger.service daemon-reload"
	)
	m := machineWithPackage(t)
	m.pretendSystemd(t)
	for _, step := range []struct{ name, script, asked, enabled string }{
		{"an install", install, restarted, "outrigger.service"},
		{"an upgrade", upgrade, restarted, "outrigger.service"},
		{"a removal", "dpkg --remove outrigger", stopped, "outrigger.service"},
		{"an install after that", install, restarted, "outrigger.service"},
		{"an upgrade of a disabled service", "systemctl disable outrigger; dpkg --install /run/next.deb", "daemon-reload", ""},
		{"a purge with the socket in use", "systemctl enable outrigger outrigger.socket; dpkg --purge outrigger", stopped, ""},
	} {
		t.Log(step.name)
		m.shell(t, step.script).OK()
		m.askedOfSystemd(t).Is(step.asked)
		m.shell(t, enabledUnits).Is(step.enabled)
	}
}

func TestPackage_SuitsSystemdAndTheShells(t *testing.T) {
	m := machineWithPackage(t)
	m.shell(t, install).OK()
	m.shell(t, "systemd-analyze verify outrigger.service outrigger.socket").OK()

	// Each shell must find its file by itself.
	m.shell(t, `bash -c '. /usr/share/bash-completion/bash_completion; _completion_loader outrigger; complete -p outrigger'`).Says("__start_outrigger")
	m.shell(t, `zsh -fc 'autoload compinit; compinit -uD; echo $_comps[outrigger]'`).Is("_outrigger")
	m.shell(t, `fish -c 'complete --do-complete "outrigger serve --data-d"'`).Says("--data-dir")
}
