package history

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/outrigger-project/outrigger/core/internal/registry"
)

// life is the summary of one object, the newest version first.
type life []string

func (l life) over() bool { return strings.HasSuffix(l[0], "Delete") }

// model makes changes, and knows the objects that each name has had, the latest first.
type model struct {
	*env
	lives map[string][]life
}

func (m model) exists(id string) bool { return len(m.lives[id]) > 0 && !m.lives[id][0].over() }

func (m model) note(id, what string) {
	l := m.lives[id][0]
	m.lives[id][0] = slices.Insert(l, 0, fmt.Sprintf("%d:%s:%s", len(l)+1, m.author, what))
}

func (m model) write(id, spec string) {
	if !m.exists(id) {
		m.lives[id] = slices.Insert(m.lives[id], 0, nil)
	}
	m.set(id, spec)
	m.note(id, spec)
}

func (m model) delete(id string) {
	if m.exists(id) {
		m.remove(id)
		m.note(id, "Delete")
	}
}

func (m model) renewNamespace(name string) {
	for id := range m.lives {
		if strings.HasPrefix(id, name+"/") {
			m.delete(id)
			m.lives[id] = nil
		}
	}
	m.removeNamespace(name)
	m.addNamespace(name)
}

func (m model) check(id string) {
	m.Helper()
	var got []life
	if h := m.read(id, ""); h != nil {
		got = append(got, strings.Fields(m.summary(h)))
		if h.Deleted != got[0].over() {
			m.Fatalf("%s has %q, and deleted is %v", id, got[0], h.Deleted)
		}
		for _, p := range h.Earlier {
			got = append(got, strings.Fields(m.summary(m.read(id, p.UID))))
		}
	}
	if !slices.EqualFunc(got, m.lives[id], slices.Equal) {
		m.Fatalf("%s has had %q, want %q", id, got, m.lives[id])
	}
}

func (m model) wander(random *rand.Rand) {
	ids := []string{"a/x", "a/xx", "ab/x"}
	m.addNamespace("ab")
	for step := range 120 {
		id := ids[random.IntN(len(ids))]
		m.author = fmt.Sprint("u", step)
		switch n := random.IntN(20); {
		case n < 11:
			m.write(id, strconv.Itoa(step))
		case n < 16:
			m.delete(id)
		case n == 16:
			home, _ := registry.SplitID(id)
			m.renewNamespace(home)
		default:
			if m.Must(m.Save(m.Context())); n == 19 {
				m.forget()
			}
		}
		for _, id := range ids {
			m.check(id)
		}
	}
}

func TestRead_AgreesWithAModelWheneverSavesFall(t *testing.T) {
	for seed := range uint64(3) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			test(t, setup{}, func(e *env) { model{e, map[string][]life{}}.wander(rand.New(rand.NewPCG(seed, 0))) })
		})
	}
}
