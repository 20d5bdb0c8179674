package peers

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"
)

var siteSize = flag.Int("peers", 5, "how many servers BenchmarkSite joins")

// usage is what a process holds, and has used so far.
type usage struct {
	// memory leaves out the executable's pages, which servers on one machine share.
	memory, processor, sent, written float64
}

// BenchmarkSite measures an idle site, with default settings, against a lone server that
// runs beside it. Each iteration is one interval of ten seconds:
//
//	go test ./peers -run='^$' -bench=Site -benchtime=30x -timeout=30m -peers=50
func BenchmarkSite(b *testing.B) {
	const interval = 10 * time.Second
	if *siteSize < 2 {
		b.Fatal("-peers must be 2 or more")
	}
	lone, members := start(b), []*server{start(b, "--peer-name=p000")}
	names := []string{"p000"}
	for i := 1; i < *siteSize; i++ {
		names = append(names, fmt.Sprintf("p%03d", i))
		members = append(members, start(b, members[i-1].invitation(names[i])))
	}
	lone.view()
	for _, s := range members {
		s.sees(strings.Join(names, " "))
	}
	time.Sleep(3 * interval) // for the connections that only joining needed to close

	logged := logSize(members)
	loneBefore, before := mean(b, lone), mean(b, members...)
	for b.Loop() {
		time.Sleep(interval)
	}
	loneAfter, after := mean(b, lone), mean(b, members...)
	if logSize(members) != logged {
		b.Fatal("a server has logged something, so the site was not steady")
	}

	others, minutes := float64(*siteSize-1), b.Elapsed().Minutes()
	processor, loneProcessor := after.processor-before.processor, loneAfter.processor-loneBefore.processor
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(loneAfter.memory/(1<<20), "lone-MiB")
	b.ReportMetric(after.memory/(1<<20), "member-MiB")
	b.ReportMetric((after.memory-loneAfter.memory)/others/(1<<10), "KiB/peer")
	b.ReportMetric(loneProcessor/1e6/minutes, "lone-cpu-ms/min")
	b.ReportMetric(processor/1e6/minutes, "member-cpu-ms/min")
	b.ReportMetric((processor-loneProcessor)/1e6/minutes/others, "cpu-ms/min/peer")
	b.ReportMetric((after.sent-before.sent)/minutes/others, "sent-B/min/peer")
	b.ReportMetric(after.written-before.written, "member-disk-B")
}

func logSize(servers []*server) (size int) {
	for _, s := range servers {
		size += len(s.Output())
	}
	return size
}

func mean(b *testing.B, servers ...*server) (u usage) {
	n := float64(len(servers))
	for _, s := range servers {
		proc := fmt.Sprint("/proc/", s.PID())
		u.memory += 1024 * number(b, proc+"/status", "RssAnon:") / n
		// An idle server writes only to sockets. This counts TLS, but not TCP and IP.
		u.sent += number(b, proc+"/io", "wchar:") / n
		u.written += number(b, proc+"/io", "\nwrite_bytes:") / n
		threads, _ := filepath.Glob(proc + "/task/*/schedstat") // the pattern is well formed
		for _, thread := range threads {
			u.processor += number(b, thread, "") / n
		}
	}
	return u
}

// number returns the first one after a label in a file.
func number(b *testing.B, path, label string) float64 {
	text, err := os.ReadFile(path)
	_, rest, found := strings.Cut(string(text), label)
	if err != nil || !found {
		b.Fatalf("read %q from %s: %v", label, path, err)
	}
	value, err := strconv.ParseFloat(strings.Fields(rest)[0], 64)
	if err != nil {
		b.Fatal(err)
	}
	return value
}
