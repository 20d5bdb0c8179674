package systemd

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
)

// attend returns what systemd is told in so many seconds, by a server that is ready after
// readyAt and whose liveness is live of the present second.
func attend(t *testing.T, watchdog, readyAt, seconds int, live func(context.Context, int) error) (told []string) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		start, ready := time.Now(), make(chan struct{})
		now := func() int { return int(time.Since(start).Seconds()) }
		m := &Manager{watchdog: time.Duration(watchdog) * time.Second, send: func(message string) error {
			told = append(told, fmt.Sprint(now(), " ", strings.ReplaceAll(message, "\n", "|")))
			return nil
		}}
		time.AfterFunc(time.Duration(readyAt)*time.Second, func() { close(ready) })
		ctx, cancel := context.WithTimeout(t.Context(), time.Duration(seconds)*time.Second)
		defer cancel()
		m.Attend(ctx, Service{
			Ready: ready, Status: "Serving", Log: slog.New(slog.DiscardHandler),
			Live: func(ctx context.Context) error { return live(ctx, now()) },
		})
	})
	return told
}

func TestManager_FeedsTheWatchdogOnlyWhileLive(t *testing.T) {
	told := attend(t, 30, 0, 65, func(ctx context.Context, second int) error {
		switch second {
		case 20, 30:
			return errors.New("the store has stopped\nWATCHDOG=1")
		case 50, 60:
			<-ctx.Done()
			return errors.New("no answer")
		}
		return nil
	})
	want := []string{
		"0 READY=1|STATUS=Serving", "10 WATCHDOG=1|STATUS=Serving", "20 STATUS=Not live: the store has stopped WATCHDOG=1",
		"40 WATCHDOG=1|STATUS=Serving", "60 STATUS=Not live: no answer",
	}
	if diff := cmp.Diff(want, told); diff != "" {
		t.Error(diff)
	}
}

func TestManager_AsksForTimeWhileLiveAndThenRests(t *testing.T) {
	told := attend(t, 0, 25, 3600, func(_ context.Context, second int) error {
		if second > 10 {
			return errors.New("dead")
		}
		return nil
	})
	want := []string{"10 EXTEND_TIMEOUT_USEC=30000000|STATUS=Not ready yet; outrigger status says why", "25 READY=1|STATUS=Serving"}
	if diff := cmp.Diff(want, told); diff != "" {
		t.Error(diff)
	}
}

func TestAdopt_TakesOnlyWhatIsMeantForThisProcessAndClearsAll(t *testing.T) {
	for pid, want := range map[int]time.Duration{os.Getpid(): time.Minute, os.Getpid() + 1: 0} {
		env := map[string]string{
			"NOTIFY_SOCKET": "/run/notify", "WATCHDOG_USEC": "60000000", "WATCHDOG_PID": strconv.Itoa(pid),
			"LISTEN_PID": strconv.Itoa(os.Getpid() + 1), "LISTEN_FDS": "1", "LISTEN_FDNAMES": "api",
		}
		for name, value := range env {
			t.Setenv(name, value)
		}
		if m, err := Adopt(); err != nil || m.watchdog != want || m.socket != nil {
			t.Errorf("Adopt = %+v, %v; want a watchdog of %v and no socket", m, err, want)
		}
		for name := range env {
			if _, left := os.LookupEnv(name); left {
				t.Errorf("%s is still set", name)
			}
		}
	}
}
