package process

import (
	"bytes"
	"fmt"
	"io"
	"log/slog"
	"strings"
	"testing"
)

func newTestOutput() (*Output, *bytes.Buffer) {
	var log bytes.Buffer
	dropTime := func(_ []string, a slog.Attr) slog.Attr {
		if a.Key == slog.TimeKey {
			return slog.Attr{}
		}
		return a
	}
	return NewOutput(slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{ReplaceAttr: dropTime}))), &log
}

func TestOutput_TurnsLinesIntoRecords(t *testing.T) {
	for line, want := range map[string]string{
		`{"time":"x","level":"ERROR","msg":"lost","z":1,"a":[true]}`: "level=ERROR msg=lost z=1 a=[true]\n",
		`{"level":"warning","msg":"a\nb","plugin":"other"}`:          `level=WARN msg="a b" plugin_=other` + "\n",
		`{"level":"DEBUG","msg":"unwanted"}`:                         "",
		`{"no":"message"}`:                                           `level=INFO msg="{\"no\":\"message\"}"` + "\n",
		"{half\x1b\xff\r":                                            "level=INFO msg=\"{half \uFFFD\"\n",
		"  ":                                                         "",
	} {
		output, log := newTestOutput()
		stream := output.stderr()
		for _, b := range []byte(line + "\n") {
			_, _ = stream.Write([]byte{b})
		}
		if log.String() != want {
			t.Errorf("%q is logged as %q, want %q", line, log, want)
		}
	}
}

func TestOutput_BoundsAFlood(t *testing.T) {
	output, log := newTestOutput()
	stream := output.stderr()
	_, _ = io.WriteString(stream, "panic: the first words\n"+strings.Repeat("x", 10*maxLine)+"\n")
	for i := range 10 * logBurst {
		fmt.Fprintln(stream, "frame", i)
	}
	lines, tail := strings.Split(log.String(), "\n"), output.Tail()
	if len(lines) > 5*logBurst || len(lines[1]) > maxLine+100 {
		t.Errorf("logged %d lines, the long one of %d bytes", len(lines), len(lines[1]))
	}
	if len(tail) != tailLines || tail[tailLines-1] != fmt.Sprint("frame ", 10*logBurst-1) || stream.cause() != "panic: the first words" {
		t.Errorf("tail = %q, cause = %q", tail, stream.cause())
	}
}

func TestOutput_FindsTheHandshakeAmongOtherLines(t *testing.T) {
	output, log := newTestOutput()
	stream := output.stdout()
	_, _ = io.WriteString(stream, "hello\n1|1|unix|/a|grpc|\n2|2|2|2\n")
	if got, want := <-stream.handshake+"\n"+log.String(), "1|1|unix|/a|grpc|\nlevel=INFO msg=hello\nlevel=INFO msg=2|2|2|2\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
