// Package wire holds what both ends of the plugin protocol must agree on, and
// translates the values that travel in both directions.
package wire

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"

	"github.com/hashicorp/go-plugin"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	"github.com/outrigger-project/outrigger/plugins/internal/pb"
)

// What a plugin process is started with.
const (
	// EnvCookie has the value Cookie when a server has started the process.
	EnvCookie = "OUTRIGGER_PLUGIN"
	Cookie    = "1"
	// EnvAPISocket is the path of the socket on which the server serves its API.
	EnvAPISocket = "OUTRIGGER_API_SOCKET"
	// LifelineFD is a pipe that closes when the server has gone.
	LifelineFD = 3
	// HTTPListenerFD is a listening socket, on which routes and streams arrive.
	HTTPListenerFD = 4
	// ScratchFD is the scratch folder, which the paths in the environment may lead through.
	ScratchFD = 5
)

// The protocol's HTTP headers.
const (
	// HeaderRequest carries a pb.Request to a plugin's HTTP handler.
	HeaderRequest = "Outrigger-Request"
	// HeaderRemoteAddr tells that handler the address of the client.
	HeaderRemoteAddr = "Outrigger-Remote-Addr"
	// HeaderWarning carries one of that handler's warnings back, query-escaped.
	HeaderWarning = "Outrigger-Warning"
	// HeaderAsCaller asks the API to act as the caller whose handle is in HeaderHandle.
	HeaderAsCaller = "Outrigger-As-Caller"
	HeaderHandle   = "Outrigger-Handle"
)

const (
	// Version is the version of the protocol.
	Version = 1
	// MaxMessage bounds a message. The largest is the list of a virtual resource.
	MaxMessage = 64 << 20
	// Window is the flow-control window. Fixing it spares gRPC's bandwidth probes.
	Window = 1 << 20
)

// Handshake returns go-plugin's part of the protocol.
func Handshake() plugin.HandshakeConfig {
	return plugin.HandshakeConfig{ProtocolVersion: Version, MagicCookieKey: EnvCookie, MagicCookieValue: Cookie}
}

// Service is the name of the one entry in Plugins.
const Service = "outrigger"

// Plugins returns the protocol as go-plugin's client wants it.
func Plugins() plugin.PluginSet { return plugin.PluginSet{Service: &service{}} }

type service struct{ plugin.NetRPCUnsupportedPlugin }

func (*service) GRPCServer(*plugin.GRPCBroker, *grpc.Server) error { return errors.ErrUnsupported }

func (*service) GRPCClient(_ context.Context, _ *plugin.GRPCBroker, conn *grpc.ClientConn) (any, error) {
	return pb.NewPluginClient(conn), nil
}

// EncodeRequest returns req as the value of HeaderRequest.
func EncodeRequest(req *pb.Request) (string, error) {
	data, err := proto.Marshal(req)
	return base64.StdEncoding.EncodeToString(data), err
}

// DecodeRequest undoes EncodeRequest.
func DecodeRequest(header string) (*pb.Request, error) {
	req := &pb.Request{}
	data, err := base64.StdEncoding.DecodeString(header)
	if err := errors.Join(err, proto.Unmarshal(data, req)); err != nil {
		return nil, fmt.Errorf("decode %s: %w", HeaderRequest, err)
	}
	return req, nil
}

// Text makes s fit for a protobuf string, which holds only UTF-8.
func Text(s string) string {
	return strings.ToValidUTF8(s, "\uFFFD")
}

// Each returns f of each of the items.
func Each[A, B any](items []A, f func(A) B) []B {
	if len(items) == 0 {
		return nil
	}
	out := make([]B, len(items))
	for i, item := range items {
		out[i] = f(item)
	}
	return out
}
