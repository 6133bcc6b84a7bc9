#!/bin/sh
# Make sure of what the browser tests need: Chromium, Firefox ESR, and onnxruntime-web for Node.
# Whatever cannot be installed is said, and the tests that need it skip.
set -eu

has() { command -v "$1" >/dev/null 2>&1; }

as_root() {
    if [ "$(id -u)" = 0 ]; then "$@"; else has sudo && sudo -n "$@"; fi
}

install() {
    if has apt-get; then
        as_root apt-get update -qq &&
            as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$1"
    elif has dnf; then
        as_root dnf install -y "$1"
    elif has pacman; then
        as_root pacman -S --needed --noconfirm "$1"
    else
        return 1
    fi
}

for browser in chromium firefox-esr; do
    if ! has "$browser" && ! has "$browser-browser" && ! install "$browser"; then
        echo "Could not install $browser, so the page's tests in it will skip. Put it on PATH to run them." >&2
    fi
done

cd "$(dirname "$0")/../tests/export/web"
if [ ! -f node_modules/onnxruntime-web/package.json ]; then
    if ! has npm || ! npm install --no-package-lock --no-audit --no-fund --ignore-scripts; then
        echo "Could not install onnxruntime-web with npm, so its test will skip." >&2
    fi
fi
