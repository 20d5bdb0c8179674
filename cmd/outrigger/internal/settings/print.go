package settings

import (
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"github.com/spf13/pflag"
	"go.yaml.in/yaml/v3"
)

// commentColumn is where a line's comment starts, unless its value is too long.
const commentColumn = 48

// Print writes every flag with its value and the source of that. The result is itself
// a file for Load, in which the defaults are comments.
func (s *Settings) Print(out io.Writer) error {
	var text strings.Builder
	set, _ := s.declare.fresh()
	set.VisitAll(func(flag *pflag.Flag) {
		value, source := defaultOf(flag)
		key := "# " + flag.Name
		if i := s.index(flag.Name); i >= 0 {
			key, value, source = flag.Name, s.Value(s.Given[i]), s.source(s.Given[i])
		}
		fmt.Fprintf(&text, "%-*s # %s\n", commentColumn, key+": "+value, source)
	})
	_, err := io.WriteString(out, text.String())
	return err
}

func (s *Settings) source(setting Setting) string {
	if setting.Line == 0 {
		return "command line"
	}
	source := fmt.Sprintf("%s:%d", strings.Trim(strconv.Quote(s.File), `"`), setting.Line)
	if setting.Overridden != nil {
		source += ", which overrides " + s.Value(Setting{Name: setting.Name, Texts: setting.Overridden}) + " on the command line"
	}
	return source
}

// defaultOf also finds a default that only the usage states.
func defaultOf(flag *pflag.Flag) (value, source string) {
	switch stated := regexp.MustCompile(`\(default(:?) (.*)\)$`).FindStringSubmatch(flag.Usage); {
	case stated != nil && stated[1] == "":
		return stated[2], "default"
	case stated != nil:
		return "", "default: " + stated[2]
	case flag.DefValue == "" || flag.DefValue == "[]":
		return "", "not set"
	}
	return flag.DefValue, "default"
}

// Value returns what a setting comes to, as one line of YAML.
func (s *Settings) Value(setting Setting) string {
	set, _ := s.declare.fresh()
	flag, items := set.Lookup(setting.Name), setting.Texts
	if setting.Apply(set) == nil { // as it did when the setting was made
		if list, ok := flag.Value.(pflag.SliceValue); ok && len(items) > 0 {
			items = list.GetSlice()
		}
	}
	node := &yaml.Node{Kind: yaml.SequenceNode, Style: yaml.FlowStyle}
	for _, item := range items {
		node.Content = append(node.Content, scalar(flag, item))
	}
	if !isList(flag) {
		node = node.Content[len(items)-1]
	}
	text, _ := yaml.Marshal(node) // it takes any scalar
	return strings.TrimSpace(string(text))
}

func scalar(flag *pflag.Flag, text string) *yaml.Node {
	if isPath(flag) {
		if absolute, err := resolve("", text); err == nil {
			text = absolute
		}
	}
	node := &yaml.Node{Kind: yaml.ScalarNode, Value: strings.ToValidUTF8(text, "\ufffd")}
	if strings.HasPrefix(flag.Value.Type(), "string") {
		node.Tag = "!!str"
	}
	if strings.Contains(text, "\n") {
		node.Style = yaml.DoubleQuotedStyle
	}
	return node
}
