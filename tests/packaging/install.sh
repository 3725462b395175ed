#!/bin/bash
# Clones the latest commit, makes a `meson dist` archive of it, installs from that, and uses the installation
# with the sources and the build folder gone. Arguments go to `meson setup`. With -Dcuda=enabled, all the GPU
# parts must be there. Then it does the same with a wheel of that archive.
set -euo pipefail
# shellcheck source=tests/packaging/common.sh
. "$(dirname "$0")/common.sh"

sources=$work/banksim
prefix=$work/prefix

use_installation() (
    export PATH=$prefix/bin:$PATH PKG_CONFIG_PATH=$prefix/lib/pkgconfig LD_LIBRARY_PATH=$prefix/lib
    cd "$(mktemp -d -p "$work")"

    expect ',LDS,,1,32,31,32,' banksim predict -e "$layout" --csv
    for format in png html; do
        quietly banksim plot -e "$layout" -o "tile.$format"
    done
    expect PNG head -c 4 tile.png
    expect '<svg' cat tile.html
    expect 'gnuplot    found' banksim doctor

    examples=$prefix/share/doc/banksim/reference/library
    read -ra flags <<<"$(pkg-config --cflags --libs banksim)"
    for compiler in cc c++; do
        quietly "$compiler" "$examples/price.c" -o price "${flags[@]}"
        expect 'pad 1: 1 wavefronts' ./price
    done
    quietly cc "$examples/tune.c" -o tune "${flags[@]}"
    expect 'PAD=8: 16 cycles' ./tune
    quietly ls "$prefix"/{include/banksim_trace.cuh,share/man/man1/banksim.1,share/bash-completion/completions/banksim}
)

# Configuring the clone also checks that the project needs no CUDA Toolkit.
quietly git clone "file://$root" "$sources"
quietly meson setup "$sources/build" "$sources" -Dcuda=disabled
quietly meson dist -C "$sources/build" --no-tests --formats gztar
mv "$sources"/build/meson-dist/*.tar.gz "$work/archive.tar.gz"
rm -rf "$sources"

mkdir "$sources"
tar -xf "$work/archive.tar.gz" -C "$sources" --strip-components 1
quietly meson setup "$sources/build" "$sources" --prefix "$prefix" --libdir lib --buildtype plain \
    -Dtests=disabled "$@"
quietly meson install -C "$sources/build"
# With the same Meson, folder and flags, the wheel compiles nothing a second time.
MESON=$(type -P meson) quietly "${TEST_PYTHON:-python3}" -m pip wheel "$sources" --no-deps -w "$work" \
    -Cbuild-dir="$sources/build" -Csetup-args=-Dbuildtype=plain
rm -rf "$sources"

use_installation
if [[ " $* " == *' -Dcuda=enabled '* ]]; then
    quietly ls "$prefix/libexec/banksim/"{banksim-probe,libbanksim-{capture,measure}.so,banksim-patches.fatbin}
fi
echo "installed from a meson dist archive of a fresh clone: ok"
"$root/tests/packaging/pip.sh" "file://$(echo "$work"/banksim-*.whl)"
