package coretest_test

import (
	"context"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/outrigger-project/outrigger/core/coretest"
	"github.com/outrigger-project/outrigger/installers"
)

type Lamp struct {
	Watts int `json:"watts" min:"0"`
}

type LampStatus struct {
	Lit bool `json:"lit"`
}

var lamps = installers.Kind[Lamp, LampStatus]{
	APIVersion: "boat.example.com/v1",
	Reconcile: func(_ context.Context, l *installers.Object[Lamp, LampStatus]) error {
		l.Status.Lit = l.Spec.Watts > 0
		return nil
	},
}

func TestLamp_Lights(t *testing.T) {
	client := lamps.Client(coretest.Start(t, lamps).Client())
	lamp := &installers.Object[Lamp, LampStatus]{ObjectMeta: metav1.ObjectMeta{Name: "mast"}, Spec: Lamp{Watts: 25}}
	if _, err := client.Create(t.Context(), lamp); err != nil {
		t.Fatal(err)
	}
	if !coretest.WaitReady(t, client, "mast").Status.Lit {
		t.Error("the lamp is dark")
	}
}
