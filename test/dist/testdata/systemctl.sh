#!/bin/sh
# Notes what is asked of a running systemd. The real systemctl does whatever needs only files.
for word; do
	case $word in
	daemon-reload | start | restart | stop)
		echo "$@" | sed 's/--[a-z]* //g' >>/run/systemd/asked
		exit
		;;
	is-active) exit 3 ;;
	esac
done
SYSTEMD_OFFLINE=1 exec /bin/systemctl "$@"
