package authn

import (
	"crypto/sha256"
	"encoding/csv"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"unicode"

	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/internal/identity"
	"github.com/outrigger-project/outrigger/internal/textfile"
)

// staticTokens is keyed by each token's SHA-256, so that the time a look-up
// takes says nothing of a token.
type staticTokens map[[sha256.Size]byte]*request.User

func readTokenFile(path string) (staticTokens, error) {
	text, err := textfile.Read(path)
	if _, unreadable := errors.AsType[*fs.PathError](err); unreadable {
		return nil, fmt.Errorf("load token file: %w; give the path of a file that the server can read", err)
	} else if err != nil {
		return nil, fmt.Errorf("load token file: %w", err)
	}
	tokens, err := parseTokens(string(text))
	if err != nil {
		return nil, fmt.Errorf(`load token file %s: %w; write one token per line, as in token,user,uid,"group1,group2"`, path, err)
	}
	return tokens, nil
}

// parseTokens reads kube-apiserver's format. Its errors quote nothing, since in
// a faulty line any column may be the token.
func parseTokens(text string) (staticTokens, error) {
	tokens, firstLine := staticTokens{}, map[string]int{}
	for i, line := range strings.Split(text, "\n") {
		token, user, err := parseTokenLine(strings.TrimSpace(line))
		switch {
		case err != nil:
			return nil, fmt.Errorf("line %d %w", i+1, err)
		case user == nil:
			continue
		case firstLine[token] > 0:
			return nil, fmt.Errorf("line %d repeats the token of line %d", i+1, firstLine[token])
		}
		firstLine[token] = i + 1
		tokens[sha256.Sum256([]byte(token))] = identity.Complete(user)
	}
	return tokens, nil
}

// parseTokenLine returns no user for a line that is empty, a comment or a heading.
func parseTokenLine(line string) (token string, user *request.User, err error) {
	if line == "" || line[0] == '#' {
		return "", nil, nil
	}
	reader := csv.NewReader(strings.NewReader(line))
	reader.TrimLeadingSpace = true
	columns, err := reader.Read()
	if err != nil {
		return "", nil, errors.New("has a stray or missing quote, or a separator that is not a comma")
	}
	for i, column := range columns {
		columns[i] = strings.TrimSpace(column)
	}
	switch names := heading(columns); {
	case !slices.ContainsFunc(columns, isSet):
		return "", nil, nil
	case len(columns) < 3:
		return "", nil, errors.New("has fewer than three columns with commas between them")
	case slices.Equal(heading([]string{columns[0], columns[2]}), []string{"token", "uid"}):
		return "", nil, nil // a heading must not make the word "token" a credential
	case len(names) >= 3: // nor may the users' names become tokens
		return "", nil, errors.New("is a heading with the columns in another order")
	}
	if err := checkColumns(columns); err != nil {
		return "", nil, err
	}
	user = &request.User{Name: columns[1], UID: columns[2]}
	if len(columns) > 3 {
		for group := range strings.SplitSeq(columns[3], ",") {
			if group = strings.TrimSpace(group); group != "" {
				user.Groups = append(user.Groups, group)
			}
		}
	}
	return columns[0], user, nil
}

// heading returns the format's names for those of the columns that hold one.
func heading(columns []string) (names []string) {
	separators := strings.NewReplacer(" ", "", "_", "", "-", "")
	for _, column := range columns {
		switch strings.ToLower(separators.Replace(column)) {
		case "token", "bearertoken", "secret", "password", "key":
			names = append(names, "token")
		case "user", "username", "name":
			names = append(names, "user")
		case "uid", "id", "userid", "useruid":
			names = append(names, "uid")
		case "group", "groups":
			names = append(names, "groups")
		}
	}
	return names
}

// checkColumns refuses a line that would be read otherwise than it was meant.
func checkColumns(columns []string) error {
	switch token := columns[0]; {
	case strings.Count(token, ";") > 1: // the commas were those between its groups
		return errors.New("has a separator that is not a comma")
	case len(columns) > 4 && slices.ContainsFunc(columns[4:], isSet):
		return errors.New("has more than four columns (several groups need quotes around them)")
	case token == "" || columns[1] == "":
		return errors.New("lacks its token or its user")
	case len(token) < shortToken && looksRandom(columns[1]):
		return errors.New("seems to have its user first and its token second")
	case slices.ContainsFunc(columns, func(column string) bool { return strings.HasPrefix(column, "#") || strings.Contains(column, " #") }):
		return errors.New("has a comment at its end, which needs a line of its own")
	case slices.ContainsFunc(columns, func(column string) bool { return strings.IndexAny(column, "'‘“„") == 0 }):
		return errors.New("has quotes other than straight double quotes")
	case strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }):
		return errors.New("has a token with a space or a character outside ASCII")
	case strings.ContainsFunc(strings.Join(columns, ""), func(r rune) bool { return unicode.IsControl(r) || r == '\u200b' || r == '\ufeff' }):
		return errors.New("has an invisible character")
	}
	return nil
}

// shortToken is the length below which a token could as well be a name.
const shortToken = 16

// looksRandom reports whether text is more like a token than like a user's name.
func looksRandom(text string) bool {
	// Names keep their digits together, as in backup-operator-2026.
	numbers := strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsDigit(r) })
	return len(text) >= shortToken && len(numbers) >= 3 && !strings.ContainsAny(text, " .:@")
}

func isSet(column string) bool { return column != "" }
