package e2e

import (
	"errors"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/outrigger-project/outrigger/test/internal/harness"
)

func TestKubectl_ConfiguresAnInterface(t *testing.T) {
	t.Parallel()
	s := start(t, withPlugins(t, harness.Netconfig))
	sample := filepath.Join(harness.Root(), "examples", "netconfig", "lan.yaml")
	file := filepath.Join(s.DataDir, "plugins", "netconfig", "10-lan.network")
	fileHolds := func(want string) {
		t.Helper()
		s.kubectl("wait", "--for=condition=Ready", "interface/lan", "--timeout=80s").Says("condition met")
		if text, err := os.ReadFile(file); err != nil || !strings.Contains(string(text), want) {
			t.Fatalf("%s holds %q (%v), want %q in it", file, text, err, want)
		}
	}

	s.kubectl("apply", "-f", sample).Is("interface.net.example.com/lan created")
	fileHolds("Address=192.0.2.1/24\nAddress=2001:db8::1/64\n")
	s.kubectl("apply", "-f", sample).Is("interface.net.example.com/lan unchanged")

	watch := harness.Background(t, s.Command(harness.Kubectl.Path(t), "get", "interfaces", "-w"))
	watch.AwaitOutput(t, `NAME +ADDRESSES +MTU +READY.*\nlan .*192\.0\.2\.1/24.* 1500 +True`)
	s.kubectl("patch", "interface", "lan", "--type=merge", "-p", `{"spec":{"mtu":9000}}`).OK()
	watch.AwaitOutput(t, ` 9000 +True`)
	fileHolds("MTUBytes=9000")

	bad := harness.File(t, "bad.yaml", s.interfaces().Manifest("wan", `spec: {addresses: [192.0.2.300/24]}`))
	s.kubectl("apply", "-f", bad).Refuses(`spec.addresses\[0\]: Invalid value: "192.0.2.300/24": must be an IP address with a prefix length`)

	s.kubectl("delete", "-f", sample).Says("deleted")
	if _, err := os.Stat(file); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("after the delete, Stat(%s) = %v, want it gone", file, err)
	}
	s.interfaces().List("").Lists()
}

func TestKubectl_ListsTheMachinesLinks(t *testing.T) {
	t.Parallel()
	s := start(t, withPlugins(t, harness.Netconfig))
	links, err := net.Interfaces()
	if err != nil || len(links) == 0 {
		t.Fatalf("net.Interfaces() = %v, %v", links, err)
	}
	table := s.kubectl("get", "links")
	table.Says(`^NAME +STATE +MTU +ADDRESSES.*127\.0\.0\.1/8`)
	for _, link := range links {
		table.Says(`\n` + regexp.QuoteMeta(link.Name) + ` +(Up|Down|NoCarrier) `)
	}
	s.kubectl("get", "link", "absent").Refuses(`NotFound.*"absent" not found`)
	s.cluster("net.example.com/v1", "Link").Delete(links[0].Name).Fails(405, "MethodNotAllowed")
	s.Fetch("/apis/net.example.com/v1").Has(`resources: [..., {name: links, verbs: [get, list]}]`)
}

func TestKubectl_UsesACustomKind(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.kubectl("apply", "-f", "testdata/sensors.yaml").Says("sensors.test.example.com created")
	s.kubectl("apply", "-f", "testdata/door.yaml").Is("sensor.test.example.com/door created")
	s.kubectl("get", "sens").Is("NAME PIN EDGE door 4 rising")
	s.kubectl("explain", "sensor.spec.pin").Says("pin <integer>.*The pin that it is wired to")
	s.kubectl("patch", "sensor", "door", "--type=merge", "-p", `{"spec":{"pin":99}}`).Refuses("spec.pin: Invalid value: 99")
	s.kubectl("apply", "--server-side", "-f", "testdata/door.yaml").Says("serverside-applied")

	// Only a List is validated by kubectl itself, against OpenAPI v2.
	saved := s.kubectl("get", "sensors", "-o", "yaml").OK()
	s.kubectl("apply", "-f", harness.File(t, "saved.yaml", saved)).Says("door")
	s.kubectl("apply", "-f", harness.File(t, "typo.yaml", strings.Replace(saved, "edge: ", "egde: ", 1))).Refuses(`unknown field "egde"`)

	s.kubectl("delete", "-f", "testdata/sensors.yaml").Says("deleted")
	s.namespaced(gadgetV1, "Sensor").Get("door").Is(404)
}

func TestKubectl_IsRefusedWithoutABinding(t *testing.T) {
	t.Parallel()
	s := start(t, withUsers(t))
	as := func(token string, args ...string) harness.Result {
		t.Helper()
		ca := filepath.Join(s.DataDir, "pki", "ca.crt")
		return s.kubectl(append(args, "--kubeconfig", os.DevNull, "--server", s.Config.Host, "--certificate-authority", ca, "--token", token)...)
	}
	as("alice-token", "auth", "whoami").Says(`alice.*\[staff ops system:authenticated\]`)
	as("alice-token", "get", "configmaps").Refuses(`Forbidden.*User "alice" cannot list resource "configmaps"`)
	as("unknown", "get", "configmaps").Refuses("You must be logged in")
	s.configMaps().Via(s.withToken("alice-token")).List("").Fails(403, "Forbidden").HasHeader("Cache-Control", "no-store")
	s.configMaps().Via(s.withToken("unknown")).List("").Fails(401, "Unauthorized").HasHeader("Cache-Control", "no-store")

	s.kubectl("create", "rolebinding", "staff", "--clusterrole=view", "--group=staff").OK()
	as("alice-token", "get", "configmaps").Is("No resources found in default namespace.")
	as("alice-token", "get", "secrets").Refuses("Forbidden")
}
