#!/bin/bash
# Installs, upgrades or removes mien on Raspberry Pi OS. See docs/pi-setup.md.
#
# Each version is built in a folder of its own, beside the running one. Only then does the
# link "current" move, and any failure after that puts back everything that was changed.
set -euo pipefail
umask 022

readonly HOME_FOLDER=/opt/mien
readonly CURRENT=$HOME_FOLDER/current
readonly SETTINGS=/etc/mien/mien.toml
readonly PASSWORD=/etc/mien/mqtt-password
readonly UNIT=/etc/systemd/system/mien.service
readonly COMMAND=/usr/local/bin/mien
readonly INSTALLER=/usr/local/sbin/mien-install
readonly LISTENER=/etc/mosquitto/conf.d/mien.conf
readonly LOGINS=/etc/mosquitto/mien.passwd
readonly CHANGED=("$CURRENT" "$SETTINGS" "$PASSWORD" "$UNIT" "$COMMAND" "$INSTALLER" "$LISTENER" "$LOGINS")
readonly PYTHON=/usr/bin/python3 # the one that apt's picamera2 is built for
readonly SETTLE_SECONDS=5

usage() {
    cat <<EOF
Usage: sudo $0 [OPTION]...
Install or upgrade mien, and start its service. Settings are kept, except for those named here.

  --mqtt URL      the broker: mqtt://[USER[:PASSWORD]@]HOST[:PORT], or mqtts:// for TLS
                  (default: Mosquitto on this Pi, for this Pi only)
  --device NAME   the name in topics (default: the host name)
  --source NAME   the camera: pi (default), usb, or a path under /dev
  --open-broker   open this Pi's Mosquitto to the network, with a password
  --uninstall     remove mien, and keep its settings
  --purge         remove mien and its settings
EOF
}

say() { echo "mien: $*" >&2; }
fail() { say "$@"; exit 1; }
refuse() { say "$@"; exit 2; } # trying again will not help

parse_options() {
    action=install open_broker="" url="" device="" camera=""
    while (($#)); do
        case $1 in
        --mqtt=* | --device=* | --source=*) set -- "${1%%=*}" "${1#*=}" "${@:2}"; continue ;;
        --mqtt | --device | --source)
            [[ -n ${2:-} && $2 != --* ]] || refuse "$1 needs a value (see --help)"
            case $1 in --mqtt) url=$2 ;; --device) device=$2 ;; --source) camera=$2 ;; esac
            shift
            ;;
        --open-broker) open_broker=yes ;;
        --uninstall | --purge) action=${1#--} ;;
        -h | --help) usage; exit ;;
        *) refuse "unknown option ${1%%[=:]*} (see --help)" ;; # cut before any password
        esac
        shift
    done
}

check_machine() {
    command -v dpkg >/dev/null ||
        refuse "this installer is for Raspberry Pi OS and Debian; elsewhere use 'pip install .'"
    # A 32-bit Raspberry Pi OS often runs a 64-bit kernel, so uname would mislead.
    local architecture
    architecture=$(dpkg --print-architecture)
    [[ $architecture == arm64 || $architecture == amd64 ]] ||
        refuse "this is a 32-bit system ($architecture), for which onnxruntime is not built;" \
            "write Raspberry Pi OS Lite (64-bit) to the card. It needs a Pi 3, Zero 2 W or newer"
    ((EUID == 0)) || refuse "installing needs root; run it again with sudo"
    [[ -d /run/systemd/system ]] || refuse "systemd is not running, so there can be no service"
    [[ ! -x $PYTHON ]] || $PYTHON -c 'import sys; sys.exit(sys.version_info < (3, 11))' ||
        refuse "this system's Python is older than 3.11; use Raspberry Pi OS Bookworm or Trixie"
}

has_package() { [[ $(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null) == installed ]]; }

install_packages() {
    local package missing=()
    for package; do has_package "$package" || missing+=("$package"); done
    ((${#missing[@]})) || return 0
    say "installing ${missing[*]}"
    DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends \
        -o DPkg::Lock::Timeout=300 "${missing[@]}" ||
        fail "apt could not install ${missing[*]}; check the network and the date, and try again"
}

install_system_packages() {
    apt-get update -qq || say "apt's lists could not be refreshed; using those that are here"
    install_packages build-essential python3-dev python3-numpy python3-venv
    if [[ -e /etc/rpi-issue ]] || apt-cache show python3-picamera2 &>/dev/null; then
        install_packages python3-picamera2
    else
        say "this is not Raspberry Pi OS and has no picamera2, so use --source usb"
    fi
}

build_release() {
    mkdir -p "$HOME_FOLDER/releases"
    release=$(mktemp -d "$HOME_FOLDER/releases/$(date +%Y%m%d)-XXXX")
    chmod 755 "$release"
    say "building in $release; on a Pi this takes some minutes"
    mkdir "$release/source" "$release/assets"
    # From a copy, so that root leaves nothing in the user's folder.
    tar -c -C "$source" --exclude={'*.so',__pycache__,'*.egg-info','ext/_*.c'} \
        pyproject.toml README.md LICENSE edge ext models systemd tools/install{.sh,_settings.py} |
        tar -x -C "$release/source" --no-same-owner --no-same-permissions --touch
    chmod -R a+rX "$release/source"
    $PYTHON -m venv --system-site-packages "$release"
    # picamera2's compiled helpers break under any numpy but the system's.
    $PYTHON -I -c 'import numpy; print("numpy==" + numpy.__version__)' >"$scratch/constraints"
    "$release/bin/pip" install --quiet --no-cache-dir --disable-pip-version-check --prefer-binary \
        --constraint "$scratch/constraints" "$release/source[preview]" ||
        fail "pip could not build mien (see above); check the network and the date, and try again"
    rm -rf "$release/source/build"
    [[ ! -d $CURRENT/assets ]] || cp -a "$CURRENT/assets/." "$release/assets"
    "$release/bin/python" -I -m mien.assets "$release/assets" >/dev/null
}

# The service starts well even with no face in view, which leaves most of the code untried.
try_release() {
    MIEN_ASSETS=$release/assets "$release/bin/mien" replay "$release/assets/single_face.mp4" \
        --config "$release/source/systemd/mien.toml" >/dev/null 2>"$scratch/trial" ||
        fail "the new version cannot replay its sample clip: $(tail -n 1 "$scratch/trial")"
    if has_package python3-picamera2; then
        "$release/bin/python" -I -c 'import cv2, picamera2' ||
            fail "picamera2 does not load (see above); run 'sudo apt full-upgrade' and try again"
    fi
}

# Through the environment, where other users cannot read a password.
settings() {
    URL=$url DEVICE=$device SOURCE=$camera \
        "$release/bin/python" -I "$release/source/tools/install_settings.py" "$1" "$SETTINGS"
}

write_settings() {
    mkdir -p "${SETTINGS%/*}"
    [[ -e $SETTINGS ]] || install -m 644 "$release/source/systemd/mien.toml" "$SETTINGS"
    [[ -e $PASSWORD ]] || install -m 600 /dev/null "$PASSWORD"
    settings apply
}

# With no listener in its settings, Mosquitto serves this machine only.
set_up_broker() {
    if ! settings is-local; then
        [[ -z $open_broker ]] ||
            refuse "--open-broker is for this Pi's own broker; add --mqtt mqtt://localhost"
    elif ! (: </dev/tcp/127.0.0.1/1883) 2>/dev/null; then
        install_packages mosquitto mosquitto-clients
        systemctl enable --quiet --now mosquitto
    fi
    [[ -z $open_broker ]] || open_broker_to_network
}

open_broker_to_network() {
    has_package mosquitto || refuse "the broker on this Pi is not Mosquitto; open it yourself"
    if grep -rqsE --include='*.conf' --exclude="${LISTENER##*/}" \
        '^\s*(listener|port|password_file)\s' /etc/mosquitto; then
        refuse "Mosquitto has settings of your own under /etc/mosquitto; add a listener there"
    fi
    # Other logins in the file stay.
    (umask 077 && settings login >"$scratch/logins")
    mosquitto_passwd -U "$scratch/logins"
    if [[ -e $LOGINS ]]; then
        awk -F: 'NR == 1 { ours = $1 } NR == 1 || $1 != ours' "$scratch/logins" "$LOGINS" >"$scratch/all"
        mv "$scratch/all" "$scratch/logins"
    fi
    install -m 600 -o mosquitto -g mosquitto "$scratch/logins" "$LOGINS"
    printf '%s\n' "listener 1883" "allow_anonymous false" "password_file $LOGINS" >"$LISTENER"
    broker_touched=yes
    systemctl restart mosquitto || fail "Mosquitto did not start; see 'journalctl -u mosquitto'"
}

start_release() {
    sync # the link must never outlive a power cut that the files did not
    service_touched=yes
    ln -sfn "$release" "$CURRENT.new" && mv -T "$CURRENT.new" "$CURRENT"
    install -m 644 "$release/source/systemd/mien.service" "$UNIT"
    install -m 755 /dev/stdin "$COMMAND" <<EOF
#!/bin/sh
export MIEN_ASSETS="\${MIEN_ASSETS:-$CURRENT/assets}"
exec $CURRENT/bin/mien "\$@"
EOF
    chmod 755 "$release/source/tools/install.sh"
    ln -sfn "$CURRENT/source/tools/install.sh" "$INSTALLER"
    systemctl daemon-reload
    systemctl enable --quiet mien
    say "starting the service"
    if ! stays_up; then
        journalctl --unit mien --lines 15 --no-pager --output cat >&2
        fail "the service did not keep running; its last words are above"
    fi
}

stays_up() {
    local first
    timeout 120 systemctl restart mien || return 1
    first=$(systemctl show --value --property MainPID mien)
    sleep "$SETTLE_SECONDS"
    systemctl is-active --quiet mien && [[ $(systemctl show --value --property MainPID mien) == "$first" ]]
}

back_up() {
    local path
    mkdir "$scratch/backup"
    for path in "${CHANGED[@]}"; do
        [[ ! -e $path ]] || cp -a --parents "$path" "$scratch/backup"
    done
}

roll_back() {
    local path
    [[ -z $service_touched || -e $scratch/backup$UNIT ]] || systemctl disable --quiet --now mien
    for path in "${CHANGED[@]}"; do
        if [[ -e $scratch/backup$path ]]; then
            cp -aT "$scratch/backup$path" "$path.old" && mv -T "$path.old" "$path"
        else
            rm -f "$path"
        fi
    done
    [[ -z $broker_touched ]] || systemctl restart mosquitto
    [[ -z $service_touched ]] || systemctl daemon-reload
    [[ -z $service_touched || ! -e $UNIT ]] || systemctl restart mien
}

finish() {
    local status=$?
    set +e
    trap '' HUP INT TERM PIPE # a dropped SSH connection must not cut the rollback short
    ((status == 0)) || [[ ! -d $scratch/backup ]] || roll_back
    find "$HOME_FOLDER/releases" -mindepth 1 -maxdepth 1 ! -path "$(readlink "$CURRENT")" \
        -exec rm -rf {} + 2>/dev/null
    rm -rf "$scratch"
    if ((status)) && [[ -e $CURRENT ]]; then
        say "nothing was changed: the version that was installed stays, with its settings"
    fi
    exit "$status"
}

install_mien() {
    source=$(dirname "$(dirname "$(readlink -f "$0")")")
    [[ -f $source/pyproject.toml ]] || refuse "run this as tools/install.sh in mien's source folder"
    # /tmp may be in memory, of which a Zero 2 W has little.
    scratch=$(mktemp -d /var/tmp/mien-install-XXXX) service_touched="" broker_touched=""
    export TMPDIR=$scratch
    trap finish EXIT
    trap 'exit 1' HUP INT TERM PIPE
    if [[ $source == "$HOME_FOLDER"/releases/* ]]; then
        release=${source%/source} # mien-install: new settings for the installed version
    else
        install_system_packages
        build_release
        try_release
    fi
    back_up
    write_settings
    set_up_broker
    start_release
    say "$("$COMMAND" --version) is running. Next: 'sudo mien doctor', then 'sudo mien watch'"
    [[ -z $open_broker ]] ||
        say "the broker is open on port 1883, to the user $(head -n 1 "$LOGINS" | cut -d: -f1);" \
            "for the password, run 'sudo cat $PASSWORD'"
}

uninstall_mien() {
    [[ ! -e $UNIT ]] || systemctl disable --quiet --now mien
    rm -rf "$HOME_FOLDER" "$UNIT" "$COMMAND" "$INSTALLER"
    systemctl daemon-reload
    systemctl reset-failed mien 2>/dev/null || true
    if [[ -e $LISTENER ]]; then
        rm "$LISTENER"
        systemctl try-restart mosquitto
        say "Mosquitto serves this Pi only again"
    fi
    if [[ $action == purge ]]; then
        rm -rf "${SETTINGS%/*}" "$LOGINS" "$UNIT.d" /var/lib/mien /var/lib/private/mien
        say "removed, with its settings; Mosquitto and the other apt packages stay"
    else
        say "removed; the settings in ${SETTINGS%/*}, Mosquitto and the other apt packages stay"
    fi
}

main() {
    parse_options "$@"
    check_machine
    exec {lock}>/run/mien-install.lock
    flock --nonblock "$lock" || fail "another installer is running; wait for it to finish"
    if [[ $action == install ]]; then install_mien; else uninstall_mien; fi
}

main "$@"
