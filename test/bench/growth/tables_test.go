package main

import (
	"testing"

	"github.com/outrigger-project/outrigger/test/bench/internal/report"
)

func TestTables_JudgeEachClaimOnce(t *testing.T) {
	var got tables
	got.staysFlat("Level", report.Seconds, figures{1, 9})
	got.staysFlat("Level", report.Seconds, figures{2, 2.5})
	got.staysFlat("Rising", report.Seconds, figures{2, 2.6})
	got.staysUnder("Small", figures{100, 400}, 400)
	got.staysUnder("Large", figures{500, 100}, 400)
	const want = `| Figure | Usual | Ten times | Ratio | Limit | Holds |
|---|---|---|---|---|---|
| Level | 2.00 s | 2.50 s | 1.25× | 1.25× | yes |
| Rising | 2.00 s | 2.60 s | 1.30× | 1.25× | **no** |
| Small | 100 B | 400 B | 4.00× | 400 B | yes |
| Large | 500 B | 100 B | 0.20× | 400 B | **no** |
`
	if got.markdown() != want {
		t.Errorf("tables =\n%swant\n%s", got.markdown(), want)
	}
}
