"""Stopping a command: every request to end unwinds it, as Ctrl-C does, so that it cleans up."""

import signal
import sys

# By then the finalizer that swallowed an interrupt has returned.
REPEAT_SECONDS = 0.05


def stop_on_signals() -> None:
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, signal.default_int_handler)
    sys.unraisablehook = _repeat_a_lost_interrupt


def _repeat_a_lost_interrupt(unraisable: "sys.UnraisableHookArgs") -> None:
    """Python drops an exception that is raised in a finalizer, and the run would go on."""
    if unraisable.exc_type is not KeyboardInterrupt:
        sys.__unraisablehook__(unraisable)
        return
    signal.signal(signal.SIGALRM, lambda *_: signal.raise_signal(signal.SIGTERM))
    signal.setitimer(signal.ITIMER_REAL, REPEAT_SECONDS)
