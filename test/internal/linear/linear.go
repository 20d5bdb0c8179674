// Package linear has clients read and write registers, and judges whether what they
// saw is linearizable. A register is the field v of a ConfigMap.
package linear

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/outrigger-project/outrigger/test/internal/wire"
)

// Call is what a client asks of a register. With only a Key, it is a read.
type Call struct {
	Key  string
	verb verb
	// value is what to write, and old what a swap must find.
	value, old string
}

type verb int

const (
	read verb = iota
	write
	swap
)

// RandomCall returns a read, a write of value, or a swap of old for value.
func RandomCall(random *rand.Rand, key, old, value string) Call {
	return Call{Key: key, verb: verb(random.IntN(3)), old: old, value: value}
}

// answer is what came of a call.
type answer struct {
	value string // of a read
	// refused is a swap that found another value.
	refused bool
	// unknown is a write that may happen at any later time, or never.
	unknown bool
}

// History is the calls of any number of goroutines.
type History struct {
	began time.Time

	mu           sync.Mutex
	operations   []porcupine.Operation
	acknowledged map[string]string
}

// NewHistory starts the history of registers that hold these values.
func NewHistory(initial map[string]string) *History {
	h := &History{began: time.Now(), acknowledged: map[string]string{}}
	for key, value := range initial {
		h.record(Call{Key: key, verb: write, value: value}, answer{}, -2, -1)
	}
	return h
}

// Outcome is what came of a call.
type Outcome struct {
	// Value is the register's, if the reply had it.
	Value string
	// Wrote is set for a write that succeeded, and Failed if the server could not say.
	Wrote, Failed bool
}

// Send makes a call and records it. It fails on a reply that no fault of a machine explains.
func (h *History) Send(configMaps wire.Resource, c Call) (Outcome, error) {
	from := time.Since(h.began)
	var reply wire.Reply
	switch c.verb {
	case read:
		reply = configMaps.Get(c.Key)
	case write:
		reply = configMaps.Merge(c.Key, fmt.Sprintf(`data: {v: %q}`, c.value))
	case swap:
		reply = configMaps.Patch(c.Key, fmt.Sprintf(`{op: test, path: /data/v, value: %q}, {op: replace, path: /data/v, value: %q}`, c.old, c.value))
	}
	to := time.Since(h.began)
	a := answer{value: reply.String("data.v"), refused: c.verb == swap && reply.Code == http.StatusUnprocessableEntity}
	a.unknown = reply.Err != nil || reply.Code == http.StatusServiceUnavailable ||
		reply.Code == http.StatusInternalServerError && strings.Contains(reply.String("message"), syscall.EIO.Error())
	switch {
	case a.unknown && (c.verb == read || errors.Is(reply.Err, syscall.ECONNREFUSED)):
		return Outcome{Failed: true}, nil
	case !a.unknown && !a.refused && reply.Code != http.StatusOK:
		return Outcome{Failed: true}, reply.Check(http.StatusOK, "")
	}

	h.mu.Lock()
	defer h.mu.Unlock()
	h.record(c, a, from, to)
	wrote := c.verb != read && !a.unknown && !a.refused
	if wrote {
		h.acknowledged[reply.String("metadata.resourceVersion")] = c.value
	}
	return Outcome{Value: a.value, Wrote: wrote, Failed: a.unknown}, nil
}

func (h *History) record(c Call, a answer, from, to time.Duration) {
	if a.unknown {
		to = math.MaxInt64
	}
	h.operations = append(h.operations, porcupine.Operation{Input: c, Output: a, Call: int64(from), Return: int64(to)})
}

// Acknowledged maps the resourceVersion of each write that succeeded to its value.
func (h *History) Acknowledged() map[string]string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return maps.Clone(h.acknowledged)
}

// Check fails unless the history is linearizable.
func (h *History) Check() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	model := porcupine.Model{Partition: byKey, Init: func() any { return "" }, Step: step}
	verdict := porcupine.CheckOperationsTimeout(model, h.operations, time.Minute)
	return wire.Holds(verdict == porcupine.Ok, "the history of %d calls is %s", len(h.operations), verdict)
}

func step(state, input, output any) (ok bool, next any) {
	c, _ := input.(Call)
	a, _ := output.(answer)
	switch {
	case c.verb == read:
		return a.value == state, state
	case c.verb == swap && c.old != state:
		return a.refused || a.unknown, state
	}
	return !a.refused, c.value
}

func byKey(history []porcupine.Operation) [][]porcupine.Operation {
	parts := map[string][]porcupine.Operation{}
	for _, op := range history {
		c, _ := op.Input.(Call)
		parts[c.Key] = append(parts[c.Key], op)
	}
	return slices.Collect(maps.Values(parts))
}
