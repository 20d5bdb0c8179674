package main

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/outrigger-project/outrigger/cmd/outrigger/internal/plain"
	"github.com/outrigger-project/outrigger/cmd/outrigger/internal/settings"
)

// exitError is the exit status of a command that has said all that there is to say.
type exitError int

func (e exitError) Error() string { return fmt.Sprint("exit status ", int(e)) }

// fail says why a command has failed, and returns its exit status. That takes one line,
// unless it is a list of mistakes.
func fail(stderr io.Writer, err error) int {
	if status, ok := errors.AsType[exitError](err); ok {
		return int(status)
	}
	text := err.Error()
	if _, list := errors.AsType[settings.Mistakes](err); !list {
		text = plain.Line(oneLine(text))
	}
	fmt.Fprintln(stderr, "outrigger:", text)
	return 1
}

func oneLine(text string) string {
	return strings.Join(strings.Fields(strings.ReplaceAll(text, "\n", "; ")), " ")
}
