package admission_test

import (
	"context"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/outrigger-project/outrigger/core/internal/registry"
	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/installers"
)

func TestConfiguration_IsWarnedOfTheVirtualResourcesThatItNames(t *testing.T) {
	type object = installers.Object[struct{}, struct{}]
	create := func(_ context.Context, _ installers.Request, o *object) (*object, error) { return o, nil }
	e := start(t)
	e.Install("probes", installers.VirtualKind[struct{}, struct{}]{APIVersion: "probe.test/v1", Name: "Probe", Create: create})
	pings := installers.VirtualKind[struct{}, struct{}]{APIVersion: "host.test/v1", Name: "Ping", Create: create}
	e.Install("hosts", installers.Kind[struct{}, struct{}]{APIVersion: "host.test/v1", Name: "Host", Subresources: []installers.Subresource{pings.Subresource("ping")}})
	ref := e.Ref(e.register("Validating", "a", rule(""), nil))

	for given, want := range map[string]string{
		"apiGroups: [probe.test], resources: [probes]":             "probes.probe.test",
		"apiGroups: ['*'], resources: [hosts, hosts/ping]":         "hosts/ping.host.test",
		"apiGroups: [host.test], resources: [hosts, hosts/status]": "",
		"apiGroups: [net.test], resources: [probes]":               "",
		"apiGroups: ['*'], resources: ['*/*']":                     "",
	} {
		info := &request.Info{}
		e.must(e.Registry.Update(request.NewContext(t.Context(), info), ref, func(config *unstructured.Unstructured) (*unstructured.Unstructured, error) {
			hooks, _, _ := unstructured.NestedSlice(config.Object, "webhooks")
			hook, _ := hooks[0].(map[string]any)
			hook["rules"] = e.Parse("{" + rule(given) + "}").Object["rules"]
			return config, unstructured.SetNestedSlice(config.Object, hooks, "webhooks")
		}, registry.Options{}))
		if got := info.Warnings(); want == "" && len(got) > 0 || want != "" && (len(got) != 1 || !strings.Contains(got[0], "called for "+want+",")) {
			t.Errorf("with %s, the warnings are %q; want one for %q", given, got, want)
		}
	}
}
