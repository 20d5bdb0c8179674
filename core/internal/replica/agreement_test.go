package replica

import (
	"context"
	"encoding/json"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
)

func notesOf(t *testing.T, profiles ...Profile) (notes [][]byte) {
	t.Helper()
	for _, p := range profiles {
		note, err := json.Marshal(p)
		if err != nil {
			t.Fatal(err)
		}
		notes = append(notes, note)
	}
	return notes
}

func TestStandard_IsTheMostCommonProfileAndThenTheOldest(t *testing.T) {
	own := Profile{Keys: "k", Plugins: map[string]string{"net": "1"}}
	upgraded := Profile{Keys: "k", Plugins: map[string]string{"net": "2"}}
	for name, tc := range map[string]struct {
		oldestFirst []Profile
		want        string
	}{
		"alone":                    {[]Profile{own}, ""},
		"a stray came first":       {[]Profile{upgraded, own, own}, ""},
		"a stray came later":       {[]Profile{own, upgraded}, ""},
		"the younger of two":       {[]Profile{upgraded, own}, `"net" is another executable`},
		"the last to be upgraded":  {[]Profile{own, upgraded, upgraded}, `"net" is another executable`},
		"other keys":               {[]Profile{{Keys: "other"}, own}, "its keys are not those"},
		"one more and one missing": {[]Profile{{Keys: "k", Plugins: map[string]string{"dns": "1"}}, own}, `"dns" is not served here, "net" is served only here`},
	} {
		err := own.objectionTo(standard(profilesIn(notesOf(t, tc.oldestFirst...)), own))
		if (err == nil) != (tc.want == "") || err != nil && !strings.Contains(err.Error(), tc.want) {
			t.Errorf("%s: objection = %v, want %q", name, err, tc.want)
		}
	}
}

func TestProfile_IsAlikeThroughARotation(t *testing.T) {
	having := func(keys string) Profile { return Profile{CAs: map[string][]string{"client": strings.Fields(keys)}} }
	for pair, want := range map[[2]string]bool{
		{"old", "old new"}: true, {"old new", "new"}: true, {"old", "new"}: false, {"old other", "new"}: false,
	} {
		if err := having(pair[0]).objectionTo(having(pair[1])); (err == nil) != want {
			t.Errorf("%q: objection = %v, want them alike: %t", pair, err, want)
		}
	}
}

func TestWhileInStep_FollowsThePlugins(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		others := notesOf(t, Profile{Keys: "k"})
		a := New("k", func(ctx context.Context, note Note, seen Seen) error {
			for {
				own, outdated := note()
				seen([][]byte{others[0], own}, 1)
				select {
				case <-outdated:
				case <-ctx.Done():
					return nil
				}
			}
		}, slog.New(slog.DiscardHandler))

		working := false
		go func() {
			_ = a.WhileInStep(t.Context(), func(ctx context.Context) error {
				working = true
				<-ctx.Done()
				working = false
				return ctx.Err()
			})
		}()
		expect := func(when string, want bool) {
			t.Helper()
			if synctest.Wait(); working != want || (a.Check(t.Context()) == nil) != want {
				t.Fatalf("%s: working = %t and Check = %v, want %t", when, working, a.Check(t.Context()), want)
			}
		}
		expect("before the comparison", false)
		go func() { _ = a.Run(t.Context()) }()
		expect("when alike", true)
		a.SetPlugin("stray", "1")
		expect("with a plugin of its own", false)
		a.SetPlugin("stray", "")
		expect("without it again", true)
	})
}
