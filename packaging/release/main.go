// Release builds the files of a release into the folder dist. Run it with make dist.
//
// Their bytes depend on the source and on Go's version, and on nothing else. That
// is why it packs them itself: dpkg-deb's output varies with its compressor.
package main

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"log"
	"os"
	"path/filepath"
)

const outputDir = "dist"

func main() {
	log.SetFlags(0)
	if err := release(); err != nil {
		log.Fatal(err)
	}
}

func release() error {
	version, err := ownVersion()
	if err != nil {
		return err
	}
	common, err := commonFiles()
	if err != nil {
		return err
	}
	if err := os.RemoveAll(outputDir); err != nil {
		return err
	}
	if err := os.Mkdir(outputDir, 0o755); err != nil {
		return err
	}
	var out output
	for _, p := range platforms() {
		binary, err := p.build()
		if err != nil {
			return err
		}
		if err := out.add(fmt.Sprintf("outrigger_%s_%s", version, p.name), binary, 0o755); err != nil {
			return err
		}
		if p.debian == "" {
			continue
		}
		deb, err := debianPackage(version, p.debian, binary, common)
		if err != nil {
			return fmt.Errorf("pack for %s: %w", p.debian, err)
		}
		if err := out.add(fmt.Sprintf("outrigger_%s_%s.deb", version, p.debian), deb, 0o644); err != nil {
			return err
		}
	}
	// It comes last, so a folder that has it is complete.
	return write("SHA256SUMS", out.sums, 0o644)
}

// output keeps the checksums of what has been written, in the form of sha256sum.
type output struct{ sums []byte }

func (o *output) add(name string, data []byte, mode fs.FileMode) error {
	o.sums = fmt.Appendf(o.sums, "%x  %s\n", sha256.Sum256(data), name)
	return write(name, data, mode)
}

func write(name string, data []byte, mode fs.FileMode) error {
	path := filepath.Join(outputDir, name)
	if err := os.WriteFile(path, data, mode); err != nil {
		return err
	}
	fmt.Println(path)
	return os.Chmod(path, mode) // whatever the umask
}
