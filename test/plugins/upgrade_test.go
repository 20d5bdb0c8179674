package plugins

import (
	"fmt"
	"os"
	"testing"

	"github.com/outrigger-project/outrigger/test/internal/harness"
	"github.com/outrigger-project/outrigger/test/internal/wire"
)

func TestUpgrade_FailsNoRequestAndBreaksNoWatch(t *testing.T) {
	t.Parallel()
	s := newSite(t, "settings: {task: true, check: true}")
	load := s.load()
	for _, version := range []string{"2", "lenient", "3"} {
		old := s.pid()
		s.deploy(s.release(version))
		s.awaitVersion(version)
		s.widgets.Await("first", fmt.Sprintf("status: {by: %q}", version))
		s.awaitGone(old)
	}
	for _, refusal := range load.finish() {
		refusal.Is(201)
	}
	s.plugins.Get("probe").Has("status: {state: Running, restarts: 0}")
}

func TestUpgrade_ToABadVersionLeavesTheOldRunning(t *testing.T) {
	t.Parallel()
	s := newSite(t, "")
	pid, load := s.pid(), s.load()
	for _, bad := range []struct {
		content []byte
		why     string
	}{
		{s.release("2")[:1<<20], "ends early"},
		{[]byte("garbage"), "exec format error"},
		{s.release("crashing"), "the firmware is too old"},
	} {
		s.deploy(bad.content)
		s.awaitError(bad.why).Has(fmt.Sprintf("status: {state: Running, pid: %d}", pid))
	}
	s.deploy(s.release("2"))
	harness.Must(t, os.WriteFile(s.file()+".yaml", []byte("settings: {namespaced: true}"), 0o600))
	s.awaitError("scope")
	for _, refusal := range load.finish() {
		refusal.Is(201)
	}

	harness.Must(t, s.Stop())
	s.start()
	s.widgets.Create("after", "spec: {refuse: true}").Invalid("spec.refuse")
}

func TestRemoval_KeepsObjectsAndTheGroup(t *testing.T) {
	t.Parallel()
	s := newSite(t, "")
	owner := s.widgets.Add("owner", "spec: {payload: kept}")
	s.configMaps.Add("owned", "metadata: {ownerReferences: [{apiVersion: probe.example.com/v1, kind: Widget, name: owner, uid: "+owner.UID()+"}]}")
	s.plugins.Delete("probe").Fails(409, "Conflict").Mentions("spec.disabled")
	harness.Must(t, os.Remove(s.file()))
	s.plugins.Await("probe", "status: {state: Absent, groups: [probe.example.com]}")
	wire.Until(t, 404, "", func() wire.Reply { return s.widgets.Get("owner") })

	harness.Must(t, s.Stop())
	s.start()
	parent := s.configMaps.Add("parent", "")
	s.configMaps.Add("child", "metadata: {ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: parent, uid: "+parent.UID()+"}]}")
	s.configMaps.Delete("parent").Is(200)
	s.configMaps.AwaitGone("child")
	s.configMaps.Get("owned").Is(200)

	// Another plugin can have the group only once it has been released.
	harness.Must(t, os.WriteFile(s.file()+"2", s.release("heir"), 0o755))
	s.plugins.Await("probe2", `status: {state: Failed, lastError: '~probe\.example\.com'}`)
	s.plugins.Delete("probe").Is(200)
	s.plugins.Get("probe").Is(404)
	s.widgets.Await("owner", "spec: {payload: kept}, status: {by: heir}")
}
