package contract

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/outrigger-project/outrigger/core"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/internal/leaktest"
	"github.com/outrigger-project/outrigger/plugins"
)

// TestMain lets the test binary be the plugin too.
func TestMain(m *testing.M) {
	if os.Getenv("OUTRIGGER_PLUGIN") == "" {
		os.Exit(leaktest.Run(m)) // every server has been closed by then
	}
	plugins.Serve(installers.APIInstallFunc(func(ctx context.Context, c *installers.Container) ([]string, error) {
		var h harbour
		if err := c.ReadSettings(&h); err != nil {
			return nil, err
		}
		return h.InstallAPI(ctx, c)
	}), installers.APIInstallFunc(gate))
}

// way puts the harbour, and its unprotected gate, into a server's configuration.
type way func(*testing.T, harbour) core.Config

func inProcess(_ *testing.T, h harbour) core.Config {
	return core.Config{
		Installers:            []installers.APIInstaller{h},
		UnprotectedInstallers: []installers.APIInstaller{installers.APIInstallFunc(gate)},
	}
}

const manifest = `
settings: {dir: %q}
callTimeout: 1m # which bounds its start too
grants:
  admission: [configmaps]
  authenticators: [{prefix: ` + tokenPrefix + `}]
  unprotectedRoutes: [/gate]
`

func inAPlugin(t *testing.T, h harbour) core.Config {
	self, err := os.Executable()
	must(t, err)
	dir := filepath.Join(t.TempDir(), "plugins")
	must(t, os.Mkdir(dir, 0o700))
	// A file that this process had written might still be open in a child, and so not run.
	must(t, exec.Command("install", "-m", "700", self, filepath.Join(dir, "harbour")).Run())
	must(t, os.WriteFile(filepath.Join(dir, "harbour.yaml"), fmt.Appendf(nil, manifest, h.Dir), 0o600))
	return core.Config{PluginDir: dir}
}

func TestContract_InProcess(t *testing.T) { run(t, inProcess) }

func TestContract_InAPlugin(t *testing.T) { run(t, inAPlugin) }

func run(t *testing.T, w way) {
	s := newSuite(t, w)
	s.start(t)
	for _, rule := range []struct {
		name string
		test func(*testing.T)
	}{
		{"SchemaComesFromTags", s.schemaComesFromTags},
		{"TablesAndSelectorsComeFromTags", s.tablesAndSelectorsComeFromTags},
		{"DefaultAndValidateRun", s.defaultAndValidateRun},
		{"HooksKnowTheirCaller", s.hooksKnowTheirCaller},
		{"VersionsConvert", s.versionsConvert},
		{"ReconcileAndFinalizeRun", s.reconcileAndFinalizeRun},
		{"AFailureIsShownOnceAndRetried", s.aFailureIsShownOnceAndRetried},
		{"AFailedFinalizeHoldsItsObject", s.aFailedFinalizeHoldsItsObject},
		{"ResyncWritesNothing", s.resyncWritesNothing},
		{"PlainDescriptionsAreFollowed", s.plainDescriptionsAreFollowed},
		{"AKindIsEncrypted", s.aKindIsEncrypted},
		{"AKindJoinsTheDefaultRoles", s.aKindJoinsTheDefaultRoles},
		{"ObjectsExpire", s.objectsExpire},
		{"VirtualKindsServeTheirVerbs", s.virtualKindsServeTheirVerbs},
		{"VirtualKindsHaveNamespacesAndVersions", s.virtualKindsHaveNamespacesAndVersions},
		{"VirtualKindsCanBeWatched", s.virtualKindsCanBeWatched},
		{"SubresourcesAnswer", s.subresourcesAnswer},
		{"SubresourcesServeTheirVerbs", s.subresourcesServeTheirVerbs},
		{"SubresourcesStream", s.subresourcesStream},
		{"SubresourcesUpgrade", s.subresourcesUpgrade},
		{"WholeObjectsAreDescribed", s.wholeObjectsAreDescribed},
		{"ATildeIsTheCaller", s.aTildeIsTheCaller},
		{"AStorageAnswersWithAStatus", s.aStorageAnswersWithAStatus},
		{"ANameCanBeANamespace", s.aNameCanBeANamespace},
		{"AnAliasTranslates", s.anAliasTranslates},
		{"ASecretPathIsMaskedAndCanBeOpened", s.aSecretPathIsMaskedAndCanBeOpened},
		{"ScopesConfineAToken", s.scopesConfineAToken},
		{"ObserversAreCalled", s.observersAreCalled},
		{"RoutesAreProtected", s.routesAreProtected},
		{"AnUnprotectedRouteSeesCredentials", s.anUnprotectedRouteSeesCredentials},
		{"OnlyALongRunningRouteOutlivesTheDeadline", s.onlyALongRunningRouteOutlivesTheDeadline},
		{"APanicFailsOneRequest", s.aPanicFailsOneRequest},
		{"AdmissionReviewsOtherKinds", s.admissionReviewsOtherKinds},
		{"ChecksDecideReadiness", s.checksDecideReadiness},
		{"TasksAreRetriedAndCallTheAPI", s.tasksAreRetriedAndCallTheAPI},
		{"ClientsWrite", s.clientsWrite},
		{"AsCallerHasTheCallersRights", s.asCallerHasTheCallersRights},
		{"LogsReachTheServer", s.logsReachTheServer},
		// Each of the rest ends the server before it.
		{"AStopEndsTasksAndThenCleansUp", s.aStopEndsTasksAndThenCleansUp},
		{"ABootReconcilesEveryObject", s.aBootReconcilesEveryObject},
		{"AFailedInstallCleansUp", s.aFailedInstallCleansUp},
	} {
		t.Run(rule.name, rule.test)
	}
}
