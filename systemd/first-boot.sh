#!/bin/bash
# Installs the package that tools/flash.py put on the card. Run until it succeeds.
set -euo pipefail

card=/boot/firmware/mien
work=/var/tmp/mien-first-boot

# On the card, where a laptop can read it when the Pi never appears.
exec >"$card/install.log" 2>&1
echo "mien: installing, $(date)"

rm -rf "$work"
mkdir -m 700 "$work"
trap 'rm -rf "$work"' EXIT
tar -xzf "$card/mien.tar.gz" -C "$work" --touch # the Pi's date may be before the files'
mapfile -t options <"$card/options"
DEBIAN_FRONTEND=noninteractive dpkg --configure -a # the power may have failed last time
bash "$work/tools/install.sh" "${options[@]}"

rm "$card/mien.tar.gz"
shred --remove "$card/options" # may hold the broker's password
systemctl disable mien-first-boot.service
rm /etc/systemd/system/mien-first-boot.service "$card/first-boot.sh"
