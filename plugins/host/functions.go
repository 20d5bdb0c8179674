package host

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/plugins/internal/pb"
	"github.com/outrigger-project/outrigger/plugins/internal/wire"
)

// Each method here turns the name of one of the plugin's functions into a
// function for the server, or into nil if the name is empty.

type object = unstructured.Unstructured

// when returns f if the plugin has the function.
func when[F any](function string, f F) (none F) {
	if function == "" {
		return none
	}
	return f
}

// mutates marks a hook that may change its object.
const mutates = true

func (r remote) change(function string, mutating bool) func(context.Context, *installers.Change) error {
	return when(function, func(ctx context.Context, c *installers.Change) error {
		old, err := wire.EncodeObject(c.Old)
		if err != nil {
			return err
		}
		req := &pb.Request{Function: function, Change: &pb.Change{
			Operation: string(c.Operation), Group: c.Resource.Group, Version: c.Resource.Version, Resource: c.Resource.Resource,
			Subresource: c.Subresource, Old: old, DryRun: c.DryRun,
		}}
		reply, err := r.send(ctx, req, c.Object, prompt)
		switch {
		case errors.Is(err, errDropped):
			return nil // the new version has nothing to say about it
		case err != nil || !mutating:
			return err
		}
		return r.takeBack(c.Object, req, reply)
	})
}

// reconcile takes the object back after a failure too, since its status is saved.
func (r remote) reconcile(function string) func(context.Context, *object) error {
	return when(function, func(ctx context.Context, obj *object) error {
		req := &pb.Request{Function: function}
		reply, failure := r.send(ctx, req, obj, queued)
		if errors.Is(failure, errDropped) {
			return nil
		}
		if err := r.takeBack(obj, req, reply); err != nil {
			return err
		}
		return failure
	})
}

func (r remote) self(function string) func(context.Context) (*object, error) {
	return when(function, func(ctx context.Context) (*object, error) {
		return r.result(r.call(ctx, &pb.Request{Function: function}, prompt))
	})
}

func (r remote) normalize(function string) func(context.Context, *object) ([]string, error) {
	return when(function, func(ctx context.Context, obj *object) ([]string, error) {
		req := &pb.Request{Function: function}
		reply, err := r.send(ctx, req, obj, prompt)
		if err != nil {
			return nil, err
		}
		return reply.UnknownFields, r.takeBack(obj, req, reply)
	})
}

func (r remote) decodeProtobuf(function string) func(context.Context, []byte) (*object, error) {
	return when(function, func(ctx context.Context, message []byte) (*object, error) {
		return r.result(r.call(ctx, &pb.Request{Function: function, Protobuf: message}, prompt))
	})
}

func (r remote) convert(function string) func(context.Context, []*object, string) ([]*object, error) {
	return when(function, func(ctx context.Context, objs []*object, apiVersion string) ([]*object, error) {
		items, err := wire.EncodeObjects(objs)
		if err != nil {
			return nil, err
		}
		reply, err := r.call(ctx, &pb.Request{Function: function, Objects: items, ApiVersion: apiVersion}, prompt)
		if err != nil {
			return nil, r.plugin.blame(err)
		}
		if len(reply.Objects) != len(objs) {
			return nil, r.plugin.misbehaved(fmt.Errorf("it converted %d objects into %d", len(objs), len(reply.Objects)))
		}
		if objs, err = wire.DecodeObjects(reply.Objects); err != nil {
			return nil, r.plugin.misbehaved(err)
		}
		return objs, nil
	})
}

func (r remote) storage(s *pb.Storage) installers.Storage {
	return installers.Storage{
		Get: when(s.GetGet(), func(ctx context.Context, target installers.Request) (*object, error) {
			return r.result(r.call(ctx, about(s.Get, target), prompt))
		}),
		List: r.list(s.GetList()),
		Watch: when(s.GetWatch(), func(ctx context.Context, target installers.Request, send func(installers.WatchEvent) error) error {
			return r.watch(ctx, about(s.Watch, target), send)
		}),
		Create: r.write(s.GetCreate()),
		Update: r.write(s.GetUpdate()),
		Delete: when(s.GetDelete(), func(ctx context.Context, target installers.Request) error {
			_, err := r.call(ctx, about(s.Delete, target), prompt)
			return r.plugin.blame(err)
		}),
		Connect: r.handler(route{function: s.GetConnect(), longRunning: true}),
		DryRun:  s.GetDryRun(),
	}
}

func (r remote) list(function string) func(context.Context, installers.Request) (*unstructured.UnstructuredList, error) {
	return when(function, func(ctx context.Context, target installers.Request) (*unstructured.UnstructuredList, error) {
		reply, err := r.call(ctx, about(function, target), prompt)
		if err != nil {
			return nil, r.plugin.blame(err)
		}
		head, headErr := wire.DecodeObject(reply.Object)
		items, err := wire.DecodeObjects(reply.Objects)
		if err := errors.Join(headErr, err); err != nil {
			return nil, r.plugin.misbehaved(err)
		}
		list := &unstructured.UnstructuredList{Items: wire.Each(items, func(item *object) object { return *item })}
		if head != nil {
			list.Object = head.Object
		}
		return list, nil
	})
}

func (r remote) write(function string) func(context.Context, installers.Request, *object) (*object, error) {
	return when(function, func(ctx context.Context, target installers.Request, obj *object) (*object, error) {
		return r.result(r.send(ctx, about(function, target), obj, prompt))
	})
}

func about(function string, t installers.Request) *pb.Request {
	return &pb.Request{Function: function, Target: &pb.Target{
		Version: t.Version, Namespace: wire.Text(t.Namespace), Name: wire.Text(t.Name),
		ResourceVersion: wire.Text(t.ResourceVersion), DryRun: t.DryRun, Propagation: string(t.Propagation),
	}}
}

// send is call, with obj as the request's object.
func (r remote) send(ctx context.Context, req *pb.Request, obj *object, how manner) (_ *pb.Reply, err error) {
	if req.Object, err = wire.EncodeObject(obj); err != nil {
		return nil, err
	}
	return r.call(ctx, req, how)
}

// takeBack gives obj the content that the reply has for it, if that is new.
func (r remote) takeBack(obj *object, req *pb.Request, reply *pb.Reply) error {
	if obj == nil || len(reply.GetObject()) == 0 || bytes.Equal(reply.Object, req.Object) {
		return nil
	}
	changed, err := r.result(reply, nil)
	if err == nil {
		obj.Object = changed.Object
	}
	return err
}

// result returns the object that a call must have produced.
func (r remote) result(reply *pb.Reply, err error) (*object, error) {
	if err != nil {
		return nil, r.plugin.blame(err)
	}
	obj, err := wire.DecodeObject(reply.Object)
	if err == nil && obj == nil {
		err = errors.New("it returned neither an object nor an error")
	}
	if err != nil {
		return nil, r.plugin.misbehaved(err)
	}
	return obj, nil
}
