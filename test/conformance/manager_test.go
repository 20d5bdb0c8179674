package conformance

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/tools/events"
	"k8s.io/client-go/tools/record"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/outrigger-project/outrigger/test/internal/harness"
	"github.com/outrigger-project/outrigger/test/internal/wire"
)

// operator keeps a ConfigMap for each Widget, and signs the Widget's status.
type operator struct {
	client.Client
	name       string
	widgets    wire.Resource
	coreEvents record.EventRecorder
	events     events.EventRecorder
}

func blank(r wire.Resource) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: map[string]any{"apiVersion": r.APIVersion, "kind": r.Kind}}
}

func (o *operator) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	widget := blank(o.widgets)
	if err := o.Get(ctx, req.NamespacedName, widget); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	settings := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: req.Namespace, Name: req.Name}}
	result, err := controllerutil.CreateOrUpdate(ctx, o, settings, func() error {
		settings.Data, _, _ = unstructured.NestedStringMap(widget.Object, "data")
		return controllerutil.SetControllerReference(widget, settings, o.Scheme())
	})
	if err != nil {
		return reconcile.Result{}, err
	}
	if result == controllerutil.OperationResultCreated {
		for range 2 { // a repeat is sent as a patch
			o.coreEvents.Event(widget, corev1.EventTypeNormal, "CoreCreated", "made the settings")
			o.events.Eventf(widget, nil, corev1.EventTypeNormal, "Created", "Create", "made the settings")
		}
	}
	before := widget.DeepCopy()
	widget.Object["status"] = map[string]any{"phase": fmt.Sprint(o.name, "-", widget.GetGeneration())}
	return reconcile.Result{}, o.Status().Patch(ctx, widget, client.MergeFrom(before))
}

// operate runs a manager that stands for election, until stop is called.
func (s site) operate(name string, widgets wire.Resource) (elected <-chan struct{}, stop func()) {
	t := s.t
	mgr := must(manager.New(admin, manager.Options{
		Cache:                         cache.Options{DefaultNamespaces: map[string]cache.Config{s.ns: {}}},
		Metrics:                       metricsserver.Options{BindAddress: "0"},
		Controller:                    config.Controller{SkipNameValidation: new(true)},
		LeaderElection:                true,
		LeaderElectionID:              "operator",
		LeaderElectionNamespace:       s.ns,
		LeaderElectionReleaseOnCancel: true,
		LeaseDuration:                 new(time.Minute),
		RenewDeadline:                 new(40 * time.Second),
		RetryPeriod:                   new(200 * time.Millisecond),
	}))(t)
	harness.Must(t, builder.ControllerManagedBy(mgr).For(blank(widgets)).Owns(&corev1.ConfigMap{}).Complete(&operator{
		Client:     mgr.GetClient(),
		name:       name,
		widgets:    widgets,
		coreEvents: mgr.GetEventRecorderFor(name), //nolint:staticcheck // Most operators still use it.
		events:     mgr.GetEventRecorder(name),
	}))

	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() {
		if err := mgr.Start(ctx); err != nil {
			t.Errorf("run manager %s: %v", name, err)
		}
	})
	stop = func() {
		cancel()
		running.Wait()
	}
	t.Cleanup(stop)
	return mgr.Elected(), stop
}

func TestManager_RunsAnOperator(t *testing.T) {
	eachCustomKind(t, func(_ *testing.T, s site, widgets wire.Resource) {
		settings := s.configMaps()
		s.await(s.Client, "/apis/"+widgets.APIVersion, "")
		s.operate("only", widgets)

		uid := widgets.Add("a", `data: {k: v}`).UID()
		settings.Await("a", `data: {k: v}, metadata: {ownerReferences: [{kind: Widget, controller: true, uid: "`+uid+`"}]}`)
		s.core("Event").With("fieldSelector=involvedObject.uid="+uid).
			Await("", `items: [..., {reason: CoreCreated, count: 2}, {reason: Created, series: {count: 2}}]`)

		widgets.Merge("a", `data: {k: w}`).Is(200)
		widgets.Await("a", `status: {phase: only-2}`)
		settings.Delete("a").Is(200)
		settings.Await("a", `data: {k: w}`)

		awaitCollector(widgets)
		widgets.Delete("a").Is(200)
		settings.AwaitGone("a")
	})
}

func TestManager_LeadsAloneAndHandsOver(t *testing.T) {
	s := newSite(t)
	widgets := s.widgets()
	s.await(s.Client, "/apis/"+widgetVersion, "")
	widgets.Add("a", "")
	_, stopFirst := s.operate("first", widgets)
	widgets.Await("a", `status: {phase: first-1}`)

	secondElected, _ := s.operate("second", widgets)
	renewals := s.leases().Watch("resourceVersion=" + s.leases().Get("operator").RV())
	for range 5 {
		renewals.Next("MODIFIED", `spec: {leaseTransitions: 0}`)
	}
	select {
	case <-secondElected:
		t.Fatal("the second manager leads while the first renews")
	default:
	}

	stopFirst()
	widgets.Await("a", `status: {phase: second-1}`)
	s.leases().Get("operator").Has(`spec: {leaseTransitions: 1}`)
}
