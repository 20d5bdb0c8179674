package builds

import (
	"testing"

	"github.com/outrigger-project/outrigger/installers/openshift/internal/retry"
)

// onTrial locks a build, by a change of its labels that is yet to be confirmed.
func (m member) onTrial(name string) (confirm func()) {
	m.t.Helper()
	return m.server.Trial(m.t, `{'apiVersion':'`+apiVersion+`','kind':'Build','metadata':{'namespace':'shop','name':'`+name+`','labels':{'on':'trial'}}}`)
}

func TestBuild_IsSupersededOnceItsTrialIsConfirmed(t *testing.T) {
	alice, robot := start(t, Config{})
	alice.config("web", plain+", runPolicy: SerialLatestOnly")
	confirm := alice.onTrial(alice.instantiate("web").Name)
	alice.instantiate("web")
	alice.instantiate("web")
	alice.await("web-1=New web-2=Cancelled web-3=New")
	refused(t, robot.claim("web-3"), 409, "wait for web-1")

	confirm()
	alice.await("web-1=Cancelled web-2=Cancelled web-3=New")
	robot.run("web-3")
}

func TestTidy_ReportsTheTrialThatHoldsItUp(t *testing.T) {
	alice, _ := start(t, Config{})
	alice.config("web", plain+", runPolicy: SerialLatestOnly")
	alice.onTrial(alice.instantiate("web").Name)
	alice.instantiate("web")
	if err := (&area{client: alice.server.Client()}).tidy(t.Context(), "shop", "web"); !retry.OnTrial(err) {
		t.Errorf("tidy = %v, want the trial's refusal", err)
	}
}

func TestClaim_IsToBeRepeatedWhileItsBuildIsOnTrial(t *testing.T) {
	alice, robot := start(t, Config{})
	alice.config("web", plain)
	confirm := alice.onTrial(alice.instantiate("web").Name)
	refused(t, robot.claim("web-1"), 503, "on trial")
	confirm()
	robot.run("web-1")
}

func TestReport_IsToBeRepeatedWhileItsBuildIsOnTrial(t *testing.T) {
	alice, robot := start(t, Config{})
	alice.config("web", plain)
	robot.run(alice.instantiate("web").Name, phaseRunning)
	confirm := alice.onTrial("web-1")
	outcome := report{Phase: phaseComplete, Log: []byte("done\n")}
	refused(t, robot.report("web-1", outcome), 503, "on trial")
	confirm()
	must(t, robot.report("web-1", outcome))
	if got := alice.log("web-1", ""); got != "200 done\n" {
		t.Errorf("after the repeat, the log is %q", got)
	}
}
