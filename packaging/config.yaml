# The keys are the flags of outrigger serve. To check this file and list them all:
#   outrigger config --config /etc/outrigger/config.yaml
data-dir: /var/lib/outrigger
plugin-dir: /usr/lib/outrigger/plugins
manifests: /usr/lib/outrigger/manifests
# bind-address: 0.0.0.0
