# Sourced by the other scripts. `environment FOLDER PIP-ARGUMENT...` makes and enters a virtual environment.
set -euo pipefail
cd "$(dirname "$0")/.."

environment() {
    [ -e "$1/bin/activate" ] || "${PYTHON:-python3}" -m venv "$1"
    source "$1/bin/activate"
    python -m pip install --quiet "${@:2}"
}
