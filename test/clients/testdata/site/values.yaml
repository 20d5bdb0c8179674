mtu: 1500
# Leaving the uplink out removes it.
uplink: gateway.example.com
