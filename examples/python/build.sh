#!/bin/sh
# Packs the plugin into one executable file, which is what the server runs:
#
#   examples/python/build.sh bin/plugins/banner
#
# Needs Debian's python3-grpcio, python3-protobuf and protobuf-compiler.
set -eu
output=${1:?give the file to write, such as bin/plugins/banner}
python=${PYTHON:-/usr/bin/python3}
here=$(dirname "$0")
sources=$(mktemp -d)
trap 'rm -rf "$sources"' EXIT

cp "$here"/*.py "$sources"
protoc --proto_path="$here/../../plugins/protocol" --python_out="$sources" plugin_v1.proto
mkdir -p "$(dirname "$output")"
"$python" -m zipapp "$sources" --python "$python" --output "$output"
chmod 755 "$output"
