#!/bin/sh
# Turns the namespaces that it runs in into a scratch copy of this machine, and
# holds them open until its input ends. What is written goes to memory.
set -eu
scratch=$1 checkout=$2

mount -t tmpfs tmpfs "$scratch"
for dir in etc usr var; do
	mkdir -m 755 "$scratch/$dir" "$scratch/$dir.work"
	mount -t overlay overlay -o "lowerdir=/$dir,upperdir=$scratch/$dir,workdir=$scratch/$dir.work" "/$dir"
done
# The machine's own systemd is out of reach, and so is the source.
mount -t tmpfs -o mode=755 tmpfs /run
mount -t tmpfs tmpfs "$checkout"
# Container images keep packages from starting services, and from installing some files.
rm -f /usr/sbin/policy-rc.d /etc/dpkg/dpkg.cfg.d/*
ip link set lo up

echo ready
exec cat
