package clients

import (
	"path/filepath"
	"testing"

	"github.com/outrigger-project/outrigger/test/internal/harness"
)

func TestKubectl_ManagesWorkloadsThatNothingRuns(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, "--enable", "workloads")
	kubectl := func(args ...string) harness.Result {
		t.Helper()
		return s.Kubectl(t, args...)
	}
	kubectl("create", "deployment", "web", "--image", "web:1").OK()
	kubectl("scale", "deployment/web", "--current-replicas", "1", "--replicas", "3").Says("scaled")
	kubectl("set", "image", "deployment/web", "web=web:2").Says("image updated")
	kubectl("autoscale", "deployment/web", "--max", "5").Says("autoscaled")
	kubectl("rollout", "history", "deployment/web").Says("No rollout history found")
	kubectl("run", "shell", "--image", "shell:1").OK()
	kubectl("create", "cronjob", "sweep", "--image", "sweep:1", "--schedule", "@hourly").OK()
	kubectl("create", "job", "now", "--from", "cronjob/sweep").OK()
	kubectl("get", "all", "-o", "wide").Says(`pod/shell +0/1 +Pending.*deployment.apps/web +0/3 .*web:2.*cpu: <unknown>/80%.*@hourly.*job.batch/now +Pending`)
	kubectl("describe", "deploy/web", "po/shell", "hpa/web", "cj/sweep", "job/now").Says(`3 desired.*Status: +Pending.*Max replicas: +5`)

	kubectl("apply", "-f", harness.File(t, "node.yaml", "apiVersion: v1\nkind: Node\nmetadata: {name: mast}\n")).OK()
	kubectl("cordon", "mast").Says("cordoned")
	kubectl("describe", "node", "mast").Says(`Unschedulable: +true`)
}

func TestHelm_InstallsItsStarterChart(t *testing.T) {
	t.Parallel()
	path, chart := harness.Installed(t, "helm"), filepath.Join(t.TempDir(), "web")
	s := harness.Start(t, "--enable", "workloads")
	helm := func(args ...string) harness.Result {
		t.Helper()
		return harness.Run(t, s.Command(path, args...))
	}
	helm("create", chart).OK()
	helm("install", "web", chart, "--set", "ingress.enabled=true,autoscaling.enabled=true").Says("STATUS: deployed")
	helm("upgrade", "web", chart, "--set", "image.tag=2").Says("REVISION: 2")
	s.Kubectl(t, "get", "deploy,hpa,ing", "-o", "wide").Says(`^NAME[^\n]*\ndeployment.apps/web [^\n]*nginx:2 [^\n]*\s*$`)
	helm("uninstall", "web").Says("uninstalled")
	s.Kubectl(t, "get", "deployments").Says("No resources found")
}
