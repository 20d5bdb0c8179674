package host

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"syscall"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/outrigger-project/outrigger/installers"
)

func TestPlugin_CanBeDisabledAndEnabled(t *testing.T) {
	t.Parallel()
	e := newEnv(t).configure("settings: {task: true, admit: [secrets]}\ngrants: {admission: [secrets]}").deploy("1").start()
	pid := e.status().PID
	for range 2 {
		if status := e.steer(pluginSpec{Disabled: true}); status.State != stateDisabled || status.Version == "" {
			t.Fatalf("disabled: %+v", status)
		}
		e.awaitGone(pid)
		e.unavailable(e.api().validate(t.Context(), nil), "it is disabled")
		if e.admitted() != "[]" || len(e.api().Tasks) > 0 {
			t.Errorf("a disabled plugin has admission on %s, and %d tasks", e.admitted(), len(e.api().Tasks))
		}
		e.stop()
		e.deploy("2").start().await(stateDisabled, "^$")
	}
	e.must(match(e.notes(), "^start 1\n[^2]*$"))

	e.steer(pluginSpec{})
	e.awaitVersion("2")
	e.awaitNote("task 2")
	e.must(match(e.admitted(), "secrets"))
}

func TestPlugin_CanBeDisabledWhileItHangsAtStart(t *testing.T) {
	t.Parallel()
	e := newEnv(t)
	e.timing.start *= 100
	e.start().deploy("hanging").awaitNote("hanging")
	e.steer(pluginSpec{Disabled: true})
	e.awaitNoProcess()
}

func TestPlugin_RestartsWithNoFailedCall(t *testing.T) {
	t.Parallel()
	e := newEnv(t).deploy("1").start()
	finish := e.load()
	for _, token := range []string{"a", "a", "b"} {
		e.steer(pluginSpec{RestartToken: token})
		e.must(e.serves("1"))
	}
	e.must(errors.Join(finish()...))
	e.must(match(fmt.Sprint(e.status().Restarts, " ", e.notes()), "^2 start 1.*cleanup 1.*start 1.*cleanup 1.*start 1"))
}

func TestPlugin_ConflictsOnlyWithOtherEdits(t *testing.T) {
	t.Parallel()
	e := newEnv(t).deploy("1").start()
	read, err := e.get("probe")
	e.must(err)
	update := func(dryRun bool) error {
		_, err := e.host.update(t.Context(), installers.Request{Name: "probe", DryRun: dryRun}, read)
		return err
	}
	e.signal(syscall.SIGKILL)
	e.await(stateRunning, "killed")
	read.Labels = map[string]string{"site": "roof"}
	e.must(update(true))
	e.must(update(false))
	if err := update(false); !apierrors.IsConflict(err) {
		t.Errorf("a second update from the same read = %v, want a conflict", err)
	}
	read.Finalizers = []string{"example.com/hold"}
	if err := update(false); !apierrors.IsInvalid(err) {
		t.Errorf("a finalizer = %v, want it refused", err)
	}

	e.stop()
	again, err := e.start().get("probe")
	e.must(err)
	if again.Labels["site"] != "roof" || again.UID != read.UID || !again.CreationTimestamp.Equal(&read.CreationTimestamp) {
		t.Errorf("after a restart: %+v, want the metadata kept", again.ObjectMeta)
	}
}

func TestPlugin_CanBeWatchedFromAList(t *testing.T) {
	t.Parallel()
	e := newEnv(t).start()
	list, err := e.host.list(t.Context(), installers.Request{})
	e.must(err)
	e.deploy("1").await(stateRunning, "")
	e.must(os.Remove(e.file("probe")))
	e.await(stateAbsent, "")
	e.must(e.host.delete(t.Context(), installers.Request{Name: "probe"}))

	var seen string
	err = e.host.watch(t.Context(), installers.Request{ResourceVersion: list.GetResourceVersion()}, func(kind watch.EventType, obj *pluginObject) error {
		if seen += fmt.Sprint(kind, " ", obj.Status.State, ","); kind == watch.Deleted {
			return io.EOF
		}
		return nil
	})
	e.must(match(fmt.Sprint(seen, err), "^ADDED Starting,(MODIFIED Running,)+(MODIFIED Absent,)+DELETED Absent,EOF$"))
}

func TestRoster_ExpiresWhatItNoLongerKnows(t *testing.T) {
	r := newRoster()
	first := r.version
	for i := range history + 1 {
		r.set("probe", &pluginObject{Status: pluginStatus{Restarts: i}})
		r.set("probe", &pluginObject{Status: pluginStatus{Restarts: i}}) // no change, so no event
	}
	for version, expired := range map[int64]bool{first: true, first + 1: false, first + history + 2: true} {
		err := r.follow(t.Context(), strconv.FormatInt(version, 10), func(change) error { return io.EOF })
		if apierrors.IsResourceExpired(err) != expired {
			t.Errorf("watch from change %d = %v, want expired: %v", version-first, err, expired)
		}
	}
}
