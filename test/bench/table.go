package main

import (
	"fmt"
	"math"
	"strings"

	"github.com/outrigger-project/outrigger/test/bench/internal/report"
	"github.com/outrigger-project/outrigger/test/bench/internal/server"
	"github.com/outrigger-project/outrigger/test/bench/internal/work"
)

type rowID int

const (
	firstStart rowID = iota
	restart
	idleMemory
	peakMemory
	idleTime
	idleWrites
	createTime
	createLatency
	applyTime
	getTime
	listTime
	labelTime
	watchTime
	updateWrites
	binarySize
)

// A result is in seconds or bytes, and less is better. Memory has its anonymous part beside it.
type result struct{ value, anonymous float64 }

type results map[rowID]result

type column struct {
	contender
	recipe  server.Recipe
	results results
}

type row struct {
	id     rowID
	title  string
	format func(float64) string
	target target
}

// A target limits Outrigger's figure.
type target struct {
	text string
	// limit returns NaN if it depends on the best peer's figure, and that is NaN for want of a peer.
	limit func(best float64) float64
}

func better(times float64) target {
	return target{fmt.Sprint(times, "×"), func(best float64) float64 { return best / times }}
}

func atMost(text string, limit float64) target {
	return target{text, func(float64) float64 { return limit }}
}

func rows(s sizes) []row {
	per := func(format func(float64) string, unit string) func(float64) string {
		return func(x float64) string { return format(x) + unit }
	}
	loaded := fmt.Sprintf(", %d clients, processor time", work.Clients)
	return []row{
		{firstStart, "First start to ready", report.Seconds, better(20)},
		{restart, "Restart after kill -9, to first object served", report.Seconds, better(15)},
		{idleMemory, "Idle resident memory (anonymous)", report.Bytes, better(6)},
		{peakMemory, "Peak resident memory (anonymous)", report.Bytes, better(10)},
		{idleTime, "Idle processor time", per(report.Seconds, "/s"), better(30)},
		{idleWrites, "Idle disk writes", per(report.Bytes, "/day"), atMost("none", 0)},
		{createTime, "Create" + loaded, report.Seconds, better(5)},
		{createLatency, "Create, one client, latency", report.Seconds, better(2)},
		{applyTime, "Server-side apply" + loaded, report.Seconds, better(4)},
		{getTime, "Get" + loaded, report.Seconds, better(8)},
		{listTime, "List of all " + report.Count(s.objects) + ", processor time", report.Seconds, better(12)},
		{labelTime, "List of 1% by label, processor time", report.Seconds, better(3)},
		{watchTime, fmt.Sprintf("%d watchers × %d applies, processor time", s.watchers, s.watched), report.Seconds, better(2.5)},
		{updateWrites, "Bytes written for one update every 250 ms", report.Bytes, target{"0.67×", func(best float64) float64 { return best * 1.5 }}},
		{binarySize, "Stripped binaries", report.Bytes, atMost("50 MiB", 50<<20)},
	}
}

// table has the rows that were measured. A ratio is the best peer's figure over Outrigger's.
func table(columns []column, s sizes) string {
	head := []string{"Figure"}
	for _, c := range columns {
		head = append(head, c.title)
	}
	var text strings.Builder
	text.WriteString(report.Head(append(head, "Ratio", "Target", "Met")...))
	for _, r := range rows(s) {
		if _, measured := columns[0].results[r.id]; measured {
			text.WriteString(report.Row(r.cells(columns)...))
		}
	}
	return text.String()
}

func (r row) cells(columns []column) []string {
	cells := []string{r.title}
	ours, best := math.NaN(), math.NaN()
	for _, c := range columns {
		got := c.results[r.id]
		cell := r.format(got.value)
		if got.anonymous > 0 {
			cell += " (" + r.format(got.anonymous) + ")"
		}
		cells = append(cells, cell)
		switch {
		case c.name == outrigger:
			ours = got.value
		case c.peer && (math.IsNaN(best) || got.value < best):
			best = got.value
		}
	}
	ratio, met := "", ""
	if ours > 0 && !math.IsNaN(best) {
		ratio = report.Times(best / ours)
	}
	if limit := r.target.limit(best); !math.IsNaN(limit) && !math.IsNaN(ours) {
		met = report.Verdict(ours <= limit)
	}
	return append(cells, ratio, r.target.text, met)
}
