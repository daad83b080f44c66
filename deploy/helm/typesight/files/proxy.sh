#!/bin/sh
# usage: proxy.sh DRAIN_DELAY
# Runs HAProxy, and reloads it when a certificate or its configuration changes, which it would not
# notice by itself.
fingerprint() { cat /etc/typesight/*/* | cksum; }

loaded=$(fingerprint)
haproxy -W -db -f /etc/typesight/config/haproxy.cfg &
proxy=$!
# HAProxy's image is stopped with USR1. Calls keep coming until the Service forgets this pod.
trap 'sleep "$1"; kill -USR1 "$proxy"' TERM USR1

while kill -0 "$proxy" 2>/dev/null; do
  current=$(fingerprint)
  [ "$current" = "$loaded" ] || kill -USR2 "$proxy"
  loaded=$current
  sleep 1
done
wait "$proxy"
