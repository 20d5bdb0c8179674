package e2e

import (
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/outrigger-project/outrigger/test/internal/harness"
	"github.com/outrigger-project/outrigger/test/internal/wire"
)

const expired = `kind: Status, code: 410, reason: Expired`

// churn writes about that many mebibytes, each change of which a prompt watcher must see at once.
func churn(r wire.Resource, mebibytes int) (versions []string) {
	filler := strings.Repeat("v", 1<<20-100)
	prompt := r.Watch("resourceVersion=" + r.List("").RV())
	for i := range mebibytes {
		body := fmt.Sprintf(`{"metadata":{"name":"a"},"data":{"k":"%d%s"}}`, i, filler)
		rv := r.Accept(wire.Metadata).Send("PUT", "a", wire.JSON, body).RV()
		prompt.Next("MODIFIED", `metadata: {resourceVersion: "`+rv+`"}`)
		versions = append(versions, rv)
	}
	return versions
}

func TestWatch_ThatStallsCatchesUpFromHistory(t *testing.T) {
	t.Parallel()
	r := start(t).configMaps()
	stalled := r.Watch("resourceVersion=" + r.Add("a", "").RV())
	// More than the client's window and the server's memory hold, and less than history does.
	for _, rv := range churn(r, 12) {
		stalled.Next("MODIFIED", `metadata: {resourceVersion: "`+rv+`"}`)
	}
}

func TestWatch_ThatStallsPastHistoryIsToldSo(t *testing.T) {
	t.Parallel()
	s := start(t)
	r, quiet := s.configMaps(), s.namespaced("v1", "Secret")
	r.Add("b", "")
	from := "resourceVersion=" + r.Add("a", "").RV()
	page := r.List("limit=1").String("metadata.continue")
	stalled := r.Watch(from)

	versions := churn(r, 32)
	for _, rv := range versions {
		event, object, err := stalled.Read()
		harness.Must(t, err)
		if event == "ERROR" {
			object.Has(expired)
			break
		}
		object.Has(`metadata: {resourceVersion: "` + rv + `"}`)
		if rv == versions[len(versions)-1] {
			t.Fatal("the server kept every event for a watcher that did not read")
		}
	}
	stalled.Ends()

	r.Watch(from).Next("ERROR", expired)
	r.List("resourceVersionMatch=Exact&"+from).Fails(410, "Expired")
	fresh := r.List("continue="+url.QueryEscape(page)).Fails(410, "Expired").String("metadata.continue")
	r.List("continue=" + url.QueryEscape(fresh)).Lists("b")

	undisturbed := quiet.Watch(from)
	quiet.Add("a", "")
	undisturbed.Sees("ADDED", "a")
}
