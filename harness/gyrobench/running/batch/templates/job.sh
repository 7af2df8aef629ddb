#!/bin/bash
{% if directives %}
{{ directives }}
{% endif %}

# {{ title | comment }}
# Written by gyrobench. Run again, it repeats only the launches that did not finish.

{% if start %}
cd {{ start }} || exit 2
{% endif %}
job=$PWD
cd ../.. && [ -f sweep.json ] || { echo "Submit this script from its own folder." >&2; exit 2; }
sweep=$PWD

ending=interrupted
rm -f "$job/ended"
trap 'echo $ending > "$job/ended"' EXIT
trap 'kill $! 2>/dev/null; wait 2>/dev/null; exit 143' TERM INT HUP
{% if prelude %}

{{ prelude }}
{% endif %}

{% if inputs %}
# Usage: unchanged FILE CHECKSUM
unchanged() {
    [ ! "$1" -nt "$job/job.sh" ] || [ "$(sha256sum < "$1")" = "$2  -" ] && return
    echo "$1 changed after this job was submitted." >&2
    exit 2
}

{% endif %}
# Usage: launch ID COMMAND...
launch() {
    cd "$sweep/launches/$1" || exit 2
    shift
    [ -s records.jsonl ] && grep -qsx '[012]' exit-status && return
{% for name, checksums in inputs.items() %}
    unchanged {{ name | quote }} {{ checksums[0] }}
{% endfor %}
    # A repeat must not hide how the attempt before it ended.
    [ ! -e output.log ] || echo "$(cat records.jsonl 2>/dev/null | wc -l) $(cat exit-status 2>/dev/null)" >> earlier-attempts
    rm -f exit-status elapsed-seconds
    local started=$SECONDS
    # In the background, so that a signal is handled at once.
    timeout --kill-after={{ grace }} {{ timeout }} "$@" < /dev/null >> output.log 2>&1 &
    wait $! 2>/dev/null
    status=$?
    echo $((SECONDS - started)) > elapsed-seconds
    # timeout gives 137 instead of 124 for a launch that it had to kill.
    [ $status != 137 ] || [ $((SECONDS - started)) -lt {{ timeout | float | int + grace }} ] || status=124
    # A scheduler may end the launch before it signals this script. That is not the variant's failure.
    # If the signal meets the fork, bash complains, which would hide the scheduler's last line.
    [ $status != 143 ] || { sleep 5 & wait $!; } 2>/dev/null
    echo $status > exit-status
}
{% for launch in launches %}

# {{ launch.title | comment }}
{{ launch.lines | join(" \\\n    ") }}
{% endfor %}

ending=finished
