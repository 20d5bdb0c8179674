// Package manifests applies a folder of factory defaults, without undoing what users
// have changed since. Nothing in the folder, and no state of the store, makes it fail:
// it applies what it can, and reports the rest.
package manifests

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/outrigger-project/outrigger/core/internal/catalog"
	"github.com/outrigger-project/outrigger/core/internal/controller"
	"github.com/outrigger-project/outrigger/core/internal/registry"
	"github.com/outrigger-project/outrigger/store"
)

const (
	// passTime bounds how long a hung plugin or webhook can keep the server from being ready.
	passTime             = time.Minute
	firstPause, maxPause = time.Second, 5 * time.Minute
)

// Config configures an Applier. Every field is required.
type Config struct {
	Dir      string
	Store    store.Store
	Catalog  *catalog.Catalog
	Registry *registry.Registry
	Log      *slog.Logger
}

// Applier applies one folder.
type Applier struct {
	cfg   Config
	state atomic.Pointer[State]

	// table is what was served when the last pass began, and problems what that left.
	table    *catalog.Table
	problems []problem
	// unannounced holds the problems that have no Event yet.
	unannounced []string
}

// State is the result of the last pass.
type State struct {
	// Applied counts the objects whose defaults have been dealt with.
	Applied  int
	Problems []string
}

// New returns an Applier that has read nothing yet.
func New(cfg Config) *Applier { return &Applier{cfg: cfg} }

// State returns nil before Apply has returned.
func (a *Applier) State() *State { return a.state.Load() }

// Apply makes one pass over the folder.
func (a *Applier) Apply(ctx context.Context) {
	bounded, cancel := context.WithTimeout(ctx, passTime)
	defer cancel()
	a.table = a.cfg.Catalog.Table()
	applied, problems := a.pass(bounded)
	if ctx.Err() == nil { // or else they are only signs of the shutdown
		a.report(ctx, applied, problems)
	}
}

// Retry follows Apply. It makes further passes while one could get further: after a
// pause if the server was at fault, and at once when a missing kind may have come.
func (a *Applier) Retry(ctx context.Context) error {
	for pause := firstPause; ; {
		var due <-chan time.Time
		var replaced <-chan struct{}
		// What a refused object needs, such as its namespace, may be a plugin's to make.
		early := pause < maxPause && slices.ContainsFunc(a.problems, func(p problem) bool { return p.fromServer })
		if early || len(a.unannounced) > 0 || slices.ContainsFunc(a.problems, problem.isPassing) {
			due = time.After(pause)
		}
		if slices.ContainsFunc(a.problems, problem.lacksKind) {
			replaced = a.table.Replaced()
		}
		select {
		case <-due:
			pause = min(2*pause, maxPause)
		case <-replaced:
		case <-ctx.Done():
			return nil
		}
		a.Apply(ctx)
	}
}

// summary stands for a folder that has been applied in full, which spares the next
// start all parsing.
type summary struct {
	Sum     string `json:"sum"`
	Objects int    `json:"objects"`
}

func summaryKey() store.Key { return store.Key{Collection: collection, ID: "folder"} }

func (a *Applier) pass(ctx context.Context) (applied int, _ []problem) {
	folder := readFolder(a.cfg.Dir)
	sum := folder.sum()
	intact := a.dropDamaged(ctx)
	last, version, err := load[summary](ctx, a.cfg.Store, summaryKey())
	if err == nil && intact && last.Sum == sum {
		return last.Objects, folder.unread
	}
	// From here on it is untrue, also for a firmware that is rolled back.
	if err == nil && version != store.Absent {
		err = a.commit(ctx, store.Op{Action: store.Delete, Key: summaryKey(), If: version})
	}
	all, problems := folder.parse()
	if err != nil {
		return 0, append(problems, problem{where: a.cfg.Dir, err: err, fromServer: true})
	}

	failures := a.applyAll(ctx, all)
	if problems = append(problems, failures...); len(problems) == 0 {
		body, _ := json.Marshal(summary{Sum: sum, Objects: len(all)})                                     // it holds only text and a number
		_ = a.commit(ctx, store.Op{Action: store.Put, Key: summaryKey(), Value: store.Value{Body: body}}) // without it, the next start is only slower
	}
	return len(all) - len(failures), problems
}

// dropDamaged reports whether it found none. Nobody else could delete such a record.
func (a *Applier) dropDamaged(ctx context.Context) (intact bool) {
	intact = true
	for record, err := range controller.Records(ctx, a.cfg.Store, store.Range{Collection: collection}) {
		if err == nil && record.Body == nil { // an outage is for the rest of the pass to report
			intact = false
			_ = a.commit(ctx, store.Op{Action: store.Delete, Key: record.Key, If: store.Present}) // or the next start does
		}
	}
	return intact
}

// commit takes it for success if another replica came first.
func (a *Applier) commit(ctx context.Context, op store.Op) error {
	_, err := a.cfg.Store.Commit(ctx, []store.Op{op})
	if controller.Conflicted(err) {
		return nil
	}
	return err
}

// stage says when a kind is applied: after what it needs, and before what could refuse it.
func stage(m manifest) int {
	switch m.GroupVersionKind().GroupKind().String() {
	case "Namespace", "CustomResourceDefinition.apiextensions.k8s.io":
		return 0
	case "MutatingWebhookConfiguration.admissionregistration.k8s.io", "ValidatingWebhookConfiguration.admissionregistration.k8s.io":
		return lastStage // their servers may well wait for this one to be ready
	}
	return 1
}

const lastStage = 2

func (a *Applier) applyAll(ctx context.Context, all []manifest) (failures []problem) {
	for now := range lastStage + 1 {
		waiting := slices.DeleteFunc(slices.Clone(all), func(m manifest) bool { return stage(m) != now })
		// One object may need another, so those that are refused go again while any gets in.
		for len(waiting) > 0 {
			refused, problems := a.applyTogether(ctx, waiting)
			if len(refused) == len(waiting) {
				failures = append(failures, problems...)
				break
			}
			waiting = refused
		}
	}
	return failures
}

// applyTogether works side by side, so that objects share their syncs to the disk.
func (a *Applier) applyTogether(ctx context.Context, all []manifest) (refused []manifest, problems []problem) {
	results, errs := make([]outcome, len(all)), make([]error, len(all))
	outage := a.cfg.Registry.CatchUp(ctx) // with another replica's definitions
	indexes := func(yield func(int, error) bool) {
		for i := 0; i < len(all) && yield(i, nil); {
			i++
		}
	}
	_ = controller.Each(indexes, func(i int) error { // its only error is a panic, which errs shows
		if errs[i] = outage; outage == nil {
			errs[i] = errors.New("a hook has panicked")
			results[i], errs[i] = a.apply(ctx, all[i])
		}
		return nil
	})
	for i, m := range all {
		switch result := results[i]; {
		case errs[i] != nil:
			refused = append(refused, m)
			problems = append(problems, problem{where: m.where, err: fmt.Errorf("%s: %w", m, errs[i]), fromServer: true})
		case len(result.kept) > 0:
			a.cfg.Log.Info("default "+result.action, "object", m.String(), "keptAsUsersSetThem", strings.Join(result.kept, ", "))
		case result.action != "":
			a.cfg.Log.Info("default "+result.action, "object", m.String())
		}
	}
	return refused, problems
}
