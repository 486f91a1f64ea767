#!/usr/bin/env bash
# Checks of the last commit, each in a fresh environment outside the checkout. Needs git and Python 3.14 or newer.
#
#   scripts/check_install.sh [wheel] [git] [lowest] [newest] [-- PYTEST_ARGUMENTS]      (default: all four)
#
#   wheel    build a wheel from the source archive, install it, run the demo, and run its study file again
#   git      install from a local git URL, and run the demo
#   lowest   the tests, with the lowest version that pyproject.toml declares of each dependency
#   newest   the tests, with the newest versions
set -euo pipefail

checkout="$(git -C "$(dirname "$0")" rev-parse --show-toplevel)"
checks=()
while [ $# -gt 0 ] && [ "$1" != -- ]; do
  case "$1" in
    wheel | git | lowest | newest) checks+=("$1") ;;
    *) echo "Unknown check '$1'. Choose from: wheel, git, lowest, newest." >&2 && exit 2 ;;
  esac
  shift
done
[ $# -gt 0 ] && shift
[ ${#checks[@]} -gt 0 ] || checks=(wheel git lowest newest)

work="$(mktemp -d)"
trap 'rm -rf "$work"' EXIT
unset PYTHONPATH
cd "$work"
git clone --quiet "$checkout" source
"${PYTHON:-python3}" -m venv tools
tools/bin/python -m pip install --quiet --disable-pip-version-check uv

uv() { "$work/tools/bin/uv" --quiet "$@"; }

install() {
  uv venv --python tools/bin/python "$check"
  uv pip install --python "$check" "$@"
}

demo() {
  "$check/bin/pathstrata" demo --quiet --out "$check-demo"
  for analysis in subtypes diagnosis prognosis; do
    test -s "$check-demo/$analysis/report.html"
  done
}

for check in "${checks[@]}"; do
  echo "== $check"
  case "$check" in
    wheel)
      uv build --python tools/bin/python --out-dir dist source
      install dist/*.whl
      demo
      wheel/bin/pathstrata run wheel-demo/study.toml 2>/dev/null | grep 'tables are identical'
      ;;
    git)
      install "pathstrata @ git+file://$work/source"
      demo
      ;;
    lowest)
      install --resolution lowest-direct --editable './source[test]'
      ;;
    newest)
      install --editable './source[test]'
      ;;
  esac
  if [ "$check" = lowest ] || [ "$check" = newest ]; then
    tools/bin/uv pip freeze --python "$check" | grep -E '^(matplotlib|numba|numpy|pandas|pydantic|scikit-learn|scipy)==' | xargs
    (cd source && "../$check/bin/pytest" -q "$@")
  fi
  echo "== $check passed"
done
