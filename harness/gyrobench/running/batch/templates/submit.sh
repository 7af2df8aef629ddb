#!/bin/bash
# {{ "Submits" if scheduler else "Runs" }} the jobs that have not finished. After a failure or a cancellation, run it again.
set -o pipefail
cd "$(dirname "$0")" || exit 2
kit=$PWD

# Usage: check SWEEP INPUT...
check() {
    local sweep=$1 tuning
    shift
    cd "$kit/$sweep" || exit 2
    (cd bin && sha256sum --check --status ../{{ checksums }}) 2>/dev/null || { echo "First: bash build.sh" >&2; exit 2; }
    tuning=$(env | grep -E {{ tuning | quote }} | grep -Ev {{ incidental | quote }} | sort)
    # A launch finds its input files from its own folder.
    tuning+=$(
        launches=(launches/*/) && cd "${launches[0]}" 2>/dev/null || exit
        for file; do
            [ -f "$file" ] && echo && sha256sum -- "$file"
        done
    )
    if [ -n "$(find launches -name records.jsonl -size +0c)" ] && [ "$tuning" != "$(cat tuning.txt)" ]; then
        echo "This shell's MPI and OpenMP variables are not those of the records so far, or an input file has changed; see $sweep/tuning.txt." >&2
        exit 2
    fi
    printf '%s\n' "$tuning" > tuning.txt || exit 2
}

{% for sweep in sweeps %}
check {{ ([sweep.folder] + sweep.inputs) | map("quote") | join(" ") }}
{% endfor %}
{% if scheduler %}
queue=$({{ scheduler.queue }}) || exit 2
{% endif %}

# Usage: job SWEEP NAME LAUNCH...
job() {
    local name=$2 launch
    cd "$kit/$1" || exit 2
    shift 2
{% if scheduler %}
    case $queue in *"$name"*) echo "$name is in the queue."; return ;; esac
{% endif %}
    for launch; do
        [ -s "launches/$launch/records.jsonl" ] && grep -qsx '[012]' "launches/$launch/exit-status" && continue
{% if scheduler %}
        (cd "jobs/$name" || exit; {{ scheduler.submit | trim }}) || exit 2
{% else %}
        echo "Running $name"
        (cd "jobs/$name" && bash job.sh > output.log 2>&1) || exit 2
{% endif %}
        return
    done
    echo "$name has finished."
}

# In rounds, so that the machine's drift falls on all sweeps alike.
{% for folder, job in jobs %}
job {{ folder | quote }} {{ job.name }} {{ job.launches | join(" ") }}
{% endfor %}
