package guest

import (
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/plugins/internal/pb"
	"github.com/outrigger-project/outrigger/plugins/internal/wire"
)

// describe adds what c holds to d, and keeps its functions. Their names come
// from what they serve, so they stay the same from one release to the next.
func (f *functions) describe(d *pb.Description, c *installers.Container) error {
	for i := range c.Resources {
		d.Resources = append(d.Resources, f.resource(&c.Resources[i]))
	}
	for _, r := range c.Routes {
		d.Routes = append(d.Routes, &pb.Route{Path: r.Path, Handler: f.handler("route "+r.Path, r.Handler), LongRunning: r.LongRunning})
	}
	for _, a := range c.Admission {
		d.Admission = append(d.Admission, &pb.Admission{
			Name:      a.Name,
			Resources: wire.Each(a.Resources, groupResource),
			Mutate:    f.change("mutating admission "+a.Name, a.Mutate, returnsObject),
			Validate:  f.change("validating admission "+a.Name, a.Validate, !returnsObject),
		})
	}
	for _, a := range c.Authenticators {
		d.Authenticators = append(d.Authenticators, &pb.Authenticator{
			TokenPrefix:  a.TokenPrefix,
			Authenticate: f.authenticate("authenticator "+a.TokenPrefix, a.Authenticate),
		})
	}
	for _, check := range c.ReadinessChecks {
		d.ReadinessChecks = append(d.ReadinessChecks, &pb.Job{Name: check.Name, Run: f.job("check "+check.Name, check.Ready)})
	}
	for _, task := range c.Tasks {
		d.Tasks = append(d.Tasks, &pb.Job{Name: task.Name, Run: f.job("task "+task.Name, task.Run)})
	}
	for _, a := range c.PathAliases {
		d.PathAliases = append(d.PathAliases, &pb.PathAlias{Path: a.Path, Groups: wire.Each(a.Groups, func(gv schema.GroupVersion) *pb.GroupVersion {
			return &pb.GroupVersion{Group: gv.Group, Version: gv.Version}
		})})
	}
	for _, o := range c.Observers {
		d.Observers = append(d.Observers, &pb.Observer{
			Name: o.Name, Group: o.Resource.Group, Version: o.Resource.Version, Resource: o.Resource.Resource,
			Namespace: o.Namespace, LabelSelector: o.LabelSelector, Changed: f.observe("observer "+o.Name, o.Changed),
		})
	}
	return errors.Join(f.problems...)
}

func (f *functions) resource(r *installers.Resource) *pb.Resource {
	name := r.GroupResource().String()
	out := &pb.Resource{
		Group:           r.Group,
		Kind:            r.Kind,
		Plural:          r.Plural,
		Singular:        r.Singular,
		ListKind:        r.ListKind,
		ShortNames:      r.ShortNames,
		Categories:      r.Categories,
		Namespaced:      r.Namespaced,
		NameIsNamespace: r.NameIsNamespace,
		StorageVersion:  r.StorageVersion,
		StoredAs:        groupResource(r.StoredAs),
		NameRule:        string(r.NameRule),
		TtlNanos:        int64(r.TTL),
		Encrypted:       r.Encrypted,
		MinRole:         string(r.MinRole),
		Conventions: &pb.Conventions{
			CreateOnUpdate:        r.Conventions.CreateOnUpdate,
			UnconditionalUpdate:   r.Conventions.UnconditionalUpdate,
			StrategicMerge:        r.Conventions.StrategicMerge,
			ReturnDeleted:         r.Conventions.ReturnDeleted,
			NoGeneration:          r.Conventions.NoGeneration,
			NoDeleteCollection:    r.Conventions.NoDeleteCollection,
			NoGarbageCollection:   r.Conventions.NoGarbageCollection,
			StatusOnCreate:        r.Conventions.StatusOnCreate,
			StatusOnUpdate:        r.Conventions.StatusOnUpdate,
			AnnotationsWithStatus: r.Conventions.AnnotationsWithStatus,
		},
		Hooks: &pb.Hooks{
			Default:     f.change("default "+name, r.Hooks.Default, returnsObject),
			Validate:    f.change("validate "+name, r.Hooks.Validate, !returnsObject),
			Convert:     f.convert("convert "+name, r.Hooks.Convert),
			Self:        f.self("self "+name, r.Hooks.Self),
			Reconcile:   f.reconcile("reconcile "+name, r.Hooks.Reconcile),
			Finalize:    f.reconcile("finalize "+name, r.Hooks.Finalize),
			ResyncNanos: int64(r.Hooks.Resync),
		},
	}
	for _, v := range r.Versions {
		out.Versions = append(out.Versions, f.version(name+" "+v.Name, v))
	}
	if r.Virtual != nil {
		out.Virtual = f.storage(name, r.Virtual)
	}
	for _, sub := range r.Subresources {
		out.Subresources = append(out.Subresources, &pb.Subresource{
			Name:       sub.Name,
			Group:      sub.Kind.Group,
			Version:    sub.Kind.Version,
			Kind:       sub.Kind.Kind,
			Format:     f.format(name+"/"+sub.Name, sub.Format),
			Storage:    f.storage(name+"/"+sub.Name, &sub.Storage),
			SecretPath: sub.SecretPath,
		})
	}
	return out
}

func (f *functions) version(name string, v installers.Version) *pb.Version {
	out := &pb.Version{Name: v.Name, Format: f.format(name, v.Format), Status: v.Status, Deprecation: v.Deprecation, Unserved: v.Unserved}
	if s := v.Scale; s != nil {
		out.Scale = &pb.Scale{SpecReplicasPath: s.SpecReplicasPath, StatusReplicasPath: s.StatusReplicasPath, LabelSelectorPath: s.LabelSelectorPath}
	}
	for _, c := range v.Columns {
		if c.Cell != nil {
			f.refuse("column %s of %s has a Cell function, which a plugin cannot have, since reads must not depend on its process; "+
				"give a JSONPath or an Expression", c.Name, name)
		}
		out.Columns = append(out.Columns, &pb.Column{
			Name: c.Name, Type: c.Type, Format: c.Format, Description: c.Description, Priority: c.Priority, JsonPath: c.JSONPath, Expression: c.Expression,
		})
	}
	for _, s := range v.SelectableFields {
		out.SelectableFields = append(out.SelectableFields, &pb.SelectableField{Name: s.Name, Path: s.Path, Unset: s.Unset})
	}
	return out
}

func (f *functions) format(name string, format installers.Format) *pb.Format {
	out := &pb.Format{}
	if format.Schema != nil {
		var err error
		if out.Schema, err = format.Schema(); err != nil {
			f.refuse("load the schema of %s: %w", name, err)
		}
	}
	if native := format.Native; native != nil {
		out.Normalize = f.normalize("normalize "+name, native.Normalize)
		out.DecodeProtobuf = f.decodeProtobuf("decode "+name, native.DecodeProtobuf)
	}
	return out
}

func (f *functions) storage(name string, s *installers.Storage) *pb.Storage {
	return &pb.Storage{
		Get:     f.get("get "+name, s.Get),
		List:    f.list("list "+name, s.List),
		Watch:   f.watch("watch "+name, s.Watch),
		Create:  f.write("create "+name, s.Create),
		Update:  f.write("update "+name, s.Update),
		Delete:  f.remove("delete "+name, s.Delete),
		Connect: f.handler("connect "+name, s.Connect),
		DryRun:  s.DryRun,
	}
}

func (f *functions) refuse(format string, args ...any) {
	f.problems = append(f.problems, fmt.Errorf(format, args...))
}

func groupResource(gr schema.GroupResource) *pb.GroupResource {
	return &pb.GroupResource{Group: gr.Group, Resource: gr.Resource}
}
