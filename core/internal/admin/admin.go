// Package admin is DIR/admin.sock, the way in which commands reach a running server
// on its own machine. It asks for no credential: whoever can open the socket can
// read the server's keys anyway. What is served here has no route on the network.
package admin

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

const (
	socketName = "admin.sock"
	maxMessage = 4 << 20
)

// ErrNotRunning is in the error of a call to a data directory that has no server.
var ErrNotRunning = errors.New("no server is running")

// Command ties the two ends of one call together. Its value is its name.
type Command[In, Out any] string

// Serve has s answer the command. The caller gets the text of an error.
func (c Command[In, Out]) Serve(s *Server, do func(context.Context, In) (Out, error)) {
	handle(s, string(c), func(w http.ResponseWriter, r *http.Request, in In) error {
		out, err := do(r.Context(), in)
		if err == nil {
			_ = json.NewEncoder(w).Encode(out) // fails only when the caller has gone
		}
		return err
	})
}

func handle[In any](s *Server, command string, answer func(http.ResponseWriter, *http.Request, In) error) {
	s.commands.HandleFunc("POST /"+command, func(w http.ResponseWriter, r *http.Request) {
		var in In
		decoder := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxMessage))
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(&in); err != nil {
			http.Error(w, fmt.Sprintf("the server cannot read the command: %v; %s", err, useSameVersion), http.StatusBadRequest)
		} else if err := answer(w, r, in); err != nil {
			http.Error(w, err.Error(), http.StatusUnprocessableEntity)
		}
	})
}

const useSameVersion = "use the same version of outrigger as it runs"

// Call has the server that runs on dataDir carry out the command.
func (c Command[In, Out]) Call(ctx context.Context, dataDir string, in In) (out Out, err error) {
	err = call(ctx, dataDir, string(c), in, func(answer io.Reader) error {
		if err := json.NewDecoder(io.LimitReader(answer, maxMessage)).Decode(&out); err != nil {
			return fmt.Errorf("read the server's answer: %w", err)
		}
		return nil
	})
	return out, err
}

func call[In any](ctx context.Context, dataDir, command string, in In, read func(io.Reader) error) error {
	body, err := json.Marshal(in)
	if err != nil {
		return err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://outrigger/"+command, bytes.NewReader(body))
	if err != nil {
		return err
	}
	conn, err := dial(ctx, dataDir)
	if err != nil {
		return err
	}
	defer conn.Close()
	once := &http.Transport{DisableKeepAlives: true, DialContext: func(context.Context, string, string) (net.Conn, error) { return conn, nil }}
	resp, err := once.RoundTrip(req)
	if err != nil {
		return fmt.Errorf("the server on %s did not answer: %w; see its log", dataDir, err)
	}
	defer resp.Body.Close()
	switch resp.StatusCode {
	case http.StatusOK:
		return read(resp.Body)
	case http.StatusNotFound:
		return fmt.Errorf("the server does not know the command %s; %s", command, useSameVersion)
	}
	if body, err = io.ReadAll(io.LimitReader(resp.Body, maxMessage)); err != nil {
		return fmt.Errorf("read the server's answer: %w", err)
	}
	return errors.New(strings.TrimSpace(string(body)))
}

func dial(ctx context.Context, dataDir string) (conn net.Conn, err error) {
	err = withShortPath(dataDir, func(path string) (err error) {
		conn, err = new(net.Dialer).DialContext(ctx, "unix", path)
		return err
	})
	switch {
	case errors.Is(err, fs.ErrPermission):
		return nil, fmt.Errorf("this user may not open %s; run the command as the server's user", filepath.Join(dataDir, socketName))
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOTDIR), errors.Is(err, syscall.ECONNREFUSED):
		return nil, fmt.Errorf("%w on the data directory %s; check the path, or start one with outrigger serve", ErrNotRunning, dataDir)
	}
	return conn, err
}

// withShortPath calls use with a path to the socket in dir that fits in a socket's
// address, which has room for about a hundred bytes.
func withShortPath(dir string, use func(path string) error) error {
	dir, err := filepath.Abs(dir) // a leading @ would mean a socket with no file, and no permissions
	if err != nil {
		return err
	}
	if path := filepath.Join(dir, socketName); len(path) < len(syscall.RawSockaddrUnix{}.Path) {
		return use(path)
	}
	folder, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer folder.Close()
	if alias := fmt.Sprint("/proc/self/fd/", folder.Fd()); isDir(alias) {
		return use(filepath.Join(alias, socketName))
	}
	return throughLink(dir, use)
}

// throughLink is withShortPath for a system without /proc.
func throughLink(dir string, use func(path string) error) error {
	temp, err := os.MkdirTemp("/tmp", "outrigger") // TMPDIR may be long itself
	if err != nil {
		return err
	}
	defer os.RemoveAll(temp)
	alias := filepath.Join(temp, "dir")
	if err := os.Symlink(dir, alias); err != nil {
		return err
	}
	return use(filepath.Join(alias, socketName))
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
