package main

import (
	"context"
	"fmt"
	"net"

	"github.com/outrigger-project/outrigger/installers"
)

// Link is one of the machine's network interfaces, as the kernel has it now.
type Link = installers.Object[struct{}, LinkStatus]

// LinkStatus is all there is to a Link, since nothing can be asked of one.
type LinkStatus struct {
	State           string   `json:"state" enum:"Up,NoCarrier,Down" column:"State" selectable:"true" doc:"Whether the link can carry packets."`
	MTU             int      `json:"mtu" column:"MTU" doc:"The largest packet, in bytes."`
	Addresses       []string `json:"addresses,omitempty" column:"Addresses" doc:"The link's addresses, in CIDR form."`
	HardwareAddress string   `json:"hardwareAddress,omitempty" column:"MAC,wide" doc:"The link-layer address."`
	Index           int      `json:"index" column:"Index,wide" doc:"The kernel's number for the link."`
}

func links() installers.VirtualKind[struct{}, LinkStatus] {
	return installers.VirtualKind[struct{}, LinkStatus]{APIVersion: apiVersion, Name: "Link", List: listLinks}
}

func listLinks(context.Context, installers.Request) ([]Link, error) {
	found, err := net.Interfaces()
	if err != nil {
		return nil, fmt.Errorf("list links: %w", err)
	}
	links := make([]Link, len(found))
	for i, link := range found {
		addresses, err := link.Addrs()
		if err != nil {
			return nil, fmt.Errorf("list addresses of %s: %w", link.Name, err)
		}
		links[i].Name = link.Name
		links[i].Status = LinkStatus{State: state(link.Flags), MTU: link.MTU, HardwareAddress: link.HardwareAddr.String(), Index: link.Index}
		for _, address := range addresses {
			links[i].Status.Addresses = append(links[i].Status.Addresses, address.String())
		}
	}
	return links, nil
}

func state(flags net.Flags) string {
	switch {
	case flags&net.FlagUp == 0:
		return "Down"
	case flags&net.FlagRunning == 0:
		return "NoCarrier"
	}
	return "Up"
}
