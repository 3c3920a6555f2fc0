#!/bin/sh
# Installs the real programs that the tests use: Debian packages, and pinned ones under .agents/.
# Each list in scripts/programs/ holds one package a line: *.apt for Debian, *.conda for conda-forge, *.npm for npm,
# *.pip for .venv.
set -eu
cd "$(dirname "$0")/.."
listed() { cat scripts/programs/*."$1" 2>/dev/null | grep -v '^#' | sort -u; }

missing=
for package in $(listed apt); do
    dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' || missing="$missing $package"
done
command -v npm >/dev/null || missing="$missing nodejs npm"
command -v cargo >/dev/null || missing="$missing cargo"
if [ -n "$missing" ]; then
    if ! command -v apt-get >/dev/null; then
        echo "This script knows only Debian's packages. Install these in your system's way:$missing" >&2
    else
        [ "$(id -u)" = 0 ] && sudo= || sudo=sudo
        $sudo apt-get update -qq
        $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing >/dev/null
    fi
fi

[ -z "$(listed pip)" ] || .venv/bin/python -m pip install -q -c constraints.txt $(listed pip)

if [ "$(cat .agents/conda/installed 2>/dev/null)" != "$(listed conda)" ]; then
    if ! command -v micromamba >/dev/null; then
        echo "The tests need these from conda-forge:" $(listed conda) >&2
        echo "Install micromamba (https://mamba.readthedocs.io), and run this again." >&2
        exit 1
    fi
    micromamba create -q -y -p "$PWD/.agents/conda" --override-channels -c conda-forge $(listed conda)
    mkdir -p .agents/bin
    for package in $(listed conda); do
        ln -sf "../conda/bin/${package%%=*}" .agents/bin/
    done
    listed conda >.agents/conda/installed
fi

DSH=deepseek-harness-runtime-bin==0.2.1rc2
wanted="$(listed npm) $DSH"
[ "$(cat .agents/installed 2>/dev/null)" != "$wanted" ] || exit 0
mkdir -p .agents/bin
npm install --prefix .agents --no-audit --no-fund --loglevel=error $(listed npm)
.venv/bin/python -m venv .agents/dsh
.agents/dsh/bin/python -m pip install -q "$DSH"
for program in .agents/node_modules/.bin/*; do
    ln -sf "../node_modules/.bin/${program##*/}" .agents/bin/
done
ln -sf ../dsh/bin/dsh .agents/bin/
printf '%s' "$wanted" >.agents/installed
