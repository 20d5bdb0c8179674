package guest

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/plugins/internal/pb"
	"github.com/outrigger-project/outrigger/plugins/internal/wire"
)

type (
	object    = unstructured.Unstructured
	callFunc  func(context.Context, *pb.Request, *pb.Reply) error
	watchFunc = func(context.Context, installers.Request, func(installers.WatchEvent) error) error
)

// returnsObject marks a hook that may change its object.
const returnsObject = true

// functions holds the author's functions by name. Each method that adds one
// returns the name, or "" if the function is nil.
type functions struct {
	calls    map[string]callFunc
	watches  map[string]watchFunc
	handlers map[string]http.Handler
	problems []error
	// reconciling holds the UIDs of the objects that a hook is at work on.
	reconciling sync.Map
}

func newFunctions() *functions {
	return &functions{calls: map[string]callFunc{}, watches: map[string]watchFunc{}, handlers: map[string]http.Handler{}}
}

// put adds fn to table if it is set, under a name that is not yet taken.
func put[F any](table map[string]F, name string, set bool, fn F) string {
	if !set {
		return ""
	}
	for n, base := 2, name; ; n++ {
		if _, taken := table[name]; !taken {
			table[name] = fn
			return name
		}
		name = fmt.Sprintf("%s (%d)", base, n)
	}
}

func (f *functions) call(name string, set bool, fn callFunc) string {
	return put(f.calls, name, set, fn)
}

func (f *functions) watch(name string, watch watchFunc) string {
	return put(f.watches, name, watch != nil, watch)
}

func (f *functions) handler(name string, handler http.Handler) string {
	return put(f.handlers, name, handler != nil, handler)
}

func (f *functions) job(name string, run func(context.Context) error) string {
	return f.call(name, run != nil, func(ctx context.Context, _ *pb.Request, _ *pb.Reply) error {
		return run(ctx)
	})
}

func (f *functions) observe(name string, changed func(ctx context.Context, namespace, name string) error) string {
	return f.call(name, changed != nil, func(ctx context.Context, req *pb.Request, _ *pb.Reply) error {
		return changed(ctx, req.Target.GetNamespace(), req.Target.GetName())
	})
}

func (f *functions) self(name string, self func(context.Context) (*object, error)) string {
	return f.produce(name, self != nil, func(ctx context.Context, _ *pb.Request) (*object, error) { return self(ctx) })
}

func (f *functions) authenticate(name string, authenticate func(context.Context, string) (*request.User, error)) string {
	return f.call(name, authenticate != nil, func(ctx context.Context, req *pb.Request, reply *pb.Reply) error {
		user, err := authenticate(ctx, req.Token)
		reply.User = wire.EncodeUser(user)
		return err
	})
}

func (f *functions) change(name string, hook func(context.Context, *installers.Change) error, mutates bool) string {
	return f.call(name, hook != nil, func(ctx context.Context, req *pb.Request, reply *pb.Reply) (err error) {
		c := req.Change
		change := &installers.Change{
			Operation:   installers.Operation(c.Operation),
			Resource:    schema.GroupVersionResource{Group: c.Group, Version: c.Version, Resource: c.Resource},
			Subresource: c.Subresource,
			DryRun:      c.DryRun,
		}
		if change.Object, err = wire.DecodeObject(req.Object); err != nil {
			return err
		}
		if change.Old, err = wire.DecodeObject(c.Old); err != nil {
			return err
		}
		if err := hook(ctx, change); err != nil || !mutates {
			return err
		}
		reply.Object, err = wire.EncodeObject(change.Object)
		return err
	})
}

func (f *functions) convert(name string, convert func(context.Context, []*object, string) ([]*object, error)) string {
	return f.call(name, convert != nil, func(ctx context.Context, req *pb.Request, reply *pb.Reply) error {
		objs, err := wire.DecodeObjects(req.Objects)
		if err != nil {
			return err
		}
		if objs, err = convert(ctx, objs, req.ApiVersion); err != nil {
			return err
		}
		reply.Objects, err = wire.EncodeObjects(objs)
		return err
	})
}

// reconcile returns the object after a failure too, since its status is saved.
func (f *functions) reconcile(name string, hook func(context.Context, *object) error) string {
	return f.call(name, hook != nil, func(ctx context.Context, req *pb.Request, reply *pb.Reply) error {
		obj, err := wire.DecodeObject(req.Object)
		if err != nil {
			return err
		}
		// The server gives up on a run at its deadline, but the run may go on.
		if uid := obj.GetUID(); uid != "" {
			if _, busy := f.reconciling.LoadOrStore(uid, true); busy {
				return errors.New("an earlier run for this object has outlived its deadline and is still going")
			}
			defer f.reconciling.Delete(uid)
		}
		failure := hook(ctx, obj)
		if reply.Object, err = wire.EncodeObject(obj); err != nil {
			return err
		}
		return failure
	})
}

func (f *functions) normalize(name string, normalize func(context.Context, *object) ([]string, error)) string {
	return f.call(name, normalize != nil, func(ctx context.Context, req *pb.Request, reply *pb.Reply) error {
		obj, err := wire.DecodeObject(req.Object)
		if err != nil {
			return err
		}
		if reply.UnknownFields, err = normalize(ctx, obj); err != nil {
			return err
		}
		reply.Object, err = wire.EncodeObject(obj)
		return err
	})
}

func (f *functions) decodeProtobuf(name string, decode func(context.Context, []byte) (*object, error)) string {
	return f.produce(name, decode != nil, func(ctx context.Context, req *pb.Request) (*object, error) {
		return decode(ctx, req.Protobuf)
	})
}

func (f *functions) get(name string, get func(context.Context, installers.Request) (*object, error)) string {
	return f.produce(name, get != nil, func(ctx context.Context, req *pb.Request) (*object, error) {
		return get(ctx, decodeTarget(req.Target))
	})
}

func (f *functions) write(name string, write func(context.Context, installers.Request, *object) (*object, error)) string {
	return f.produce(name, write != nil, func(ctx context.Context, req *pb.Request) (*object, error) {
		obj, err := wire.DecodeObject(req.Object)
		if err != nil {
			return nil, err
		}
		return write(ctx, decodeTarget(req.Target), obj)
	})
}

// produce adds a function whose result is one object.
func (f *functions) produce(name string, set bool, fn func(context.Context, *pb.Request) (*object, error)) string {
	return f.call(name, set, func(ctx context.Context, req *pb.Request, reply *pb.Reply) error {
		obj, err := fn(ctx, req)
		if err == nil {
			reply.Object, err = wire.EncodeObject(obj)
		}
		return err
	})
}

func (f *functions) list(name string, list func(context.Context, installers.Request) (*unstructured.UnstructuredList, error)) string {
	return f.call(name, list != nil, func(ctx context.Context, req *pb.Request, reply *pb.Reply) error {
		found, err := list(ctx, decodeTarget(req.Target))
		if err != nil || found == nil {
			return err
		}
		if reply.Object, err = wire.EncodeObject(&object{Object: found.Object}); err != nil {
			return err
		}
		reply.Objects, err = wire.EncodeObjects(wire.Each(found.Items, func(item object) *object { return &item }))
		return err
	})
}

func (f *functions) remove(name string, remove func(context.Context, installers.Request) error) string {
	return f.call(name, remove != nil, func(ctx context.Context, req *pb.Request, _ *pb.Reply) error {
		return remove(ctx, decodeTarget(req.Target))
	})
}

func decodeTarget(t *pb.Target) installers.Request {
	return installers.Request{
		Version: t.Version, Namespace: t.Namespace, Name: t.Name, ResourceVersion: t.ResourceVersion,
		DryRun: t.DryRun, Propagation: metav1.DeletionPropagation(t.Propagation),
	}
}
