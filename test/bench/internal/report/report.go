// Package report writes figures as the Markdown tables of docs/performance.md.
package report

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// Row returns one line of a table.
func Row(cells ...string) string { return "| " + strings.Join(cells, " | ") + " |\n" }

// Head returns the first two lines of a table.
func Head(cells ...string) string { return Row(cells...) + strings.Repeat("|---", len(cells)) + "|\n" }

// Verdict says whether a target is met.
func Verdict(met bool) string {
	if met {
		return "yes"
	}
	return "**no**"
}

// Count writes n with commas.
func Count(n int) string {
	s := strconv.Itoa(n)
	for i := len(s) - 3; i > 0 && s[i-1] != '-'; i -= 3 {
		s = s[:i] + "," + s[i:]
	}
	return s
}

// Number keeps three digits, or all that are before the point.
func Number(x float64) string {
	switch size := math.Abs(x); {
	case size == 0 || size >= 99.95:
		return Count(int(math.Round(x)))
	case size >= 9.995:
		return fmt.Sprintf("%.1f", x)
	default:
		return fmt.Sprintf("%.2f", x)
	}
}

// Times writes a ratio.
func Times(x float64) string { return Number(x) + "×" }

// Seconds writes a time in the unit that suits it.
func Seconds(x float64) string { return scaled(x*1e6, 1000, "µs", "ms", "s") }

// Bytes writes a size in the unit that suits it.
func Bytes(x float64) string { return scaled(x, 1024, "B", "KiB", "MiB", "GiB") }

func scaled(x, step float64, units ...string) string {
	for len(units) > 1 && math.Abs(x) >= step {
		x, units = x/step, units[1:]
	}
	return Number(x) + " " + units[0]
}

// Memory writes resident bytes, and then the anonymous among them.
func Memory(resident, anonymous int64) string {
	return Bytes(float64(resident)) + " (" + Bytes(float64(anonymous)) + ")"
}
