package peering

import (
	"bytes"
	"cmp"
	"fmt"
	"net/netip"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

// entry is what a site knows of one server that has joined it. Entries pass from
// member to member, so each part is signed by the one who may say it.
type entry struct {
	Key  key    `json:"key"`
	Name string `json:"name"`
	// Sponsor invited the server, and signed Admission. The founder has neither.
	Sponsor   key    `json:"sponsor,omitzero"`
	Admission []byte `json:"admission,omitempty"`
	Card      card   `json:"card"`

	// Removed is for good. Any member may say it, so it needs no signature.
	Removed bool `json:"removed,omitempty"`
	// Kept are those whom a removed server is known to have invited while it was a
	// member. Its word for any other counts for nothing.
	Kept []key `json:"kept,omitempty"`
}

// card is what a server says of itself.
type card struct {
	// Serial orders one server's cards, with no need of a clock.
	Serial    uint32         `json:"serial"`
	Address   netip.AddrPort `json:"address"`
	Version   string         `json:"version"`
	Signature []byte         `json:"signature"`
}

func (c *card) newerThan(other *card) bool {
	return cmp.Or(cmp.Compare(c.Serial, other.Serial), bytes.Compare(c.Signature, other.Signature)) > 0
}

func (e *entry) founder() bool { return e.Sponsor == key{} }

// admission is what the sponsor signs.
func (e *entry) admission() []byte {
	return fmt.Appendf(nil, "outrigger admission\n%s %q", e.Key, e.Name)
}

// statement is what the server itself signs. It covers the name and the sponsor, so
// that nobody can enter its key under others.
func (e *entry) statement() []byte {
	return fmt.Appendf(nil, "outrigger card\n%s %q %s %d %s %q", e.Key, e.Name, e.Sponsor, e.Card.Serial, e.Card.Address, e.Card.Version)
}

func (e *entry) checkCard() error {
	const versionLetters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.+-_"
	if err := cmp.Or(CheckName(e.Name), checkAddress(e.Card.Address)); err != nil {
		return err
	}
	if len(e.Card.Version) > 64 || strings.Trim(e.Card.Version, versionLetters) != "" {
		return fmt.Errorf("the version of %q is malformed", e.Name)
	}
	if e.Key == (key{}) || !e.Key.signed(e.statement(), e.Card.Signature) {
		return fmt.Errorf("the address of %q does not bear its signature", e.Name)
	}
	return nil
}

// CheckName returns an error unless a server may have the name.
func CheckName(name string) error {
	if len(validation.IsDNS1123Label(name)) > 0 {
		return fmt.Errorf("%.70q cannot name a server; use up to 63 lower-case letters, digits and inner hyphens, as in shed-2", name)
	}
	return nil
}

func checkAddress(address netip.AddrPort) error {
	if ip := address.Addr(); !ip.IsValid() || ip.IsUnspecified() || ip.IsMulticast() || ip.Zone() != "" || address.Port() == 0 {
		return fmt.Errorf("no peer can connect to %.70s", address)
	}
	return nil
}

// parseAddress reads where a peer is said to be.
func parseAddress(text string) (netip.AddrPort, error) {
	address, err := netip.ParseAddrPort(strings.TrimSuffix(strings.TrimPrefix(text, "https://"), "/"))
	if err != nil || checkAddress(address) != nil {
		return netip.AddrPort{}, fmt.Errorf("%.70q is not a server's address; give an IP address and a port, as in 192.0.2.1:6443", text)
	}
	return address, nil
}
