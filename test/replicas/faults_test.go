package replicas

import (
	"slices"
	"testing"

	"github.com/outrigger-project/outrigger/test/internal/harness"
	"github.com/outrigger-project/outrigger/test/internal/linear"
	"github.com/outrigger-project/outrigger/test/internal/wire"
)

func TestReplicas_LoseNothingThroughFaults(t *testing.T) {
	s := newSite(t, 3)
	all := s.start(3)
	a, b, c := all[0], all[1], all[2]
	var start string
	for i := range registers {
		start = a.configMaps().Add(register(i), `data: {v: "`+initial+`"}`).RV()
	}
	awaitEndpoints(t, a.api, all...)
	doomed, lasting := a.configMaps().Watch("resourceVersion="+start), c.configMaps().Watch("resourceVersion="+start)
	load := startLoad(t, all)
	load.goesOnAt(all...)

	t.Log("killing a replica")
	moved := changesUntil(t, doomed, func(seen []change) bool { return len(seen) == 10 })
	a.Kill()
	resumed := b.configMaps().Watch("resourceVersion=" + moved[len(moved)-1].version)
	load.goesOnAt(b, c)
	awaitEndpoints(t, b.api, b, c)
	a.restart(t)
	load.goesOnAt(a)

	t.Log("killing etcd's leader")
	leader, err := s.etcd.Leader()
	harness.Must(t, err)
	leader.Kill()
	load.goesOnAt(all...)
	harness.Must(t, leader.Start())

	t.Log("cutting a replica off")
	revoke := empower(a.api, "ann")
	mayListSecrets(c.api.As("ann")).Has("status: {allowed: true}")
	heal := c.cut()
	revoke()
	stale := make(chan wire.Reply, 2)
	go func() { stale <- c.configMaps().Get(register(0)) }()
	go func() { stale <- mayListSecrets(c.api.As("ann")) }() // the answer is in memory, and out of date
	awaitEndpoints(t, a.api, a, b)
	load.spared.Store(c)
	for range cap(stale) {
		(<-stale).Fails(503, "ServiceUnavailable")
	}
	load.goesOnAt(a, b)
	heal()
	load.spared.Store(nil)
	load.goesOnAt(c)
	awaitEndpoints(t, c.api, all...)

	load.stop()
	for i := range registers {
		for _, r := range all {
			wire.Eventually(t, func() error {
				return wire.Holds(load.send(r, linear.Call{Key: register(i)}) != "", "%s does not answer", r.address)
			})
		}
	}
	if err := load.history.Check(); err != nil {
		t.Error(err)
	}

	last := b.configMaps().Add("last", "").RV()
	ended := func(seen []change) bool { return len(seen) > 0 && seen[len(seen)-1].version == last }
	want := changesUntil(t, a.configMaps().Watch("resourceVersion="+start), ended)
	if got := changesUntil(t, lasting, ended); !slices.Equal(got, want) {
		t.Errorf("a watch that lasted through it all saw\n%v\nand history has\n%v", got, want)
	}
	if got := slices.Concat(moved, changesUntil(t, resumed, ended)); !slices.Equal(got, want) {
		t.Errorf("a watch that moved to another replica saw\n%v\nand history has\n%v", got, want)
	}
	for version, value := range load.history.Acknowledged() {
		if !slices.Contains(want, change{version, value}) {
			t.Errorf("the write of %s was acknowledged as version %s, and is lost", value, version)
		}
	}
	t.Logf("%d acknowledged writes, %d changes", len(load.history.Acknowledged()), len(want))
}

func mayListSecrets(c wire.Client) wire.Reply {
	return c.Do("POST", "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews", wire.JSON, `{
		"apiVersion": "authorization.k8s.io/v1", "kind": "SelfSubjectAccessReview",
		"spec": {"resourceAttributes": {"namespace": "default", "verb": "list", "resource": "secrets"}}}`)
}

type change struct{ version, value string }

func changesUntil(t *testing.T, w wire.Watch, done func([]change) bool) (seen []change) {
	t.Helper()
	for !done(seen) {
		kind, object, err := w.Read()
		if harness.Must(t, err); kind == "ERROR" {
			t.Fatalf("the watch failed: %s", object.Body)
		}
		seen = append(seen, change{object.RV(), object.String("data.v")})
	}
	return seen
}
