package builds

import (
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/outrigger-project/outrigger/core/coretest"
)

func TestBuild_IsCompletedOnlyByItsExecutor(t *testing.T) {
	alice, robot := start(t, Config{})
	must(t, alice.post("build", "builds", "Build", "metadata: {name: b}, spec: {"+plain+"}, status: {phase: Complete, executor: {name: one, user: robot}}", nil))
	alice.await("b=New")
	patch := func(text string) error {
		_, err := alice.builds().Patch(t.Context(), "b", types.MergePatchType, []byte(text))
		return err
	}
	refused(t, patch(`{"status": {"phase": "Complete"}}`), 422, "only the build's executor")
	refused(t, patch(`{"spec": {"postCommit": {"script": "x"}}}`), 422, "immutable")
	refused(t, patch(`{"spec": {"revision": {"type": "Git"}}}`), 422, "immutable")
	must(t, patch(`{"spec": {"output": {"pushSecret": {"name": "s"}}}, "status": null}`))
	refused(t, alice.claim("b"), 403, "builds/claim")
	refused(t, alice.report("b", report{Phase: phaseComplete}), 403, "builds/report")
	refused(t, robot.report("b", report{Phase: phaseRunning}), 409, "has not claimed")

	robot.run("b")
	must(t, robot.claim("b"))
	alice.server.Grant(t, "shop", "system:build-executor", "rival")
	refused(t, alice.as("rival").claim("b"), 409, "it is Pending")
	refused(t, alice.as("rival").report("b", report{Phase: phaseFailed}), 409, "has not claimed")
	refused(t, robot.report("b", report{ObjectMeta: metav1.ObjectMeta{UID: "earlier"}}), 409, "has not claimed")
	refused(t, robot.report("b", report{Phase: phaseComplete}), 422, "not been reported as Running")
	refused(t, robot.report("b", report{Phase: phaseNew}), 422, "phase")
	refused(t, robot.report("b", report{Log: make([]byte, maxReportedLog+1)}), 422, "Too long")
	must(t, robot.report("b", report{Phase: phaseRunning, Revision: &revision{Git: &commit{Commit: "abc"}}}))
	for range 2 {
		must(t, robot.report("b", report{Phase: phaseComplete, ImageDigest: "sha256:a1"}))
	}
	refused(t, robot.report("b", report{Phase: phaseFailed}), 409, "it is Complete")
	refused(t, patch(`{"status": {"phase": "New"}}`), 422, "cannot change")
	alice.cancel("b")

	if got := alice.get("b").Status.Output.To.ImageDigest; got != "sha256:a1" {
		t.Errorf("the output is %q", got)
	}
	var seen []string
	for _, c := range alice.get("b").Status.Conditions {
		seen = append(seen, fmt.Sprint(c.Type, "=", c.Status))
	}
	if fmt.Sprint(seen) != "[New=False Pending=False Running=False Complete=True]" {
		t.Errorf("the conditions are %v", seen)
	}
	if rows := fmt.Sprint(alice.server.Rows(t, root+"/builds")); !regexp.MustCompile(`^\[b\|Docker\|None@abc\|Complete\|\w+\|\w+s\]$`).MatchString(rows) {
		t.Errorf("the table holds %s", rows)
	}
}

func TestClaim_HasOneWinner(t *testing.T) {
	alice, robot := start(t, Config{})
	alice.config("web", plain)
	alice.instantiate("web")
	var won atomic.Int32
	var all sync.WaitGroup
	for i := range 6 {
		all.Go(func() {
			if robot.post("build", "builds/web-1/claim", "BuildClaim", fmt.Sprint("executor: e", i), nil) == nil {
				won.Add(1)
			}
		})
	}
	if all.Wait(); won.Load() != 1 {
		t.Errorf("%d executors hold the build", won.Load())
	}
}

func TestRunPolicy_OrdersAConfigsBuilds(t *testing.T) {
	alice, robot := start(t, Config{})
	for name, policy := range map[string]string{"s": serial, "p": parallel, "l": serialLatestOnly} {
		alice.config(name, plain+", runPolicy: "+policy)
		alice.instantiate(name)
	}
	robot.run("l-1", phaseRunning)
	for _, name := range []string{"s", "p", "l", "l"} {
		alice.instantiate(name)
	}
	refused(t, robot.claim("s-2"), 409, "wait for s-1, which is New")
	robot.run("s-1")
	refused(t, robot.claim("s-2"), 409, "wait for s-1, which is Pending")
	robot.run("p-2")
	robot.run("p-1")
	alice.await("l-1=Running l-2=Cancelled l-3=New p-1=Pending p-2=Pending s-1=Pending s-2=New")
	refused(t, robot.claim("l-3"), 409, "wait for l-1")

	alice.cancel("s-1")
	refused(t, robot.report("s-1", report{}), 409, "stop working")
	robot.run("s-2")
}

func TestHistory_IsKeptToItsLimits(t *testing.T) {
	alice, robot := start(t, Config{})
	alice.config("web", plain+", successfulBuildsHistoryLimit: 1, failedBuildsHistoryLimit: 2")
	alice.patchConfig("web", `{"status": {"lastVersion": 7}}`)
	first := alice.instantiate("web")
	robot.run(first.Name, phaseRunning)
	must(t, robot.report(first.Name, report{Phase: phaseComplete, Log: []byte("done")}))
	transcripts := (&area{client: alice.server.Client()}).transcripts("shop")
	_, err := transcripts.Get(t.Context(), string(first.UID))
	must(t, err)
	refused(t, alice.client.Call(t.Context(), http.MethodGet, root+"/namespaces/shop/buildtranscripts", nil, nil), 403, "buildtranscripts")

	robot.run(alice.instantiate("web").Name, phaseFailed)
	robot.run(alice.instantiate("web").Name, phaseRunning, phaseComplete)
	robot.run(alice.instantiate("web").Name, phaseError)
	alice.cancel(alice.instantiate("web").Name)
	alice.instantiate("web")
	alice.await("web-10=Complete web-11=Error web-12=Cancelled web-13=New")
	coretest.WaitGone(t, transcripts, string(first.UID))
	alice.patchConfig("web", `{"spec": {"failedBuildsHistoryLimit": 0}}`)
	alice.await("web-10=Complete web-13=New")
}

func TestBuild_FailsAtItsDeadline(t *testing.T) {
	alice, robot := start(t, Config{})
	alice.config("web", plain+", completionDeadlineSeconds: 1")
	robot.run(alice.instantiate("web").Name)
	alice.await("web-1=Failed")
	if status := alice.get("web-1").Status; status.Reason != "DeadlineExceeded" {
		t.Errorf("the status is %+v", status)
	}
}

func TestBuild_EndsWhenItsExecutorFallsSilent(t *testing.T) {
	alice, robot := start(t, Config{})
	alice.config("web", plain+", runPolicy: Parallel")
	robot.run(alice.instantiate("web").Name, phaseRunning)
	robot.run(alice.instantiate("web").Name)
	must(t, robot.report("web-1", report{Log: []byte("so far\n")}))
	alice.server.Close()

	alice.server = serve(t, Config{ExecutorTimeout: 200 * time.Millisecond}, alice.server.DataDir)
	alice = alice.as("alice")
	alice.await("web-1=Failed web-2=Error")
	if status := alice.get("web-1").Status; status.Reason != "ExecutorLost" {
		t.Errorf("the status is %+v", status)
	}
	if got := alice.log("web-1", ""); got != "200 so far\n" {
		t.Errorf("after the restart, the log is %q", got)
	}
}

func TestReport_IsStoredOnlyWhenASignOfLifeIsDue(t *testing.T) {
	alice, robot := start(t, Config{ExecutorTimeout: time.Hour})
	alice.config("web", plain)
	robot.run(alice.instantiate("web").Name, phaseRunning)
	before := alice.get("web-1")
	for i := range int64(20) {
		must(t, robot.report("web-1", report{Offset: 2 * i, Log: []byte("x\n")}))
	}
	a := &area{client: alice.server.Client(), runs: newRuns(), executorTimeout: time.Hour}
	if stored, err := a.storedLog(t.Context(), before); err != nil || stored.received > 0 || alice.get("web-1").ResourceVersion != before.ResourceVersion {
		t.Errorf("output alone was written: %d bytes, %v", stored.received, err)
	}

	old := metav1.NewMicroTime(time.Now().Add(-21 * time.Minute))
	before.Status.Executor.RenewTime = old
	changed, err := a.accept(t.Context(), before, &report{Log: []byte("late\n")})
	stored, loadErr := a.storedLog(t.Context(), before)
	must(t, errors.Join(err, loadErr))
	if !changed || !before.Status.Executor.RenewTime.After(old.Time) || stored.received != 5 {
		t.Errorf("after a third of the timeout: changed = %v, %d bytes stored", changed, stored.received)
	}
}

func TestExpire_CountsFromWhatItHasSeen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := &area{runs: newRuns(), executorTimeout: 3 * time.Minute}
		b := &build{Status: buildStatus{Executor: &executor{RenewTime: metav1.NowMicro()}}}
		b.Status.enter(phasePending, "", "")
		b.Status.enter(phaseRunning, "", "")
		a.expire(b)
		for _, skew := range []time.Duration{-24 * time.Hour, 24 * time.Hour} {
			time.Sleep(2 * time.Minute)
			b.Status.Executor.RenewTime = metav1.NewMicroTime(time.Now().Add(skew))
			if left := a.expire(b); left != 3*time.Minute {
				t.Fatalf("after a renewal by a clock that is off by %v, %v are left", skew, left)
			}
		}
		time.Sleep(3 * time.Minute)
		if a.expire(b); b.Status.Phase != phaseFailed {
			t.Errorf("after the timeout, the build is %s", b.Status.Phase)
		}
	})
}
