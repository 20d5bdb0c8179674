#!/bin/sh
# Needs protoc (Debian's protobuf-compiler). The generators are built in a
# temporary folder, so that they stay out of go.mod.
set -eu
tools=$(mktemp -d)
trap 'rm -rf "$tools"' EXIT
GOBIN=$tools go install google.golang.org/protobuf/cmd/protoc-gen-go@v1.36.11
GOBIN=$tools go install google.golang.org/grpc/cmd/protoc-gen-go-grpc@v1.6.0
PATH=$tools:$PATH protoc --proto_path=../../protocol \
	--go_out=paths=source_relative:. --go-grpc_out=paths=source_relative:. plugin_v1.proto
