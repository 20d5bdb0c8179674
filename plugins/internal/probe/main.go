// Probe is the plugin that the tests run. It reports what it can see and do, and
// misbehaves on request.
//
// Its version is its first argument, or else what follows "#version=" at the end
// of its executable. So a test makes a new release without compiling one.
package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/plugins"
)

// probe holds the settings.
type probe struct {
	// Name tells two probes' groups and routes apart.
	Name       string `json:"name"`
	Namespaced bool   `json:"namespaced"`
	// Task and Check add one. The check fails while the file "unready" exists.
	Task  bool `json:"task"`
	Check bool `json:"check"`
	// Admit holds the resources to review.
	Admit []string `json:"admit"`
	// Note is for any text, and has no effect.
	Note string `json:"note"`

	version string
}

// Widget is a stored kind.
type Widget struct {
	// Delay holds up validation, as in 5ms.
	Delay   string `json:"delay,omitempty"`
	Refuse  bool   `json:"refuse,omitempty"`
	Payload string `json:"payload,omitempty"`
}

// Mark says which version has been at work.
type Mark struct {
	By string `json:"by,omitempty"`
}

type (
	widget = installers.Object[Widget, Mark]
	gauge  = installers.Object[struct{}, Mark]
)

func main() {
	plugins.Serve(installers.APIInstallFunc((&probe{Name: "probe", version: version()}).install))
}

func version() string {
	if len(os.Args) > 1 {
		return os.Args[1]
	}
	file, err := os.Open(os.Args[0])
	if err != nil {
		return "0"
	}
	defer file.Close()
	_, _ = file.Seek(-64, io.SeekEnd)
	end, _ := io.ReadAll(file)
	if _, text, ok := bytes.Cut(end, []byte("#version=")); ok {
		return string(text)
	}
	return "0"
}

func (p *probe) install(ctx context.Context, c *installers.Container) ([]string, error) {
	switch p.version {
	case "refusing":
		return nil, errors.New("there is no such device")
	case "crashing":
		fmt.Fprintln(os.Stderr, "the firmware is too old")
		os.Exit(3)
	case "hanging":
		note("hanging")
		time.Sleep(time.Hour)
	}
	if err := c.ReadSettings(p); err != nil {
		return nil, err
	}
	note("start " + p.version)
	c.Cleanups = append(c.Cleanups, func(context.Context) error { note("cleanup " + p.version); return nil })
	c.Routes = p.routes(c)
	c.Authenticators = []installers.Authenticator{{TokenPrefix: p.Name + "_", Authenticate: p.authenticate}}
	if _, err := os.Stat("extra"); err == nil {
		c.Routes = append(c.Routes, installers.Route{Path: "/extra", Handler: c.Routes[0].Handler})
	}
	if len(p.Admit) > 0 {
		hook := installers.Admission{Name: "gate", Validate: admit}
		for _, resource := range p.Admit {
			hook.Resources = append(hook.Resources, schema.ParseGroupResource(resource))
		}
		c.Admission = append(c.Admission, hook)
	}
	if p.Task {
		c.Tasks = append(c.Tasks, installers.Task{Name: "wait", Run: p.task})
	}
	if p.Check {
		c.ReadinessChecks = append(c.ReadinessChecks, installers.Check{Name: "file", Ready: ready})
	}
	lines, err := p.widgets().InstallAPI(ctx, c)
	if err != nil {
		return nil, err
	}
	more, err := p.gauges().InstallAPI(ctx, c)
	return append(lines, more...), err
}

func (p *probe) widgets() installers.Kind[Widget, Mark] {
	kind := installers.Kind[Widget, Mark]{
		APIVersion: p.Name + ".example.com/v1",
		Namespaced: p.Namespaced,
		Validate: func(ctx context.Context, w, _ *widget) error {
			if delay, err := time.ParseDuration(w.Spec.Delay); err == nil {
				note("validating " + w.Name)
				time.Sleep(delay)
			}
			if w.Spec.Refuse {
				request.Warn(ctx, "refused by "+p.version)
				return field.Forbidden(field.NewPath("spec", "refuse"), "as asked")
			}
			return nil
		},
		Reconcile: func(_ context.Context, w *widget) error {
			w.Status.By = p.version
			return nil
		},
	}
	if p.version == "lenient" {
		kind.Validate = nil
	}
	return kind
}

func (p *probe) gauges() installers.VirtualKind[struct{}, Mark] {
	only := gauge{Status: Mark{By: p.version}}
	only.Name = "only"
	return installers.VirtualKind[struct{}, Mark]{
		APIVersion: p.Name + ".example.com/v1",
		Name:       "Gauge",
		List: func(context.Context, installers.Request) ([]gauge, error) {
			switch p.version {
			case "failing":
				return nil, errors.New("the bus is stuck")
			case "panicking":
				panic("the bus is stuck")
			}
			return []gauge{only}, nil
		},
		Watch: func(ctx context.Context, _ installers.Request, send func(watch.EventType, *gauge) error) error {
			err := send(watch.Modified, &only)
			<-ctx.Done()
			return err
		},
	}
}

// authenticate takes a token such as probe_USER,GROUP,GROUP at its word.
func (p *probe) authenticate(_ context.Context, token string) (*request.User, error) {
	note("token " + token)
	names := strings.Split(strings.TrimPrefix(token, p.Name+"_"), ",")
	return &request.User{Name: names[0], Groups: names[1:]}, nil
}

// admit hangs on an object that is called stuck.
func admit(_ context.Context, change *installers.Change) error {
	if change.Object != nil && change.Object.GetName() == "stuck" {
		time.Sleep(time.Hour)
	}
	return nil
}

func (p *probe) task(ctx context.Context) error {
	note("task " + p.version)
	<-ctx.Done()
	return nil
}

func ready(context.Context) error {
	if _, err := os.Stat("unready"); err == nil {
		return errors.New("it is not ready")
	}
	return nil
}

// note appends a line to the file "notes" in the working directory.
func note(line string) {
	if file, err := os.OpenFile("notes", os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600); err == nil {
		fmt.Fprintln(file, line)
		file.Close()
	}
}
