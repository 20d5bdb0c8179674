package main

import (
	"log"
	"strings"
	"testing"

	"github.com/outrigger-project/outrigger/test/bench/internal/usage"
	"github.com/outrigger-project/outrigger/test/internal/harness"
)

func TestBench_FillsEveryRow(t *testing.T) {
	var out strings.Builder
	dir := t.TempDir()
	args := []string{"-servers=outrigger,floor", "-scale=0.01", "-dir=" + dir, "-outrigger=" + harness.Outrigger.Path(t)}
	if err := run(t.Context(), args, &out, log.New(t.Output(), "", 0)); err != nil {
		t.Fatal(err)
	}
	onDisk := usage.CountsWrites(dir)
	for _, r := range rows(sizes{objects: 100, watchers: 2, watched: 2}) {
		want := onDisk || r.id != idleWrites && r.id != updateWrites
		if got := strings.Contains(out.String(), "\n| "+r.title+" | "); got != want {
			t.Errorf("has the row %q = %t, want %t, in:\n%s", r.title, got, want, &out)
		}
	}
}

func TestBench_ExplainsABadCommandLine(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	for args, want := range map[string]string{
		"-servers=k3s":                  `"k3s" is not one of outrigger,etcd,kine,floor`,
		"-figures=get,":                 `"" is not one of size,`,
		"-env=GOGC":                     "must be NAME=VALUE",
		"-scale=0":                      "must be above 0",
		"get":                           `unexpected argument "get"`,
		"-cpuprofile=cpu -figures=get":  "a profile needs -servers=outrigger",
		"-servers=kine":                 "kubernetes-server=1.34.3",
		"-outrigger=/nowhere/outrigger": "find outrigger",
	} {
		t.Run(args, func(t *testing.T) {
			err := run(t.Context(), append([]string{"-dir=" + t.TempDir()}, strings.Fields(args)...), t.Output(), log.New(t.Output(), "", 0))
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("run = %v, want an error with %q", err, want)
			}
		})
	}
}
