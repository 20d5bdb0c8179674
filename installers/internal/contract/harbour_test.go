package contract

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/installers"
)

const (
	group       = "harbour.example.com"
	apiVersion  = group + "/v1"
	tokenPrefix = "harbour_"
)

// harbour is the installer under test. It may be in another process, so the
// suite and it tell each other things through the files in Dir.
type harbour struct {
	Dir string `json:"dir"`
}

func (h harbour) path(name string) string { return filepath.Join(h.Dir, name) }

func (h harbour) has(name string) bool {
	_, err := os.Stat(h.path(name))
	return err == nil
}

func (h harbour) note(name, line string) error {
	file, err := os.OpenFile(h.path(name), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(file, line)
	return errors.Join(err, file.Close())
}

func (h harbour) InstallAPI(ctx context.Context, c *installers.Container) (lines []string, err error) {
	for _, installer := range []installers.APIInstaller{h.boats(), h.lighthouses(), h.buoys(), tides(), notices(), installers.APIInstallFunc(h.pilotage)} {
		more, err := installer.InstallAPI(ctx, c)
		if err != nil {
			return nil, err
		}
		lines = append(lines, more...)
	}
	c.Resources = append(c.Resources, fleets(), flares())
	c.Routes = append(c.Routes,
		installers.Route{Path: "/harbour/", Handler: h.routes(c)},
		installers.Route{Path: "/channel/16", Handler: http.HandlerFunc(radio), LongRunning: true})
	c.Admission = append(c.Admission, installers.Admission{
		Name: "customs", Resources: []schema.GroupResource{corev1.Resource("configmaps")}, Mutate: stamp, Validate: inspect,
	})
	c.Authenticators = append(c.Authenticators, installers.Authenticator{TokenPrefix: tokenPrefix, Authenticate: authenticate})
	c.ReadinessChecks = append(c.ReadinessChecks, installers.Check{Name: "weather", Ready: func(context.Context) error {
		if h.has("storm") {
			return errors.New("there is a storm")
		}
		return nil
	}})
	c.Tasks = append(c.Tasks, installers.Task{Name: "lookout", Run: h.lookout(c.Client)})
	for _, name := range []string{"first cleanup", "second cleanup"} {
		c.Cleanups = append(c.Cleanups, func(context.Context) error { return h.note("ending", name) })
	}
	if h.has("closed") {
		return nil, errors.New("the harbour is closed")
	}
	return append(lines, "the harbour office at /harbour/"), nil
}

// gate is the installer that the operator has made unprotected.
func gate(_ context.Context, c *installers.Container) ([]string, error) {
	c.Routes = append(c.Routes, installers.Route{Path: "/gate", Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, "shown ", r.Header.Get("Authorization"))
	})})
	return nil, nil
}

func authenticate(_ context.Context, token string) (*request.User, error) {
	name := strings.TrimPrefix(token, tokenPrefix)
	if name == "stowaway" {
		return nil, nil
	}
	user := &request.User{Name: name, Groups: []string{"sailors"}}
	if name, scope, confined := strings.Cut(name, "@"); confined {
		user.Name, user.Extra = name, map[string][]string{request.ExtraScopes: {scope}}
	}
	return user, nil
}

// lookout fails once, and then notes each change to a boat.
func (h harbour) lookout(c *installers.Client) func(context.Context) error {
	var tried atomic.Bool
	return func(ctx context.Context) error {
		if !tried.Swap(true) {
			return errors.New("fog")
		}
		err := h.boats().Client(c).Watch(ctx, func(change watch.EventType, b *boat) error {
			return h.note("sightings", fmt.Sprint(change, " ", b.Name))
		})
		return errors.Join(err, h.note("ending", "task"))
	}
}

func stamp(_ context.Context, change *installers.Change) error {
	change.Object.SetAnnotations(map[string]string{"stamp": fmt.Sprintf("%s dry=%v", change.Operation, change.DryRun)})
	return nil
}

func inspect(_ context.Context, change *installers.Change) error {
	switch {
	case change.Operation == installers.Delete && change.Old.GetName() == "bonded":
		return errors.New("it is in bond")
	case change.Operation == installers.Create && change.Object.GetName() == "contraband":
		return field.Forbidden(field.NewPath("metadata", "name"), "it may not be landed")
	}
	return nil
}

func (h harbour) routes(c *installers.Container) http.Handler {
	asCaller := installers.ClientFor[corev1.Secret](c.Client.AsCaller(), "v1", "secrets").In("default")
	var earlier atomic.Pointer[context.Context]
	peek := func(ctx context.Context, w http.ResponseWriter) {
		if secret, err := asCaller.Get(ctx, "chart"); err != nil {
			fmt.Fprint(w, "refused: ", err)
		} else {
			fmt.Fprint(w, "read: ", string(secret.Data["mark"]))
		}
	}
	mux := http.NewServeMux()
	mux.HandleFunc("/harbour/hello/{place}", func(w http.ResponseWriter, r *http.Request) {
		user := request.UserFrom(r.Context())
		c.Log.Info("hailed", "place", r.PathValue("place"), "knots", 12)
		fmt.Fprintf(w, "%s %v at %s, %s, token=%q", user.Name, user.Groups, r.PathValue("place"), r.FormValue("wind"), r.Header.Get("Authorization"))
	})
	mux.HandleFunc("/harbour/becalmed", func(w http.ResponseWriter, r *http.Request) {
		<-r.Context().Done()
		request.Fail(w, errors.Join(r.Context().Err(), h.note("becalmed", "gave up")))
	})
	mux.HandleFunc("/harbour/panic", func(http.ResponseWriter, *http.Request) { panic("man overboard") })
	mux.HandleFunc("/harbour/peek", func(w http.ResponseWriter, r *http.Request) {
		earlier.Store(new(context.WithoutCancel(r.Context())))
		peek(r.Context(), w)
	})
	mux.HandleFunc("/harbour/peek-as-earlier", func(w http.ResponseWriter, _ *http.Request) { peek(*earlier.Load(), w) })
	mux.HandleFunc("/harbour/peek-as-nobody", func(w http.ResponseWriter, _ *http.Request) { peek(context.Background(), w) })
	return mux
}
