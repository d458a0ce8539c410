"""End a command with the right code. Only a verdict exits with a verdict's code."""

import codecs
import io
import os
import sys
import traceback
import warnings
from collections.abc import Callable
from concurrent.futures import BrokenExecutor
from contextlib import suppress
from enum import IntEnum

import typer

from theorykit.core.errors import InputError
from theorykit.reporting.symbols import as_ascii


class Exit(IntEnum):
    """Exit codes. The last two are a shell's for SIGINT and SIGPIPE."""

    SUPPORTED = 0
    CONTRADICTED = 1
    BAD_INPUT = 2
    INCONCLUSIVE = 3
    CRASH = 4
    INTERRUPTED = 130
    CLOSED_PIPE = 141


def exit_code(command: Callable[[], int | None]) -> int:
    """Run a command. Bad input gets one line, and a fault of ours a traceback."""
    codecs.register_error("theorykit-spelt", _spelt)
    streams = [
        stream for stream in (sys.stdout, sys.stderr) if isinstance(stream, io.TextIOWrapper)
    ]
    for stream in streams:
        stream.reconfigure(errors="theorykit-spelt")
    try:
        code = _reported(command)
        for stream in streams:
            stream.flush()
        return code
    except KeyboardInterrupt:
        return Exit.INTERRUPTED
    except OSError as error:  # a stream cannot be written
        for stream in streams:
            _discard_if_stuck(stream)
        return Exit.CLOSED_PIPE if isinstance(error, BrokenPipeError) else Exit.CRASH


def _reported(command: Callable[[], int | None]) -> int:
    """Run a command, and say on standard error what went wrong, if anything did."""
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: _say("warning", message)
            return int(command() or 0)
    except SystemExit as error:  # how Typer and Rich answer a closed pipe, with the code 1
        if isinstance(error.__context__, BrokenPipeError):
            raise error.__context__ from None
        raise
    except typer.TyperException as error:
        _say("error", error.format_message())
        return Exit.BAD_INPUT
    except InputError as error:
        _say("error", error)
        return Exit.BAD_INPUT
    except BrokenExecutor as error:
        _say("error", f"a worker died, perhaps for lack of memory; run again to resume. {error}")
    except OSError as error:  # the user's files were checked, so this is a full disk or the like
        _say("error", error)
    except Exception:
        traceback.print_exc()
    return Exit.CRASH


def _say(kind: str, message: object) -> None:
    one_line = " ".join(str(message).split())
    print(f"{kind}: {one_line[:600]}", file=sys.stderr)


def _spelt(error: UnicodeError) -> tuple[str, int]:
    """Spell out what a stream's encoding lacks, such as − and β in a Windows code page."""
    if not isinstance(error, UnicodeEncodeError):
        raise error
    return as_ascii(error.object[error.start : error.end]), error.end


def _discard_if_stuck(stream: io.TextIOWrapper) -> None:
    """Drop what a stream cannot write, or Python would fail on it again as it ends."""
    try:
        stream.flush()
    except OSError:
        with suppress(OSError), open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), stream.fileno())
