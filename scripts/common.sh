# shellcheck shell=bash
# Shared by the scripts beside it: installing Debian packages, and building.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

say() { printf '%s\n' "$*" >&2; }

# A script's help is the comment at its top. The benchmarks' scripts leave the answer to the program that they run.
if [[ ! ${0##*/} =~ ^(bench|race|run)$ && " $* " =~ \ (--help|-h)\  ]]; then
  sed -n '2,${/^#/!q;s/^# \?//p;}' "$0"
  exit 0
fi

is_installed() { [[ $(dpkg-query --show --showformat='${db:Status-Status}' "$1" 2>/dev/null) == installed ]]; }

as_root() {
  if ((EUID == 0)); then
    "$@"
  elif command -v sudo >/dev/null; then
    sudo "$@"
  else
    say "This needs root, and there is no sudo: $*"
    return 1
  fi
}

# For each argument such as 'a|b', prints the first of its packages that is installed, if any is.
installed_choices() {
  local wanted choice choices
  for wanted in "$@"; do
    IFS='|' read -ra choices <<<"$wanted"
    for choice in "${choices[@]}"; do
      is_installed "$choice" && echo "$choice" && break
    done
  done
}

# Installs the packages that are missing. An argument such as 'a|b' is met by either, and installs the first that exists.
install_packages() {
  if ! command -v dpkg-query >/dev/null; then
    say "Not a Debian or Ubuntu system; assuming that it has the equivalents of: $*"
    return
  fi
  local wanted choice choices missing=() packages=()
  for wanted in "$@"; do
    [[ $(installed_choices "$wanted") ]] || missing+=("$wanted")
  done
  ((${#missing[@]} > 0)) || return 0

  say "Missing packages: ${missing[*]}"
  as_root apt-get update -qq >&2
  for wanted in "${missing[@]}"; do
    IFS='|' read -ra choices <<<"$wanted"
    for choice in "${choices[@]}"; do
      if [[ $(LC_ALL=C apt-cache policy "$choice") =~ Candidate:\ [0-9] ]]; then
        packages+=("$choice")
        continue 2
      fi
    done
    say "This system's package sources have no ${wanted//|/ or }. Debian 12 and Ubuntu 24.04 or later have."
    return 1
  done
  say "Installing: ${packages[*]}"
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes --no-install-recommends "${packages[@]}" >&2
}

# Makes a virtual environment with the packages of a requirements file, unless it has them.
install_python_packages() {
  local environment=$1 requirements=$2
  ! cmp --silent "$requirements" "$environment/installed.txt" || return 0
  python3 -m venv --clear "$environment"
  "$environment/bin/pip" install --quiet --requirement "$requirements" >&2
  cp "$requirements" "$environment/installed.txt"
}

# forge_environment FOLDER PACKAGE...: makes an environment of conda-forge's packages, unless it has just these.
forge_environment() {
  local environment=$1
  shift
  ! cmp --silent - "$environment/installed.txt" <<<"$*" || return 0
  if ! command -v micromamba >/dev/null; then
    say "${0##*/} needs micromamba to install $*, but micromamba is not installed."
    return 1
  fi
  rm -rf "$environment"
  micromamba create --yes --quiet --prefix "$environment" --override-channels --channel conda-forge "$@" >&2
  echo "$*" >"$environment/installed.txt"
}

libraries=('llvm-19-dev|llvm-20-dev|llvm-21-dev' libzstd-dev zlib1g-dev libxsimd-dev libeigen3-dev libfmt-dev
  libcli11-dev nlohmann-json3-dev libbenchmark-dev libutf8proc-dev ocl-icd-opencl-dev)
test_libraries=('libcatch2-dev|catch2' libboost-dev libmpfr-dev libnlopt-dev)

install_build_packages() { install_packages g++ cmake ninja-build make "${libraries[@]}" "$@"; }

install_test_packages() {
  install_build_packages "${test_libraries[@]}" qemu-user pocl-opencl-icd oclgrind mesa-opencl-icd locales \
    libopenmpi-dev openmpi-bin pkgconf python3 "$@"
}

# From version 21 on, clang-tidy skips system headers, which makes it five times as fast.
install_lint_packages() {
  install_test_packages git clang-format-19 clang-22 clang-tidy-22 clang-tools-22 shellcheck python3-dev python3-venv
}

# configure FOLDER [CMAKE ARGUMENTS]. A folder that is configured already keeps its generator.
configure() {
  local folder=$1 generator=(-G Ninja)
  shift
  [[ -f $folder/CMakeCache.txt ]] && generator=()
  cmake -S "$root" -B "$folder" "${generator[@]}" --log-level=WARNING "$@" >&2
}

# configure_sanitized FOLDER SANITIZERS [CMAKE ARGUMENTS]
configure_sanitized() {
  configure "$1" -DVECFUSE_SANITIZE="$2" -DCMAKE_BUILD_TYPE=Debug -DCMAKE_CXX_FLAGS_DEBUG='-Og -g1 -D_GLIBCXX_ASSERTIONS' \
    "${@:3}"
}

# build FOLDER [CMAKE --build ARGUMENTS]
build() {
  local folder=$1
  shift
  cmake --build "$folder" --parallel "$(nproc)" "$@" >&2
}

# run_ctest FOLDER [CTEST ARGUMENTS]
run_ctest() { ctest --test-dir "$1" --parallel "$(nproc)" --output-on-failure --no-tests=error "${@:2}"; }

# blocks_of LANGUAGE PAGE prints the code blocks of a page of the manual that are in that language.
blocks_of() { awk -v fence="\`\`\`$1" '/^```/ { inside = $1 == fence; next } inside' "$2"; }
