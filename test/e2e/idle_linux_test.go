package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/outrigger-project/outrigger/test/internal/wire"
)

func TestIdle_GivesBackWhatTheStartTook(t *testing.T) {
	t.Parallel()
	s := start(t)
	wire.Eventually(t, func() error {
		status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.PID()))
		if err != nil {
			return err
		}
		kB := func(field string) (n int) {
			_, value, _ := strings.Cut(string(status), field+":")
			if _, err := fmt.Sscan(value, &n); err != nil {
				t.Fatalf("read %s: %v", field, err)
			}
			return n
		}
		if peak, now := kB("VmHWM"), kB("VmRSS"); peak-now < 12<<10 {
			return fmt.Errorf("%d kB are resident, of %d at the peak", now, peak)
		}
		return nil
	})
	s.configMaps().Add("a", "")
}
