package cli

import (
	"fmt"
	"slices"
	"strings"
)

const preface = "# Commands and flags\n\n" +
	"`make api` writes this page from the program's own help, which `--help` prints for any command. The flags of `serve` are also\n" +
	"the keys of the [config file](configuration.md). [Stability](stability.md) says what later releases keep.\n\n"

// Reference returns the page that lists every command and flag, as Markdown.
func Reference(all []Command) string {
	var index, sections strings.Builder
	serve := all[slices.IndexFunc(all, func(c Command) bool { return c.Path == "outrigger serve" })]
	for _, c := range all {
		if c.isGroup(all) {
			continue
		}
		fmt.Fprintf(&index, "| [`%s`](#%s) | %s |\n", c.Path, strings.ReplaceAll(c.Path, " ", "-"), cell(c.Summary))
		fmt.Fprintf(&sections, "\n## %s\n\n%s.\n\n```text\n%s\n```\n", c.Path, c.Summary, c.Synopsis)
		switch {
		case c.Path != serve.Path && slices.Equal(c.Flags, serve.Flags):
			sections.WriteString("\nIt takes the flags of [`outrigger serve`](#outrigger-serve).\n")
		case len(c.Flags) > 0:
			sections.WriteString("\n| Flag | Default | Meaning |\n|---|---|---|\n")
			for _, f := range c.Flags {
				sections.WriteString(f.row())
			}
		}
	}
	return preface + "| Command | Does |\n|---|---|\n" + index.String() + sections.String()
}

func (f Flag) row() string {
	if f.Hidden {
		return ""
	}
	name := "`" + strings.TrimSpace("--"+f.Name+" "+strings.ToUpper(f.Placeholder)) + "`"
	if f.Shorthand != "" {
		name = "`-" + f.Shorthand + "`, " + name
	}
	value := " "
	if f.Preset() != "" {
		value = " `" + f.Preset() + "` "
	}
	return fmt.Sprintf("| %s |%s| %s |\n", strings.ReplaceAll(name, "|", `\|`), value, cell(statedDefault.ReplaceAllString(f.Usage, "")))
}

// cell escapes what Markdown would act on in a table.
func cell(text string) string {
	return strings.NewReplacer("|", `\|`, "*", `\*`, "<", `\<`, "\n", " ").Replace(text)
}
