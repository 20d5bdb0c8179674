package host

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/plugins/internal/pb"
	"github.com/outrigger-project/outrigger/plugins/internal/wire"
)

// remote is a release as the server sees it: an installer like any other.
type remote struct {
	*supervisor
	how extent
}

// InstallAPI adds what the plugin described, as far as it is granted.
func (r remote) InstallAPI(_ context.Context, c *installers.Container) ([]string, error) {
	d := r.release.Description
	c.Resources = append(c.Resources, wire.Each(d.Resources, r.resource)...)
	for _, rt := range d.Routes {
		login := slices.Contains(r.offer.unprotected, rt.Path)
		handler := r.handler(route{function: rt.Handler, longRunning: rt.LongRunning, login: login})
		c.Routes = append(c.Routes, installers.Route{Path: rt.Path, Handler: handler, LongRunning: rt.LongRunning})
	}
	for _, a := range r.offer.admission {
		// Disabling a plugin is the way out when its hook blocks others' kinds.
		if resources := a.reach(r.how != disabled); len(resources) > 0 {
			c.Admission = append(c.Admission, installers.Admission{
				Name: a.Name, Resources: resources, Mutate: r.change(a.Mutate, mutates), Validate: r.change(a.Validate, !mutates),
			})
		}
	}
	c.Authenticators = append(c.Authenticators, wire.Each(r.offer.authenticators, r.authenticator)...)
	c.PathAliases = append(c.PathAliases, wire.Each(d.PathAliases, pathAlias)...)
	if r.how != active {
		return nil, nil
	}
	for _, job := range d.ReadinessChecks {
		ready := when(job.Run, func(ctx context.Context) error { return r.check(ctx, job.Run) })
		c.ReadinessChecks = append(c.ReadinessChecks, installers.Check{Name: job.Name, Ready: ready})
	}
	for _, job := range d.Tasks {
		run := when(job.Run, func(ctx context.Context) error { return r.runTask(ctx, job.Run) })
		c.Tasks = append(c.Tasks, installers.Task{Name: job.Name, Run: run})
	}
	c.Observers = append(c.Observers, wire.Each(d.Observers, r.observer)...)
	return wire.Each(d.Summary, brief), nil
}

func (r remote) resource(d *pb.Resource) installers.Resource {
	hooks, conventions := d.GetHooks(), d.GetConventions()
	out := installers.Resource{
		Group:           d.Group,
		Kind:            d.Kind,
		Plural:          d.Plural,
		Singular:        d.Singular,
		ListKind:        d.ListKind,
		ShortNames:      d.ShortNames,
		Categories:      d.Categories,
		Namespaced:      d.Namespaced,
		NameIsNamespace: d.NameIsNamespace,
		Versions:        wire.Each(d.Versions, r.version),
		StorageVersion:  d.StorageVersion,
		StoredAs:        groupResource(d.StoredAs),
		NameRule:        installers.NameRule(d.NameRule),
		TTL:             time.Duration(d.TtlNanos),
		Encrypted:       d.Encrypted,
		MinRole:         installers.Role(d.MinRole),
		Subresources:    wire.Each(d.Subresources, r.subresource),
		Conventions: installers.Conventions{
			CreateOnUpdate:        conventions.GetCreateOnUpdate(),
			UnconditionalUpdate:   conventions.GetUnconditionalUpdate(),
			StrategicMerge:        conventions.GetStrategicMerge(),
			ReturnDeleted:         conventions.GetReturnDeleted(),
			NoGeneration:          conventions.GetNoGeneration(),
			NoDeleteCollection:    conventions.GetNoDeleteCollection(),
			NoGarbageCollection:   conventions.GetNoGarbageCollection(),
			StatusOnCreate:        conventions.GetStatusOnCreate(),
			StatusOnUpdate:        conventions.GetStatusOnUpdate(),
			AnnotationsWithStatus: conventions.GetAnnotationsWithStatus(),
		},
		Hooks: installers.Hooks{
			Default:   r.change(hooks.GetDefault(), mutates),
			Validate:  r.change(hooks.GetValidate(), !mutates),
			Convert:   r.convert(hooks.GetConvert()),
			Self:      r.self(hooks.GetSelf()),
			Reconcile: r.reconcile(hooks.GetReconcile()),
			Finalize:  r.reconcile(hooks.GetFinalize()),
			Resync:    time.Duration(hooks.GetResyncNanos()),
		},
	}
	if d.Virtual != nil {
		out.Virtual = new(r.storage(d.Virtual))
	}
	return out
}

func (r remote) version(d *pb.Version) installers.Version {
	out := installers.Version{Name: d.Name, Format: r.format(d.Format), Status: d.Status, Deprecation: d.Deprecation, Unserved: d.Unserved}
	if s := d.Scale; s != nil {
		out.Scale = &installers.Scale{SpecReplicasPath: s.SpecReplicasPath, StatusReplicasPath: s.StatusReplicasPath, LabelSelectorPath: s.LabelSelectorPath}
	}
	for _, c := range d.Columns {
		out.Columns = append(out.Columns, installers.Column{
			Name: c.Name, Type: c.Type, Format: c.Format, Description: c.Description, Priority: c.Priority, JSONPath: c.JsonPath, Expression: c.Expression,
		})
	}
	for _, f := range d.SelectableFields {
		out.SelectableFields = append(out.SelectableFields, installers.SelectableField{Name: f.Name, Path: f.Path, Unset: f.Unset})
	}
	return out
}

func (r remote) format(d *pb.Format) (out installers.Format) {
	if len(d.GetSchema()) > 0 {
		out.Schema = func() ([]byte, error) { return d.Schema, nil }
	}
	if d.GetNormalize() != "" || d.GetDecodeProtobuf() != "" {
		out.Native = &installers.Native{Normalize: r.normalize(d.Normalize), DecodeProtobuf: r.decodeProtobuf(d.DecodeProtobuf)}
	}
	return out
}

func (r remote) subresource(d *pb.Subresource) installers.Subresource {
	return installers.Subresource{
		Name:       d.Name,
		Kind:       schema.GroupVersionKind{Group: d.Group, Version: d.Version, Kind: d.Kind},
		Format:     r.format(d.Format),
		Storage:    r.storage(d.Storage),
		SecretPath: d.SecretPath,
	}
}

func groupResource(d *pb.GroupResource) schema.GroupResource {
	return schema.GroupResource{Group: d.GetGroup(), Resource: d.GetResource()}
}

func pathAlias(d *pb.PathAlias) installers.PathAlias {
	return installers.PathAlias{Path: d.Path, Groups: wire.Each(d.Groups, func(gv *pb.GroupVersion) schema.GroupVersion {
		return schema.GroupVersion{Group: gv.Group, Version: gv.Version}
	})}
}

func (r remote) observer(d *pb.Observer) installers.Observer {
	changed := func(ctx context.Context, namespace, name string) error {
		_, err := r.call(ctx, about(d.Changed, installers.Request{Namespace: namespace, Name: name}), queued)
		return err
	}
	return installers.Observer{
		Name: d.Name, Resource: schema.GroupVersionResource{Group: d.Group, Version: d.Version, Resource: d.Resource},
		Namespace: d.Namespace, LabelSelector: d.LabelSelector, Changed: when(d.Changed, changed),
	}
}
