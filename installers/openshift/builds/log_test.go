package builds

import (
	"bytes"
	"math"
	"math/rand/v2"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"
)

func TestLog_StreamsUntilTheBuildEnds(t *testing.T) {
	alice, robot := start(t, Config{})
	alice.config("web", plain)
	alice.instantiate("web")
	if got := alice.log("web-1", "nowait=true&follow=true"); got != "200 " {
		t.Errorf("with nowait: %q", got)
	}
	opened := make(chan reply)
	go func() {
		r, err := alice.open(http.MethodGet, "builds/web-1/log?follow=true", "")
		if err != nil {
			t.Error(err)
		}
		opened <- r
	}()
	robot.run("web-1", phaseRunning)
	following := <-opened
	must(t, robot.report("web-1", report{Log: []byte("one\ntw")}))
	if line, err := following.body.ReadString('\n'); line != "one\n" || !strings.HasPrefix(following.header.Get("Content-Type"), "text/plain") {
		t.Fatalf("while it runs: %q, %v, %v", line, err, following.header)
	}
	if got := alice.log("web-1", ""); got != "200 one\n" {
		t.Errorf("without follow: %q", got)
	}
	must(t, robot.report("web-1", report{Offset: 4, Log: []byte("two\n<b>three"), Phase: phaseFailed}))
	if got := following.text(); got != "200 two\n<b>three\n" {
		t.Errorf("the rest is %q", got)
	}

	robot.run(alice.instantiate("web").Name, phaseRunning)
	for query, want := range map[string]string{
		"follow=true":                    "^200 one\ntwo\n<b>three\n$",
		"tailLines=2&limitBytes=6":       "^200 two\n<b$",
		"tailLines=0":                    "^200 $",
		"tailLines=1&timestamps=true":    `^200 \d{4}-[-\dT:.]+Z <b>three\n$`,
		"sinceSeconds=86400":             "^200 one\n",
		"sinceTime=9000-01-01T00:00:00Z": "^200 $",
		"tailLines=-1":                   "^400 .*tailLines",
		"limitBytes=0":                   "^400 .*limitBytes",
		"follow=maybe":                   "^400 .*follow",
		"previous=true":                  "^400 .*no build before",
	} {
		if got := alice.log("web-1", query); !regexp.MustCompile(want).MatchString(got) {
			t.Errorf("%s: %q, want %q", query, got, want)
		}
	}
	if got := alice.log("web-2", "previous=true&limitBytes=3"); got != "200 one" {
		t.Errorf("the previous log is %q", got)
	}
	if got := alice.as("bob").log("web-1", ""); !strings.HasPrefix(got, "403 ") {
		t.Errorf("a stranger gets %q", got)
	}
}

func TestLog_EndsWhenTheBuildIsCancelledOrDeleted(t *testing.T) {
	alice, robot := start(t, Config{})
	alice.config("web", plain)
	for _, end := range []func(string){alice.cancel, func(name string) { must(t, alice.builds().Delete(t.Context(), name)) }} {
		name := alice.instantiate("web").Name
		robot.run(name, phaseRunning)
		following, err := alice.open(http.MethodGet, "builds/"+name+"/log?follow=true", "")
		must(t, err)
		if end(name); following.text() != "200 " {
			t.Errorf("the log of %s did not end cleanly", name)
		}
	}
	if got := alice.log("web-1", ""); !strings.HasPrefix(got, "400 ") || !strings.Contains(got, "Cancelled") {
		t.Errorf("a cancelled build's log is %q", got)
	}
}

func TestBuildLog_IsTheSameHoweverItIsSent(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		output := make([]byte, random.IntN(40))
		for i := range output {
			output[i] = "ab\r\n\x00\xff"[random.IntN(6)]
		}
		var l buildLog
		for sent := 0; sent < len(output); {
			from := random.IntN(sent + 1) // a report can be repeated
			sent += 1 + random.IntN(len(output)-sent)
			l.append(int64(from), output[from:sent], time.Now())
		}
		if got := append(l.text(0, false), l.open...); !bytes.Equal(got, output) {
			t.Fatalf("%q became %q", output, got)
		}
	}
}

func TestBuildLog_IsBoundedAndSaysWhatIsMissing(t *testing.T) {
	var l buildLog
	now := time.Now()
	l.append(0, []byte("cut"), now)
	l.append(10, []byte("on\n"), now)
	if got := string(l.text(0, false)); got != "cut\n[7 bytes of output were lost]\non\n" {
		t.Errorf("with a gap: %q", got)
	}
	l.append(l.received, bytes.Repeat([]byte("x"), 3*maxLog), now)
	l.append(l.received, []byte("\nlast\n"), now)
	got := string(l.text(l.start(math.MaxInt64, time.Time{}), false))
	if len(got) > maxLog || !strings.HasPrefix(got, "[earlier lines were dropped]\nxxx") || !strings.HasSuffix(got, "x\nlast\n") {
		t.Errorf("%d bytes are kept, from %.40q", len(got), got)
	}
}
