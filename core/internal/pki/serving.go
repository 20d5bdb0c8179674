package pki

import (
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"fmt"
	"net/netip"
	"path/filepath"
	"slices"
	"strings"
)

// Serving returns the server's certificate for the given host names and IP
// addresses, and for loopback. It is reissued only when that set has changed.
// Unspecified addresses, such as 0.0.0.0, name nothing and are left out.
func (p *PKI) Serving(names ...string) (tls.Certificate, error) {
	all := []string{"localhost", "127.0.0.1", "::1"}
	for _, name := range names {
		if ip, err := netip.ParseAddr(name); err == nil {
			all = append(all, ip.WithZone("").Unmap().String())
			continue
		}
		host := strings.ToLower(strings.TrimSuffix(name, "."))
		if !isHostName(host) {
			return tls.Certificate{}, fmt.Errorf("issue serving certificate: %q is neither an IP address nor a host name", name)
		}
		all = append(all, host)
	}
	slices.Sort(all)

	want := &x509.Certificate{
		Subject:     pkix.Name{CommonName: "outrigger"},
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	for _, name := range slices.Compact(all) {
		if ip, err := netip.ParseAddr(name); err != nil {
			want.DNSNames = append(want.DNSNames, name)
		} else if !ip.IsUnspecified() {
			want.IPAddresses = append(want.IPAddresses, ip.AsSlice())
		}
	}
	return p.serving.keep(filepath.Join(p.dir, "serving.pem"), want)
}

// isHostName takes a leading wildcard, and underscores, which machines do have.
func isHostName(name string) bool {
	for label := range strings.SplitSeq(strings.TrimPrefix(name, "*."), ".") {
		if label == "" || strings.Trim(label, "abcdefghijklmnopqrstuvwxyz0123456789-_") != "" {
			return false
		}
	}
	return true
}
