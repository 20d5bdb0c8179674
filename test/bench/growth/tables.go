package main

import (
	"slices"
	"strings"

	"github.com/outrigger-project/outrigger/test/bench/internal/report"
)

// figures are at the usual size and at ten times that, in seconds or bytes.
type figures [2]float64

// flat is the most that a cost may rise, at ten times the size, and still count as flat.
const flat = 1.25

// tables hold claims, which have limits, and costs, which have none.
type tables struct{ claims, costs rows }

type rows [][]string

// put replaces a row of the same title, since a profile repeats the work.
func (r *rows) put(cells ...string) {
	*r = append(slices.DeleteFunc(*r, func(old []string) bool { return old[0] == cells[0] }), cells)
}

// staysFlat claims that the second figure is about the first.
func (t *tables) staysFlat(title string, format func(float64) string, got figures) {
	t.claim(title, format, got, report.Times(flat), got[1] <= flat*got[0])
}

// staysUnder claims that both figures are within some bytes.
func (t *tables) staysUnder(title string, got figures, limit float64) {
	t.claim(title, report.Bytes, got, report.Bytes(limit), max(got[0], got[1]) <= limit)
}

func (t *tables) claim(title string, format func(float64) string, got figures, limit string, holds bool) {
	t.claims.put(title, format(got[0]), format(got[1]), report.Times(got[1]/got[0]), limit, report.Verdict(holds))
}

func (t *tables) markdown() string {
	var parts []string
	add := func(r rows, head ...string) {
		if len(r) == 0 {
			return
		}
		var text strings.Builder
		text.WriteString(report.Head(head...))
		for _, cells := range r {
			text.WriteString(report.Row(cells...))
		}
		parts = append(parts, text.String())
	}
	add(t.claims, "Figure", "Usual", "Ten times", "Ratio", "Limit", "Holds")
	add(t.costs, "Cost", "Figure")
	return strings.Join(parts, "\n")
}

// sizes names both, such as "50 and 500 CRDs".
func sizes(usual int, things string) string {
	return report.Count(usual) + " and " + report.Count(10*usual) + " " + things
}
