#!/bin/sh
# Creates the namespace, and waits until it can be used. It runs at every `up`.
set -eu

# The server's port opens before it serves, and a new namespace takes some seconds to be known everywhere.
for _ in $(seq 60); do
  temporal workflow count --namespace default >/dev/null 2>&1 && exit 0
  temporal operator namespace create --namespace default --retention 2160h || true
  sleep 2
done

echo 'The namespace "default" could not be created.' >&2
exit 1
