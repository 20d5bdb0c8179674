"""As much of the plugin protocol as a stored kind needs. See docs/plugin-protocol.md."""

import os
import sys
import traceback
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import NoReturn, TypeVar

import grpc
from google.protobuf.message import Message

import plugin_v1_pb2 as pb

LIFELINE = 3
# More than the calls that are likely at once, since a ping must find a free one.
WORKERS = 32

Function = Callable[[pb.Request], pb.Reply]
In = TypeVar("In", bound=Message)


def method(takes: type[In], answer: Callable[[In], Message]) -> grpc.RpcMethodHandler:
    return grpc.unary_unary_rpc_method_handler(
        lambda request, _context: answer(request), takes.FromString, lambda reply: reply.SerializeToString()
    )


def serve(description: pb.Description, functions: Mapping[str, Function]) -> NoReturn:
    """Serves the functions, by the names in description, for the rest of the process' life."""
    if os.environ.get("OUTRIGGER_PLUGIN") != "1":
        sys.exit("This is an Outrigger plugin. Put it in the folder that --plugin-dir names.")

    def call(request: pb.Request) -> pb.Reply:
        try:
            return functions[request.function](request)
        except Exception as error:  # It fails this call alone.
            traceback.print_exc()
            return pb.Reply(error=pb.Error(message=str(error)))

    methods = {
        "Install": method(pb.Setup, lambda _: description),
        "Call": method(pb.Request, call),
        "Ping": method(pb.Empty, lambda _: pb.Empty()),
        "Stop": method(pb.Empty, lambda _: pb.Empty()),
    }
    server = grpc.server(
        ThreadPoolExecutor(WORKERS),
        [grpc.method_handlers_generic_handler("outrigger.plugin.v1.Plugin", methods)],
        options=[("grpc.max_receive_message_length", 64 << 20)],
    )
    socket = os.path.join(os.environ["PLUGIN_UNIX_SOCKET_DIR"], "grpc.sock")
    server.add_insecure_port("unix:" + socket)
    server.start()
    print(f"1|1|unix|{socket}|grpc", flush=True)

    os.read(LIFELINE, 1)  # Returns when the server has gone.
    os._exit(1)
