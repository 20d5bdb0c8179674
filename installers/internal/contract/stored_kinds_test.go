package contract

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/installers"
)

type Boat struct {
	_       struct{}   `doc:"A boat in the harbour." rule:"self.hull != 'raft' || self.metres <= 5" message:"a raft is 5 metres at most"`
	Skipper string     `json:"skipper" column:"Skipper" doc:"Who is in charge."`
	Hull    string     `json:"hull,omitempty" enum:"canoe,raft" default:"canoe" selectable:"true"`
	Metres  int        `json:"metres,omitempty" min:"1" max:"100" default:"4" column:"Metres,wide"`
	Port    string     `json:"port,omitempty"`
	Radio   netip.Addr `json:"radio,omitzero"`
	Crew    []Sailor   `json:"crew,omitempty" listKeys:"name"`
	Cargo   Cargo      `json:"cargo,omitempty"`
}

type Sailor struct {
	Name string `json:"name"`
}

type Cargo map[string]int64

func (Cargo) OpenAPISchema() string {
	return "{type: object, maxProperties: 1, additionalProperties: {type: integer}}"
}

type BoatStatus struct {
	Berth string `json:"berth,omitempty"`
}

// OldBoat is a Boat as v1beta1 has it.
type OldBoat struct {
	Captain string `json:"captain"`
	Port    string `json:"port,omitempty"`
}

type (
	boat    = installers.Object[Boat, BoatStatus]
	oldBoat = installers.Object[OldBoat, BoatStatus]
)

func (b *Boat) Default() {
	if b.Port == "" {
		b.Port = "Apia"
	}
}

func (b Boat) Validate() error {
	if b.Skipper == "Ahab" {
		return errors.Join(
			field.Invalid(field.NewPath("spec", "skipper"), b.Skipper, "has lost his licence"),
			field.Required(field.NewPath("spec", "crew"), "somebody must steer"))
	}
	return nil
}

func (h harbour) boats() installers.Kind[Boat, BoatStatus] {
	beta := installers.NewKindVersion("v1beta1",
		func(in *oldBoat, out *boat) error {
			out.Spec, out.Status = Boat{Skipper: in.Spec.Captain, Port: in.Spec.Port}, in.Status
			return nil
		},
		func(in *boat, out *oldBoat) error {
			out.Spec, out.Status = OldBoat{Captain: in.Spec.Skipper, Port: in.Spec.Port}, in.Status
			return nil
		})
	beta.Deprecation = "v1beta1 is leaking; use v1"
	return installers.Kind[Boat, BoatStatus]{
		APIVersion: apiVersion, Namespaced: true, ShortNames: []string{"bt"}, MinRole: installers.RoleEdit,
		Default: func(ctx context.Context, b, old *boat) error {
			if old == nil {
				metav1.SetMetaDataAnnotation(&b.ObjectMeta, "launched-by", request.UserFrom(ctx).Name)
			}
			return nil
		},
		Validate: validateBoat,
		Reconcile: func(_ context.Context, b *boat) error {
			if err := h.pass(b); err != nil {
				b.Status.Berth = "outside"
				return err
			}
			b.Status.Berth = "for " + b.Spec.Skipper
			return h.note("moored", b.Name)
		},
		Finalize: func(_ context.Context, b *boat) error {
			if err := h.pass(b); err != nil {
				return err
			}
			return h.note("departed", b.Name)
		},
		Versions: []installers.KindVersion[Boat, BoatStatus]{beta},
		Subresources: []installers.Subresource{
			installers.VirtualKind[Hail, HailStatus]{APIVersion: apiVersion, Create: hail}.Subresource("hail"),
			h.logbooks().Subresource("logbook"),
			{Name: "radio", Storage: installers.Storage{Connect: http.HandlerFunc(radio)}},
			{Name: "telegraph", Storage: installers.Storage{Connect: http.HandlerFunc(telegraph)}},
		},
	}
}

func (h harbour) pass(b *boat) error {
	if h.has("blocked-" + b.Name) {
		return errors.Join(errors.New("the channel is blocked"), h.note("turned-away", b.Name))
	}
	return nil
}

func validateBoat(ctx context.Context, b, old *boat) error {
	switch {
	case old != nil && old.Spec.Port != b.Spec.Port:
		return fmt.Errorf("it is registered in %s", old.Spec.Port)
	case b.Spec.Skipper == "Crowd":
		return apierrors.NewTooManyRequests("the harbour is full", 0)
	case b.Spec.Skipper == "Jonah":
		panic("man overboard")
	case b.Spec.Hull == "raft":
		request.Warn(ctx, "rafts drift")
	}
	return nil
}

func (h harbour) lighthouses() installers.Kind[struct{}, struct{}] {
	return installers.Kind[struct{}, struct{}]{
		APIVersion: apiVersion, Name: "Lighthouse", Encrypted: true, Resync: 50 * time.Millisecond,
		Reconcile: func(_ context.Context, l *installers.Object[struct{}, struct{}]) error {
			return h.note("flashes", l.Name)
		},
	}
}

func rawSchema(text string) installers.Format {
	return installers.Format{Schema: func() ([]byte, error) { return []byte(text), nil }}
}

// fleets uses what only a plain description can say.
func fleets() installers.Resource {
	return installers.Resource{
		Group: group, Kind: "Fleet", Plural: "fleets", NameRule: installers.DNSLabel,
		Conventions: installers.Conventions{CreateOnUpdate: true, ReturnDeleted: true, NoDeleteCollection: true},
		Versions: []installers.Version{{
			Name: "v1",
			Format: rawSchema(`{"type": "object", "properties": {
				"flag": {"type": "string"},
				"spec": {"type": "object", "properties": {"size": {"type": "integer"}}},
				"status": {"type": "object", "properties": {"size": {"type": "integer"}}}}}`),
			Scale:            &installers.Scale{SpecReplicasPath: ".spec.size", StatusReplicasPath: ".status.size"},
			Columns:          []installers.Column{{Name: "Size", Type: "integer", JSONPath: ".spec.size"}},
			SelectableFields: []installers.SelectableField{{Name: "flag"}},
		}},
		Hooks: installers.Hooks{
			Default: func(_ context.Context, c *installers.Change) error {
				if c.Object.GetName() == "" {
					c.Object.SetName(fmt.Sprint(c.Object.Object["flag"], "-fleet"))
				}
				return nil
			},
			Validate: func(_ context.Context, c *installers.Change) error {
				if c.Object.Object["flag"] == "black" {
					return field.Forbidden(field.NewPath("flag"), fmt.Sprint("no pirate may ", c.Operation, " ", c.Resource.Resource))
				}
				return nil
			},
		},
	}
}

func flares() installers.Resource {
	return installers.Resource{
		Group: group, Kind: "Flare", Plural: "flares", TTL: 50 * time.Millisecond,
		Versions: []installers.Version{{Name: "v1", Format: rawSchema(`{"type": "object"}`)}},
	}
}
