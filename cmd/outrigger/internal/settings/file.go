package settings

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"
	"go.yaml.in/yaml/v3"

	"github.com/outrigger-project/outrigger/installers/textfile"
)

// maxKeys keeps the wrong file from giving an error for each of its lines.
const maxKeys = 1000

// Read returns the settings in a file that their flags accept, and what is wrong with
// the rest. It runs no check across them.
func Read(declare Declare, path string) ([]Setting, Mistakes, error) {
	text, err := textfile.ReadYAML(path)
	if err != nil {
		return nil, nil, err
	}
	if len(bytes.TrimSpace(text)) == 0 { // as a failed save leaves it
		return nil, nil, fmt.Errorf("read %s: it is empty, and so taken for unfinished; to set nothing, write {} in it", path)
	}
	f := &file{path: path, lines: map[string]int{}}
	f.flags, _ = declare.fresh()
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	for seen := false; ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return f.settings, f.mistakes, nil
		} else if err != nil {
			return nil, nil, fmt.Errorf("read %s: %w", path, err)
		}
		switch root := document.Content[0]; {
		case root.Tag == "!!null":
			continue
		case seen:
			f.refuse(root, "", "a second document begins; keep only one")
		case root.Kind != yaml.MappingNode:
			return nil, nil, Mistakes{{File: path, Line: root.Line, Text: "this is not a setting; write each as in `data-dir: /var/lib/outrigger`"}}
		case len(root.Content) > 2*maxKeys:
			return nil, nil, fmt.Errorf("read %s: it has more than %d keys; check that this is the right file", path, maxKeys)
		default:
			for pair := range slices.Chunk(root.Content, 2) {
				f.read(pair[0], dealias(pair[1]))
			}
		}
		seen = true
	}
}

type file struct {
	path string
	// flags are given each value, to see whether they take it.
	flags    *pflag.FlagSet
	lines    map[string]int
	settings []Setting
	mistakes Mistakes
}

func (f *file) refuse(at *yaml.Node, name, text string) {
	f.mistakes = append(f.mistakes, Mistake{File: f.path, Line: at.Line, Name: name, Text: text})
}

func (f *file) read(key, value *yaml.Node) {
	name := key.Value
	flag := f.flags.Lookup(name)
	if flag == nil {
		meant, advice := Closest(f.flags, name), "outrigger config lists them all"
		if meant != "" {
			advice = "did you mean " + meant + "?"
		}
		f.refuse(key, meant, fmt.Sprintf("there is no setting %.64q; %s", name, advice))
		return
	}
	if line, repeated := f.lines[name]; repeated {
		f.refuse(key, name, fmt.Sprintf("%s is already set on line %d; keep one of them", name, line))
		return
	}
	f.lines[name] = key.Line

	setting, before := Setting{Name: name, Line: key.Line}, len(f.mistakes)
	items, err := itemsOf(flag, value)
	if err != nil {
		f.refuse(key, name, name+" "+err.Error())
	}
	for _, item := range items {
		text, err := f.argument(flag, item)
		if value.Kind != yaml.ScalarNode && splitsAtCommas(flag) && text != "" { // an item stays one
			text = `"` + strings.ReplaceAll(text, `"`, `""`) + `"`
		}
		if err == nil {
			err = reword(flag, text, flag.Value.Set(text))
		}
		if err != nil {
			f.refuse(item, name, name+" "+err.Error())
		}
		setting.Texts = append(setting.Texts, text)
	}
	if len(f.mistakes) == before {
		f.settings = append(f.settings, setting)
	}
}

// itemsOf returns a node for each argument that value stands for.
func itemsOf(flag *pflag.Flag, value *yaml.Node) (items []*yaml.Node, _ error) {
	switch {
	case value.Kind == yaml.ScalarNode:
		return []*yaml.Node{value}, nil
	case !isList(flag):
		return nil, errors.New("takes a single value, and neither a list nor further keys")
	case value.Kind == yaml.SequenceNode:
		for _, item := range value.Content {
			items = append(items, dealias(item))
		}
		return items, nil
	case !hasMark(flag, pairsAnnotation):
		return nil, errors.New("takes a list, as in [a, b], and no further keys")
	}
	lines := map[string]int{}
	for pair := range slices.Chunk(value.Content, 2) {
		key, item := pair[0].Value, *dealias(pair[1])
		if line, repeated := lines[key]; repeated {
			return nil, fmt.Errorf("has %.64q on lines %d and %d; keep one of them", key, line, pair[0].Line)
		}
		lines[key] = pair[0].Line
		if item.Kind == yaml.ScalarNode && item.Tag != "!!null" {
			item.Value, item.Tag = key+"="+item.Value, "!!str"
		}
		items = append(items, &item)
	}
	return items, nil
}

// argument returns an item as it would be written on the command line.
func (f *file) argument(flag *pflag.Flag, item *yaml.Node) (string, error) {
	text, kind := strings.TrimRight(item.Value, "\n"), flag.Value.Type() // a block after | or > ends in one
	switch {
	case item.Kind != yaml.ScalarNode:
		return "", errors.New("has an item that is not a single value")
	case item.Tag == "!!null":
		return "", errors.New("has no value; give one, or remove the line")
	case kind == "bool":
		var on bool
		if item.Decode(&on) == nil { // also yes, no, on and off
			return strconv.FormatBool(on), nil
		}
	case kind == "string" && item.Tag == "!!bool":
		return "", fmt.Errorf("is %s, but is no switch; give %s", text, describe(flag))
	case strings.Contains(kind, "int") && len(text) > 1 && text[0] == '0':
		return "", fmt.Errorf("is %.64q, which would not be read as decimal; leave out the leading 0", text)
	case strings.Contains(text, "\n") && (isList(flag) || isPath(flag)):
		return "", errors.New("has a line break in its value; write it on one line")
	case isPath(flag) && strings.HasPrefix(text, "~"):
		return "", fmt.Errorf("is %.64q, but only a shell knows ~; write the path out", text)
	case isPath(flag) && strings.HasPrefix(text, "$"):
		return "", fmt.Errorf("is %.64q, but only a shell knows variables; write the path out", text)
	case isPath(flag) && strings.IndexAny(text, "“”„‘’") == 0:
		return "", fmt.Errorf("is %.64q, in the curly quotes of a word processor; remove them", text)
	case isPath(flag):
		return resolve(filepath.Dir(f.path), text)
	}
	return text, nil
}

// reword replaces what the standard library says of text that it cannot parse.
func reword(flag *pflag.Flag, text string, err error) error {
	if err == nil {
		return nil
	}
	advice := err.Error()
	switch kind := flag.Value.Type(); {
	case kind == "bool":
		advice = "give true or false"
	case kind == "duration":
		advice = "give a duration with its unit, such as 30s"
	case errors.Is(err, strconv.ErrRange):
		advice = "give a smaller number"
	case errors.Is(err, strconv.ErrSyntax):
		advice = "give a whole number, in digits alone"
	}
	return fmt.Errorf("is %.64q; %s", text, advice)
}

func describe(flag *pflag.Flag) string {
	_, usage := pflag.UnquoteUsage(flag)
	return usage
}

func dealias(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}
