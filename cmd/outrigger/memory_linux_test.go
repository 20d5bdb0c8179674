package main

import (
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
)

func TestProgramMappings_AreOnlyThoseThatTheFileCanRestore(t *testing.T) {
	entry := func(header, anonymous, swap string) string {
		return header + "\nRss:      64 kB\nAnonymous:     " + anonymous + " kB\nSwap:     " + swap + " kB\nVmFlags: rd mr\n"
	}
	smaps := strings.Join([]string{
		entry("00001000-00002000 r-xp 00000000 fe:00 7    /my bin/outrigger (deleted)", "0", "0"),
		entry("00002000-00003000 r--p 00001000 fe:00 7    /relocated", "4", "0"),
		entry("00003000-00004000 r--p 00002000 fe:00 7    /relocated and swapped", "0", "4"),
		entry("00004000-00005000 r--p 00003000 fe:00 7    /constants", "0", "0"),
		entry("00005000-00006000 rw-p 00004000 fe:00 7    /variables", "0", "0"),
		entry("00006000-00007000 r--s 00000000 fe:00 8    /store.db", "0", "0"),
		entry("00007000-00008000 r--s 00000000 fe:01 7    /another disk", "0", "0"),
		entry("00008000-00009000 r-xp 00000000 00:00 0 ", "0", "0"),
	}, "")
	if got, want := programMappings(smaps, 0x1800), []mapping{{0x1000, 0x2000}, {0x4000, 0x5000}}; !slices.Equal(got, want) {
		t.Errorf("mappings = %x, want %x", got, want)
	}
	if got := programMappings(smaps, 0x8800); got != nil {
		t.Errorf("mappings of a program that was unpacked into memory = %x, want none", got)
	}
}

func TestProgramMappings_FindsThisProgram(t *testing.T) {
	smaps, err := os.ReadFile("/proc/self/smaps")
	if err != nil {
		t.Fatal(err)
	}
	code := reflect.ValueOf(releaseProgram).Pointer()
	if got := programMappings(string(smaps), code); !slices.ContainsFunc(got, func(m mapping) bool { return m.start <= code && code < m.end }) {
		t.Errorf("mappings = %x, want one that holds %x", got, code)
	}
	releaseProgram() // and the test lives on
}
