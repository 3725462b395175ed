#!/bin/bash
# pip.sh WHEEL_OR_URL [OPTION OF PIP...]: installs that into a fresh virtual environment, and uses it from another
# folder with no CUDA on the path. $TEST_PYTHON lends Triton, which saves installing it again.
set -euo pipefail
# shellcheck source=tests/packaging/common.sh
. "$(dirname "$0")/common.sh"

venv="$work/a venv [1]"
quietly python3 -m venv "$venv"
quietly "$venv/bin/python" -m pip install --no-compile "banksim[nvcc] @ $1" "${@:2}"
lent=$("${TEST_PYTHON:-python3}" -c 'import triton; print(triton.__path__[0] + "/..")')
packages=$(echo "$venv"/lib/python*/site-packages)
echo "$lent" >"$packages/lent.pth"

cd "$work"
cp "$root"/tests/python/gather.cu "$root"/tests/packaging/{program.cu,use_wheel.py} .
unset "${!BANKSIM_@}" "${!CUDA_@}" PYTHONPATH LD_LIBRARY_PATH
export PATH=$venv/bin:/usr/bin:/bin XDG_CACHE_HOME=$work/cache TRITON_CACHE_DIR=$work/triton

# Only the C and C++ libraries may come from the system.
quietly ldd "$venv/bin/banksim" "$venv"/libexec/banksim/{*.so,banksim-probe,bundled/*}
if grep ' => ' log | grep -vF "=> $venv/" | grep -vE '^\s*lib(c|m|dl|rt|pthread|resolv|gcc_s|stdc\+\+)\.so'; then
    echo "the wheel needs these libraries"
    exit 1
fi
quietly ls "$venv/libexec/banksim/"{libbanksim-{runtime,capture,measure}.so,banksim-patches.fatbin}
for tool in nvcc nvdisasm cuobjdump; do
    expect "/site-packages/nvidia/cu13/bin/$tool" banksim doctor --json
done

expect ',LDS,,1,32,31,32,' banksim predict -e "$layout" --csv
expect '"conflicts" : 31' banksim predict program.cu --run --json
quietly "$packages/nvidia/cu13/bin/nvcc" -cubin -arch=sm_90 gather.cu
quietly python use_wheel.py
echo "installed with pip from $1: ok"
