package host

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/internal/ownapi"
)

const (
	group      = ownapi.Group
	apiVersion = ownapi.APIVersion
	kind       = "Plugin"
)

func pluginsResource() schema.GroupResource {
	return schema.GroupResource{Group: group, Resource: "plugins"}
}

// InstallAPI adds the kind Plugin. It has no create: only a file makes a plugin.
func (h *Host) InstallAPI(_ context.Context, c *installers.Container) ([]string, error) {
	r, err := installers.VirtualKind[pluginSpec, pluginStatus]{
		APIVersion: apiVersion, Name: kind, Get: h.get, Watch: h.watch, Update: h.update, Delete: h.delete, DryRun: true,
	}.Resource()
	if err != nil {
		return nil, err
	}
	r.Virtual.List = h.list
	c.Resources = append(c.Resources, r)
	return []string{kind + " at /apis/" + apiVersion + "/" + r.Plural}, nil
}

func (h *Host) get(_ context.Context, req installers.Request) (*pluginObject, error) {
	e, ok := h.roster.get(req.Name)
	if !ok {
		return nil, apierrors.NewNotFound(pluginsResource(), req.Name)
	}
	return h.measured(*e.object), nil
}

// list is untyped so that its items and its version can be of the same moment.
func (h *Host) list(context.Context, installers.Request) (*unstructured.UnstructuredList, error) {
	objs, version := h.roster.list()
	list := &unstructured.UnstructuredList{Items: make([]object, len(objs))}
	list.SetResourceVersion(version)
	for i, obj := range objs {
		obj = h.measured(*obj)
		obj.APIVersion, obj.Kind = apiVersion, kind
		data, err := obj.MarshalJSON()
		if err == nil {
			err = list.Items[i].UnmarshalJSON(data)
		}
		if err != nil {
			return nil, err
		}
	}
	return list, nil
}

func (h *Host) watch(ctx context.Context, req installers.Request, send func(watch.EventType, *pluginObject) error) error {
	return h.roster.follow(ctx, req.ResourceVersion, func(c change) error { return send(c.kind, h.measured(*c.object)) })
}

func (h *Host) update(ctx context.Context, req installers.Request, obj *pluginObject) (*pluginObject, error) {
	p := h.plugin(req.Name)
	if p == nil {
		return nil, apierrors.NewNotFound(pluginsResource(), req.Name)
	}
	if errs := checkMetadata(obj); len(errs) > 0 {
		return nil, apierrors.NewInvalid(schema.GroupKind{Group: group, Kind: kind}, req.Name, errs)
	}
	if err := p.edit(obj, req.DryRun); err != nil {
		return nil, err
	}
	p.awaitHeeded(ctx)
	reply, err := h.get(ctx, req)
	if err == nil && req.DryRun {
		reply.Spec, reply.Labels, reply.Annotations = obj.Spec, obj.Labels, obj.Annotations
	}
	return reply, err
}

func checkMetadata(obj *pluginObject) field.ErrorList {
	path := field.NewPath("metadata")
	errs := metavalidation.ValidateLabels(obj.Labels, path.Child("labels"))
	errs = append(errs, apivalidation.ValidateAnnotations(obj.Annotations, path.Child("annotations"))...)
	if len(obj.Finalizers)+len(obj.OwnerReferences) > 0 {
		errs = append(errs, field.Forbidden(path, "a Plugin comes and goes with its file, so it can have neither finalizers nor owners"))
	}
	return errs
}

// edit saves a client's part of obj. A change of status alone is no conflict,
// or a plugin that keeps crashing could hardly be disabled.
func (p *plugin) edit(obj *pluginObject, dryRun bool) error {
	p.saving.Lock()
	defer p.saving.Unlock()
	e, ok := p.host.roster.get(p.name)
	if !ok {
		return apierrors.NewNotFound(pluginsResource(), p.name)
	}
	if read, _ := strconv.ParseInt(obj.ResourceVersion, 10, 64); obj.ResourceVersion != "" && read < e.edited {
		return apierrors.NewConflict(pluginsResource(), p.name, errors.New("the object has been modified; read it again and retry"))
	}
	if dryRun {
		return nil
	}
	p.mu.Lock()
	r := p.record
	p.mu.Unlock()
	steered := r.Spec != obj.Spec
	r.Spec, r.Labels, r.Annotations = obj.Spec, obj.Labels, obj.Annotations
	if err := p.writeRecord(r); err != nil {
		return err
	}
	p.update(func() {
		if p.record = r; steered {
			p.ask()
		}
	})
	return nil
}

// ask has run drop what it is doing, and look again. The caller holds mu.
func (p *plugin) ask() {
	p.asked++
	p.interrupt()
	poke(p.poked)
}

// awaitHeeded gives run a moment to do what was asked, so that a client's next
// request meets the result.
func (p *plugin) awaitHeeded(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, p.host.timing.heed)
	defer cancel()
	p.mu.Lock()
	defer p.mu.Unlock()
	for p.heeded < p.asked {
		if p.await(ctx) != nil {
			return
		}
	}
}

// delete releases the groups of a plugin whose file has gone.
func (h *Host) delete(ctx context.Context, req installers.Request) error {
	obj, err := h.get(ctx, req)
	if err != nil {
		return err
	}
	if h.bundles[req.Name] != nil {
		return apierrors.NewConflict(pluginsResource(), req.Name, errors.New("it is part of the server's program; start that without it first, or set spec.disabled"))
	}
	if obj.Status.State != stateAbsent {
		return apierrors.NewConflict(pluginsResource(), req.Name,
			errors.New("its executable is still in the plugin folder; remove that first, or set spec.disabled"))
	}
	if req.DryRun {
		return nil
	}
	if err := h.cfg.Server.Release(ctx, req.Name); err != nil {
		return fmt.Errorf("release the groups of plugin %q: %w", req.Name, err)
	}
	p := h.plugin(req.Name)
	p.log.Info("the plugin's groups were released", "groups", obj.Status.Groups)
	p.update(p.ask)
	p.awaitHeeded(ctx)
	return nil
}
