package services

import (
	"encoding/binary"
	"fmt"
	"iter"
	"math/rand/v2"
	"net/netip"

	corev1 "k8s.io/api/core/v1"
	netutils "k8s.io/utils/net"
)

// The node ports.
const (
	firstNodePort = 30000
	lastNodePort  = 32767
	// lowNodePorts is the size of their low band.
	lowNodePorts = 86
)

// maxHostBits bounds a network as Kubernetes does, and with it a search.
const maxHostBits = 20

// network is the range of cluster IPs.
type network struct {
	prefix netip.Prefix
	// size counts the usable addresses, and low those of the low band.
	size, low int
}

func newNetwork(prefix netip.Prefix) (network, error) {
	hostBits := prefix.Addr().BitLen() - prefix.Bits()
	if !prefix.IsValid() || prefix.Addr().Is4In6() || hostBits < 2 || hostBits > maxHostBits {
		return network{}, fmt.Errorf("use %s for cluster IPs: the prefix must be from /12 to /30 for IPv4, or from /108 to /126 for IPv6", prefix)
	}
	total := 1 << hostBits
	n := network{prefix: prefix.Masked(), size: total - 1} // less the network's own address
	if prefix.Addr().Is4() {
		n.size-- // and the broadcast address
	}
	n.low = min(max(total/16, 16), 256, n.size)
	return n, nil
}

// at returns the usable address with the index i.
func (n network) at(i int) netip.Addr {
	raw := n.prefix.Addr().AsSlice()
	tail := raw[len(raw)-4:]
	binary.BigEndian.PutUint32(tail, binary.BigEndian.Uint32(tail)+uint32(i)+1)
	addr, _ := netip.AddrFromSlice(raw)
	return addr
}

func (n network) contains(addr netip.Addr) bool {
	return n.at(0).Compare(addr) <= 0 && addr.Compare(n.at(n.size-1)) <= 0
}

func familyOf(addr netip.Addr) corev1.IPFamily {
	if addr.Is4() {
		return corev1.IPv4Protocol
	}
	return corev1.IPv6Protocol
}

// parseAddr accepts what validation does, leading zeros included.
func parseAddr(text string) (netip.Addr, bool) {
	addr, ok := netip.AddrFromSlice(netutils.ParseIPSloppy(text))
	return addr.Unmap(), ok
}

// candidates yields each number from first to last. The low band comes last, to
// leave it for Services that ask for a fixed value. Each band starts at random,
// so that concurrent writes seldom choose the same.
func candidates(first, last, low int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for _, band := range [][2]int{{first + low, last}, {first, first + low - 1}} {
			size := band[1] - band[0] + 1
			start := rand.IntN(max(size, 1))
			for i := range size {
				if !yield(band[0] + (start+i)%size) {
					return
				}
			}
		}
	}
}
