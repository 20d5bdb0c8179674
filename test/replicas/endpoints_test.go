package replicas

import (
	"fmt"
	"strings"
	"testing"

	"github.com/outrigger-project/outrigger/test/internal/harness"
)

func TestEndpoints_FollowTheReplicas(t *testing.T) {
	for name, flags := range map[string][]string{
		"lease":        nil,
		"master-count": {"--endpoint-reconciler-type=master-count", "--apiserver-count=2"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, 1, flags...)
			pair := s.start(2)
			survivor := pair[1].api
			awaitEndpoints(t, survivor, pair...)

			pair[0].Kill()
			pair[0] = s.start(1)[0] // on another port
			awaitEndpoints(t, survivor, pair...)

			harness.Must(t, pair[0].Stop())
			awaitEndpoints(t, survivor, pair[1])
			_, port, _ := strings.Cut(pair[1].address, ":")
			survivor.Resource("v1", "Service", "services", "default").Await("kubernetes", fmt.Sprintf("spec: {ports: [{targetPort: %s}]}", port))

			harness.Must(t, pair[1].Stop())
			s.flags = []string{"--endpoint-reconciler-type=none"} // to see what the last one left
			awaitEndpoints(t, s.start(1)[0].api)
		})
	}
}
