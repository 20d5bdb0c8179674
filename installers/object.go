package installers

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/outrigger-project/outrigger/installers/internal/structs"
)

// Object is an object of a Kind or a VirtualKind: what is asked for, and what
// has come of it. Use struct{} for a part that the kind does without.
type Object[Spec, Status any] struct {
	metav1.TypeMeta
	metav1.ObjectMeta
	Spec   Spec
	Status Status

	// conditions is status.conditions as it was read, which must survive a
	// write even if Status has no field for it.
	conditions []metav1.Condition
}

// Ready returns nil if, when o was read, Reconcile had succeeded for its spec.
// Otherwise it says why not.
func (o *Object[Spec, Status]) Ready() error {
	switch ready := meta.FindStatusCondition(o.conditions, "Ready"); {
	case ready == nil || ready.ObservedGeneration != o.Generation:
		return fmt.Errorf("%s has not been reconciled yet", o.Name)
	case ready.Status != metav1.ConditionTrue:
		return errors.New(ready.Message)
	}
	return nil
}

// wireObject is the JSON form of an Object.
type wireObject[Spec, Status any] struct {
	metav1.TypeMeta
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     Spec              `json:"spec,omitzero"`
	Status   Status            `json:"status,omitzero"`
}

// MarshalJSON encodes o as the API does.
func (o Object[Spec, Status]) MarshalJSON() ([]byte, error) {
	wire := wireObject[*Spec, map[string]json.RawMessage]{TypeMeta: o.TypeMeta, Metadata: o.ObjectMeta}
	if !structs.IsEmpty(reflect.TypeFor[Spec]()) {
		wire.Spec = &o.Spec
	}
	status, err := json.Marshal(&o.Status)
	if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(status, &wire.Status); err != nil {
		return nil, fmt.Errorf("encode status: %w", err)
	}
	if len(wire.Status) == 0 {
		wire.Status = nil
	}
	if len(o.conditions) > 0 && !structs.Has(reflect.TypeFor[Status](), "conditions") {
		if wire.Status == nil {
			wire.Status = map[string]json.RawMessage{}
		}
		if wire.Status["conditions"], err = json.Marshal(o.conditions); err != nil {
			return nil, err
		}
	}
	return json.Marshal(wire)
}

// UnmarshalJSON replaces o with what data holds.
func (o *Object[Spec, Status]) UnmarshalJSON(data []byte) error {
	var wire wireObject[Spec, Status]
	if err := unmarshal(data, &wire); err != nil {
		return err
	}
	var common struct {
		Status struct {
			Conditions []metav1.Condition `json:"conditions"`
		} `json:"status"`
	}
	_ = unmarshal(data, &common) // conditions of some other shape are Status's own business
	*o = Object[Spec, Status]{wire.TypeMeta, wire.Metadata, wire.Spec, wire.Status, common.Status.Conditions}
	return nil
}

// defaultKind names a kind after its Spec type: Clock, or ClockSpec, gives Clock.
func (*Object[Spec, Status]) defaultKind() string {
	return strings.TrimSuffix(reflect.TypeFor[Spec]().Name(), "Spec")
}
