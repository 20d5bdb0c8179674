# `make run FLAGS=--secure-port=8443` passes flags to the server, and
# `make test TESTFLAGS='-run Watch'` passes them to go test.
DATA_DIR ?= data
WEB = installers/console/web
GOLANGCI_LINT ?= go run github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0

# The race detector needs cgo. Everything else is built without it, as a release
# is, and so is whatever a test builds: the dependencies compile twice, no more.
RACE_TEST = CGO_ENABLED=1 GORACE=atexit_sleep_ms=0 go test -race -exec 'env CGO_ENABLED=0'
export CGO_ENABLED := 0
# gRPC's tracing page runs a template, which makes the linker keep every method: 8 MiB.
# Without paths, the same source gives the same binary in any folder.
BUILD_FLAGS = -tags=grpcnotrace -trimpath
export GOFLAGS := $(shell go env GOFLAGS) $(BUILD_FLAGS)

# Go's cache cannot see into the programs that tests build, which takes long the first time.
# Vetting is lint's job.
TEST_ARGS = -vet=off -count=1 -timeout=30m $(TESTFLAGS)

# Only packages that have tests, or go test would compile kubectl once more.
SUITES = $$(go list -f '{{if or .TestGoFiles .XTestGoFiles}}{{.ImportPath}}{{end}}' ./... | grep -Ev '/test/(clients|dist|faults)')

.PHONY: build run dist api test test-race test-faults soak test-reference test-clients test-dist lint console lint-console bench bench-growth bench-go

# The server refuses plugins that others can write.
build:
	go build -ldflags='-s -w' -o bin/outrigger ./cmd/outrigger
	go build -ldflags='-s -w' -o bin/plugins/netconfig ./examples/netconfig
	chmod -R go-w bin/plugins

run: build
	exec bin/outrigger serve --data-dir '$(DATA_DIR)' --plugin-dir bin/plugins $(FLAGS)

# Needs only Go. It overrides those of the user's settings that would change the bytes.
dist:
	GOFLAGS='$(BUILD_FLAGS) -buildvcs=false' GOWORK=off GOEXPERIMENT= GOFIPS140=off \
		GOOS= GOARCH= GOAMD64=v1 GOARM64=v8.0 GOARM=7 go run ./packaging/release

# Adds what is new to the record in api/, and writes docs/flags.md. See docs/stability.md.
api:
	cd test && go test $(TEST_ARGS) ./compat -run=TestSurface -update

# Needs only Go.
test:
	go test $(TEST_ARGS) ./...
	cd test && go test $(TEST_ARGS) $(SUITES)
	cd test && go test $(TEST_ARGS) ./conformance -server=etcd

# The same with the race detector, in the servers that the suites build too. Go 1.26's
# detector crashes when two threads fire timers of one synctest bubble, hence -cpu=1.
test-race:
	$(RACE_TEST) $(TEST_ARGS) -cpu=1 ./...
	cd test && $(RACE_TEST) $(TEST_ARGS) $(SUITES)
	cd test && $(RACE_TEST) $(TEST_ARGS) ./conformance -server=etcd

# Crashes, power cuts, full and slow disks. Needs Linux, root, FUSE and mkfs.ext4.
test-faults:
	cd test && go test $(TEST_ARGS) ./faults/...

soak:
	cd test && go test $(TEST_ARGS) -timeout=2h ./faults -rounds=200
	cd test && go test $(TEST_ARGS) -timeout=2h ./changes -run=AfterAKill -rounds=200

# Needs kube-apiserver and kube-controller-manager 1.34 on PATH.
test-reference:
	cd test && go test $(TEST_ARGS) ./conformance -server=reference
	cd test && go test $(TEST_ARGS) ./search -run=Cluster -reference

# Needs the clients that .ci/run installs.
test-clients: $(WEB)/node_modules/.package-lock.json
	cd $(WEB) && npm test --silent
	cd test && go test $(TEST_ARGS) ./clients

# Needs Debian, root, and the packages that .ci/run installs. It leaves the machine as it was.
test-dist: dist
	cd test && go test $(TEST_ARGS) ./dist

lint:
	go vet ./...
	cd test && go vet ./...
	$(GOLANGCI_LINT) run ./...
	cd test && $(GOLANGCI_LINT) run ./...

# Rebuilds the console's files, which are committed so that go build needs no Node.js.
console: $(WEB)/node_modules/.package-lock.json
	cd $(WEB) && npm run --silent format && npm run --silent build

# Also fails if the committed files are not those that the source gives.
lint-console: $(WEB)/node_modules/.package-lock.json
	cd $(WEB) && npm run --silent lint

$(WEB)/node_modules/.package-lock.json: $(WEB)/package-lock.json
	cd $(WEB) && npm ci

# Needs Linux, a C compiler, and kube-apiserver 1.34 on PATH. `make bench BENCHFLAGS=-help` lists the flags.
bench:
	@cd test && go run ./bench $(BENCHFLAGS)

bench-growth:
	@cd test && go run ./bench/growth $(BENCHFLAGS)

# One package at a time, so that each has the machine to itself.
bench-go:
	go test -p=1 -run='^$$' -bench=. -benchmem $(TEST_ARGS) ./...
	cd test && go test -p=1 -run='^$$' -bench=. -benchmem $(TEST_ARGS) $(SUITES)
