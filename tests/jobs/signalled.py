"""Prints the name of every signal that it gets, but stops on SIGTSTP. Its arguments name the
signals on which it saves its state and exits with 7. It runs each line of its input."""

import os
import signal
import sys
import threading
import time

TAKEN = signal.valid_signals() - {signal.SIGCHLD, signal.SIGTSTP, signal.SIGTTIN, signal.SIGTTOU}


def say(*words):
    os.write(1, f"{' '.join(map(str, words))}\n".encode())


def obey():
    for line in sys.stdin:
        exec(line)


signal.pthread_sigmask(signal.SIG_BLOCK, TAKEN)
threading.Thread(target=obey, daemon=True).start()
say("ready")
while True:
    name = signal.Signals(signal.sigwait(TAKEN)).name
    say(name)
    if name in sys.argv[1:]:
        time.sleep(0.3)
        say("saved")
        os._exit(7)
