// Package server builds and runs the servers that are compared, on loopback.
package server

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/outrigger-project/outrigger/test/bench/internal/client"
	"github.com/outrigger-project/outrigger/test/bench/internal/usage"
)

// The users that every server knows. Only Admin is in system:masters: User has what RBAC grants.
const (
	Admin = "admin"
	User  = "bench"
)

// A Recipe says how to run one kind of server.
type Recipe struct {
	// Programs are the executables that it consists of.
	Programs []string
	// Bare means that it knows nothing of Kubernetes.
	Bare bool
	// Env is all of its environment: an inherited GOGC or ETCD_NAME would change what is measured.
	Env []string

	// caFile is what clients trust, within the server's folder.
	caFile string
	// commands returns one for each program. Each but the last is a store, which must listen before the next starts.
	commands func(ports) [][]string
}

// With gives the API server more flags.
func (r Recipe) With(flags ...string) Recipe {
	plain := r.commands
	r.commands = func(p ports) [][]string {
		commands := plain(p)
		commands[len(commands)-1] = append(commands[len(commands)-1], flags...)
		return commands
	}
	return r
}

// Server is an installation of a recipe: a folder and ports, and at times processes.
type Server struct {
	Recipe
	// Dir is its working directory, which holds all its files.
	Dir string

	ports     ports
	tokens    map[string]string
	processes []*process
	clients   []*client.Client
}

// New prepares a server in a new folder below dir. The caller removes it.
func New(recipe Recipe, dir string) (*Server, error) {
	dir, err := os.MkdirTemp(dir, "server")
	if err != nil {
		return nil, err
	}
	s := &Server{Recipe: recipe, Dir: dir, tokens: map[string]string{Admin: rand.Text(), User: rand.Text()}}
	s.ports, err = reservePorts()
	if err := errors.Join(err, writeCredentials(dir, s.tokens)); err != nil {
		s.Remove()
		return nil, err
	}
	return s, nil
}

// Start runs the server, and returns how long it took until user was served path.
func (s *Server) Start(ctx context.Context, user, path string) (time.Duration, error) {
	start := time.Now()
	for i, args := range s.commands(s.ports) {
		if i > 0 {
			// A client of gRPC that is refused waits a second, which would count against the peer.
			if err := s.await(ctx, s.storeListens); err != nil {
				return 0, err
			}
		}
		p, err := spawn(s.Dir, s.Programs[i], args, s.Env)
		if err != nil {
			return 0, err
		}
		s.processes = append(s.processes, p)
	}
	var c *client.Client
	if err := s.await(ctx, func() (err error) { c, err = s.Dial(ctx, user); return err }); err != nil {
		return 0, err
	}
	defer c.Close()
	err := s.await(ctx, func() error { _, err := c.Get(ctx, path); return err })
	return time.Since(start), err
}

func (s *Server) storeListens() error {
	conn, err := net.Dial("tcp", net.JoinHostPort(loopback, s.ports.store))
	if err != nil {
		return err
	}
	return conn.Close()
}

func (s *Server) await(ctx context.Context, try func() error) error {
	return client.Await(ctx, func() error {
		if err := s.Died(); err != nil {
			return fmt.Errorf("%w: %w", client.ErrHopeless, err)
		}
		return try()
	})
}

// Died returns the last words of the processes that have ended by themselves, if any have.
func (s *Server) Died() (err error) {
	for _, p := range s.processes {
		err = errors.Join(err, p.died())
	}
	return err
}

// Dial opens a connection, which lasts at most until the server is killed.
func (s *Server) Dial(ctx context.Context, user string) (*client.Client, error) {
	c, err := client.Dial(ctx, net.JoinHostPort(loopback, s.ports.api), filepath.Join(s.Dir, s.caFile), s.tokens[user])
	if err == nil {
		s.clients = append(s.clients, c)
	}
	return c, err
}

// Processes returns those that Start ran.
func (s *Server) Processes() (ids usage.Processes) {
	for _, p := range s.processes {
		ids = append(ids, p.cmd.Process.Pid)
	}
	return ids
}

// Kill ends the server as a crash would. It can be started again.
func (s *Server) Kill() {
	for _, p := range slices.Backward(s.processes) {
		p.kill()
	}
	for _, c := range s.clients {
		c.Close()
	}
	s.processes, s.clients = nil, nil
}

// Remove kills the server and deletes its files.
func (s *Server) Remove() {
	s.Kill()
	s.ports.release()
	_ = os.RemoveAll(s.Dir) // what is left lies in a scratch folder
}
