package installers_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"os"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/outrigger-project/outrigger/core"
	"github.com/outrigger-project/outrigger/installers"
)

// serve runs a server for an example. A test would call coretest.Start.
func serve(all ...installers.APIInstaller) (_ context.Context, _ *installers.Client, stop func()) {
	dir := must(os.MkdirTemp("", "example"))
	server := must(core.New(core.Config{DataDir: dir, SecurePort: core.AnyPort, Installers: all, Logger: slog.New(slog.DiscardHandler)}))
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error)
	go func() { ended <- server.Run(ctx) }()
	<-server.Ready()
	return ctx, server.Client(), func() {
		cancel()
		check(errors.Join(<-ended, server.Close(), os.RemoveAll(dir)))
	}
}

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func named(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Name: name} }

type Fan struct {
	_       struct{} `doc:"A fan in the case." rule:"self.mode != 'off' || self.percent == 0" message:"a fan that is off has no speed"`
	Mode    string   `json:"mode,omitempty" enum:"auto,fixed,off" default:"auto" column:"Mode" selectable:"true"`
	Percent int      `json:"percent,omitempty" min:"0" max:"100" default:"0" doc:"The speed, in fixed mode."`
	Sensors []string `json:"sensors,omitempty" listType:"set" maxItems:"8" pattern:"^[a-z]+$"`
}

type FanStatus struct {
	RPM int `json:"rpm" column:"RPM"`
}

type fan = installers.Object[Fan, FanStatus]

func ExampleKind() {
	fans := installers.Kind[Fan, FanStatus]{
		APIVersion: "case.example.com/v1",
		Validate: func(_ context.Context, f, _ *fan) error {
			if f.Name == "cpu" && f.Spec.Mode == "off" {
				return field.Forbidden(field.NewPath("spec", "mode"), "the processor needs its fan")
			}
			return nil
		},
		Reconcile: func(_ context.Context, f *fan) error {
			f.Status.RPM = 30 * f.Spec.Percent
			return nil
		},
	}
	ctx, api, stop := serve(fans)
	defer stop()
	client := fans.Client(api)

	_, err := client.Create(ctx, &fan{ObjectMeta: named("cpu"), Spec: Fan{Mode: "off"}})
	fmt.Println(err)

	must(client.Create(ctx, &fan{ObjectMeta: named("cpu"), Spec: Fan{Mode: "fixed", Percent: 40}}))
	fmt.Println(client.Watch(ctx, func(_ watch.EventType, f *fan) error {
		if f.Ready() == nil {
			return fmt.Errorf("%s turns at %d rpm", f.Name, f.Status.RPM) // any error ends the watch
		}
		return nil
	}))
	// Output:
	// Fan.case.example.com "cpu" is invalid: spec.mode: Forbidden: the processor needs its fan
	// cpu turns at 1200 rpm
}

type Timer struct {
	Seconds int `json:"seconds"`
}

type OldTimer struct {
	Period int `json:"period"`
}

func ExampleNewKindVersion() {
	type (
		timer    = installers.Object[Timer, struct{}]
		oldTimer = installers.Object[OldTimer, struct{}]
	)
	beta := installers.NewKindVersion("v1beta1",
		func(in *oldTimer, out *timer) error { out.Spec.Seconds = in.Spec.Period; return nil },
		func(in *timer, out *oldTimer) error { out.Spec.Period = in.Spec.Seconds; return nil })
	beta.Deprecation = "v1beta1 is going away; use v1"
	timers := installers.Kind[Timer, struct{}]{
		APIVersion: "case.example.com/v1",
		Versions:   []installers.KindVersion[Timer, struct{}]{beta},
	}
	ctx, api, stop := serve(timers)
	defer stop()

	must(timers.Client(api).Create(ctx, &timer{ObjectMeta: named("egg"), Spec: Timer{Seconds: 240}}))
	old := must(installers.ClientFor[oldTimer](api, "case.example.com/v1beta1", "timers").Get(ctx, "egg"))
	fmt.Printf("%s %+v\n", old.APIVersion, old.Spec)
	// Output: case.example.com/v1beta1 {Period:240}
}

type SensorStatus struct {
	Celsius int `json:"celsius" column:"Celsius"`
}

func ExampleVirtualKind() {
	type sensor = installers.Object[struct{}, SensorStatus]
	sensors := installers.VirtualKind[struct{}, SensorStatus]{
		APIVersion: "case.example.com/v1",
		Name:       "Sensor",
		List: func(context.Context, installers.Request) ([]sensor, error) {
			return []sensor{{ObjectMeta: metav1.ObjectMeta{Name: "cpu"}, Status: SensorStatus{Celsius: 54}}}, nil
		},
	}
	ctx, api, stop := serve(sensors)
	defer stop()

	fmt.Println(must(sensors.Client(api).Get(ctx, "cpu")).Status.Celsius)
	_, err := sensors.Client(api).Get(ctx, "disk")
	fmt.Println(err)
	// Output:
	// 54
	// sensors.case.example.com "disk" not found
}

type Spin struct {
	Seconds int `json:"seconds" min:"1" max:"60"`
}

type SpinStatus struct {
	Result string `json:"result"`
}

func ExampleVirtualKind_Subresource() {
	type spin = installers.Object[Spin, SpinStatus]
	spins := installers.VirtualKind[Spin, SpinStatus]{
		APIVersion: "case.example.com/v1",
		Create: func(_ context.Context, req installers.Request, s *spin) (*spin, error) {
			s.Status.Result = fmt.Sprintf("%s spun for %d s", req.Name, s.Spec.Seconds)
			return s, nil
		},
	}
	fans := installers.Kind[Fan, FanStatus]{
		APIVersion:   "case.example.com/v1",
		Subresources: []installers.Subresource{spins.Subresource("spin")}, // POST fans/NAME/spin
	}
	ctx, api, stop := serve(fans)
	defer stop()

	must(fans.Client(api).Create(ctx, &fan{ObjectMeta: named("cpu")}))
	var reply spin
	check(api.Call(ctx, "POST", "/apis/case.example.com/v1/fans/cpu/spin", spin{Spec: Spin{Seconds: 5}}, &reply))
	fmt.Println(reply.Status.Result)
	// Output: cpu spun for 5 s
}

// Labels brings its own schema, for what the tags cannot say.
type Labels map[string]string

func (Labels) OpenAPISchema() string {
	return `{type: object, additionalProperties: {type: string, not: {enum: [none]}}}`
}

func ExampleKind_rawSchema() {
	kind := installers.Kind[Labels, struct{}]{APIVersion: "case.example.com/v1", Name: "Sticker"}
	ctx, api, stop := serve(kind)
	defer stop()

	_, err := kind.Client(api).Create(ctx, &installers.Object[Labels, struct{}]{ObjectMeta: named("lid"), Spec: Labels{"owner": "none"}})
	fmt.Println(strings.Contains(err.Error(), `"spec.owner" must not validate the schema`))
	// Output: true
}
