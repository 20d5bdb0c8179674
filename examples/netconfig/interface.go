package main

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/outrigger-project/outrigger/installers"
)

// maxLinkName is the kernel's limit.
const maxLinkName = 15

// Interface configures the link that has its name.
type Interface = installers.Object[InterfaceSpec, InterfaceStatus]

// InterfaceSpec is what an operator asks for.
type InterfaceSpec struct {
	_         struct{} `doc:"The configuration of the network link that has this object's name."`
	Addresses []string `json:"addresses,omitempty" maxItems:"64" column:"Addresses" doc:"Static addresses in CIDR form, such as 192.0.2.1/24."`
	MTU       int      `json:"mtu,omitempty" min:"68" max:"65535" column:"MTU" doc:"The largest packet, in bytes. If unset, the link keeps its own."`
}

// InterfaceStatus is what has come of it.
type InterfaceStatus struct {
	File string `json:"file,omitempty" column:"File,wide" doc:"The systemd-networkd file that was written."`
}

func interfaces(out folder) installers.Kind[InterfaceSpec, InterfaceStatus] {
	return installers.Kind[InterfaceSpec, InterfaceStatus]{
		APIVersion: apiVersion,
		Validate:   validateName,
		Reconcile: func(_ context.Context, i *Interface) error {
			text, err := render(i)
			if err != nil {
				return err
			}
			i.Status.File, err = out.write(fileName(i), text)
			return err
		},
		Finalize: func(_ context.Context, i *Interface) error { return out.remove(fileName(i)) },
	}
}

// Validate refuses the addresses that no link can have.
func (s InterfaceSpec) Validate() error {
	_, err := s.prefixes()
	return err
}

func (s InterfaceSpec) prefixes() ([]netip.Prefix, error) {
	var prefixes []netip.Prefix
	var errs []error
	seen := map[netip.Addr]bool{}
	for i, address := range s.Addresses {
		path := field.NewPath("spec", "addresses").Index(i)
		switch prefix, err := netip.ParsePrefix(address); {
		case err != nil:
			errs = append(errs, field.Invalid(path, address, "must be an IP address with a prefix length (CIDR), such as 192.0.2.1/24"))
		case prefix.Addr().IsMulticast() || prefix.Addr().IsUnspecified():
			errs = append(errs, field.Invalid(path, address, "must be a unicast address"))
		case seen[prefix.Addr()]:
			errs = append(errs, field.Duplicate(path, address))
		default:
			seen[prefix.Addr()] = true
			prefixes = append(prefixes, prefix)
		}
	}
	return prefixes, errors.Join(errs...)
}

func validateName(_ context.Context, i, _ *Interface) error {
	if len(i.Name) > maxLinkName {
		return field.Invalid(field.NewPath("metadata", "name"), i.Name, fmt.Sprintf("must be a link's name, of %d characters at most", maxLinkName))
	}
	return nil
}

// fileName sorts ahead of the files that distributions ship, since the first
// one that matches a link wins.
func fileName(i *Interface) string { return "10-" + i.Name + ".network" }

// render writes no text of a user's but the name, in which the server allows only
// letters, digits, '-' and '.'. So nobody can add a line, or match other links.
func render(i *Interface) (string, error) {
	prefixes, err := i.Spec.prefixes()
	if err != nil {
		return "", err
	}
	var text strings.Builder
	fmt.Fprintf(&text, "# Written by netconfig. To change it: kubectl edit interface %s\n\n[Match]\nName=%[1]s\n", i.Name)
	if i.Spec.MTU != 0 {
		fmt.Fprintf(&text, "\n[Link]\nMTUBytes=%d\n", i.Spec.MTU)
	}
	text.WriteString("\n[Network]\n")
	for _, prefix := range prefixes {
		fmt.Fprintf(&text, "Address=%s\n", prefix)
	}
	return text.String(), nil
}
