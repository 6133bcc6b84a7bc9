#!/bin/sh
# Make sure of what tests/service needs: Mosquitto, PortAudio with PulseAudio as a virtual microphone,
# and MediaMTX as a camera. The tests start their own of each, on loopback.
# Whatever cannot be installed is said, and the tests that need it skip.
set -eu
cd "$(dirname "$0")/.."

packages="mosquitto openssl libportaudio2 libasound2-plugins pulseaudio pulseaudio-utils"
[ "$(id -u)" = 0 ] && sudo="" || sudo="sudo -n"

if [ "$(dpkg-query -W -f '${db:Status-Status}\n' $packages 2>&1 | sort -u)" != installed ]; then
    $sudo apt-get update -qq || true
    # Without --no-remove, PulseAudio would replace a desktop's own sound server.
    $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends --no-remove \
        -o DPkg::Lock::Timeout=120 $packages ||
        echo "Could not install these Debian packages, so tests that need them will skip: $packages" >&2
fi

if ! command -v mediamtx >/dev/null && [ ! -x .venv/programs/bin/mediamtx ]; then
    micromamba create -y -q -p "$PWD/.venv/programs" --override-channels -c conda-forge mediamtx ||
        echo "Could not install MediaMTX with micromamba, so its tests will skip. Put mediamtx on PATH." >&2
fi
