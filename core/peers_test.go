package core

import (
	"net/netip"
	"strings"
	"testing"

	"github.com/outrigger-project/outrigger/core/internal/peering"
)

func TestPeerName_DefaultsAreValidOnAnyMachine(t *testing.T) {
	for _, tc := range [][2]string{
		{asName("Shed_2"), "shed-2"},
		{asName("(none)"), "none"},
		{asName(""), "outrigger"},
		{asName("小屋"), "outrigger"},
		{asName(strings.Repeat("a", 62) + "-b"), strings.Repeat("a", 62)},
		{replicaName(netip.MustParseAddrPort("192.0.2.1:6443")), "192-0-2-1-6443"},
		{replicaName(netip.MustParseAddrPort("[::1]:443")), "0000-0000-0000-0000-0000-0000-0000-0001-443"},
	} {
		if err := peering.CheckName(tc[0]); err != nil || tc[0] != tc[1] {
			t.Errorf("got %q (%v), want %q", tc[0], err, tc[1])
		}
	}
}
