// Package password checks names and passwords against an htpasswd file, at a
// pace that neither a guesser nor a flood can raise.
package password

import (
	"errors"
	"fmt"
	"hash/maphash"
	"log/slog"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"golang.org/x/crypto/bcrypt"

	"github.com/outrigger-project/outrigger/installers/openshift/internal/user"
	"github.com/outrigger-project/outrigger/installers/textfile"
)

const (
	// maxCost takes a second on a fast processor, and each step doubles that.
	maxCost = 14
	// maxFaults bounds the report on a file that is no htpasswd file at all.
	maxFaults = 10
)

// accounts is what the good lines of a file hold.
type accounts struct {
	hashes map[string]string
	// decoys has every hash, for the names that have none.
	decoys []string
}

// Validate returns an error that names the bad lines of the file at path.
func Validate(path string) error {
	text, err := textfile.Read(path)
	if err == nil {
		_, err = parse(path, string(text))
	}
	return err
}

// parse returns the good lines even if there are bad ones. Its errors quote
// nothing, since a bad line may hold a password.
func parse(path, text string) (*accounts, error) {
	found := &accounts{hashes: map[string]string{}}
	firstAt := map[string]int{}
	var faults []error
	number := 0
	for line := range strings.Lines(text) {
		number++
		// Files that were joined have a byte order mark in the middle.
		line = strings.TrimSpace(strings.TrimLeft(line, "\ufeff"))
		if line == "" || line[0] == '#' {
			continue
		}
		name, hash, err := parseLine(line)
		if first, repeated := firstAt[name]; repeated && name != "" {
			delete(found.hashes, name) // one of the two passwords was meant to end
			err = fmt.Errorf("its name is on line %d too; remove one of them", first)
		} else {
			firstAt[name] = number
		}
		if err == nil {
			found.hashes[name], found.decoys = hash, append(found.decoys, hash)
		} else if len(faults) < maxFaults {
			faults = append(faults, fmt.Errorf("%s, line %d: %w", path, number, err))
		}
	}
	return found, errors.Join(faults...)
}

func parseLine(line string) (name, hash string, _ error) {
	name, hash, ok := strings.Cut(line, ":")
	if !ok {
		return "", "", errors.New("it is not NAME:HASH; write it with htpasswd -B")
	}
	name, hash = strings.TrimSpace(name), strings.TrimSpace(hash)
	if faults := user.NameFaults(name); len(faults) > 0 {
		return name, "", errors.New("the name " + faults[0])
	}
	if strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return name, "", errors.New("the name has an invisible character; type it again")
	}
	return name, hash, checkHash(hash)
}

// checkHash is stricter than the bcrypt package, which overlooks what follows a hash.
func checkHash(hash string) error {
	const (
		alphabet = "./ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"
		length   = 53 // of the salt and the digest
	)
	parts := strings.SplitN(hash, "$", 4)
	if len(parts) < 4 || parts[0] != "" || parts[1] != "2a" && parts[1] != "2b" && parts[1] != "2y" {
		return errors.New("the password is not hashed with bcrypt; set it again with htpasswd -B")
	}
	cost, err := strconv.ParseUint(parts[2], 10, 8)
	if err != nil || len(parts[2]) != 2 || len(parts[3]) != length || strings.Trim(parts[3], alphabet) != "" {
		return errors.New("the hash is damaged, or something follows it; set the password again with htpasswd -B")
	}
	if int(cost) < bcrypt.MinCost || cost > maxCost {
		return fmt.Errorf("the bcrypt cost is not from %d to %d; set the password again with htpasswd -B -C 10", bcrypt.MinCost, maxCost)
	}
	return nil
}

// file reads its path for each check, which costs little beside bcrypt. So a change
// is in force at once, and nothing wakes while nobody signs in.
type file struct {
	path string
	log  *slog.Logger
	seed maphash.Seed

	mu       sync.Mutex
	text     string
	accounts *accounts
	// fault is what is wrong with the file now. It has been logged.
	fault string
}

// load returns nil if the file cannot be read.
func (f *file) load() *accounts {
	f.mu.Lock()
	defer f.mu.Unlock()
	text, err := textfile.Read(f.path)
	switch {
	case err != nil:
		f.accounts = nil
		f.report("the htpasswd file cannot be read, so nobody can log in", err)
	case f.accounts == nil || f.text != string(text):
		f.text = string(text)
		f.accounts, err = parse(f.path, f.text)
		f.report("the htpasswd file has bad lines, whose users cannot log in", err)
	}
	return f.accounts
}

func (f *file) report(message string, err error) {
	if err == nil {
		f.fault = ""
	} else if err.Error() != f.fault {
		f.fault = err.Error()
		f.log.Error(message, "error", err)
	}
}

// check takes as long for an unknown name as for a known one.
func (f *file) check(name, password string) error {
	accounts := f.load()
	if accounts == nil {
		return ErrUnavailable
	}
	if len(accounts.decoys) == 0 {
		return ErrWrong
	}
	hash, known := accounts.hashes[name]
	if !known {
		hash = accounts.decoys[maphash.String(f.seed, name)%uint64(len(accounts.decoys))]
	}
	if bcrypt.CompareHashAndPassword([]byte(hash), []byte(password)) != nil || !known || password == "" {
		return ErrWrong
	}
	return nil
}
