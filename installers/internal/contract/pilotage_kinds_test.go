package contract

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/installers"
)

// pilot is a whole object, with fields at the top.
type pilot struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Grade   string                       `json:"grade,omitempty" column:"Grade"`
	Ports   []string                     `json:"ports,omitempty"`
	Retired bool                         `json:"retired,omitempty"`
	Kit     []corev1.EnvVar              `json:"kit,omitempty" patchStrategy:"merge" patchMergeKey:"name"`
	Rations *corev1.ResourceRequirements `json:"rations,omitempty"`
	Status  struct {
		Trips int `json:"trips,omitempty"`
	} `json:"status,omitzero"`
}

// pilotage adds what only a plain description can say.
func (h harbour) pilotage(_ context.Context, c *installers.Container) ([]string, error) {
	v, err := installers.VersionFor[pilot]("v1")
	if err != nil {
		return nil, err
	}
	c.Resources = append(c.Resources, h.pilots(c, v), h.berths(v), installers.Resource{
		Group: group, Kind: "Pilot", Plural: "examinedpilots", Versions: []installers.Version{v},
		Virtual: &installers.Storage{
			Create: func(_ context.Context, req installers.Request, _ *unstructured.Unstructured) (*unstructured.Unstructured, error) {
				if req.Name == "passed" {
					return nil, installers.SuccessStatus(http.StatusNoContent, "nothing is due")
				}
				return nil, installers.SuccessStatus(http.StatusAccepted, "to be examined")
			},
			List: func(context.Context, installers.Request) (*unstructured.UnstructuredList, error) {
				return nil, installers.SuccessStatus(http.StatusOK, "ask at the office")
			},
		},
	})
	c.PathAliases = append(c.PathAliases, installers.PathAlias{Path: "/old/v0", Groups: []schema.GroupVersion{{Group: "absent.example.com", Version: "v1"}, {Group: group, Version: "v1"}}})
	c.Observers = append(c.Observers, h.roster(c), installers.Observer{
		Name: "horizon", Resource: schema.GroupVersionResource{Group: "absent.example.com", Version: "v1", Resource: "ghosts"},
		Changed: func(context.Context, string, string) error { return errors.New("there are no ghosts") },
	})
	return nil, nil
}

func (h harbour) pilots(c *installers.Container, v installers.Version) installers.Resource {
	v.Status = true
	v.SelectableFields = []installers.SelectableField{{Name: "retired", Unset: "false"}}
	v.Columns = append(v.Columns[:1:1],
		installers.Column{Name: "Ports", Type: "string", Expression: "self.ports.join(',')"},
		installers.Column{Name: "Count", Type: "integer", Expression: "size(self.?ports.orValue([]))"})
	signal := func(w http.ResponseWriter, r *http.Request) {
		info := request.From(r.Context())
		fmt.Fprintf(w, "%s got %s at %s by %q", info.Name, info.Rest, info.Path, info.PathAlias)
	}
	return installers.Resource{
		Group: group, Kind: "Pilot", Plural: "pilots", NameRule: installers.PathSegment, Versions: []installers.Version{v},
		Conventions:  installers.Conventions{StrategicMerge: true, StatusOnCreate: true, StatusOnUpdate: true, AnnotationsWithStatus: true},
		Subresources: []installers.Subresource{{Name: "signal", SecretPath: true, Storage: installers.Storage{Connect: http.HandlerFunc(signal)}}},
		Hooks: installers.Hooks{
			Default: func(ctx context.Context, change *installers.Change) error {
				return installers.EditAs(change.Object, func(p *pilot) error {
					if p.Name == "own" {
						p.Grade = fmt.Sprint("by the harbour: ", request.UserFrom(ctx).Name == c.ClientUser)
					}
					return nil
				})
			},
			Self: func(ctx context.Context) (*unstructured.Unstructured, error) {
				self := &unstructured.Unstructured{}
				self.SetName(request.UserFrom(ctx).Name)
				return self, nil
			},
		},
	}
}

// berths stand for namespaces. None exists, but one can be put.
func (h harbour) berths(v installers.Version) installers.Resource {
	missing := func(req installers.Request) error {
		return apierrors.NewNotFound(schema.GroupResource{Group: group, Resource: "berths"}, req.Name)
	}
	return installers.Resource{
		Group: group, Kind: "Berth", Plural: "berths", NameIsNamespace: true, Versions: []installers.Version{v},
		Conventions: installers.Conventions{CreateOnUpdate: true},
		Virtual: &installers.Storage{
			Update: func(_ context.Context, req installers.Request, _ *unstructured.Unstructured) (*unstructured.Unstructured, error) {
				return nil, missing(req)
			},
			Create: func(_ context.Context, _ installers.Request, obj *unstructured.Unstructured) (*unstructured.Unstructured, error) {
				return obj, nil
			},
			Delete: func(_ context.Context, req installers.Request) error {
				return h.note("berths", fmt.Sprint(req.Name, " ", req.Propagation))
			},
		},
	}
}

// roster fails at its first sight of a pilot on duty, and then asks for a third.
func (h harbour) roster(c *installers.Container) installers.Observer {
	var calls sync.Map
	pilots := installers.ClientFor[pilot](c.Client, apiVersion, "pilots")
	changed := func(ctx context.Context, _, name string) error {
		if _, err := pilots.Get(ctx, name); apierrors.IsNotFound(err) {
			return h.note("roster", name+" has gone")
		}
		if _, seen := calls.LoadOrStore(name+" once", true); !seen {
			return errors.New("the glass is misted")
		}
		if _, seen := calls.LoadOrStore(name+" twice", true); !seen {
			return installers.ObserveAgain(10 * time.Millisecond)
		}
		if _, err := pilots.Create(ctx, &pilot{TypeMeta: metav1.TypeMeta{Kind: "Pilot"}, ObjectMeta: metav1.ObjectMeta{Name: "own"}}); err != nil && !apierrors.IsAlreadyExists(err) {
			return err
		}
		return h.note("roster", name+" is on duty")
	}
	return installers.Observer{Name: "roster", Resource: schema.GroupVersionResource{Group: group, Version: "v1", Resource: "pilots"}, LabelSelector: "duty", Changed: changed}
}
