// Package guest is the plugin's end of the protocol. It runs installers,
// describes what they added, and serves the host's calls to their functions.
package guest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"os/signal"
	"path/filepath"
	"runtime/debug"
	"slices"
	"sync"
	"syscall"

	"github.com/hashicorp/go-plugin"
	"google.golang.org/grpc"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/internal/apierr"
	"github.com/outrigger-project/outrigger/internal/identity"
	"github.com/outrigger-project/outrigger/plugins/internal/pb"
	"github.com/outrigger-project/outrigger/plugins/internal/wire"
)

// streamWorkers goroutines are reused for calls, which spares each call the
// growing of a new stack. Further calls get goroutines of their own.
const streamWorkers = 4

// Launched reports whether a server started this process.
func Launched() bool {
	return os.Getenv(wire.EnvCookie) == wire.Cookie
}

// Serve serves the installers until the host kills the process, and exits if the host
// dies. It returns only on a failure.
func Serve(all []installers.APIInstaller) error {
	syscall.CloseOnExec(wire.LifelineFD)
	syscall.CloseOnExec(wire.HTTPListenerFD)
	go func() {
		_, _ = io.Copy(io.Discard, os.NewFile(wire.LifelineFD, "lifeline")) // any end is the end
		os.Exit(1)
	}()
	return serveRPC(&server{installers: all})
}

// serveRPC answers go-plugin's client, and returns only on a failure. It stands in for
// plugin.Serve, which links net/rpc's server: that finds methods by reflection, so
// the linker would have to keep them all, a fifth of the program.
func serveRPC(s *server) error {
	socket := filepath.Join(os.Getenv(plugin.EnvUnixSocketDir), "grpc.sock")
	listener, err := net.Listen("unix", socket)
	if err != nil {
		return err
	}
	signal.Notify(make(chan os.Signal, 1), os.Interrupt) // the host says when to stop; Ignore would pass to children
	rpc := grpc.NewServer(
		grpc.MaxRecvMsgSize(wire.MaxMessage),
		grpc.StaticStreamWindowSize(wire.Window),
		grpc.StaticConnWindowSize(wire.Window),
		grpc.NumStreamWorkers(streamWorkers))
	pb.RegisterPluginServer(rpc, s)
	fmt.Fprintf(os.Stdout, "%d|%d|unix|%s|%s\n", plugin.CoreProtocolVersion, wire.Version, socket, plugin.ProtocolGRPC)
	return rpc.Serve(listener)
}

type server struct {
	pb.UnimplementedPluginServer
	installers []installers.APIInstaller

	// life is held by Install and Stop, and shared by calls, so that cleanups
	// wait for cancelled tasks to end.
	life      sync.RWMutex
	name      string
	functions *functions
	cleanups  []func(context.Context) error
}

func (s *server) Install(ctx context.Context, setup *pb.Setup) (*pb.Description, error) {
	s.life.Lock()
	defer s.life.Unlock()
	slog.SetDefault(newLogger(os.Stderr, setup.Debug))

	client := installers.NewClient(newTransport(os.Getenv(wire.EnvAPISocket)))
	s.name, s.functions = setup.Name, newFunctions()
	description := &pb.Description{Version: buildVersion()}
	for _, installer := range s.installers {
		container := &installers.Container{Client: client, ClientUser: identity.PluginName(setup.Name), Log: slog.Default(), Settings: setup.Settings}
		err := s.guard("InstallAPI", func() error {
			lines, err := installer.InstallAPI(ctx, container)
			if err != nil {
				return err
			}
			description.Summary = append(description.Summary, lines...)
			return s.functions.describe(description, container)
		})
		s.cleanups = append(s.cleanups, container.Cleanups...)
		if errors.Is(err, apierr.ErrSettings) {
			err = fmt.Errorf("%s.yaml: %w", s.name, err)
		}
		if err != nil {
			s.cleanUp(ctx)
			return nil, errors.New(err.Error()) // not ours to be taken for a gRPC status
		}
	}
	return description, s.serveHTTP()
}

func (s *server) Call(ctx context.Context, req *pb.Request) (*pb.Reply, error) {
	s.life.RLock()
	defer s.life.RUnlock()
	ctx = withCaller(ctx, req.Caller)
	reply := &pb.Reply{}
	reply.Error = wire.EncodeError(s.guard(req.Function, func() error {
		call, ok := s.functions.calls[req.Function]
		if !ok {
			return s.unknownFunction(req.Function)
		}
		return call(ctx, req, reply)
	}))
	reply.Warnings = warnings(ctx)
	return reply, nil
}

func (s *server) Watch(req *pb.Request, stream grpc.ServerStreamingServer[pb.Reply]) error {
	s.life.RLock()
	defer s.life.RUnlock()
	var sending sync.Mutex
	send := func(reply *pb.Reply) error {
		sending.Lock()
		defer sending.Unlock()
		return stream.Send(reply)
	}
	err := s.guard(req.Function, func() error {
		watch, ok := s.functions.watches[req.Function]
		if !ok {
			return s.unknownFunction(req.Function)
		}
		return watch(withCaller(stream.Context(), req.Caller), decodeTarget(req.Target), func(e installers.WatchEvent) error {
			object, err := wire.EncodeObject(e.Object)
			if err != nil {
				return err
			}
			return send(&pb.Reply{EventType: string(e.Type), Object: object})
		})
	})
	if err != nil {
		return send(&pb.Reply{Error: wire.EncodeError(err)})
	}
	return nil
}

func (*server) Ping(context.Context, *pb.Empty) (*pb.Empty, error) {
	return &pb.Empty{}, nil
}

func (s *server) Stop(ctx context.Context, _ *pb.Empty) (*pb.Empty, error) {
	s.life.Lock()
	defer s.life.Unlock()
	s.cleanUp(ctx)
	return &pb.Empty{}, nil
}

func (s *server) cleanUp(ctx context.Context) {
	for _, cleanup := range slices.Backward(s.cleanups) {
		if err := s.guard("a cleanup", func() error { return cleanup(ctx) }); err != nil {
			slog.Error("cleanup failed", "err", err)
		}
	}
	s.cleanups = nil
}

// guard turns a panic in the author's code into a 500.
func (s *server) guard(name string, f func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = s.panicked(name, cause)
		}
	}()
	return f()
}

func (s *server) panicked(name string, cause any) error {
	slog.Error("panic", "function", name, "cause", fmt.Sprint(cause), "stack", string(debug.Stack()))
	return apierrors.NewInternalError(fmt.Errorf("a bug in plugin %q: %s panicked: %v", s.name, name, cause))
}

func (s *server) unknownFunction(name string) error {
	return apierrors.NewInternalError(fmt.Errorf("plugin %q has no function %q", s.name, name))
}

func warnings(ctx context.Context) []string {
	if info := request.From(ctx); info != nil {
		return wire.Each(info.Warnings(), wire.Text)
	}
	return nil
}

// newLogger writes the JSON lines that the host turns back into log records.
func newLogger(stderr io.Writer, debug bool) *slog.Logger {
	level := slog.LevelInfo
	if debug {
		level = slog.LevelDebug
	}
	return slog.New(slog.NewJSONHandler(stderr, &slog.HandlerOptions{Level: level}))
}

// buildVersion is what the go command stamped from version control, if anything.
func buildVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return ""
}
