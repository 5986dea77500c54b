"""The `pixfeed` command. Exit status: 0 done, 1 some input failed, 2 wrong usage."""

import contextlib
import io
import os
import signal
import sys
import warnings
from collections.abc import Iterator
from importlib import import_module
from typing import Any, NoReturn, TextIO

import click

from pixfeed import __version__
from pixfeed.cli.terminal import describe, printable, warn, with_flags
from pixfeed.errors import DecodeError

__all__: list[str] = []

_COMMANDS = ("prepare", "classify", "info", "show", "check", "pack", "diagnose")
_HANG_UP = getattr(signal, "SIGHUP", None)  # Windows has none


class _Commands(click.Group):
    """Imports only the command that runs, and turns a user's mistake into one line."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        command: click.Command = import_module(f"pixfeed.cli.{cmd_name}").command
        # For `with_flags`: each flag by its parameter's name, and by its own.
        flags = {max(each.opts, key=len): each.name for each in command.params if isinstance(each, click.Option)}
        ctx.meta["flags"] = {key: flag for flag, name in flags.items() for key in (name, flag[2:].replace("-", "_"))}
        return command

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with _reporting(ctx):  # --help and --version print here
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        with _reporting(ctx):
            return super().invoke(ctx)


@contextlib.contextmanager
def _reporting(ctx: click.Context) -> Iterator[None]:
    try:
        try:
            yield
        finally:
            sys.stdout.flush()
    except click.UsageError as error:
        if not isinstance(error, click.exceptions.NoArgsIsHelpError):
            error.__dict__["message"] = printable(error.message)
        raise
    except KeyboardInterrupt:
        warn("interrupted")
        ctx.exit(128 + signal.SIGINT)
    except BrokenPipeError:
        ctx.exit(141)  # what a shell reports for a program ended by SIGPIPE
    except (DecodeError, OSError, MemoryError) as error:
        warn(f"error: {'' if _flushes(sys.stdout) else 'standard output: '}{describe(error)}")
        ctx.exit(1)
    except (ValueError, TypeError, ImportError) as error:
        if os.environ.get("PIXFEED_TRACEBACK"):
            raise
        warn(f"error: {describe(error)}")
        ctx.exit(2)


def _flushes(stream: TextIO) -> bool:
    try:
        stream.flush()
    except OSError:
        return False
    return True


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, prog_name="pixfeed")
def group() -> None:
    """Turn image files into the tensors a model expects.

    \b
    Example:
      pixfeed prepare photos --preset imagenet -o batch.npy
    """


def _terminate(signal_number: int, _frame: object) -> NoReturn:
    """Unwinding removes half-written files."""
    if _HANG_UP:
        signal.signal(_HANG_UP, signal.SIG_IGN)  # a closing terminal and its shell each send one
    raise SystemExit(128 + signal_number)


def main() -> None:
    for number in filter(None, (signal.SIGTERM, _HANG_UP)):
        if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            with contextlib.suppress(ValueError):
                signal.signal(number, _terminate)
    # Python gives None for a closed stream. Results must not vanish, so writing to this standard output fails.
    for name, access, mode in ("stdin", os.O_RDONLY, "r"), ("stdout", os.O_RDONLY, "w"), ("stderr", os.O_WRONLY, "w"):
        if getattr(sys, name) is None:
            setattr(sys, name, os.fdopen(os.open(os.devnull, access), mode))
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    warnings.showwarning = lambda message, *_, **__: warn(f"warning: {with_flags(str(message))}")
    try:
        group(prog_name="pixfeed")
    finally:
        # Python would otherwise fail again, with a traceback, when it flushes a broken stream at exit.
        for stream in sys.stdout, sys.stderr:
            if not _flushes(stream):
                os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
