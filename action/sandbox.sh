#!/usr/bin/env bash
# Makes bubblewrap work on an Ubuntu runner, and changes no more than that takes. Countersign then proves that it confines.
set -euo pipefail

works() { bwrap --unshare-all --ro-bind / / true; }

if works 2> /dev/null; then exit 0; fi
if ! command -v apt-get > /dev/null; then
  echo '::error::This runner has no working bubblewrap, and no apt-get to install it. Use ubuntu-latest.'
  exit 1
fi
sudo -n apt-get update -q
sudo -n apt-get install -q -y bubblewrap
if works 2> /dev/null; then exit 0; fi

# Ubuntu 24.04 lets a program make user namespaces only under a profile.
sudo -n apt-get install -q -y apparmor-profiles
sudo -n cp /usr/share/apparmor/extra-profiles/bwrap-userns-restrict /etc/apparmor.d/
sudo -n apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict
works
