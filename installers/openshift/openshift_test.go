package openshift_test

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/outrigger-project/outrigger/core"
	"github.com/outrigger-project/outrigger/core/coretest"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/installers/openshift"
	"github.com/outrigger-project/outrigger/installers/openshift/internal/kit"
	"github.com/outrigger-project/outrigger/installers/openshift/internal/kit/kittest"
	"github.com/outrigger-project/outrigger/installers/workloads"
	"github.com/outrigger-project/outrigger/plugins"
)

// TestMain lets the test binary be the plugin too.
func TestMain(m *testing.M) {
	if slices.Equal(os.Args[1:], []string{"be", "the plugin"}) {
		plugins.Serve(openshift.New(openshift.Config{}))
	}
	m.Run()
}

const pluginPath = "/apis/outrigger.io/v1/plugins/openshift"

func awaitState(t *testing.T, s kittest.Server, want string) {
	t.Helper()
	coretest.Eventually(t, func() error {
		var plugin struct {
			Status struct{ State, LastError string }
		}
		var raw json.RawMessage
		err := s.Client().Call(t.Context(), http.MethodGet, pluginPath, nil, &raw)
		if err = cmp.Or(err, json.Unmarshal(raw, &plugin)); err != nil || plugin.Status.State != want {
			return errors.Join(err, fmt.Errorf("the plugin is %+v, want %s", plugin.Status, want))
		}
		return nil
	})
}

func TestOpenShift_IsAPluginLikeAnyOther(t *testing.T) {
	t.Parallel()
	ctx, dir := t.Context(), filepath.Join(t.TempDir(), "plugins")
	if err := errors.Join(os.Mkdir(dir, 0o700), os.WriteFile(filepath.Join(dir, "openshift"), []byte("#!/bin/false\n"), 0o700)); err != nil {
		t.Fatal(err)
	}
	s := kittest.Server{Server: coretest.StartConfig(t, core.Config{
		Installers: []installers.APIInstaller{workloads.New(workloads.Config{})}, PluginDir: dir, PluginIdleTimeout: 300 * time.Millisecond,
		BundledPlugins: []core.BundledPlugin{{
			Name: "openshift", Args: []string{"be", "the plugin"}, Groups: []string{"system:masters"}, Manifest: []byte("callTimeout: 1m"),
		}},
	})}
	s.AwaitDefaults(t)
	awaitState(t, s, "Sleeping")  // so no area holds a task or a stream
	s.Project(t, "shop", "alice") // which wakes it
	if err := s.Client().Call(ctx, http.MethodDelete, pluginPath, nil, nil); !apierrors.IsConflict(err) {
		t.Errorf("to release its groups while it runs: %v, want a conflict", err)
	}

	for label, want := range kit.Resources() {
		var served metav1.APIResourceList
		if err := s.As("alice").Call(ctx, http.MethodGet, "/apis/"+kit.Group(label)+"/v1", nil, &served); err != nil {
			t.Errorf("discover %s: %v", label, err)
		}
		for _, plural := range want {
			if !slices.ContainsFunc(served.APIResources, func(r metav1.APIResource) bool { return r.Name == plural }) {
				t.Errorf("%s lacks %s", kit.Group(label), plural)
			}
		}
	}
	var groups metav1.APIGroupList
	if err := s.Client().Call(ctx, http.MethodGet, "/apis", nil, &groups); err != nil {
		t.Fatal(err)
	}
	first := slices.IndexFunc(groups.Groups, func(g metav1.APIGroup) bool { return strings.HasSuffix(g.Name, ".openshift.io") })
	if !slices.ContainsFunc(groups.Groups[:first], func(g metav1.APIGroup) bool { return g.Name == "rbac.authorization.k8s.io" }) {
		t.Error("RBAC does not come before OpenShift's groups, so a bare rolebindings would mean theirs")
	}

	s.Close()
	off := kittest.Server{Server: coretest.StartConfig(t, core.Config{DataDir: s.DataDir})}
	awaitState(t, off, "Absent")
	if err := off.As("system:plugin:openshift", "system:plugins").Call(ctx, http.MethodGet, "/api/v1/secrets", nil, nil); !apierrors.IsForbidden(err) {
		t.Errorf("the plugin's user reads secrets once it is off: %v", err)
	}
	if err := off.Client().Call(ctx, http.MethodGet, "/oapi/v1/routes", nil, nil); !apierrors.IsNotFound(err) {
		t.Errorf("a legacy path once it is off: %v", err)
	}
}

func TestBundledPlugin_SaysWhatIsWrong(t *testing.T) {
	t.Parallel()
	for want, bundled := range map[string][]core.BundledPlugin{
		`"Open Shift": give it a name`: {{Name: "Open Shift"}},
		`"twice": give it a name`:      {{Name: "twice"}, {Name: "twice"}},
		"read its manifest":            {{Name: "a", Manifest: []byte("grant: {}")}},
		"cannot pin itself":            {{Name: "a", Manifest: []byte("sha256: " + strings.Repeat("ab", 32))}},
	} {
		if _, err := core.New(core.Config{DataDir: t.TempDir(), HandlerOnly: true, BundledPlugins: bundled}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error = %v, want %s", err, want)
		}
	}
}
