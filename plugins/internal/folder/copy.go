package folder

import (
	"crypto/sha256"
	"debug/elf"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/outrigger-project/outrigger/internal/atomicfile"
)

// Copies is a private folder that holds one plugin's executables by checksum.
// Only these are run. So what was checked is what runs, and the last good
// version is still at hand when its file has been overwritten.
type Copies string

// Path returns where the copy with that checksum lies, in a folder of its own.
func (c Copies) Path(sum string) string {
	return filepath.Join(string(c), sum, filepath.Base(string(c)))
}

// Intact reports whether the copy with that checksum is there, and undamaged.
func (c Copies) Intact(sum string) bool {
	actual, err := Checksum(c.Path(sum))
	return err == nil && actual == sum
}

// Checksum returns the SHA-256 of a file, in hex.
func Checksum(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	return checksum(file)
}

// Prune removes every copy but those with the given checksums.
func (c Copies) Prune(keep ...string) error {
	entries, err := os.ReadDir(string(c))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		if entry.IsDir() && !slices.Contains(keep, entry.Name()) {
			err = errors.Join(err, os.RemoveAll(filepath.Join(string(c), entry.Name())))
		}
	}
	return err
}

// Copy checks a plugin's executable, against pin too if that is set, and makes
// sure that copies has it. It returns the checksum.
func (f Folder) Copy(name, pin string, copies Copies) (string, error) {
	path := f.path(name)
	file, info, err := open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	if info.Mode()&0o111 == 0 {
		return "", fmt.Errorf("%s is not executable; run chmod +x on it", path)
	}
	if isCutShort(file, info.Size()) {
		return "", fmt.Errorf("%s ends early, after %d bytes; copy it again", path, info.Size())
	}
	if err := checkScript(file); err != nil {
		return "", fmt.Errorf("%s %w", path, err)
	}
	sum, err := checksum(file)
	if err != nil {
		return "", err
	}
	if pin != "" && sum != pin {
		return "", fmt.Errorf("%s has the SHA-256 %s, but %s.yaml pins %s; replace the file or the pin", path, sum, name, pin)
	}
	if !copies.Intact(sum) {
		if err := copyTo(copies.Path(sum), io.NewSectionReader(file, 0, info.Size()), sum); err != nil {
			return "", fmt.Errorf("copy %s: %w", path, err)
		}
	}
	if now, err := file.Stat(); err != nil || stampOf(now) != stampOf(info) {
		return "", fmt.Errorf("wait for %s: %w", path, ErrUnfinished)
	}
	return sum, nil
}

func copyTo(path string, source io.Reader, sum string) error {
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	temp, err := os.CreateTemp(dir, ".copy")
	if err != nil {
		return err
	}
	defer os.Remove(temp.Name())
	copied, err := checksum(io.TeeReader(source, temp))
	if err == nil && copied != sum {
		err = ErrUnfinished
	}
	// The plugin's user is handed this folder, and cannot reach those above it.
	if err := errors.Join(err, os.Chmod(dir, 0o755), temp.Chmod(0o555), temp.Sync(), temp.Close()); err != nil {
		return err
	}
	return atomicfile.Rename(temp.Name(), path)
}

func checksum(r io.Reader) (string, error) {
	hash := sha256.New()
	_, err := io.Copy(hash, r)
	return hex.EncodeToString(hash.Sum(nil)), err
}

// checkScript recognizes a #! line that an editor has spoilt. The kernel would
// only say that there is no such interpreter, or no such format.
func checkScript(file io.ReaderAt) error {
	head := make([]byte, 512)
	n, _ := file.ReadAt(head, 0) // a script may be shorter
	line, _, _ := strings.Cut(string(head[:n]), "\n")
	switch {
	case strings.HasPrefix(line, "\uFEFF#!"):
		return errors.New("starts with a byte order mark, which hides its #! line; save it as UTF-8 without one, and with LF line ends")
	case strings.HasPrefix(line, "#!") && strings.Contains(line, "\r"):
		return errors.New("has Windows line ends (CRLF), which spoil its #! line; save it with LF line ends")
	}
	return nil
}

// isCutShort recognizes an empty file, and an ELF file that lacks its end. The
// kernel would run the latter until it touched a missing page.
func isCutShort(file io.ReaderAt, size int64) bool {
	var magic [len(elf.ELFMAG)]byte
	if _, err := file.ReadAt(magic[:], 0); err != nil {
		return true
	}
	if string(magic[:]) != elf.ELFMAG {
		return false
	}
	program, err := elf.NewFile(file)
	if err != nil {
		return true
	}
	var end uint64
	for _, segment := range program.Progs {
		end = max(end, segment.Off+segment.Filesz)
	}
	for _, section := range program.Sections {
		if section.Type != elf.SHT_NOBITS {
			end = max(end, section.Offset+section.FileSize)
		}
	}
	return end > uint64(size)
}
