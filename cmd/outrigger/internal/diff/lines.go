package diff

import "slices"

// maxEdits bounds the search for the shortest diff, whose memory grows with its square.
const maxEdits = 1000

// The marks before a line.
const (
	kept    = ' '
	removed = '-'
	added   = '+'
)

type line struct {
	mark byte
	text string
}

func marked(mark byte, texts []string) []line {
	lines := make([]line, len(texts))
	for i, text := range texts {
		lines[i] = line{mark, text}
	}
	return lines
}

// compare returns the lines of both a and b, with as few marks as it can.
func compare(a, b []string) []line {
	head, tail := 0, 0
	for head < min(len(a), len(b)) && a[head] == b[head] {
		head++
	}
	for head+tail < min(len(a), len(b)) && a[len(a)-1-tail] == b[len(b)-1-tail] {
		tail++
	}
	return slices.Concat(marked(kept, a[:head]), shortest(a[head:len(a)-tail], b[head:len(b)-tail]), marked(kept, a[len(a)-tail:]))
}

// shortest is Myers' algorithm. reach[d][n] is how far into a one gets with d edits, of
// which n are removals.
func shortest(a, b []string) []line {
	var reach [][]int
	for d := range min(len(a)+len(b), maxEdits) + 1 {
		reach = append(reach, make([]int, d+1))
		for n := range d + 1 {
			x, _ := lastEdit(reach, d, n)
			y := x + d - 2*n
			for x < len(a) && y < len(b) && a[x] == b[y] {
				x, y = x+1, y+1
			}
			if reach[d][n] = x; x == len(a) && y == len(b) {
				return retrace(a, b, reach, n)
			}
		}
	}
	return append(marked(removed, a), marked(added, b)...)
}

// lastEdit returns the better edit with which to come to reach[d][n], and where it ends in a.
func lastEdit(reach [][]int, d, n int) (x int, mark byte) {
	switch {
	case d == 0:
		return 0, kept
	case n == 0 || n < d && reach[d-1][n-1] < reach[d-1][n]:
		return reach[d-1][n], added
	}
	return reach[d-1][n-1] + 1, removed
}

func retrace(a, b []string, reach [][]int, n int) (lines []line) {
	for d, ends := range slices.Backward(reach) {
		x, mark := lastEdit(reach, d, n)
		for _, text := range slices.Backward(a[x:ends[n]]) {
			lines = append(lines, line{kept, text})
		}
		switch mark {
		case added:
			lines = append(lines, line{added, b[x+d-2*n-1]})
		case removed:
			lines, n = append(lines, line{removed, a[x-1]}), n-1
		}
	}
	slices.Reverse(lines)
	return lines
}
