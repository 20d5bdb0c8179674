// Package surface describes what programs may rely on as lines of text, and holds
// those lines to a record. A line is "SUBJECT: FACT", and stays true for good.
package surface

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
)

// Facts are the lines that are true today, each with whether it belongs in the record. One that
// follows from another does not, but it keeps the promise of a record that has it.
type Facts map[string]bool

// Add notes a fact that belongs in the record.
func (f Facts) Add(subject, format string, args ...any) {
	f[subject+": "+fmt.Sprintf(format, args...)] = true
}

// Check fails unless the record at path has today's facts, and no others.
func (f Facts) Check(path string) error {
	_, added, err := f.compare(path)
	if err == nil && len(added) > 0 {
		err = fmt.Errorf("%s lacks these lines; if they are to hold in every later release, run `make api`:\n\t%s", path, strings.Join(added, "\n\t"))
	}
	return err
}

// Extend adds the new facts to the record at path. It never takes a line out, and leaves
// a record that is broken as it is.
func (f Facts) Extend(path string) error {
	recorded, added, err := f.compare(path)
	if err != nil {
		return err
	}
	lines := slices.Concat(recorded, added)
	slices.SortFunc(lines, bySubject)
	return os.WriteFile(path, []byte(strings.Join(lines, "\n")+"\n"), 0o644)
}

// compare fails if a recorded line is no longer true. A missing record is an empty one.
func (f Facts) compare(path string) (recorded, added []string, err error) {
	text, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, nil, err
	}
	recorded = strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' || r == '\r' })
	unrecorded := maps.Clone(f)
	var gone []string
	for _, line := range recorded {
		if _, holds := f[line]; !holds {
			gone = append(gone, line)
		}
		delete(unrecorded, line)
	}
	maps.DeleteFunc(unrecorded, func(_ string, belongs bool) bool { return !belongs })
	added = slices.SortedFunc(maps.Keys(unrecorded), bySubject)
	if len(gone) > 0 {
		return nil, nil, fmt.Errorf("this change breaks programs that rely on %s; keep the old beside the new:\n%s", path, explain(gone, added))
	}
	return recorded, added, nil
}

// explain shows each line that is gone beside what is now said of its subject.
func explain(gone, added []string) string {
	var text strings.Builder
	for _, line := range gone {
		fmt.Fprintf(&text, "\tno longer  %s\n", line)
		for _, now := range added {
			if subject(now) == subject(line) {
				fmt.Fprintf(&text, "\t  but now  %s\n", now)
			}
		}
	}
	return text.String()
}

func subject(line string) string {
	subject, _, _ := strings.Cut(line, ": ")
	return subject
}

// bySubject puts a subject's own lines before those of its parts.
func bySubject(a, b string) int {
	if order := strings.Compare(subject(a), subject(b)); order != 0 {
		return order
	}
	return strings.Compare(a, b)
}

// list joins names in an order that does not depend on how they were declared.
func list(names []string) string {
	if len(names) == 0 {
		return "nothing"
	}
	return strings.Join(slices.Sorted(slices.Values(names)), ", ")
}
