// Package yamltext prepares a YAML file that somebody typed, and says where it goes wrong.
package yamltext

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"sort"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// FromJSON returns JSON as YAML with the same lines, and other text as it is. Values
// that each start a line, as jq prints them, become documents.
func FromJSON(text []byte) []byte {
	var converted []byte
	for decoder := json.NewDecoder(bytes.NewReader(text)); ; {
		start := decoder.InputOffset()
		if err := decoder.Decode(new(json.RawMessage)); errors.Is(err, io.EOF) {
			return append(converted, text[start:]...)
		} else if err != nil {
			return text
		}
		value := text[start:decoder.InputOffset()]
		if start > 0 {
			space := value[:len(value)-len(bytes.TrimSpace(value))]
			lines := bytes.LastIndexByte(space, '\n') + 1
			if lines == 0 || value[len(space)] != '{' {
				return text
			}
			converted, value = append(append(converted, space[:lines]...), "--- "...), value[lines:]
		}
		converted = append(converted, requote(value)...)
	}
}

// requote is needed since the library does not know all of JSON's escapes, such as \/ and surrogate pairs.
func requote(text []byte) []byte {
	if !bytes.ContainsRune(text, '\\') {
		return text
	}
	return regexp.MustCompile(`"([^"\\]|\\.)*"`).ReplaceAllFunc(text, func(quoted []byte) []byte {
		var value string
		_ = json.Unmarshal(quoted, &value) // the whole is valid
		return strconv.AppendQuote(nil, value)
	})
}

// Check returns the syntax error in text, if any, at the first line that brings it
// about. The library names no line, the one before, or where the block began.
func Check(text []byte) error {
	lines := slices.Collect(bytes.Lines(text))
	problem := syntaxProblem(lines)
	if problem == "" {
		return nil
	}
	i := sort.Search(len(lines)-1, func(i int) bool { return syntaxProblem(lines[:i+1]) == problem })
	if strings.HasPrefix(problem, "line ") {
		_, problem, _ = strings.Cut(problem, ": ")
	}
	// Some faults show only a line or two later.
	for at := max(i-2, 0); at <= i; at++ {
		if cause := commonFault(lines[at]); cause != "" {
			return fmt.Errorf("line %d: %s", at+1, cause)
		}
	}
	if bytes.HasPrefix(bytes.TrimLeft(lines[i], " "), []byte("\t")) {
		return fmt.Errorf("line %d: %s; indent with spaces, not tabs", i+1, problem)
	}
	return fmt.Errorf("line %d: %s%s", i+1, problem, advice(lines, i))
}

// advice guesses at the slip of the hand behind a syntax error in lines[i]. It quotes
// nothing, since a line may hold a secret.
func advice(lines [][]byte, i int) string {
	for at := max(i-1, 0); at <= i; at++ {
		if regexp.MustCompile(`^ *[\w-]+:[^\s:][^:]*$`).Match(lines[at]) {
			return fmt.Sprintf("; put a space after the colon on line %d", at+1)
		}
	}
	if regexp.MustCompile(`^[ -]*[\w.-]+: +([*@%]|\[?::|[^"'\[{#\s][^#]*:(\s|$))`).Match(lines[i]) {
		return "; put the value in quotes"
	}
	entry := regexp.MustCompile(`^( *)[\w.-]+: +[^\s#|>]`)
	if before, here := entry.FindSubmatch(lines[max(i-1, 0)]), entry.FindSubmatch(lines[i]); before != nil && here != nil && len(here[1]) > len(before[1]) {
		return "; indent it no further than the line before"
	}
	return ""
}

// commonFault knows what pasting leaves behind, for which the library has no helpful words.
func commonFault(line []byte) string {
	switch line = bytes.TrimLeft(line, " \t"); {
	case bytes.HasPrefix(line, []byte("\u00a0")), bytes.Contains(line, []byte(":\u00a0")):
		return "it has a no-break space, as text from a web page may; type its spaces again"
	case bytes.HasPrefix(line, []byte("```")):
		return "``` is Markdown; remove the line"
	case bytes.HasPrefix(line, []byte("//")):
		return "a comment starts with #, not //"
	}
	return ""
}

// syntaxProblem returns what the library has against lines, if anything.
func syntaxProblem(lines [][]byte) string {
	// It takes its first line for no position at all, so that one is left blank.
	decoder := yaml.NewDecoder(io.MultiReader(strings.NewReader("\n"), bytes.NewReader(bytes.Join(lines, nil))))
	for {
		if err := decoder.Decode(new(yaml.Node)); errors.Is(err, io.EOF) {
			return ""
		} else if err != nil {
			return Reword(err).Error()
		}
	}
}

// Reword makes one of the library's errors read like ours.
func Reword(err error) error {
	if several, ok := errors.AsType[*yaml.TypeError](err); ok {
		return errors.New(several.Errors[0])
	}
	return errors.New(strings.TrimPrefix(err.Error(), "yaml: "))
}
