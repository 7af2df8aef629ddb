#!/bin/bash
# Sets up the harness in this folder, with no network. PYTHON names another Python than python3.
set -e
cd "$(dirname "$0")"

"${PYTHON:-python3}" -m venv .venv
.venv/bin/python -m pip install --quiet --no-index --find-links wheels --requirement requirements.txt
packages=$(.venv/bin/python -c 'import sysconfig; print(sysconfig.get_path("purelib"))')
printf '%s\n' "$PWD/source/harness" "$PWD/source/mapping" > "$packages/gyrobench.pth"
printf '%s\n' '#!/bin/sh' 'exec "$(dirname "$0")/python" -P -m gyrobench "$@"' > .venv/bin/gyrobench
chmod +x .venv/bin/gyrobench
echo "Next: . .venv/bin/activate && gyrobench build"
