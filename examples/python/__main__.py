"""Banner is a plugin that keeps a text file for each Banner object."""

import json
import sys
from pathlib import Path
from typing import TypedDict

import plugin_v1_pb2 as pb
from serve import serve

WIDTH = 72

SCHEMA = {
    "type": "object",
    "required": ["spec"],
    "properties": {
        "spec": {
            "type": "object",
            "required": ["text"],
            "properties": {"text": {"type": "string", "description": "What to show."}},
        },
        "status": {"type": "object", "x-kubernetes-preserve-unknown-fields": True},
    },
}


class Metadata(TypedDict):
    name: str


class Spec(TypedDict):
    text: str


class Status(TypedDict, total=False):
    file: str


class Banner(TypedDict):
    metadata: Metadata
    spec: Spec
    status: Status


def file_of(banner: Banner) -> Path:
    """The working directory is the plugin's own, and outlasts its process."""
    return Path(banner["metadata"]["name"] + ".txt")


def validate(request: pb.Request) -> pb.Reply:
    banner: Banner = json.loads(request.object)
    if all(len(line) <= WIDTH for line in banner["spec"]["text"].splitlines()):
        return pb.Reply()
    problem = pb.FieldError(field="spec.text", detail=f"no line may be longer than {WIDTH} characters")
    return pb.Reply(error=pb.Error(fields=[problem]))


def reconcile(request: pb.Request) -> pb.Reply:
    banner: Banner = json.loads(request.object)
    file = file_of(banner)
    file.write_text(banner["spec"]["text"] + "\n", encoding="utf-8")
    print(json.dumps({"level": "INFO", "msg": "banner written", "file": file.name}), file=sys.stderr)
    banner.setdefault("status", {})["file"] = file.name
    return pb.Reply(object=json.dumps(banner).encode())


def finalize(request: pb.Request) -> pb.Reply:
    file_of(json.loads(request.object)).unlink(missing_ok=True)
    return pb.Reply()


BANNERS = pb.Resource(
    group="motd.example.com",
    kind="Banner",
    plural="banners",
    versions=[
        pb.Version(
            name="v1",
            format=pb.Format(schema=json.dumps(SCHEMA).encode()),
            status=True,
            columns=[pb.Column(name="Text", type="string", json_path=".spec.text")],
        )
    ],
    hooks=pb.Hooks(validate="validate", reconcile="reconcile", finalize="finalize"),
)

serve(
    pb.Description(version="1.0", summary=["Banner at /apis/motd.example.com/v1/banners"], resources=[BANNERS]),
    {"validate": validate, "reconcile": reconcile, "finalize": finalize},
)
