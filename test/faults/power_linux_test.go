package faults

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/outrigger-project/outrigger/test/faults/internal/disk"
	"github.com/outrigger-project/outrigger/test/internal/harness"
	"github.com/outrigger-project/outrigger/test/internal/wire"
)

const sector = 512

// randomLoss drops all that was not synced, keeps all, or tears it: by sector or, as
// cheap flash may, inside one.
func randomLoss(random *rand.Rand) disk.Loss {
	losses := []disk.Loss{{Kept: 0, Piece: sector}, {Kept: 1, Piece: sector}, {Kept: 0.5, Piece: sector}, {Kept: 0.5, Piece: 8 * sector}, {Kept: 0.5, Piece: 24}}
	return losses[random.IntN(len(losses))]
}

func TestKill_UnderLoadLosesNothing(t *testing.T) {
	d := newDrill(t, filepath.Join(t.TempDir(), "data"))
	for round := range *rounds {
		d.round(fmt.Sprint("round", round), func() { d.awaitWrites(1 + d.random.IntN(100)) }, func() bool { return false })
	}
	d.finish()
}

func TestPowerCut_UnderLoadLosesNothing(t *testing.T) {
	medium := disk.New(t)
	d := newDrill(t, filepath.Join(medium.Dir, "data"))
	for round := range *rounds {
		d.round(fmt.Sprint("round", round), func() {
			select {
			case <-medium.CutAfter(d.random.IntN(400)):
			case <-time.After(wire.Patience):
				t.Fatal("the server has stopped writing")
			}
		}, func() bool {
			loss := randomLoss(d.random)
			medium.Reboot(t, d.random, loss)
			return loss.Piece < sector
		})
	}
	d.finish()
}

// moments spreads the rounds over the steps of some work. With enough, each step has one.
func moments(random *rand.Rand, steps int) []int {
	var all []int
	for len(all) < *rounds {
		all = append(all, random.Perm(steps+1)...)
	}
	return slices.Sorted(slices.Values(all[:*rounds]))
}

// interrupt runs a command until the power fails or it has said that it is done.
func interrupt(t *testing.T, medium *disk.Disk, step int, done string, args ...string) (finished bool) {
	t.Helper()
	dead := medium.CutAfter(step)
	p := harness.Background(t, harness.Outrigger.Command(t, args...))
	defer p.Kill()
	wire.Eventually(t, func() error {
		select {
		case <-dead:
			return nil
		default:
			finished = p.Said(done)
			return wire.Holds(finished, "%s has said only %s", args[0], p.Output())
		}
	})
	return finished
}

// cutEverywhere learns how many steps a command takes on a disk that prepare has filled,
// and cuts the power at one after another. Each time, a server must start, and pass check.
func cutEverywhere(t *testing.T, prepare func(t *testing.T, dataDir string), check func(t *testing.T, s *harness.Server, finished bool), done string, args ...string) {
	random := rand.New(rand.NewPCG(*seed, 0))
	attempt := func(t *testing.T, step int, loss disk.Loss) (steps int) {
		medium := disk.New(t)
		dataDir := filepath.Join(medium.Dir, "var", "data")
		prepare(t, dataDir)
		medium.Reboot(t, random, disk.Loss{Kept: 1, Piece: sector})
		finished := interrupt(t, medium, step, done, append(args, "--data-dir", dataDir)...)
		steps = medium.Steps()
		medium.Reboot(t, random, loss)
		var flags []string
		if args[0] == "serve" {
			flags = args[1:]
		}
		s := harness.StartIn(t, dataDir, flags...)
		check(t, s, finished)
		secrets(t, s).Add("new", "stringData: {a: b}")
		s.Kill() // a clean stop would wait a second for the client to hang up
		return steps
	}
	var steps int
	if !t.Run("when it is done", func(t *testing.T) { steps = attempt(t, 1<<30, disk.Loss{Piece: sector}) }) {
		return
	}
	for _, step := range moments(random, steps) {
		loss := randomLoss(random)
		t.Run(fmt.Sprintf("at %d of %d, %s", step, steps, loss), func(t *testing.T) { attempt(t, step, loss) })
	}
}

func TestPowerCut_InTheFirstStartLeavesAServerThatStarts(t *testing.T) {
	cutEverywhere(t, func(*testing.T, string) {}, func(t *testing.T, s *harness.Server, _ bool) {
		s.Client(t).Fetch("/api/v1/namespaces/kube-system").Is(http.StatusOK)
	}, "is serving at", "serve", "--secure-port=0")
}

// stopped returns a function that copies the data directory of a server which held a Secret.
func stopped(t *testing.T, secret string) (dataDir string, copyTo func(*testing.T, string)) {
	s := harness.Start(t)
	secrets(t, s).Add(secret, "stringData: {a: b}")
	harness.Must(t, s.Stop())
	return s.DataDir, func(t *testing.T, to string) {
		if err := os.MkdirAll(filepath.Dir(to), 0o700); err != nil {
			t.Fatal(err)
		}
		harness.Run(t, exec.Command("cp", "-R", s.DataDir, to)).OK()
	}
}

func TestPowerCut_InACompactionLosesNothing(t *testing.T) {
	_, prepare := stopped(t, "old")
	cutEverywhere(t, prepare, func(t *testing.T, s *harness.Server, _ bool) { secrets(t, s).List("").Lists("old") }, "and has", "compact")
}

func TestPowerCut_InARestoreLeavesOneWholeStoreOrTheOther(t *testing.T) {
	backup := filepath.Join(t.TempDir(), "backup.tar")
	source, _ := stopped(t, "restored")
	harness.Outrigger.Run(t, "backup", "--data-dir", source, backup).OK()
	_, prepare := stopped(t, "old")
	cutEverywhere(t, prepare, func(t *testing.T, s *harness.Server, finished bool) {
		want := "restored"
		if !finished && secrets(t, s).Get("old").Code == http.StatusOK {
			want = "old"
		}
		secrets(t, s).List("").Lists(want)
	}, "Restored", "restore", backup)
}

func TestPowerCut_InARecoveryLeavesAServerThatRecovers(t *testing.T) {
	source, prepare := stopped(t, "old")
	if err := os.Truncate(filepath.Join(source, "store.db"), 20_000); err != nil {
		t.Fatal(err)
	}
	cutEverywhere(t, prepare, func(t *testing.T, s *harness.Server, _ bool) { secrets(t, s).List("").Lists("old") },
		"is serving at", "serve", "--secure-port=0", "--recover=auto")
}
