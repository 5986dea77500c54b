# Shared by .ci/run and .ci/full.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

export CMAKE_ARGS=-DPIXFEED_WERROR=ON PIP_DISABLE_PIP_VERSION_CHECK=1 NO_ALBUMENTATIONS_UPDATE=1
PIXFEED_CORPUS=$(realpath -m "${PIXFEED_CORPUS:-../shared/data}")
export PIXFEED_CORPUS
unset PYTHONDONTWRITEBYTECODE  # or every process that a test starts would compile torch again

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

section() { printf '\n=== %s (at %d s)\n' "$1" "$SECONDS"; }

system_packages() {
  dpkg -s "$@" >/dev/null 2>&1 && return
  local as_root=(env DEBIAN_FRONTEND=noninteractive)
  ((EUID == 0)) || as_root=(sudo "${as_root[@]}")
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" apt-get install -y -qq --no-install-recommends "$@" >/dev/null
}

# native NAME [CMAKE OPTIONS]: builds the programs in tests/native into build/NAME.
native() {
  cmake -S . -B "build/$1" -G Ninja -DPIXFEED_PYTHON=OFF -DPIXFEED_NATIVE_TESTS=ON -DPIXFEED_WERROR=ON "${@:2}" >/dev/null
  cmake --build "build/$1" -j "$(nproc)" -- --quiet
}

# sanitized NAME SANITIZERS: builds and runs them with Clang.
sanitized() {
  native "$1" -DCMAKE_CXX_COMPILER=clang++ -DCMAKE_BUILD_TYPE=None \
    "-DCMAKE_CXX_FLAGS=-O1 -gline-tables-only -fsanitize=$2 -fno-sanitize-recover=all"
  ctest --test-dir "build/$1" --output-on-failure -j "$(nproc)"
}

# installed_alone NAME REQUIREMENT: a new environment outside the checkout, which must run the main job.
installed_alone() {
  local photos=$PWD/examples/photos
  python3 -m venv "$scratch/$1"
  "$scratch/$1/bin/pip" install -q "$2"
  (cd "$scratch" && "$1/bin/pixfeed" prepare "$photos" --preset imagenet -o "$1.npy")
}
