package changes

import (
	"flag"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/outrigger-project/outrigger/test/internal/wire"
)

var rounds = flag.Int("rounds", 3, "how often each crash test kills the server")

// setSize makes a set long enough to be hit.
const setSize = 40

// send gives each of the ConfigMaps the set's name as its value.
func (s *site) send(name, spec string) wire.Reply {
	var operations []string
	for i := range setSize {
		operations = append(operations, `{"apply": `+configMap("default", fmt.Sprint("m", i), name)+`}`)
	}
	return s.sets().Send(http.MethodPost, "", wire.JSON, fmt.Sprintf(
		`{"apiVersion": "outrigger.io/v1", "kind": "ChangeSet", "metadata": {"name": %q}, "spec": {%s "operations": [%s]}}`, name, spec, strings.Join(operations, ",")))
}

func (s *site) revert(name string) wire.Reply {
	return s.sets().Send(http.MethodPost, name+"/revert", wire.JSON, "{}")
}

// killer kills a server during requests, and closes in on the moment of their commit.
type killer struct {
	*site
	delay time.Duration
	seen  map[string]int
}

// newKiller takes its first aim from how long a request takes.
func newKiller(s *site, request func() wire.Reply) *killer {
	s.t.Helper()
	start := time.Now()
	request().Is(http.StatusCreated)
	k := &killer{site: s, delay: time.Since(start), seen: map[string]int{}}
	s.t.Cleanup(func() { s.t.Log(k.seen) })
	return k
}

// aim has the next kill come sooner if the last came after the commit, and else later.
func (k *killer) aim(made, acknowledged bool) {
	k.seen[fmt.Sprintf("made %t, acknowledged %t", made, acknowledged)]++
	if made {
		k.delay = k.delay * 3 / 4
	} else {
		k.delay = min(k.delay*3/2, 10*time.Second)
	}
}

// during reports whether the request was acknowledged, once the server is back.
func (k *killer) during(request func() wire.Reply) bool {
	k.t.Helper()
	replies := make(chan wire.Reply)
	go func() { replies <- request() }()
	time.Sleep(k.delay) // the tests hold wherever it ends
	k.Kill()
	reply := <-replies
	if reply.Err == nil {
		reply.Is(http.StatusCreated)
	}
	k.restart()
	return reply.Err == nil
}

// value returns the one that all the ConfigMaps must have.
func (s *site) value() string {
	s.t.Helper()
	values := slices.DeleteFunc(s.configMaps().List("").Strings("items", "data.k"), func(v string) bool { return v == "" })
	if len(values) != setSize || slices.Min(values) != slices.Max(values) {
		s.t.Fatalf("the ConfigMaps have the values %q, want %d of one", values, setSize)
	}
	return values[0]
}

// wholeSets returns the value that each transaction in a watch has set, and checks that it
// had all the ConfigMaps. So a half that a restart has since mended is found too.
func (s *site) wholeSets(from string) (values []string) {
	s.t.Helper()
	for events := range slices.Chunk(s.mark("after-"+strings.TrimPrefix(from, "resourceVersion="), s.configMaps().Watch(from)), setSize) {
		first, last := events[0], events[len(events)-1]
		// Each transaction has 128 versions to itself.
		if len(events) != setSize || last.version-first.version >= 128 {
			s.t.Fatalf("a watcher saw %v, want %d events of one transaction", events, setSize)
		}
		_, value, _ := strings.Cut(first.change, "=")
		values = append(values, value)
	}
	return values
}

func TestCommit_IsWholeOrAbsentAfterAKill(t *testing.T) {
	onBothStores(t, func(t *testing.T, s *site) {
		s.send("first", "").Is(http.StatusCreated)
		k := newKiller(s, func() wire.Reply { return s.send("second", "") })
		for round := range *rounds {
			old, name, from := s.value(), fmt.Sprint("new", round), s.watchFromNow()
			acknowledged := k.during(func() wire.Reply { return s.send(name, "") })

			watched, value, recorded := s.wholeSets(from), s.value(), s.sets().Get(name).Code
			made := value == name && recorded == http.StatusOK && slices.Equal(watched, []string{name})
			absent := value == old && recorded == http.StatusNotFound && len(watched) == 0
			if !made && (!absent || acknowledged) {
				t.Fatalf("%s, acknowledged %t: the value is %s, its record gets %d, and a watcher saw %q", name, acknowledged, value, recorded, watched)
			}
			k.aim(made, acknowledged)
		}
	})
}

func TestRevert_IsWholeOrAbsentAfterAKill(t *testing.T) {
	onBothStores(t, func(t *testing.T, s *site) {
		const onTrial = `"confirmWithin": "1h",`
		s.send("old", "").Is(http.StatusCreated)
		uids := s.configMaps().List("").Strings("items", "metadata.uid")
		s.send("measured", onTrial).Is(http.StatusCreated)
		k := newKiller(s, func() wire.Reply { return s.revert("measured") })
		for round := range *rounds {
			name, from := fmt.Sprint("new", round), s.watchFromNow()
			s.send(name, onTrial).Is(http.StatusCreated)
			acknowledged := k.during(func() wire.Reply { return s.revert(name) })

			// On bbolt the restart reverts what the kill has left on trial.
			set := s.sets().Get(name)
			switch phase, value := set.String("status.phase"), s.value(); {
			case phase == "OnTrial" && value == name && s.onEtcd && !acknowledged:
				s.revert(name).Is(http.StatusCreated)
			case phase != "Reverted" || value != "old" || acknowledged && set.String("status.reason") != "Requested":
				t.Fatalf("acknowledged %t: the value is %s, and the set is %s", acknowledged, value, set.Body)
			}
			if watched := s.wholeSets(from); !slices.Equal(watched, []string{name, "old"}) {
				t.Fatalf("a watcher saw %q, want %s and its revert", watched, name)
			}
			k.aim(set.String("status.reason") == "Requested", acknowledged)
		}
		if now := s.configMaps().List("").Strings("items", "metadata.uid"); !slices.Equal(now[*rounds:], uids) { // the marks come first
			t.Errorf("the uids are %v, want %v", now, uids)
		}
	})
}
