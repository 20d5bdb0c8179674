// Package diff shows people how an object changes, and hides its secrets.
package diff

import (
	"fmt"
	"io"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/outrigger-project/outrigger/cmd/outrigger/internal/plain"
)

// margin is how many unchanged lines are shown on each side of a change.
const margin = 2

// Printer writes diffs.
type Printer struct {
	Out    io.Writer
	Colour bool
	// Encrypted hides all values outside the metadata, unless the kind's secret fields are known.
	Encrypted bool
}

// Print writes the lines of YAML that differ, each below the keys that lead to it. An
// object is nil where it does not exist. What the server keeps for itself is left out.
func (p Printer) Print(before, after map[string]any) error {
	before, after = p.shown(before, after)
	was, err := render(before)
	if err != nil {
		return err
	}
	is, err := render(after)
	if err != nil {
		return err
	}
	var text strings.Builder
	for _, l := range excerpt(compare(was, is)) {
		start, end := "", ""
		if p.Colour && l.mark == removed {
			start, end = "\x1b[31m", "\x1b[0m"
		} else if p.Colour && l.mark == added {
			start, end = "\x1b[32m", "\x1b[0m"
		}
		fmt.Fprintf(&text, "  %s%c %s%s\n", start, l.mark, plain.Line(l.text), end)
	}
	_, err = io.WriteString(p.Out, text.String())
	return err
}

func render(obj map[string]any) ([]string, error) {
	if len(obj) == 0 {
		return nil, nil
	}
	var text strings.Builder
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	if err := encoder.Encode(obj); err != nil {
		return nil, fmt.Errorf("show an object: %w", err)
	}
	return strings.Split(strings.TrimSuffix(text.String(), "\n"), "\n"), nil
}

// excerpt keeps the changes, their margins, and the lines that these are indented under.
func excerpt(lines []line) (some []line) {
	keep := make([]bool, len(lines))
	for i, l := range lines {
		for j := max(i-margin, 0); l.mark != kept && j <= min(i+margin, len(lines)-1); j++ {
			keep[j] = true
		}
	}
	for i, wanted := len(lines)-1, 0; i >= 0; i-- {
		if depth := indentation(lines[i].text); lines[i].text != "" && (keep[i] || depth < wanted) {
			if keep[i] = true; lines[i].mark == kept {
				wanted = depth
			} else { // its parent may be another on the other side
				wanted = max(wanted, depth)
			}
		}
	}
	for i, l := range lines {
		if !keep[i] {
			continue
		}
		if depth := indentation(l.text); i > 0 && !keep[i-1] && depth > 0 {
			some = append(some, line{kept, strings.Repeat(" ", depth) + "..."})
		}
		some = append(some, l)
	}
	return some
}

func indentation(text string) int { return len(text) - len(strings.TrimLeft(text, " ")) }
