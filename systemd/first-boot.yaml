#cloud-config
# tools/flash.py adds this to the user-data that Raspberry Pi Imager wrote.
# cloud-init tries only once, perhaps before Wi-Fi or the date is right, so a unit does the work.
write_files:
  - path: /etc/systemd/system/mien-first-boot.service
    content: |
      [Unit]
      Description=Install mien from the boot partition
      Wants=network-online.target
      After=network-online.target
      RequiresMountsFor=/boot/firmware
      ConditionPathExists=/boot/firmware/mien/first-boot.sh
      StartLimitIntervalSec=0

      [Service]
      Type=exec
      ExecStart=/bin/bash /boot/firmware/mien/first-boot.sh
      Restart=on-failure
      RestartSec=20
      RestartSteps=8
      RestartMaxDelaySec=15min
      # The installer's status when trying again will not help.
      RestartPreventExitStatus=2

      [Install]
      WantedBy=multi-user.target
runcmd:
  - [systemctl, enable, --now, --no-block, mien-first-boot.service]
