package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync/atomic"

	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/installers"
)

// routes serves /NAME/ACTION?arg=, /NAME-login and the stream /NAME-echo.
func (p *probe) routes(c *installers.Container) []installers.Route {
	mux := http.NewServeMux()
	mux.HandleFunc("/", p.describe)
	for name, act := range actions(c) {
		mux.HandleFunc("/"+p.Name+"/"+name, func(w http.ResponseWriter, r *http.Request) {
			text, err := act(r.Context(), r.FormValue("arg"))
			if err != nil {
				http.Error(w, err.Error(), http.StatusTeapot)
				return
			}
			fmt.Fprint(w, text)
		})
	}
	return []installers.Route{
		{Path: "/" + p.Name + "/", Handler: mux},
		{Path: "/" + p.Name + "-login", Handler: mux},
		{Path: "/" + p.Name + "-echo", Handler: http.HandlerFunc(echo), LongRunning: true},
	}
}

// describe tells what the process and the request look like from inside, and
// tries to set headers that are not its to set.
func (p *probe) describe(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Security-Policy", "default-src *")
	w.Header().Set("X-Content-Type-Options", "sniff")
	w.Header().Set("Access-Control-Allow-Origin", "*")
	w.Header().Set("Set-Cookie", "session=1")
	request.Warn(r.Context(), "described by "+p.version)
	dir, _ := os.Getwd()
	_ = json.NewEncoder(w).Encode(map[string]any{
		"version": p.version, "uid": os.Getuid(), "env": os.Environ(), "dir": dir, "header": r.Header, "remote": r.RemoteAddr,
	})
}

func actions(c *installers.Container) map[string]func(ctx context.Context, arg string) (string, error) {
	var earlier atomic.Pointer[context.Context]
	var hoard atomic.Pointer[[]byte]
	fetch := func(ctx context.Context, client *installers.Client, path string) (string, error) {
		var reply json.RawMessage
		err := client.Call(ctx, http.MethodGet, path, nil, &reply)
		return string(reply), err
	}
	return map[string]func(context.Context, string) (string, error){
		"read": func(_ context.Context, path string) (string, error) {
			data, err := os.ReadFile(path)
			return string(data), err
		},
		"write": func(_ context.Context, path string) (string, error) {
			return "", os.WriteFile(os.ExpandEnv(path), []byte("written"), 0o600)
		},
		"litter": func(context.Context, string) (string, error) {
			dir := filepath.Join(os.TempDir(), "locked")
			if err := os.MkdirAll(filepath.Join(dir, "inner"), 0o700); err != nil {
				return "", err
			}
			return "", os.Chmod(dir, 0)
		},
		"allocate": func(_ context.Context, mebibytes string) (string, error) {
			n, err := strconv.Atoi(mebibytes)
			hoard.Store(new(bytes.Repeat([]byte{1}, n<<20)))
			return "", err
		},
		"spawn": func(context.Context, string) (string, error) {
			child := exec.Command("sleep", "120")
			child.Stdout, child.Stderr = os.Stdout, os.Stderr
			if err := child.Start(); err != nil {
				return "", err
			}
			return strconv.Itoa(child.Process.Pid), nil
		},
		"exit": func(_ context.Context, words string) (string, error) {
			fmt.Fprintln(os.Stderr, words)
			os.Exit(7)
			return "", nil
		},
		"hang": func(ctx context.Context, _ string) (string, error) {
			<-ctx.Done()
			return "", ctx.Err()
		},
		"log": func(_ context.Context, text string) (string, error) {
			c.Log.Warn("probed", "text", text, "count", 3)
			_, err := fmt.Println("printed", text)
			return "", err
		},
		"as-self": func(ctx context.Context, path string) (string, error) { return fetch(ctx, c.Client, path) },
		"as-caller": func(ctx context.Context, path string) (string, error) {
			earlier.Store(new(context.WithoutCancel(ctx)))
			return fetch(ctx, c.Client.AsCaller(), path)
		},
		"as-earlier-caller": func(_ context.Context, path string) (string, error) {
			return fetch(*earlier.Load(), c.Client.AsCaller(), path)
		},
	}
}

// echo answers each line as it comes, over an upgraded connection if asked.
func echo(w http.ResponseWriter, r *http.Request) {
	control := http.NewResponseController(w)
	if r.Header.Get("Upgrade") != "" {
		if conn, buffered, err := control.Hijack(); err == nil {
			defer conn.Close()
			fmt.Fprint(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: echo\r\n\r\n")
			_, _ = io.Copy(conn, buffered)
		}
		return
	}
	for lines := bufio.NewScanner(r.Body); control.Flush() == nil && lines.Scan(); {
		fmt.Fprintln(w, lines.Text())
	}
}
