package search

import (
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/outrigger-project/outrigger/internal/etcdtest"
	"github.com/outrigger-project/outrigger/test/internal/harness"
	"github.com/outrigger-project/outrigger/test/internal/wire"
)

func TestReplicas_AreOneMemberWhicheverAnswers(t *testing.T) {
	t.Parallel()
	flags := []string{"--enable=search", "--etcd-servers=" + strings.Join(etcdtest.Start(t, 1).URLs(), ",")}
	first, dir := harness.Start(t, append(flags, "--peer-name=first")...), t.TempDir()
	harness.Run(t, exec.Command("cp", "-Rp", filepath.Join(first.DataDir, "pki"), dir)).OK()
	second := harness.StartIn(t, dir, append(flags, "--peer-name=second")...)
	for _, replica := range []*harness.Server{first, second} {
		peers := replica.Client(t).Resource("outrigger.io/v1", "Peer", "peers", "")
		wire.Until(t, http.StatusOK, `items: [{}, {}]`, func() wire.Reply { return peers.List("") })
	}
	registries(t, first).Add("site", `spec: {resourceSelectors: [{apiVersion: v1, kind: ConfigMap}]}`)
	registries(t, second).Await("site", `status: {members: [{name: local, state: Ready}]}`)
	configMaps(t, first.Config).Add("a", "")
	configMaps(t, first.Config).Add("b", "")
	through(t, second, "member:first").Kubectl(t, "get", "cm", marks).Is("local:a local:b")

	page := configMaps(t, through(t, first, proxy).Config).List("limit=1").Lists("a")
	harness.Must(t, first.Stop())
	maps := configMaps(t, through(t, second, proxy).Config)
	maps.List("limit=1&continue=" + page.String("metadata.continue")).Lists("b")
	configMaps(t, second.Config).Add("c", "")
	maps.Watch("resourceVersion="+page.String("metadata.resourceVersion")).Sees("ADDED", "c")
}
