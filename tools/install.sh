#!/bin/bash
# Installs, upgrades or removes mien on Raspberry Pi OS. See docs/pi-setup.md.
#
# Each version is built in a folder of its own, beside the running one. Only then does the
# link "current" move, and any failure after that puts back everything that was changed.
set -euo pipefail
umask 022

readonly HOME_FOLDER=/opt/mien
readonly CURRENT=$HOME_FOLDER/current
readonly SETTINGS_FOLDER=/etc/mien
readonly UNIT=/etc/systemd/system/mien.service
readonly TEMPLATE=/etc/systemd/system/mien@.service
readonly COMMAND=/usr/local/bin/mien
readonly INSTALLER=/usr/local/sbin/mien-install
readonly LISTENER=/etc/mosquitto/conf.d/mien.conf
readonly LOGINS=/etc/mosquitto/mien.passwd
readonly PYTHON=/usr/bin/python3 # the one that apt's picamera2 is built for
readonly OLDEST_PICAMERA2=0.3.20 # the first that can give up on a stalled camera
readonly DPKG_JOURNAL=/var/lib/dpkg/updates
readonly LOCK_SECONDS=300
readonly SETTLE_SECONDS=5

usage() {
    cat <<EOF
Usage: sudo $0 [OPTION]...
Install or upgrade mien, and start its service. Settings are kept, except for those named here.

  --mqtt URL       the broker: mqtt://[USER[:PASSWORD]@]HOST[:PORT], or mqtts:// for TLS
                   (default: Mosquitto on this Pi, for this Pi only)
  --device NAME    the name in topics (default: the host name)
  --source NAME    the camera: pi (default), usb, a path under /dev, or an address such as
                   rtsp://[USER[:PASSWORD]@]HOST[:PORT]/PATH
  --settings FILE  replace the settings with this file; the options above override it
  --instance NAME  apply the other options to a further camera, the service mien@NAME
  --assets FOLDER  take the pretrained files from there (default: assets in this clone, then
                   the installed ones, then their makers)
  --open-broker    open this Pi's Mosquitto to the network, with a password
  --uninstall      remove mien, and keep its settings
  --purge          remove mien and its settings
EOF
}

say() { echo "mien: $*" >&2; }
fail() { say "$@"; exit 1; }
refuse() { say "$@"; refused=yes; exit 2; } # trying again will not help

parse_options() {
    action=install open_broker="" url="" device="" camera="" file="" instance="" assets="" refused=""
    while (($#)); do
        case $1 in
        --mqtt=* | --device=* | --source=* | --settings=* | --instance=* | --assets=*)
            set -- "${1%%=*}" "${1#*=}" "${@:2}"
            continue
            ;;
        --mqtt | --device | --source | --settings | --instance | --assets)
            [[ -n ${2:-} && $2 != --* ]] || refuse "$1 needs a value (see --help)"
            case $1 in
            --mqtt) url=$2 ;;
            --device) device=$2 ;;
            --source) camera=$2 ;;
            --settings) file=$2 ;;
            --instance) instance=$2 ;;
            --assets) assets=$2 ;;
            esac
            shift
            ;;
        --open-broker) open_broker=yes ;;
        --uninstall | --purge) action=${1#--} ;;
        -h | --help) usage; exit ;;
        *) refuse "unknown option ${1%%[=:]*} (see --help)" ;; # cut before any password
        esac
        shift
    done
    [[ $instance =~ ^[A-Za-z0-9_-]{0,64}$ ]] || refuse "--instance takes letters, digits, _ and -"
    [[ -z $instance || -z $open_broker ]] || refuse "give --open-broker without --instance"
    folder=$SETTINGS_FOLDER${instance:+/$instance} service=mien${instance:+@$instance}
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

apt_get() {
    apt-get -qq --no-install-recommends -o DPkg::Lock::Timeout=$LOCK_SECONDS \
        -o DPkg::Options::=--force-confold "$@"
}

apt_install() {
    apt_get install "$@" && return
    apt-get clean || true # apt would go on trusting a download that a power cut damaged
    fail "apt failed (see above); check the network and the date, and try again"
}

install_packages() {
    local package missing=()
    for package; do has_package "$package" || missing+=("$package"); done
    ((${#missing[@]})) || return 0
    say "installing ${missing[*]}"
    apt_install "${missing[@]}"
}

refresh_lists() {
    if ! apt-cache policy dpkg &>/dev/null; then # a power cut has left one of them in pieces
        find /var/lib/apt/lists -maxdepth 1 -type f ! -name lock -delete
    fi
    apt-get update -qq || say "apt's lists could not be refreshed; using those that are here"
}

# After a power cut, dpkg alone can finish only what was wholly unpacked, with all that it needs.
mend_packages() {
    apt_get check &>/dev/null || true # waits for another apt, which dpkg would not
    [[ -n $(dpkg --audit; ls -A $DPKG_JOURNAL) ]] || return 0
    say "finishing what an interrupted apt left undone"
    dpkg --force-confold --configure -a || true
    apt_install --fix-broken --no-remove # which also unpacks again what was cut short
}

install_picamera2() {
    local version
    install_packages python3-picamera2
    version=$(dpkg-query -W -f '${Version}' python3-picamera2)
    if dpkg --compare-versions "$version" lt $OLDEST_PICAMERA2; then
        say "upgrading picamera2 from $version"
        apt_install python3-picamera2 python3-libcamera # the two must match
    fi
}

install_system_packages() {
    refresh_lists
    mend_packages
    install_packages build-essential python3-dev python3-numpy python3-venv
    if [[ -e /etc/rpi-issue ]] || apt-cache show python3-picamera2 &>/dev/null; then
        install_picamera2
    else
        say "this is not Raspberry Pi OS and has no picamera2, so use a USB or network camera"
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
        pyproject.toml setup.py MANIFEST.in README.md LICENSE edge ext models systemd \
        tools/install{.sh,_settings.py} |
        tar -x -C "$release/source" --no-same-owner --no-same-permissions --touch
    chmod -R a+rX "$release/source"
    $PYTHON -m venv --system-site-packages "$release"
    # picamera2's compiled helpers break under any numpy but the system's.
    $PYTHON -I -c 'import numpy; print("numpy==" + numpy.__version__)' >"$scratch/constraints"
    "$release/bin/pip" install --quiet --no-cache-dir --disable-pip-version-check --prefer-binary \
        --constraint "$scratch/constraints" "$release/source[preview]" ||
        fail "pip could not build mien (see above); check the network and the date, and try again"
    rm -rf "$release/source/build"
    gather_assets
}

# A failure names the first of these folders as the place for the files, so that one must last.
gather_assets() {
    "$release/bin/python" -I -m mien.assets "$release/assets" \
        --from "${assets:-$source/assets}" --from "$CURRENT/assets" >/dev/null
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
    URL=$url DEVICE=$device SOURCE=$camera FILE=$file "$release/bin/python" -I \
        "$release/source/tools/install_settings.py" "$1" "${2:-$folder}/mien.toml"
}

write_settings() {
    if [[ ! -e $folder/mien.toml ]]; then
        install -D -m 644 "$release/source/systemd/mien.toml" "$folder/mien.toml"
        [[ -z $instance ]] || settings inherit
    fi
    [[ -e $folder/mqtt-password ]] || install -m 600 /dev/null "$folder/mqtt-password"
    settings apply || { (($? != 2)) || refused=yes; exit 1; }
}

# The names of the further cameras that start at boot.
instances() {
    local path name
    for path in "$SETTINGS_FOLDER"/*/mien.toml; do
        name=$(basename "${path%/*}")
        if [[ -e $path ]] && systemctl is-enabled --quiet "mien@$name" 2>/dev/null; then
            echo "$name"
        fi
    done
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
    local name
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
    printf '%s\n' "listener 1883" "allow_anonymous false" "password_file $LOGINS" \
        "set_tcp_nodelay true" >"$LISTENER"
    for name in "${others[@]}"; do settings share-login "$SETTINGS_FOLDER/$name"; done
    broker_touched=yes
    systemctl restart mosquitto || fail "Mosquitto did not start; see 'journalctl -u mosquitto'"
}

make_template() {
    sed -E -e '/^# The installer/d' -e 's|^Description=.*|& %i|' -e 's|/etc/mien/|&%i/|' \
        -e 's/^(StateDirectory|RuntimeDirectory|SyslogIdentifier)=mien$/&-%i/' "$1"
}

start_release() {
    local name
    sync # the link must never outlive a power cut that the files did not
    service_touched=yes
    ln -sfn "$release" "$CURRENT.new" && mv -T "$CURRENT.new" "$CURRENT"
    install -m 644 "$release/source/systemd/mien.service" "$UNIT"
    make_template "$UNIT" >"$TEMPLATE"
    install -m 755 /dev/stdin "$COMMAND" <<EOF
#!/bin/sh
export MIEN_ASSETS="\${MIEN_ASSETS:-$CURRENT/assets}"
exec $CURRENT/bin/mien "\$@"
EOF
    chmod 755 "$release/source/tools/install.sh"
    ln -sfn "$CURRENT/source/tools/install.sh" "$INSTALLER"
    systemctl daemon-reload
    systemctl enable --quiet "$service"
    for name in "${restarted[@]}"; do
        say "starting $name"
        if ! stays_up "$name"; then
            journalctl --unit "$name" --lines 15 --no-pager --output cat >&2
            fail "the service did not keep running; its last words are above"
        fi
    done
}

stays_up() {
    local first
    timeout 120 systemctl restart "$1" || return 1
    first=$(systemctl show --value --property MainPID "$1")
    sleep "$SETTLE_SECONDS"
    systemctl is-active --quiet "$1" && [[ $(systemctl show --value --property MainPID "$1") == "$first" ]]
}

# New settings disturb one camera. A new version or login needs them all started again.
choose_services() {
    mapfile -t others < <(instances)
    restarted=("$service")
    if [[ $release != "$(readlink "$CURRENT")" || -n $open_broker ]]; then
        mapfile -t restarted < <(printf '%s\n' mien "$service" "${others[@]/#/mien@}" | sort -u)
    fi
    was_enabled=$(systemctl is-enabled "$service" 2>/dev/null) || true
}

back_up() {
    local path
    changed=("$CURRENT" "$UNIT" "$TEMPLATE" "$COMMAND" "$INSTALLER" "$LISTENER" "$LOGINS")
    for path in "$folder" "${others[@]/#/$SETTINGS_FOLDER/}"; do
        changed+=("$path"/{mien.toml,mien.toml.before,mqtt-password,camera-password})
    done
    mkdir "$scratch/backup"
    for path in "${changed[@]}"; do
        [[ ! -e $path ]] || cp -a --parents "$path" "$scratch/backup"
    done
}

roll_back() {
    local path name
    [[ -z $service_touched || $was_enabled == enabled ]] || systemctl disable --quiet --now "$service"
    for path in "${changed[@]}"; do
        if [[ -e $scratch/backup$path ]]; then
            cp -aT "$scratch/backup$path" "$path.old" && mv -T "$path.old" "$path"
        else
            rm -f "$path"
        fi
    done
    rmdir "$folder" 2>/dev/null
    [[ -z $broker_touched ]] || systemctl restart mosquitto
    [[ -n $service_touched ]] || return
    systemctl daemon-reload
    for name in "${restarted[@]}"; do
        ! systemctl is-enabled --quiet "$name" 2>/dev/null || systemctl restart "$name"
    done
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
    [[ -z $refused ]] || exit 2
    exit $((status != 0)) # tar, dpkg and pip have a status 2 of their own
}

install_mien() {
    source=$(dirname "$(dirname "$(readlink -f "$0")")")
    [[ -f $source/pyproject.toml ]] || refuse "run this as tools/install.sh in mien's source folder"
    if [[ -n $instance && ! -e $folder/mien.toml ]]; then
        [[ -e $UNIT ]] || refuse "--instance adds a further camera; install the first without it"
        [[ -n $camera$file ]] || refuse "a new instance needs its camera; add --source"
    fi
    # /tmp may be in memory, of which a Zero 2 W has little.
    scratch=$(mktemp -d /var/tmp/mien-install-XXXX) service_touched="" broker_touched=""
    export TMPDIR=$scratch DEBIAN_FRONTEND=noninteractive
    trap finish EXIT
    trap 'exit 1' HUP INT TERM PIPE
    if [[ $source == "$HOME_FOLDER"/releases/* ]]; then
        release=${source%/source} # mien-install: new settings for the installed version
    else
        install_system_packages
        build_release
        try_release
    fi
    choose_services
    back_up
    write_settings
    set_up_broker
    start_release
    local config=${instance:+ --config $folder/mien.toml}
    say "$("$COMMAND" --version) is running." \
        "Next: 'sudo mien doctor$config', then 'sudo mien preview$config' to aim the camera"
    [[ -z $open_broker ]] ||
        say "the broker is open on port 1883, to the user $(head -n 1 "$LOGINS" | cut -d: -f1);" \
            "for the password, run 'sudo cat $folder/mqtt-password'"
}

remove_instance() {
    [[ -e $folder/mien.toml ]] || refuse "there is no instance called $instance"
    systemctl disable --quiet --now "$service"
    if [[ $action == purge ]]; then
        rm -rf "$folder" "/etc/systemd/system/$service.service.d" /var/lib/{,private/}"mien-$instance"
        say "$service is removed, with its settings"
    else
        say "$service is removed; its settings in $folder stay"
    fi
}

uninstall_mien() {
    local name path
    for name in $(instances); do systemctl disable --quiet --now "mien@$name"; done
    [[ ! -e $UNIT ]] || systemctl disable --quiet --now mien
    rm -rf "$HOME_FOLDER" "$UNIT" "$TEMPLATE" "$COMMAND" "$INSTALLER"
    systemctl daemon-reload
    systemctl reset-failed mien 'mien@*' 2>/dev/null || true
    if [[ -e $LISTENER ]]; then
        rm "$LISTENER"
        systemctl try-restart mosquitto
        say "Mosquitto serves this Pi only again"
    fi
    if [[ $action == purge ]]; then
        for path in "$SETTINGS_FOLDER"/*/mien.toml; do
            rm -rf /var/lib/{,private/}"mien-$(basename "${path%/*}")"
        done
        rm -rf "$SETTINGS_FOLDER" "$LOGINS" "${UNIT%.*}"{,@*}.service.d /var/lib/{,private/}mien
        say "removed, with its settings; Mosquitto and the other apt packages stay"
    else
        say "removed; the settings in $SETTINGS_FOLDER, Mosquitto and the other apt packages stay"
    fi
}

main() {
    parse_options "$@"
    check_machine
    exec {lock}>/run/mien-install.lock
    flock --nonblock "$lock" || fail "another installer is running; wait for it to finish"
    if [[ $action == install ]]; then
        install_mien
    elif [[ -n $instance ]]; then
        remove_instance
    else
        uninstall_mien
    fi
}

[[ ${BASH_SOURCE[0]} != "$0" ]] || main "$@" # the tests source this file
