package main

import (
	"strings"
	"testing"
)

func TestTable_JudgesAgainstTheBestPeer(t *testing.T) {
	const absent = -1
	for name, tc := range map[string]struct {
		row    rowID
		values [4]float64 // Outrigger, etcd, kine and the floor
		want   string
	}{
		"met on the mark":       {firstStart, [4]float64{0.125, 3, 2.5, 0.01}, "125 ms | 3.00 s | 2.50 s | 10.0 ms | 20.0× | 20× | yes"},
		"missed":                {getTime, [4]float64{200e-6, 1e-3, 2e-3, 65e-6}, "200 µs | 1.00 ms | 2.00 ms | 65.0 µs | 5.00× | 8× | **no**"},
		"half as much again":    {updateWrites, [4]float64{60 << 10, 40 << 10, 48 << 10, absent}, "60.0 KiB | 40.0 KiB | 48.0 KiB | 0.67× | 0.67× | yes"},
		"nothing has no ratio":  {idleWrites, [4]float64{0, 1010 << 20, absent, absent}, "0 B/day | 1,010 MiB/day |  | none | yes"},
		"a limit needs no peer": {binarySize, [4]float64{51 << 20, absent, absent, 6 << 20}, "51.0 MiB | 6.00 MiB |  | 50 MiB | **no**"},
		"a ratio needs one":     {labelTime, [4]float64{1e-3, absent, absent, 1}, "1.00 ms | 1.00 s |  | 3× | "},
		"and Outrigger":         {labelTime, [4]float64{absent, 1, absent, absent}, "1.00 s |  | 3× | "},
	} {
		t.Run(name, func(t *testing.T) {
			var columns []column
			for i, c := range contenders(nil) {
				if tc.values[i] != absent {
					columns = append(columns, column{contender: c, results: results{tc.row: {value: tc.values[i]}}})
				}
			}
			if got := table(columns, sizes{}); strings.Count(got, "\n") != 3 || !strings.HasSuffix(got, " | "+tc.want+" |\n") {
				t.Errorf("table =\n%swant one row, which ends in %s", got, tc.want)
			}
		})
	}
}
