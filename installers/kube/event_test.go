package kube

import (
	"testing"
	"testing/synctest"

	gocmp "github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

func TestEvents_ConvertBothWaysWithoutLoss(t *testing.T) {
	const shared = `
metadata: {labels: {a: b}, managedFields: [{manager: m}]}
type: Warning
action: Do
reason: Why
eventTime: "2024-01-02T03:04:05.000006Z"
series: {count: 2, lastObservedTime: "2024-01-02T03:04:07.000008Z"}
related: {name: other}
reportingInstance: i
`
	core := kindOf(t, "v1", "Event").parse([]byte(shared + `
involvedObject: {kind: Secret, name: s}
message: text
reportingComponent: c
source: {component: old, host: h}
firstTimestamp: "2024-01-01T00:00:01Z"
lastTimestamp: "2024-01-01T00:00:02Z"
count: 3`))
	k := kindOf(t, "events.k8s.io/v1", "Event")
	grouped := k.parse([]byte(shared + `
regarding: {kind: Secret, name: s}
note: text
reportingController: c
deprecatedSource: {component: old, host: h}
deprecatedFirstTimestamp: "2024-01-01T00:00:01Z"
deprecatedLastTimestamp: "2024-01-01T00:00:02Z"
deprecatedCount: 3`))

	for _, want := range []*unstructured.Unstructured{core, grouped} {
		got, err := k.Hooks.Convert(t.Context(), []*unstructured.Unstructured{core.DeepCopy(), grouped.DeepCopy()}, want.GetAPIVersion())
		if err != nil {
			t.Fatal(err)
		}
		if diff := gocmp.Diff([]*unstructured.Unstructured{want, want}, got); diff != "" {
			t.Errorf("in %s (-want +got):\n%s", want.GetAPIVersion(), diff)
		}
	}
}

func TestEvents_ShowWhenTheyWereSeen(t *testing.T) {
	// A synctest clock starts at midnight on 2000-01-01.
	const (
		eventTime = `eventTime: "1999-12-31T19:00:00.000000Z"`
		first     = `firstTimestamp: "1999-12-31T23:40:00Z"`
	)
	for name, tc := range map[string]struct{ manifest, first, last string }{
		"never":          {`{}`, "<unknown>", "<unknown>"},
		"once":           {`{` + eventTime + `}`, "5h", "5h"},
		"in a series":    {`{` + eventTime + `, series: {lastObservedTime: "1999-12-31T23:59:55.000000Z"}}`, "5h", "5s"},
		"once, of old":   {`{` + first + `}`, "20m", "20m"},
		"often, of old":  {`{` + first + `, lastTimestamp: "1999-12-31T23:57:30Z"}`, "20m", "2m30s"},
		"in both styles": {`{` + first + `, ` + eventTime + `}`, "20m", "20m"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				k := kindOf(t, "v1", "Event")
				obj := k.parse([]byte(tc.manifest))
				if first, last := k.cell(obj, "First Seen"), k.cell(obj, "Last Seen"); first != tc.first || last != tc.last {
					t.Errorf("seen first %s and last %s ago, want %s and %s", first, last, tc.first, tc.last)
				}
			})
		})
	}
}
