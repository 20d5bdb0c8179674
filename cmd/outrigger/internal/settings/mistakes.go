package settings

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Mistake is one thing that is wrong with the settings.
type Mistake struct {
	// File and Line are unset unless it has a place in a file.
	File string
	Line int
	// Name is the flag that has lost its value by it, if any.
	Name string
	Text string
}

func (m Mistake) String() string {
	if m.Line == 0 {
		return m.Text
	}
	return fmt.Sprintf("%s:%d: %s", m.File, m.Line, m.Text)
}

// Mistakes is an error that is meant to be shown with a line for each.
type Mistakes []Mistake //nolint:errname // it is used as a list first

func (all Mistakes) Error() string {
	if len(all) == 1 {
		return all[0].String()
	}
	lines := []string{fmt.Sprintf("the settings have %d mistakes:", len(all))}
	for _, m := range all {
		lines = append(lines, m.String())
	}
	return strings.Join(lines, "\n  ")
}

// review adds what the check has against the settings. Since that stops at its first
// mistake, review finds the setting at fault, sets it aside, and asks again.
func (s *Settings) review(found Mistakes) Mistakes {
	var aside []string
	for _, m := range found {
		aside = append(aside, m.Name)
	}
	for rest, last := slices.Clone(s.Given), ""; ; {
		problem := s.try(rest)
		if problem == "" {
			break
		}
		var culprit Setting
		i := s.blame(rest, problem)
		if i >= 0 {
			culprit = rest[i]
			rest = slices.Delete(rest, i, i+1)
		}
		// To miss what has been set aside is no further mistake.
		if problem != last && !slices.ContainsFunc(aside, func(name string) bool { return mentions(problem, name) }) {
			found = append(found, s.place(culprit, problem))
		}
		if aside, last = append(aside, culprit.Name), problem; i < 0 {
			break
		}
	}
	slices.SortStableFunc(found, func(a, b Mistake) int { return cmp.Compare(a.Line, b.Line) })
	return found
}

// try returns the check's first complaint about settings, or "".
func (s *Settings) try(settings []Setting) string {
	set, check := s.declare.fresh()
	err := apply(set, settings)
	if err == nil {
		err = check()
	}
	if err == nil {
		return ""
	}
	first, _, _ := strings.Cut(err.Error(), "\n") // of those that errors.Join has joined
	return first
}

// blame returns the index of the setting that brings problem about, or -1.
func (s *Settings) blame(settings []Setting, problem string) int {
	culprit, best := -1, 1
	for i, setting := range settings {
		without := s.try(slices.Concat(settings[:i], settings[i+1:]))
		if without == problem {
			continue
		}
		likelihood := 0
		if !mentions(without, setting.Name) { // or else it is only needed by the one at fault
			likelihood += 2
		}
		if mentions(problem, setting.Name) || mentionsFamily(problem, setting.Name) {
			likelihood++
		}
		if likelihood >= best {
			culprit, best = i, likelihood
		}
	}
	// Several may each be enough to cause it.
	for i := 0; culprit < 0 && i < len(settings); i++ {
		if without := s.try(settings[i+1:]); without != problem && !mentions(without, settings[i].Name) {
			culprit = i
		}
	}
	return culprit
}

func mentions(text, flag string) bool {
	return flag != "" && regexp.MustCompile(`--`+regexp.QuoteMeta(flag)+`($|[^\w-])`).MatchString(text)
}

// mentionsFamily reports whether text starts with a pattern such as --oidc-* that fits flag.
func mentionsFamily(text, flag string) bool {
	family, _, found := strings.Cut(text, "*: ")
	return found && strings.HasPrefix("--"+flag, family)
}

// place words a problem for where its setting comes from.
func (s *Settings) place(culprit Setting, problem string) Mistake {
	m := Mistake{Name: culprit.Name, Text: problem}
	if culprit.Line == 0 {
		return m
	}
	m.File, m.Line = s.File, culprit.Line
	if mentionsFamily(problem, culprit.Name) {
		_, m.Text, _ = strings.Cut(problem, "*: ")
	}
	if first, _, _ := strings.Cut(m.Text, " "); !mentions(first, culprit.Name) {
		m.Text = culprit.Name + ": " + m.Text
	}
	m.Text = regexp.MustCompile(`(^| )--(\w)`).ReplaceAllString(m.Text, "$1$2")
	return m
}
