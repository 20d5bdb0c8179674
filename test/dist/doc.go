// Package dist tests Outrigger as its users get it: the files that make dist
// builds, a clone of the repository, and the module that go get fetches from that.
//
// Run it with make test-dist. It needs Debian, root, and qemu-user.
package dist
