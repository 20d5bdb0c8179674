package faults

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/outrigger-project/outrigger/test/internal/harness"
	"github.com/outrigger-project/outrigger/test/internal/linear"
	"github.com/outrigger-project/outrigger/test/internal/wire"
)

var (
	rounds = flag.Int("rounds", 12, "how many times each test takes the server down")
	seed   = flag.Uint64("seed", 1, "picks the calls, the moments and what is lost")
)

const clients = 6

func configMaps(t *testing.T, s *harness.Server) wire.Resource {
	return s.Client(t).ConfigMaps("default")
}

func secrets(t *testing.T, s *harness.Server) wire.Resource {
	return s.Client(t).Resource("v1", "Secret", "secrets", "default")
}

// drill takes one server down again and again, under load, and checks after each
// start what its clients and a watcher were told.
type drill struct {
	t       *testing.T
	random  *rand.Rand
	dataDir string
	server  *harness.Server
	// values holds the registers' values at the version position.
	values   map[string]string
	position string
	// secrets says of each name whether it exists, unless its last write went unanswered.
	secrets map[string]bool
	writes  atomic.Int64
}

func newDrill(t *testing.T, dataDir string) *drill {
	d := &drill{t: t, random: rand.New(rand.NewPCG(*seed, 0)), dataDir: dataDir, values: map[string]string{}, secrets: map[string]bool{}}
	d.start()
	for _, key := range []string{"a", "b", "c"} {
		d.values[key], d.position = "0", configMaps(t, d.server).Add(key, `data: {v: "0"}`).RV()
	}
	return d
}

// start has snapshots taken all the time, so that some are cut short too.
func (d *drill) start() { d.server = harness.StartIn(d.t, d.dataDir, "--snapshot-interval=100ms") }

// change is a write to a register, as a watcher sees it.
type change struct{ version, key, value string }

// round runs the load until crash has killed the server, and then has reboot prepare the
// next start. If that reports that a meta page may be torn, watches need not resume.
func (d *drill) round(name string, crash func(), reboot func() (mayExpire bool)) {
	t, history := d.t, linear.NewHistory(d.values)
	var load sync.WaitGroup
	var stop atomic.Bool
	var seen []change
	watch := configMaps(t, d.server).Watch("resourceVersion=" + d.position)
	load.Go(func() { seen, _ = follow(watch, "") })
	load.Go(d.churn(name, &stop))
	for id := range clients {
		load.Go(d.client(history, fmt.Sprint(name, "-", id), &stop))
	}
	func() {
		defer load.Wait()
		defer stop.Store(true)
		defer d.server.Kill()
		crash()
	}()
	mayExpire := reboot()
	d.start()

	before, registers := maps.Clone(d.values), configMaps(t, d.server)
	for key := range d.values {
		outcome, err := history.Send(registers, linear.Call{Key: key})
		if outcome.Failed {
			t.Fatalf("%s: %s cannot be read: %v", name, key, err)
		}
		d.values[key] = outcome.Value
	}
	if err := history.Check(); err != nil {
		t.Fatalf("%s: %v", name, err)
	}
	d.checkSecrets(name)

	from := d.position
	if len(seen) > 0 {
		from = seen[len(seen)-1].version
	}
	d.position = registers.Apply("mark", "test", "data: {v: "+name+"}").RV()
	missed, resumed := follow(registers.Watch("resourceVersion="+from), d.position)
	if !resumed && !mayExpire {
		t.Fatalf("%s: a watch from %s does not resume", name, from)
	}
	if resumed {
		if err := checkChanges(append(seen, missed...), history.Acknowledged(), before, d.values); err != nil {
			t.Fatalf("%s: %v", name, err)
		}
	}
}

func (d *drill) client(history *linear.History, name string, stop *atomic.Bool) func() {
	registers, keys := configMaps(d.t, d.server), slices.Sorted(maps.Keys(d.values))
	random, last := rand.New(rand.NewPCG(d.random.Uint64(), 0)), maps.Clone(d.values)
	return func() {
		for n := 0; !stop.Load(); n++ {
			key := keys[random.IntN(len(keys))]
			outcome, err := history.Send(registers, linear.RandomCall(random, key, last[key], fmt.Sprint(name, "-", n)))
			if err != nil {
				d.t.Errorf("%s: %v", name, err)
			}
			if outcome.Wrote {
				d.writes.Add(1)
			}
			if last[key] = outcome.Value; outcome.Failed {
				return // each further write of unknown outcome would double the checker's work
			}
		}
	}
}

// churn adds and deletes large Secrets, so that the file grows and history is trimmed.
func (d *drill) churn(round string, stop *atomic.Bool) func() {
	api, random := secrets(d.t, d.server), rand.New(rand.NewPCG(d.random.Uint64(), 0))
	return func() {
		for n := 0; !stop.Load(); n++ {
			name := fmt.Sprint(round, "-", n)
			reply, exists := api.Create(name, "stringData: {a: x"+strings.Repeat("x", random.IntN(60_000))+"}"), true
			if reply.Code == http.StatusCreated && random.IntN(4) > 0 {
				reply, exists = api.Delete(name), false
			}
			if reply.Check(0, "") != nil {
				return
			}
			d.secrets[name] = exists
		}
	}
}

func (d *drill) checkSecrets(round string) {
	names := secrets(d.t, d.server).List("").Is(http.StatusOK).Warns().Strings("items", "metadata.name")
	for name, exists := range d.secrets {
		if slices.Contains(names, name) != exists {
			d.t.Fatalf("%s: the Secret %s exists: %t, want %t", round, name, !exists, exists)
		}
	}
}

// awaitWrites waits until the clients have had n more writes acknowledged.
func (d *drill) awaitWrites(n int) {
	want := d.writes.Load() + int64(n)
	wire.Eventually(d.t, func() error { return wire.Holds(d.writes.Load() >= want, "writes are not acknowledged") })
}

// finish stops the server, and has every page and record read.
func (d *drill) finish() {
	harness.Must(d.t, d.server.Stop())
	harness.Outrigger.Run(d.t, "check", "--data-dir", d.dataDir).OK()
	d.t.Logf("%d rounds, %d acknowledged writes to registers, %d Secrets", *rounds, d.writes.Load(), len(d.secrets))
}

// follow reads changes up to a version, and reports false if the watch ends first.
func follow(watch wire.Watch, end string) (changes []change, reached bool) {
	for {
		kind, obj, err := watch.Read()
		if err != nil || kind == "ERROR" {
			return changes, false
		}
		c := change{obj.String("metadata.resourceVersion"), obj.String("metadata.name"), obj.String("data.v")}
		if c.version == end {
			return changes, true
		}
		changes = append(changes, c)
	}
}

// checkChanges holds a watcher's changes to be in order, to include every write that
// was acknowledged, and to lead from the values before to those after.
func checkChanges(changes []change, acknowledged, before, after map[string]string) error {
	var last uint64
	for _, c := range changes {
		version, _ := strconv.ParseUint(c.version, 10, 64)
		if value, known := acknowledged[c.version]; version <= last || known && value != c.value {
			return fmt.Errorf("the watcher saw %v after version %d; the client wrote %q", c, last, value)
		}
		delete(acknowledged, c.version)
		last, before[c.key] = version, c.value
	}
	return wire.Holds(len(acknowledged) == 0 && maps.Equal(before, after), "the watcher missed %v, and has %v where the server has %v", acknowledged, before, after)
}
