// Package registry reads and writes stored resources. It holds the one write
// pipeline, for built-in, custom and plugin kinds alike:
//
//	prune, default → record field managers → Gate → Mutate → Prepare → validate → Validate → Settle
//
// write.go and delete.go lead into it, and pipeline.go holds its steps. The
// capitalized ones are the Phases, to which other packages add Stages.
//
// The pipeline runs in a View, outside the store's writer. A View gathers
// operations that are then committed together or dropped, which is what gives
// retries, dry runs and writes of several objects.
package registry

import (
	"context"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/outrigger-project/outrigger/core/internal/catalog"
	"github.com/outrigger-project/outrigger/core/internal/mirror"
	"github.com/outrigger-project/outrigger/store"
)

// Registry is the way to every stored object.
type Registry struct {
	store   store.Store
	catalog *catalog.Catalog
	now     func() time.Time
	stages  [phases][]Stage
	mirrors map[string][]*mirror.Mirror
	indexes map[string][]indexer
	locks   locks
	fence   fence
	// signs picks the resources whose writes are signed, and is nil if none are.
	signs func(*catalog.Resource) bool
	// sync is set if the store is shared.
	sync func(context.Context) (store.Version, error)
}

// New returns a registry of the catalog's resources. Objects get their
// timestamps from now.
func New(st store.Store, cat *catalog.Catalog, now func() time.Time) *Registry {
	return &Registry{store: st, catalog: cat, now: now, mirrors: map[string][]*mirror.Mirror{}, indexes: map[string][]indexer{}}
}

// Use adds a stage to the end of a phase. It must be called before any write.
func (r *Registry) Use(phase Phase, stage Stage) { r.stages[phase] = append(r.stages[phase], stage) }

// Await makes each write to m's collection wait until m has applied it, so that
// it is in force when it returns. It must be called before any write, and m
// must then be run.
func (r *Registry) Await(m *mirror.Mirror) {
	r.mirrors[m.Collection()] = append(r.mirrors[m.Collection()], m)
}

type indexer = func(*unstructured.Unstructured) []store.IndexEntry

// Index files each object that is written to a collection under further entries,
// which are never encrypted. It must be called before any write.
func (r *Registry) Index(collection string, entries indexer) {
	r.indexes[collection] = append(r.indexes[collection], entries)
}

// Options adjust a write.
type Options struct {
	// DryRun does all but commit.
	DryRun bool
	// FieldManager is recorded as the writer. The default is the server itself.
	FieldManager string
	// FieldValidation is Ignore, Strict or, by default, Warn.
	FieldValidation string
	// Complaints are what the decoder held against the body, such as duplicate
	// fields. FieldValidation covers them too.
	Complaints []string
	// Force lets an apply take fields from other managers.
	Force bool
	// BeforeCreate, if set, can refuse a Replace or an Apply that would create
	// the object.
	BeforeCreate func(context.Context) error
	// SkipAdmission leaves out the Mutate and Validate phases, for the server's
	// own bookkeeping.
	SkipAdmission bool
	// SkipHooks leaves out the resource's Default and Validate hooks, so that a
	// failure can be recorded while its plugin is down.
	SkipHooks bool
	// Derived says that an update only fills in what follows from other objects. Like
	// one of status, it makes no new revision.
	Derived bool
	// Tentative says that the write may be taken back, so a stage must keep
	// reserved whatever the object gives up.
	Tentative bool
}

// Result is the outcome of a write.
type Result struct {
	// Object is what was stored, or what was last stored if it is Gone. It gets
	// its new resourceVersion when the View commits.
	Object  *unstructured.Unstructured
	Created bool
	Gone    bool
	// Unchanged says that the store held the same already.
	Unchanged bool

	encoded *store.Value // Object as it was stored, if that is in the same version
}

// Item returns the object as the write left it, with no need to encode it again.
func (r *Result) Item() Item {
	if version, err := strconv.ParseUint(r.Object.GetResourceVersion(), 10, 64); err == nil && r.encoded != nil {
		return Item{value: r.encoded, version: store.Version(version)}
	}
	return ItemOf(r.Object)
}

// Edit returns what should replace current, which it may change and return. It
// is called again if another write gets in first.
type Edit func(current *unstructured.Unstructured) (*unstructured.Unstructured, error)

// Create is View.Create in a transaction of its own.
func (r *Registry) Create(ctx context.Context, ref Ref, obj *unstructured.Unstructured, opts Options) (*Result, error) {
	return r.single(ctx, opts, func(v *View) (*Result, error) { return v.Create(ctx, ref, obj, opts) })
}

// Replace is View.Replace in a transaction of its own.
func (r *Registry) Replace(ctx context.Context, ref Ref, obj *unstructured.Unstructured, opts Options) (*Result, error) {
	return r.single(ctx, opts, func(v *View) (*Result, error) { return v.Replace(ctx, ref, obj, opts) })
}

// Update is View.Update in a transaction of its own.
func (r *Registry) Update(ctx context.Context, ref Ref, edit Edit, opts Options) (*Result, error) {
	return r.single(ctx, opts, func(v *View) (*Result, error) { return v.Update(ctx, ref, edit, opts) })
}

// Apply is View.Apply in a transaction of its own.
func (r *Registry) Apply(ctx context.Context, ref Ref, config *unstructured.Unstructured, opts Options) (*Result, error) {
	return r.single(ctx, opts, func(v *View) (*Result, error) { return v.Apply(ctx, ref, config, opts) })
}

func (r *Registry) single(ctx context.Context, opts Options, write func(*View) (*Result, error)) (result *Result, err error) {
	err = r.Transact(ctx, opts.DryRun, func(v *View) error {
		result, err = write(v)
		return err
	})
	if err != nil {
		return nil, err
	}
	return result, nil
}
