package admin

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

type greeting struct{ Name string }

const greet Command[greeting, string] = "test/greet"

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func refuses(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got the error %v, want one with %q", err, want)
	}
}

// serve runs a server until kill, which leaves its socket behind.
func serve(t *testing.T, dir string) (s *Server, kill func()) {
	s = NewServer(dir, slog.New(slog.DiscardHandler))
	greet.Serve(s, func(_ context.Context, in greeting) (string, error) {
		if in.Name == "" {
			return "", errors.New("name somebody")
		}
		return "hello " + in.Name, nil
	})
	check(t, s.Listen())
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error)
	go func() { done <- s.Run(ctx) }()
	kill = sync.OnceFunc(func() {
		cancel()
		check(t, <-done)
	})
	t.Cleanup(kill)
	return s, kill
}

func wantGreeting(t *testing.T, dir string) {
	t.Helper()
	if got, err := greet.Call(t.Context(), dir, greeting{"ann"}); got != "hello ann" || err != nil {
		t.Errorf("Call = %q, %v", got, err)
	}
}

func TestServer_AnswersInAnyDirectoryAndOnlyToItsOwner(t *testing.T) {
	for name, dir := range map[string]string{
		"a short path":        "data",
		"a leading at sign":   "@data",
		"spaces and letters":  "my données",
		"a path of 400 bytes": filepath.Join(strings.Repeat("d", 200), strings.Repeat("e", 200)),
	} {
		t.Run(name, func(t *testing.T) {
			t.Chdir(t.TempDir())
			check(t, os.MkdirAll(dir, 0o755))
			s, kill := serve(t, dir)
			wantGreeting(t, dir)
			info, err := os.Lstat(filepath.Join(dir, "admin.sock"))
			if check(t, err); info.Mode() != fs.ModeSocket|0o600 {
				t.Errorf("mode = %s", info.Mode())
			}
			kill()
			check(t, s.Close())
			if left, _ := os.ReadDir(dir); len(left) > 0 {
				t.Errorf("left behind: %v", left)
			}
		})
	}
}

func TestThroughLink_ReachesALongPathAndLeavesNothing(t *testing.T) {
	dir := filepath.Join(t.TempDir(), strings.Repeat("d", 200))
	check(t, os.Mkdir(dir, 0o700))
	serve(t, dir)
	var used string
	check(t, throughLink(dir, func(path string) error {
		used = path
		conn, err := net.Dial("unix", path)
		if err != nil {
			return err
		}
		return conn.Close()
	}))
	if _, err := os.Lstat(filepath.Dir(used)); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the link is still there: %v", err)
	}
	wantGreeting(t, dir)
}

func TestCommand_SaysThatNoServerRunsUntilOneReplacesTheStaleSocket(t *testing.T) {
	dir := t.TempDir()
	_, kill := serve(t, dir)
	kill()
	for _, dir := range []string{dir, t.TempDir(), filepath.Join(dir, "typo"), filepath.Join(dir, strings.Repeat("d", 200))} {
		_, err := greet.Call(t.Context(), dir, greeting{"ann"})
		refuses(t, err, "no server is running on the data directory "+dir)
	}
	serve(t, dir)
	wantGreeting(t, dir)
}

func TestCommand_PassesOnRefusals(t *testing.T) {
	dir := t.TempDir()
	serve(t, dir)
	if _, err := greet.Call(t.Context(), dir, greeting{}); err == nil || err.Error() != "name somebody" {
		t.Errorf("Call = %v, want the command's own words", err)
	}
	_, err := Command[greeting, string]("test/newer").Call(t.Context(), dir, greeting{})
	refuses(t, err, "does not know the command test/newer; use the same version")
	_, err = Command[map[string]int, string](greet).Call(t.Context(), dir, map[string]int{"newer": 1})
	refuses(t, err, `unknown field "newer"; use the same version`)
}
