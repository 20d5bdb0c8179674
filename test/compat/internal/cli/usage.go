package cli

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

var (
	// shellBreak ends a command, or starts a comment.
	shellBreak  = regexp.MustCompile(`[|;&()]|\s#.*`)
	commandWord = regexp.MustCompile(`^[a-z]+$`)
	flagWord    = regexp.MustCompile(`^[\[{]*(--?[a-z][a-z0-9-]*)`)
)

// CheckUsage fails if a line of shell gives the program a command or a flag that it lacks.
func CheckUsage(all []Command, line string) (err error) {
	for _, part := range shellBreak.Split(strings.TrimPrefix(line, "$ "), -1) {
		words := strings.Fields(part)
		for i, word := range words {
			if word != all[0].Path && !strings.HasSuffix(word, "/"+all[0].Path) {
				continue
			}
			// After other words, as of sudo or of chown, only a command shows that the program is meant.
			if c, args := descend(all, words[i+1:]); i == 0 || c.Path != all[0].Path {
				err = errors.Join(err, checkArguments(all, c, args))
			}
		}
	}
	return err
}

// descend returns the command that the first words name, and the other words.
func descend(all []Command, words []string) (Command, []string) {
	c := all[0]
	for ; len(words) > 0; words = words[1:] {
		next := slices.IndexFunc(all, func(below Command) bool { return below.Path == c.Path+" "+words[0] })
		if next < 0 {
			break
		}
		c = all[next]
	}
	return c, words
}

func checkArguments(all []Command, c Command, args []string) (err error) {
	if len(args) > 0 && c.isGroup(all) && commandWord.MatchString(args[0]) && args[0] != "help" {
		return fmt.Errorf("%s has no command %s", c.Path, args[0])
	}
	for _, arg := range args {
		if given := flagWord.FindStringSubmatch(arg); given != nil && !c.takes(given[1]) {
			err = errors.Join(err, fmt.Errorf("%s has no flag %s", c.Path, given[1]))
		}
	}
	return err
}

func (c Command) isGroup(all []Command) bool {
	return slices.ContainsFunc(all, func(below Command) bool { return strings.HasPrefix(below.Path, c.Path+" ") })
}

func (c Command) takes(flag string) bool {
	return flag == "--help" || flag == "-h" || slices.ContainsFunc(c.Flags, func(f Flag) bool { return flag == "--"+f.Name || flag == "-"+f.Shorthand })
}
