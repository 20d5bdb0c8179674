package filewatch_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/outrigger-project/outrigger/internal/filewatch"
)

func TestRun_NoticesEachWayOfSaving(t *testing.T) {
	write := func(path, text string) error {
		return errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600))
	}
	for name, save := range map[string]func(dir, text string) error{
		"in place": func(dir, text string) error { return write(dir+"/file", text) },
		"by a rename": func(dir, text string) error {
			return errors.Join(write(dir+"/draft", text), os.Rename(dir+"/draft", dir+"/file"))
		},
		"in a new folder": func(dir, text string) error { return errors.Join(os.RemoveAll(dir), write(dir+"/file", text)) },
		"behind a link": func(dir, text string) error {
			_ = os.Symlink("elsewhere/file", dir+"/file") // it exists the second time
			return write(dir+"/elsewhere/file", text)
		},
		"behind a link in another folder": func(dir, text string) error {
			_ = os.Symlink(dir+"/opt/current/file", dir+"/file") // it exists the second time
			return errors.Join(write(dir+"/"+text+"/file", text), os.MkdirAll(dir+"/opt", 0o700),
				os.Symlink("../"+text, dir+"/opt/next"), os.Rename(dir+"/opt/next", dir+"/opt/current"))
		},
		"beside a circle of links": func(dir, text string) error {
			_ = os.Symlink("circle", dir+"/circle") // it exists the second time
			return write(dir+"/file", text)
		},
		"as a mounted volume is": func(dir, text string) error {
			_ = os.Symlink("data/file", dir+"/file") // it exists the second time
			return errors.Join(write(dir+"/"+text+"/file", text), os.Symlink(text, dir+"/next"), os.Rename(dir+"/next", dir+"/data"))
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			noticeSaves(t, save, "/file")
		})
		t.Run(name+", watching the folder", func(t *testing.T) {
			t.Parallel()
			noticeSaves(t, save, "")
		})
	}
}

func noticeSaves(t *testing.T, save func(dir, text string) error, watched string) {
	t.Helper()
	dir, seen := t.TempDir(), make(chan string, 100)
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second) // less than the interval
	defer cancel()
	for i, text := range []string{"one", "two", "three"} {
		if err := save(dir, text); err != nil {
			t.Fatal(err)
		}
		if i == 0 {
			go func() {
				defer close(seen)
				_ = filewatch.Run(ctx, func() {
					content, _ := os.ReadFile(dir + "/file")
					seen <- string(content)
				}, dir+watched)
			}()
		}
		for got, running := "", true; got != text; got, running = <-seen {
			if !running {
				t.Fatalf("%q was not noticed", text)
			}
		}
	}
}
