# shellcheck shell=bash
# What the scripts in this directory share. Each sources it from the root of the repository.
set -euo pipefail

# Tests abort on purpose. Scripts run side by side, so none may write outside build/.
ulimit -c 0

# The script's own directory for what it builds.
out=$PWD/build/cross/${0##*/}
rm -rf "$out"
mkdir -p "$out/headers"

# Links to the header-only libraries, so that a cross compiler sees none of the host's C library.
for header in boost/version.hpp doctest/doctest.h; do
  found=$(g++ -x c++ -M -include "$header" /dev/null | grep -o "[^ ]*/$header")
  ln -s "${found%/*}" "$out/headers/"
done

# shellcheck disable=SC2034  # for the scripts
flags=(-std=gnu++20 -Iinclude -Itest -isystem "$out/headers"
  -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Werror)

# For unoptimized programs. Forcing Boost's atomics inline is a third of the time to compile them.
# shellcheck disable=SC2034  # for the scripts
quick=(-DBOOST_FORCEINLINE=inline -DDOCTEST_CONFIG_SUPER_FAST_ASSERTS)

# together SOURCE... prints the name of a source that includes them all. Apart, each would compile
# the library's core again.
together() {
  local unit
  unit=$(mktemp -p "$out" --suffix=.cpp)
  printf '#include "%s"\n' "${@/#/$PWD/}" >"$unit"
  echo "$unit"
}

passed=0
failed=0
skipped=0

# Passes on the lines that test/doctest_main.cpp describes.
count_skips() {
  local name
  while read -r name; do
    echo "SKIPPED $1: $name"
    skipped=$((skipped + 1))
  done < <(sed -n 's/^SKIPPED //p' "$out/last.log")
}

# check TITLE COMMAND [ARGUMENT...] counts one test, and shows its output only if it fails.
# The command may be a function, which stops at its first error.
check() {
  local title=$1 status
  shift
  set +e
  (
    set -e
    "$@"
  ) &>"$out/last.log"
  status=$?
  set -e
  if ((status == 0)); then
    echo "ok      $title"
    passed=$((passed + 1))
    count_skips "$title"
  else
    cat "$out/last.log"
    echo "FAILED  $title"
    failed=$((failed + 1))
  fi
}

# A script's last command.
summarize() {
  echo "$passed passed, $failed failed, $skipped skipped"
  ((failed == 0))
}
