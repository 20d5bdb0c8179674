// Package replica finds out whether the servers on one store are alike. Each
// publishes a profile of its keys and plugins. The profile that most of them have
// is the standard, or in a tie the one that has been there longest. So a stray
// replica steps aside, and a rolling upgrade always leaves one in step.
package replica

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/outrigger-project/outrigger/internal/broadcast"
)

// Profile is what replicas must have in common. Its JSON is read by other
// releases, during an upgrade.
type Profile struct {
	// Keys is a digest of the public halves of the server's keys, other than its CAs'.
	Keys string `json:"keys"`
	// CAs identifies the keys of each CA, by name: one, or two during a rotation.
	CAs map[string][]string `json:"cas,omitempty"`
	// Plugins holds the digest of each served plugin's executable, by name.
	Plugins map[string]string `json:"plugins,omitempty"`
}

type (
	// Attend keeps this replica's note published until ctx ends, and then returns nil.
	Attend func(context.Context, Note, Seen) error
	// Note returns what to publish, and a channel that closes when that is out of date.
	Note func() (note []byte, outdated <-chan struct{})
	// Seen is shown everyone's notes, oldest first, and which is this replica's.
	Seen func(notes [][]byte, own int)
)

// Agreement is one replica's standing among the others.
type Agreement struct {
	attend Attend
	log    *slog.Logger

	mu  sync.Mutex
	own Profile
	// present is everyone's profile, as last seen.
	present []Profile
	// outdated tells of a change to own.
	outdated broadcast.Signal
	// objection is nil while the replica is in step, and changed is sent when
	// that starts or ends.
	objection error
	changed   broadcast.Signal
}

var errNotCompared = errors.New("this replica has not compared itself with the others yet")

// New returns the standing of a replica that has the given keys and no plugins.
func New(keys string, attend Attend, log *slog.Logger) *Agreement {
	return &Agreement{
		attend: attend, log: log, own: Profile{Keys: keys, Plugins: map[string]string{}},
		objection: errNotCompared,
	}
}

// SetPlugin records which executable a plugin is served from, or "" for none.
func (a *Agreement) SetPlugin(name, digest string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.own.Plugins[name] == digest {
		return
	}
	a.own.Plugins = maps.Clone(a.own.Plugins)
	if a.own.Plugins[name] = digest; digest == "" {
		delete(a.own.Plugins, name)
	}
	a.outdated.Send()
}

// Run keeps the standing current until ctx ends.
func (a *Agreement) Run(ctx context.Context) error {
	if err := a.attend(ctx, a.note, a.settle); err != nil {
		return fmt.Errorf("compare with the other replicas: %w", err)
	}
	return nil
}

func (a *Agreement) note() ([]byte, <-chan struct{}) {
	a.mu.Lock()
	defer a.mu.Unlock()
	note, _ := json.Marshal(a.own) // it holds only strings
	return note, a.outdated.Next()
}

// Check returns nil if the replica is in step, and else how it differs.
func (a *Agreement) Check(context.Context) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.objection
}

// WhileInStep runs work whenever the replica is in step, and cancels it when that
// ends. It returns when ctx has ended, or work has returned by itself.
func (a *Agreement) WhileInStep(ctx context.Context, work func(context.Context) error) error {
	for ctx.Err() == nil {
		a.mu.Lock()
		objection, changed := a.objection, a.changed.Next()
		a.mu.Unlock()

		current, cancel := context.WithCancel(ctx)
		var watcher sync.WaitGroup
		watcher.Go(func() {
			defer cancel()
			select {
			case <-changed:
			case <-current.Done():
			}
		})
		var err error
		if objection == nil {
			err = work(current)
		} else {
			<-current.Done()
		}
		interrupted := current.Err() != nil
		cancel()
		watcher.Wait()
		if !interrupted {
			return err
		}
	}
	return nil
}

func (a *Agreement) settle(notes [][]byte, ownNote int) {
	// a.own may be ahead of its note, and would then seem to differ from itself.
	var own Profile
	if json.Unmarshal(notes[ownNote], &own) != nil {
		return // another program has overwritten it, and the next renewal mends that
	}
	present := profilesIn(notes)
	objection := own.objectionTo(standard(present, own))
	a.mu.Lock()
	defer a.mu.Unlock()
	a.present = present
	switch before := a.objection; {
	case objection != nil && (before == nil || before.Error() != objection.Error()):
		a.log.Error("this replica differs from the others, and is not ready", "error", objection)
	case objection == nil && before != nil && !errors.Is(before, errNotCompared):
		a.log.Info("this replica is like the others again")
	}
	if (objection == nil) != (a.objection == nil) {
		a.changed.Send()
	}
	a.objection = objection
}

func profilesIn(notes [][]byte) (profiles []Profile) {
	for _, note := range notes {
		var p Profile
		if json.Unmarshal(note, &p) == nil {
			profiles = append(profiles, p)
		}
	}
	return profiles
}

// standard returns the profile that counts, or own if there is none.
func standard(profiles []Profile, own Profile) Profile {
	best, most := own, 0
	for _, p := range profiles {
		alike := 0
		for _, other := range profiles {
			if p.objectionTo(other) == nil {
				alike++
			}
		}
		if alike > most {
			best, most = p, alike
		}
	}
	return best
}

func (p Profile) objectionTo(standard Profile) error {
	if p.Keys != standard.Keys || !maps.EqualFunc(p.CAs, standard.CAs, overlap) {
		return errors.New("its keys are not those of the other replicas; copy the pki folder whose ca.crt your clients trust to the data directories of those that lack it")
	}
	names := slices.Concat(slices.Collect(maps.Keys(p.Plugins)), slices.Collect(maps.Keys(standard.Plugins)))
	slices.Sort(names)
	var differences []string
	for _, name := range slices.Compact(names) {
		switch own, theirs := p.Plugins[name], standard.Plugins[name]; {
		case own == theirs:
		case own == "":
			differences = append(differences, fmt.Sprintf("%q is not served here", name))
		case theirs == "":
			differences = append(differences, fmt.Sprintf("%q is served only here", name))
		default:
			differences = append(differences, fmt.Sprintf("%q is another executable", name))
		}
	}
	if differences == nil {
		return nil
	}
	return fmt.Errorf("its plugins are not those of the other replicas (%s); give all of them the same plugin files", strings.Join(differences, ", "))
}
