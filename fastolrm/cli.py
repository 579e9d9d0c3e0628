"""The `fastolrm` command."""

import logging
import sys
from importlib import import_module
from typing import Any

import click

COMMANDS = ("bench", "convert", "demo", "learn", "solve")


class _LazyGroup(click.Group):
    """Imports only the command that runs, which keeps start-up short."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return getattr(import_module(f"fastolrm.commands.{cmd_name}"), cmd_name) if cmd_name in COMMANDS else None

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except EOFError as error:  # click would take it for Ctrl-D at a prompt, and we have no prompts
            raise click.ClickException(f"a file or a stream ended too soon: {error}") from error


@click.group(cls=_LazyGroup)
@click.version_option(package_name="fastolrm")
def cli() -> None:
    """Plan and learn in robust Markov decision processes."""


class _SaidOnce(logging.Handler):
    """Shows the first record on standard error. A solve compiles many kernels, and one line explains the wait."""

    has_spoken = False

    def emit(self, record: logging.LogRecord) -> None:
        if not self.has_spoken:
            self.has_spoken = True
            click.echo(f"fastolrm: {record.getMessage()}", err=True)


def main(arguments: list[str] | None = None) -> None:
    """Run a command. A fault in its input ends in one line on standard error and a non-zero status."""
    from fastolrm.solvers import ConvergenceError

    compiling, notice = logging.getLogger("fastolrm.compiling"), _SaidOnce()
    compiling.setLevel(logging.INFO)
    compiling.addHandler(notice)
    try:
        cli.main(arguments, prog_name="fastolrm", standalone_mode=False)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(error.exit_code)
    except click.ClickException as error:
        _fail(error.format_message(), error.exit_code)
    except click.Abort:
        _fail("interrupted", 130)
    except (ValueError, OSError, ImportError, MemoryError, ArithmeticError, ConvergenceError) as error:
        _fail(str(error) or type(error).__name__, 1)
    finally:
        compiling.removeHandler(notice)


def _fail(message: str, status: int) -> None:
    click.echo(f"fastolrm: error: {' '.join(message.split())}", err=True)
    sys.exit(status)


if __name__ == "__main__":
    main()
