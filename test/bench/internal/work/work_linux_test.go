package work

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/outrigger-project/outrigger/test/bench/internal/client"
	"github.com/outrigger-project/outrigger/test/bench/internal/server"
	"github.com/outrigger-project/outrigger/test/internal/harness"
)

// Each row misleads the checks about what a real server holds, so that its right replies look wrong.
func TestWidgets_NoticeAWrongReply(t *testing.T) {
	s, truth := install(t)
	works := map[string]func(context.Context, *Widgets) error{
		"get":   func(ctx context.Context, w *Widgets) error { return w.Get(ctx, w.Len()) },
		"list":  func(ctx context.Context, w *Widgets) error { return w.ListAll(ctx) },
		"label": func(ctx context.Context, w *Widgets) error { return w.ListShard(ctx, w.Len()-1) },
	}
	for _, form := range Forms() {
		works[form.Name] = func(ctx context.Context, w *Widgets) error {
			return w.ListAtOnce(ctx, []*client.Client{w.Client, w.Client}, form)
		}
	}
	for name, work := range works {
		for belief, serials := range map[string][]int{"right": {0, 0, 0}, "stale": {0, 0, 1}, "lost": {0, 0, 0, 0}} {
			t.Run(name+"/"+belief, func(t *testing.T) {
				w := &Widgets{Client: truth.Client, serials: serials}
				if err := errors.Join(work(t.Context(), w), w.Check()); (err == nil) != (belief == "right") {
					t.Errorf("the work and its check = %v", err)
				}
			})
		}
	}

	t.Run("an event of another write", func(t *testing.T) {
		watchers, err := Watch(t.Context(), truth.Client, Path, 1)
		if err != nil {
			t.Fatal(err)
		}
		if err := errors.Join(truth.Apply(t.Context(), 1, 1), truth.ApplyWatched(t.Context(), watchers, 1)); err != nil {
			t.Fatal(err)
		}
		wantError(t, truth.Check(), "is wrong")
	})
	t.Run("watchers that disagree", func(t *testing.T) {
		watchers, err := Watch(t.Context(), truth.Client, Path, 2)
		if err != nil {
			t.Fatal(err)
		}
		watchers[1] = io.MultiReader(strings.NewReader(" "), watchers[1])
		if err := truth.ApplyWatched(t.Context(), watchers, 1); err != nil {
			t.Fatal(err)
		}
		wantError(t, truth.Check(), "reader 2 got other bytes")
	})
	t.Run("a user who passes RBAC by", func(t *testing.T) {
		admin, err := s.Dial(t.Context(), server.Admin)
		if err != nil {
			t.Fatal(err)
		}
		wantError(t, (&Widgets{Client: admin}).CheckGuards(t.Context()), "want 403")
	})
	t.Run("a schema that allows anything", func(t *testing.T) {
		admin, err := s.Dial(t.Context(), server.Admin)
		if err != nil {
			t.Fatal(err)
		}
		if _, err := admin.Do(t.Context(), client.Request{
			Method: http.MethodPatch, Path: definitions + "/widgets." + group, ContentType: "application/merge-patch+json",
			Body: bytes.Replace(definition, []byte(`"minimum": 68`), []byte(`"minimum": 0`), 1),
		}); err != nil {
			t.Fatal(err)
		}
		wantError(t, truth.CheckGuards(t.Context()), "want 422")
	})
}

func TestObject_NeedsWhatKubernetesAdds(t *testing.T) {
	var echoed object
	if err := json.Unmarshal(widget(7, 1), &echoed); err != nil {
		t.Fatal(err)
	}
	if err := echoed.verify(7, 1, true); err != nil {
		t.Errorf("from a bare server: %v", err)
	}
	wantError(t, echoed.verify(7, 1, false), "lacks its uid")
}

func TestWidget_IsAKibibyte(t *testing.T) {
	if size := len(widget(1234, 0)); size < 1000 || size > 1050 {
		t.Errorf("a widget has %d bytes, want about 1,024", size)
	}
}

// install returns a running server that has three widgets.
func install(t *testing.T) (*server.Server, *Widgets) {
	t.Helper()
	recipe, err := server.Outrigger(t.Context(), harness.Outrigger.Path(t))
	if err != nil {
		t.Fatal(err)
	}
	s, err := server.New(recipe, t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Remove)
	if _, err := s.Start(t.Context(), server.Admin, "/readyz"); err != nil {
		t.Fatal(err)
	}
	w, err := Install(t.Context(), s)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := w.Create(t.Context(), 1, 3); err != nil {
		t.Fatal(err)
	}
	if err := errors.Join(w.Check(), w.CheckGuards(t.Context())); err != nil {
		t.Fatal(err)
	}
	return s, w
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want an error with %q", err, want)
	}
}
