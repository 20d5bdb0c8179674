package replicas

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/outrigger-project/outrigger/test/internal/harness"
	"github.com/outrigger-project/outrigger/test/internal/wire"
)

func TestMigrate_MovesAServerToEtcdAndBack(t *testing.T) {
	etcd := "--etcd-servers=" + newSite(t, 1).etcd[0].URL
	server := harness.Start(t)
	dir := server.DataDir
	migrate := func(to string) harness.Result {
		return harness.Outrigger.Run(t, "migrate", "--to", to, "--data-dir", dir, etcd)
	}

	maps := server.Client(t).ConfigMaps("default")
	maps.Add("owner", `metadata: {labels: {a: b}}, data: {k: v}`)
	owner := maps.Get("owner")
	maps.Add("part", `metadata: {ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: owner, uid: `+owner.UID()+`}]}`)
	arrived := func(flags ...string) {
		t.Helper()
		server = harness.StartIn(t, dir, flags...)
		maps = server.Client(t).ConfigMaps("default")
		moved := maps.Get("owner")
		if want := strings.Replace(string(owner.Body), `"`+owner.RV()+`"`, `"`+moved.RV()+`"`, 1); string(moved.Body) != want || moved.Version() <= owner.Version() {
			t.Errorf("%s\nhas become\n%s", owner.Body, moved.Body)
		}
		expires(t, maps, owner.RV())
		maps.Merge("owner", `data: {after: "`+moved.RV()+`"}`).Is(200)
		owner = maps.Get("owner")
	}

	migrate("etcd").Refuses("another server has it open")
	harness.Must(t, server.Stop())
	migrate("bbolt").Refuses("there is none")
	migrate("etcd").Says(`configmaps\S*: 2 of 2.*Copied and verified \d+ records`)
	migrate("etcd").Refuses("it is not empty")
	arrived(etcd)

	migrate("bbolt").Refuses("a server has it open")
	harness.Must(t, server.Stop())
	migrate("bbolt").Refuses("it is not empty")
	harness.Must(t, os.Remove(filepath.Join(dir, "store.db")))
	migrate("bbolt").Says("Copied and verified")
	arrived()

	maps.Delete("owner").Is(200)
	maps.AwaitGone("part")
}

func expires(t *testing.T, r wire.Resource, version string) {
	t.Helper()
	r.Watch("resourceVersion="+version).Next("ERROR", "code: 410")
}
