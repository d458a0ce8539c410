"""Run each contender in a process of its own, so that none disturbs another's threads."""

import json
import os
import subprocess
import sys
import time


def timed(function, repeats=1):
    """Return the least time of some calls, and the last result."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = function()
        times.append(time.perf_counter() - start)
    return min(times), result


def in_process(function, *arguments, **environment):
    """Call a function of the running script in a new interpreter, and return its result."""
    command = [sys.executable, sys.argv[0], function.__name__, json.dumps(arguments)]
    run = subprocess.run(command, env=os.environ | environment, stdout=subprocess.PIPE, check=True)
    return json.loads(run.stdout.splitlines()[-1])


def run(scope):
    """Run the script's ``main``, or the call that `in_process` asked for."""
    if len(sys.argv) == 3:
        _, name, arguments = sys.argv
        result = scope[name](*json.loads(arguments))
        print("\n" + json.dumps(result))  # on a line of its own, whatever the call printed
    else:
        scope["main"]()
