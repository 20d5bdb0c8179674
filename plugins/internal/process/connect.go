package process

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/go-plugin"
	"github.com/hashicorp/go-plugin/runner"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/outrigger-project/outrigger/plugins/internal/pb"
	"github.com/outrigger-project/outrigger/plugins/internal/sandbox"
	"github.com/outrigger-project/outrigger/plugins/internal/wire"
)

// exitLag is how long after its connection breaks a dying process may be seen to end.
const exitLag = time.Second

// connect waits for the child's handshake, and makes the first call.
func (p *Process) connect(ctx context.Context, cfg *Config) error {
	var line string
	select {
	case line = <-p.stdout.handshake:
	case <-p.child.Done():
		return p.exit()
	case <-ctx.Done():
		return fmt.Errorf("%w, and printed no handshake; a plugin's main must call plugins.Serve", context.Cause(ctx))
	}
	socket, err := p.socketIn(line)
	if err != nil {
		return fmt.Errorf("read its handshake %.200q: %w", line, err)
	}
	if err := p.attach(ctx, socket); err != nil {
		return p.explain(ctx, err)
	}
	setup := &pb.Setup{Name: cfg.Name, Settings: cfg.Manifest.Settings, Debug: cfg.Log.Enabled(ctx, slog.LevelDebug)}
	if p.Description, err = p.RPC.Install(ctx, setup); err != nil {
		return p.explain(ctx, err)
	}
	return nil
}

// socketIn returns the name of the socket that a handshake announces.
func (p *Process) socketIn(handshake string) (string, error) {
	// The path lies between the fixed fields, and may itself hold a bar.
	rest, ok := strings.CutPrefix(handshake, fmt.Sprintf("%d|%d|", plugin.CoreProtocolVersion, wire.Version))
	if !ok {
		return "", fmt.Errorf("this server speaks version %d of the protocol; use a build of the plugin that does too", wire.Version)
	}
	rest, ok = strings.CutPrefix(rest, "unix|"+p.scratch.Theirs("")+"/")
	name, rest, _ := strings.Cut(rest, "|")
	if !ok || name != filepath.Base(name) || strings.TrimSuffix(rest, "|") != string(plugin.ProtocolGRPC) {
		return "", fmt.Errorf("it must serve grpc on a unix socket in $%s", plugin.EnvUnixSocketDir)
	}
	return name, nil
}

// attach connects go-plugin to the child. It is not left to start the child,
// since it can neither restrict a process nor end one that is frozen.
func (p *Process) attach(ctx context.Context, socket string) error {
	client := plugin.NewClient(&plugin.ClientConfig{
		HandshakeConfig:  wire.Handshake(),
		Plugins:          wire.Plugins(),
		AllowedProtocols: []plugin.Protocol{plugin.ProtocolGRPC},
		Logger:           hclog.NewNullLogger(),
		Reattach: &plugin.ReattachConfig{
			Protocol:        plugin.ProtocolGRPC,
			ProtocolVersion: wire.Version,
			Addr:            &net.UnixAddr{Net: "unix", Name: socket},
			ReattachFunc:    func() (runner.AttachedRunner, error) { return attached{p.child}, nil },
		},
		GRPCDialOptions: []grpc.DialOption{
			grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) { return p.scratch.Dial(ctx, socket) }),
			grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(wire.MaxMessage)),
			grpc.WithStaticStreamWindowSize(wire.Window),
			grpc.WithStaticConnWindowSize(wire.Window),
		},
	})
	p.onExit(client.Kill)
	defer context.AfterFunc(ctx, p.child.Kill)() // go-plugin connects with no deadline
	protocol, err := client.Client()
	if err != nil {
		return err
	}
	service, err := protocol.Dispense(wire.Service)
	p.RPC, _ = service.(pb.PluginClient) // it is one, unless err is set
	return err
}

// explain finds the cause of a failure to reach the child.
func (p *Process) explain(ctx context.Context, err error) error {
	failure, isRPC := status.FromError(err)
	switch code := failure.Code(); {
	case code == codes.DeadlineExceeded:
		<-ctx.Done() // gRPC can notice just before the context does
		fallthrough
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case isRPC && code != codes.Unavailable && code != codes.Canceled:
		return errors.New(failure.Message())
	}
	select {
	case <-p.child.Done():
		return p.exit()
	case <-time.After(exitLag):
		return fmt.Errorf("connect to it: %s", failure.Message())
	}
}

// attached is a child as go-plugin sees it.
type attached struct{ child *sandbox.Process }

func (a attached) ID() string                 { return strconv.Itoa(a.child.PID()) }
func (a attached) Wait(context.Context) error { return a.child.Err() }

func (a attached) Kill(context.Context) error {
	a.child.Kill()
	return nil
}

func (attached) PluginToHost(network, address string) (string, string, error) {
	return network, address, nil
}

func (attached) HostToPlugin(network, address string) (string, string, error) {
	return network, address, nil
}
