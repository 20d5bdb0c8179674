package settings

import (
	"strings"
	"unicode"

	"github.com/spf13/pflag"
)

// Closest returns the flag that a misspelt name most likely means, or "".
func Closest(set *pflag.FlagSet, name string) (best string) {
	name, _, _ = strings.Cut(name, "=")
	typed := letters(name)
	least := 1 + len(typed)/3
	var holders []string
	set.VisitAll(func(flag *pflag.Flag) {
		known := letters(flag.Name)
		if len(typed) > 2*len(known) {
			return
		}
		if d := distance(typed, known); d < least {
			best, least = flag.Name, d
		}
		if len(typed) > 3 && strings.Contains(known, typed) {
			holders = append(holders, flag.Name)
		}
	})
	if best == "" && len(holders) == 1 { // as port is part of secure-port
		return holders[0]
	}
	return best
}

// letters makes one name of --data-dir, data_dir and dataDir.
func letters(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
}

// distance counts the insertions, deletions and replacements that turn a into b.
func distance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			replace := diagonal
			if a[i] != b[j] {
				replace++
			}
			diagonal, row[j+1] = row[j+1], min(replace, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
