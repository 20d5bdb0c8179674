package pki

import (
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"net/netip"
	"slices"
	"strings"
)

// ownName is the name by which a client asks for the server's own certificate, and not
// for the operator's.
const ownName = "outrigger.internal"

// Serve makes the serving certificate fit the names, as Rename does, and saves it. Unless
// url is empty, it also writes admin.kubeconfig, and keeps that current from then on.
func (p *PKI) Serve(url string, names []string) error {
	p.changing.Lock()
	defer p.changing.Unlock()
	st := *p.state.Load()
	st.url, st.names, st.serving = url, servingNames(names), readPair(p.servingPath())
	if err := p.enforce(&st); err != nil {
		return err
	}
	return p.save(&st)
}

// Rename has the serving certificate name loopback, and the given host names and IP
// addresses. It is reissued only if that set has changed. Nothing is written, since
// the network has a say in a machine's addresses.
func (p *PKI) Rename(names []string) error {
	p.changing.Lock()
	defer p.changing.Unlock()
	st, names := *p.state.Load(), servingNames(names)
	if slices.Equal(st.names, names) {
		return nil
	}
	st.names = names
	return p.enforce(&st)
}

// servingNames leaves out what a certificate cannot hold, such as 0.0.0.0, or the
// "(none)" of a machine without a name.
func servingNames(names []string) []string {
	all := []string{"localhost", "127.0.0.1", "::1", ownName}
	for _, name := range names {
		ip, err := netip.ParseAddr(name)
		switch host := strings.ToLower(strings.TrimSuffix(name, ".")); {
		case err == nil && !ip.IsUnspecified():
			all = append(all, ip.WithZone("").Unmap().String())
		case err != nil && isHostName(host):
			all = append(all, host)
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// isHostName takes underscores, which machines do have.
func isHostName(name string) bool {
	for label := range strings.SplitSeq(name, ".") {
		if label == "" || strings.Trim(label, "abcdefghijklmnopqrstuvwxyz0123456789-_") != "" {
			return false
		}
	}
	return true
}

func serverTemplate(commonName string, names []string) *x509.Certificate {
	want := &x509.Certificate{
		Subject:     pkix.Name{CommonName: commonName},
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	for _, name := range names {
		if ip, err := netip.ParseAddr(name); err == nil {
			want.IPAddresses = append(want.IPAddresses, ip.AsSlice())
		} else {
			want.DNSNames = append(want.DNSNames, name)
		}
	}
	return want
}

// TLS returns the configuration for one handshake, with a client that has dialled an
// address and, unless it goes by that address, has asked for a name.
func (p *PKI) TLS(dialled netip.Addr, serverName string) *tls.Config {
	st := p.state.Load()
	cert := st.serving
	if supplied := p.supplied.Load(); supplied != nil && !wantsOwn(cert.Leaf, supplied.Leaf, dialled, serverName) {
		cert = *supplied
	}
	return &tls.Config{
		Certificates: []tls.Certificate{cert}, MinVersion: tls.VersionTLS12, NextProtos: []string{"h2", "http/1.1"},
		// The authenticator checks a client's certificate, so that a bad one gets a 401.
		ClientAuth: tls.RequestClientCert, ClientCAs: st.clientCAs,
	}
}

// wantsOwn reports whether a client is better served by the server's own certificate.
func wantsOwn(own, supplied *x509.Certificate, dialled netip.Addr, serverName string) bool {
	if serverName != "" {
		return serverName == ownName || supplied.VerifyHostname(serverName) != nil && own.VerifyHostname(serverName) == nil
	}
	// Behind NAT, the address that the client means is not the one that it has reached.
	return len(supplied.IPAddresses) == 0 || dialled.IsLoopback() && supplied.VerifyHostname(dialled.String()) != nil
}
