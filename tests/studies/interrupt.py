"""Usage: interrupt.py SIGNAL[,SIGNAL] COMMAND... Runs the command with `{}` as 1, 2, 3... and prints each exit status.

Run number N works on a copy of the folder `earlier` called N. It sends itself the next signal just before the Nth time
that it would write or move a file. Forking after a first run spares the imports.
"""

import gc
import os
import shutil
import signal
import sys
from itertools import count

from pathstrata.cli.main import main

SIGNALS, ARGUMENTS = sys.argv[1].split(","), sys.argv[2:]


def interrupted(number):
    steps = count(1)

    def watch(event, arguments):
        writes = event == "open" and arguments[1] and "w" in arguments[1]
        if (writes or event == "os.rename") and ".pathstrata-" in str(arguments[:2]) and next(steps) == number:
            signal.raise_signal(getattr(signal, SIGNALS[number % len(SIGNALS)]))

    signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell has background jobs ignore it
    sys.addaudithook(watch)
    return main([argument.format(number) for argument in ARGUMENTS])


main([argument.format("first run") for argument in ARGUMENTS])
gc.freeze()
for number in count(1):
    shutil.copytree("earlier", str(number))
    if not (child := os.fork()):
        os._exit(interrupted(number))
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    print(status, flush=True)
    if status not in (130, -signal.SIGKILL):
        break
