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
trap 'kill $! 2>/dev/null; wait; exit 143' TERM INT HUP
{% if prelude %}

{{ prelude }}
{% endif %}

# Usage: launch ID COMMAND...
launch() {
    cd "$sweep/launches/$1" || exit 2
    shift
    [ -s records.jsonl ] && grep -qsx '[012]' exit-status && return
    rm -f exit-status
    # In the background, so that a signal is handled at once.
    timeout --kill-after={{ grace }} {{ timeout }} "$@" < /dev/null > output.log 2>&1 &
    wait $!
    echo $? > exit-status
}
{% for launch in launches %}

# {{ launch.title | comment }}
{{ launch.lines | join(" \\\n    ") }}
{% endfor %}

ending=finished
