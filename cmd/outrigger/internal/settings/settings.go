// Package settings gives a set of flags its values from a file as well as from the
// command line. It knows no flag by name: each is declared once, for both.
package settings

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// Setting is what one flag has been given.
type Setting struct {
	Name string
	// Texts are the flag's arguments, one for each time that it is given.
	Texts []string
	// Line is its place in the file, or 0 if it comes from the command line.
	Line int
	// Overridden holds the command line's texts, if the file has replaced them.
	Overridden []string
}

// Apply gives the setting to a set that has its flag.
func (s Setting) Apply(set *pflag.FlagSet) error {
	for _, text := range s.Texts {
		if err := set.Set(s.Name, text); err != nil {
			return err
		}
	}
	return nil
}

// Declare adds flags to an empty set, and returns the check of their values. That may
// stop at the first mistake, and should name the flag, as in "--port is 0".
type Declare func(*pflag.FlagSet) (check func() error)

// Record has the flags in set note their arguments, and returns a function that gives
// those of the flags that were used.
func Record(set *pflag.FlagSet) func() []Setting {
	var all []*recorder
	set.VisitAll(func(flag *pflag.Flag) {
		r := &recorder{Value: flag.Value, setting: Setting{Name: flag.Name}}
		flag.Value, all = r, append(all, r)
		if isZero(flag.DefValue) { // the help would print it, for a type that pflag does not know
			flag.DefValue = ""
		}
	})
	return func() (used []Setting) {
		for _, r := range all {
			if len(r.setting.Texts) > 0 {
				used = append(used, r.setting)
			}
		}
		return used
	}
}

type recorder struct {
	pflag.Value
	setting Setting
}

func (r *recorder) Set(text string) error {
	r.setting.Texts = append(r.setting.Texts, text)
	return r.Value.Set(text)
}

// Settings are the flags that have a value, from either source.
type Settings struct {
	// File is empty if there is none.
	File  string
	Given []Setting

	declare Declare
}

// Defaults returns the settings of one who has given none.
func Defaults(declare Declare) *Settings { return &Settings{declare: declare} }

// Load lays the file at path, if that is not empty, over the command line. Unless the
// file cannot be read at all, its error is a Mistakes that holds every one.
func Load(declare Declare, commandLine []Setting, path string) (*Settings, error) {
	s := &Settings{File: path, Given: slices.Clone(commandLine), declare: declare}
	var mistakes Mistakes
	if path != "" {
		fromFile, found, err := Read(declare, path)
		if err != nil {
			return nil, err
		}
		mistakes = found
		for _, setting := range fromFile {
			s.override(setting)
		}
	}
	if mistakes = s.review(mistakes); len(mistakes) > 0 {
		return nil, mistakes
	}
	return s, nil
}

func (s *Settings) override(setting Setting) {
	i := s.index(setting.Name)
	if i < 0 {
		s.Given = append(s.Given, setting)
		return
	}
	if earlier := s.Given[i]; s.Value(earlier) != s.Value(setting) {
		setting.Overridden = earlier.Texts
	}
	s.Given[i] = setting
}

func (s *Settings) index(name string) int {
	return slices.IndexFunc(s.Given, func(given Setting) bool { return given.Name == name })
}

// Apply gives the settings to a set that has their flags.
func (s *Settings) Apply(set *pflag.FlagSet) error { return apply(set, s.Given) }

func apply(set *pflag.FlagSet, settings []Setting) error {
	for _, setting := range settings {
		if err := setting.Apply(set); err != nil {
			return err
		}
	}
	return nil
}

// fresh returns the flags at their defaults.
func (d Declare) fresh() (set *pflag.FlagSet, check func() error) {
	set = pflag.NewFlagSet("", pflag.ContinueOnError)
	return set, d(set)
}

const pairsAnnotation = "settings_pairs"

// MarkPairs lets a file give a list of KEY=VALUE as a mapping too.
func MarkPairs(set *pflag.FlagSet, name string) {
	_ = set.SetAnnotation(name, pairsAnnotation, []string{}) // fails only for a flag that is not there
}

func hasMark(flag *pflag.Flag, mark string) bool {
	_, marked := flag.Annotations[mark]
	return marked
}

// isPath goes by cobra's marks, and by what the usage calls the argument.
func isPath(flag *pflag.Flag) bool {
	argument, _ := pflag.UnquoteUsage(flag)
	return argument == "file" || argument == "folder" || hasMark(flag, cobra.BashCompFilenameExt) || hasMark(flag, cobra.BashCompSubdirsInDir)
}

// resolve makes a path absolute. An empty one means none, and - a standard stream.
func resolve(dir, path string) (string, error) {
	if path == "" || path == "-" || filepath.IsAbs(path) {
		return path, nil
	}
	return filepath.Abs(filepath.Join(dir, path))
}

func isList(flag *pflag.Flag) bool {
	return splitsAtCommas(flag) || strings.HasSuffix(flag.Value.Type(), "Array")
}

func splitsAtCommas(flag *pflag.Flag) bool { return strings.HasSuffix(flag.Value.Type(), "Slice") }

func isZero(value string) bool { return slices.Contains([]string{"", "0", "0s", "[]", "false"}, value) }
