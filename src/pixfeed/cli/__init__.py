"""The `pixfeed` command. Exit status: 0 done, 1 some input failed, 2 wrong usage."""

import contextlib
import io
import os
import signal
import sys
import warnings
from importlib import import_module
from typing import Any, NoReturn

import click

from pixfeed import __version__
from pixfeed.cli.terminal import describe, warn
from pixfeed.errors import DecodeError

__all__: list[str] = []

_COMMANDS = ("prepare", "classify", "info", "show", "check", "diagnose")


class _Commands(click.Group):
    """Imports only the command that runs, and turns a user's mistake into one line."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return import_module(f"pixfeed.cli.{cmd_name}").command if cmd_name in _COMMANDS else None

    def invoke(self, ctx: click.Context) -> Any:
        try:
            try:
                return super().invoke(ctx)
            finally:
                sys.stdout.flush()
        except KeyboardInterrupt:
            warn("interrupted")
            ctx.exit(128 + signal.SIGINT)
        except BrokenPipeError:
            _abandon_output()
            ctx.exit(141)  # what a shell reports for a program ended by SIGPIPE
        except (DecodeError, OSError, MemoryError) as error:
            warn(f"error: {describe(error)}")
            _abandon_output()
            ctx.exit(1)
        except (ValueError, TypeError, ImportError) as error:
            if os.environ.get("PIXFEED_TRACEBACK"):
                raise
            warn(f"error: {describe(error)}")
            ctx.exit(2)


def _abandon_output() -> None:
    """Keep Python from failing again, with a traceback, when it flushes a broken standard output at exit."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, prog_name="pixfeed")
def group() -> None:
    """Turn image files into the tensors a model expects."""


def _terminate(signal_number: int, _frame: object) -> NoReturn:
    raise SystemExit(128 + signal_number)


def main() -> None:
    # Unwinding on SIGTERM removes half-written temporary files.
    with contextlib.suppress(ValueError):
        signal.signal(signal.SIGTERM, _terminate)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    warnings.showwarning = lambda message, *_, **__: warn(f"warning: {message}")
    group(prog_name="pixfeed")
