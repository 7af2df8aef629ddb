#!/bin/bash
# Builds the kit's programs. Arguments go to make, as in: bash build.sh FC=mpifort FFTW_ROOT=/opt/fftw
cd "$(dirname "$0")" || exit 2

if [ -n "$(find {{ sweeps[0].folder.parts[0] }}/ -name records.jsonl -size +0c)" ]; then
    echo "This kit has records of its last build. Use a new kit, so that two builds are not mixed." >&2
    exit 2
fi
{% if prelude %}

{{ prelude }}
{% endif %}
{% for name, value in build.items() %}
export {{ name }}={{ value | quote }}
{% endfor %}

commit=$(cat source/COMMIT)
(cd source && sha256sum --check --status SHA256SUMS) || commit=${commit%-dirty}-dirty
compile() { make -C source -j "${JOBS:-4}" COMMIT="$commit" SIMGRID=no "$@" BUILD=build; }

{% for executables, own in sweeps | groupby("executables") %}
{% set first = executables[0] %}
# On failure, the summary of a whole build says what is missing.
compile "$@" build/bin/{{ first }} || { compile "$@" all; exit 2; }
built=$(mktemp -d) && cp source/build/bin/{{ first }} "$built" || exit 2
{% for name in executables[1:] %}
if compile "$@" build/bin/{{ name }}; then
    cp source/build/bin/{{ name }} "$built" || exit 2
else
    echo "Going on without {{ name }}: its variants will be recorded as unavailable."
    cp "$built/{{ first }}" "$built/{{ name }}" || exit 2
fi
{% endfor %}
for sweep in {{ own | map(attribute="folder") | map("quote") | join(" ") }}; do
    mkdir -p "$sweep/bin" && cp "$built"/* "$sweep/bin" || exit 2
    (cd "$sweep/bin" && sha256sum -- *) > "$sweep/{{ checksums }}" || exit 2
done
rm -r "$built"

{% endfor %}
echo "Built. Next: bash submit.sh"
