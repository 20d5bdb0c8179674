package peering

import (
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"unicode"

	"github.com/outrigger-project/outrigger/internal/textfile"
)

// joinFile is an invitation: short lines of plain text, which survive being pasted.
type joinFile struct {
	name string
	// address and key are the inviter's.
	address netip.AddrPort
	key     key
	token   string
}

func (f *joinFile) text(inviter string) []byte {
	text := fmt.Appendf(nil, "# An invitation from %s. It works once; keep it secret until then.\n"+
		"# Use it as: outrigger serve --data-dir DIR --join FILE\n", inviter)
	if f.address.Addr().IsLoopback() {
		text = append(text, "# The inviter advertises loopback, so only its own machine can join.\n"...)
	}
	return fmt.Appendf(text, "name: %s\naddress: %s\nkey: %s\ntoken: %s\n", f.name, f.address, f.key, f.token)
}

func readJoinFile(path string) (*joinFile, error) {
	text, err := textfile.Read(path)
	if err != nil {
		return nil, fmt.Errorf("load join file: %w", err)
	}
	f, err := parseJoinFile(string(text))
	if err != nil {
		return nil, fmt.Errorf("join file %s: %w", path, err)
	}
	return f, nil
}

// parseJoinFile never quotes a line that it does not understand, which may be the token.
func parseJoinFile(text string) (*joinFile, error) {
	const remedy = "copy all that `outrigger peer invite` printed"
	f, seen, number := &joinFile{}, map[string]bool{}, 0
	for line := range strings.Lines(text) {
		number++
		// No field holds a space or a quote, so whichever ones a copy has gained can go.
		line = strings.Map(keepVisible, line)
		if strings.LastIndex(line, "address:") > 0 && !strings.HasPrefix(line, "#address:") {
			return nil, fmt.Errorf("line %d: the lines have run together, as from echo without quotes; %s", number, remedy)
		}
		if line, _, _ = strings.Cut(line, "#"); line == "" {
			continue
		}
		field, value, _ := strings.Cut(line, ":")
		field = strings.ToLower(field)
		err := f.set(field, value)
		if seen[field] {
			err = fmt.Errorf("there is a second %s", field)
		}
		if err != nil {
			return nil, fmt.Errorf("line %d: %w; %s", number, err, remedy)
		}
		seen[field] = true
	}
	for _, field := range []string{"name", "address", "key", "token"} {
		if !seen[field] {
			return nil, fmt.Errorf("it has no %s; %s", field, remedy)
		}
	}
	return f, nil
}

func keepVisible(r rune) rune {
	if unicode.In(r, unicode.White_Space, unicode.Cf, unicode.Quotation_Mark) {
		return -1
	}
	return r
}

func (f *joinFile) set(field, value string) (err error) {
	switch field {
	case "name":
		f.name, err = value, CheckName(value)
	case "address":
		f.address, err = parseAddress(value)
	case "key":
		err = f.key.UnmarshalText([]byte(strings.ToUpper(value)))
	case "token":
		f.token = strings.ToUpper(value)
		if len(f.token) < 26 || strings.Trim(f.token, "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567") != "" {
			err = errors.New("the token is cut short or altered")
		}
	default:
		err = errors.New("it does not start with name, address, key or token, and a colon")
	}
	return err
}
