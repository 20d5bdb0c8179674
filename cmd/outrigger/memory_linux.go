package main

import (
	"fmt"
	"os"
	"reflect"
	"strings"

	"golang.org/x/sys/unix"
)

// releaseProgram unmaps the pages of the executable, most of which were touched only
// by initialisers or by the last burst. They stay in the page cache, from where the
// kernel maps again those that are needed, and takes the others first when it is short.
func releaseProgram() {
	smaps, err := os.ReadFile("/proc/self/smaps")
	if err != nil {
		return // without /proc the pages stay, which does no harm
	}
	for _, m := range programMappings(string(smaps), reflect.ValueOf(releaseProgram).Pointer()) {
		_, _, _ = unix.Syscall(unix.SYS_MADVISE, m.start, m.end-m.start, unix.MADV_DONTNEED) // only advice
	}
}

type mapping struct{ start, end uintptr }

// programMappings returns the mappings of the file that holds the address code, as far
// as they are read-only and equal to the file. A page that the loader or a debugger
// has changed counts as anonymous or as swap, and dropping it would lose the change.
func programMappings(smaps string, code uintptr) []mapping {
	var (
		clean         = map[string][]mapping{}
		program, file string
		current       mapping
		unchanged     bool
	)
	for line := range strings.Lines(smaps) {
		switch key, rest, _ := strings.Cut(line, " "); key {
		case "Anonymous:":
			unchanged = unchanged && strings.TrimSpace(rest) == "0 kB"
		case "Swap:":
			if unchanged && strings.TrimSpace(rest) == "0 kB" {
				clean[file] = append(clean[file], current)
			}
		default:
			if strings.HasSuffix(key, ":") {
				continue
			}
			var mode, offset, device, inode string
			_, err := fmt.Sscanf(line, "%x-%x %s %s %s %s", &current.start, &current.end, &mode, &offset, &device, &inode)
			file, unchanged = device+" "+inode, err == nil && inode != "0" && !strings.Contains(mode, "w")
			if current.start <= code && code < current.end {
				program = file
			}
		}
	}
	return clean[program]
}
