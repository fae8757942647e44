"""A boot partition as Raspberry Pi Imager 2 leaves it."""

from pathlib import Path

USER_DATA = """\
#cloud-config
hostname: kitchen
manage_etc_hosts: true
apt:
  conf: |
    Acquire {
      Check-Date "false";
    };
users:
- name: ada
  gecos: "Zoë #1"
  groups: users,video,sudo
  shell: /bin/bash
  lock_passwd: false
  passwd: $5$salt$0123456789./abcdefghijklmnopqrstuvwxyzABCDE
runcmd:
  - [ sh, -c, "touch /etc/imager-ran" ]
"""
NETWORK_CONFIG = """\
network:
  version: 2
  wifis:
    wlan0:
      dhcp4: true
      access-points:
        "Home": {password: "not a real one"}
"""


def write_imager_card(boot: Path) -> Path:
    boot.mkdir(parents=True, exist_ok=True)
    files = {
        "user-data": USER_DATA,
        "network-config": NETWORK_CONFIG,
        "meta-data": "instance-id: rpi-imager-1\n",
        "config.txt": "arm_64bit=1\ncamera_auto_detect=1\n",
        "cmdline.txt": "console=tty1 rootwait\n",
        "kernel8.img": "",
    }
    for name, text in files.items():
        (boot / name).write_text(text, encoding="utf-8")
    return boot
