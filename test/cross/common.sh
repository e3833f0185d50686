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

passed=0
failed=0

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
  else
    cat "$out/last.log"
    echo "FAILED  $title"
    failed=$((failed + 1))
  fi
}

# A script's last command.
summarize() {
  echo "$passed passed, $failed failed"
  ((failed == 0))
}
