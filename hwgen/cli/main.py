"""The entry point: every verb, and the one place where errors become exit statuses."""

import gc
import json
import os
import signal
import sys
from pathlib import Path
from typing import Annotated

import typer

from hwgen.cli import (
    approx,
    assemble,
    build,
    codesign,
    demo,
    doctor,
    evolve,
    flash,
    info,
    quantize,
    report,
    reproduce,
    verify,
    verilog,
)
from hwgen.cli import run as running
from hwgen.cli.common import INTERRUPTED
from hwgen.core.errors import HwgenError

app = typer.Typer(add_completion=False, rich_markup_mode=None, context_settings={"help_option_names": ["-h", "--help"]})
_FRONT_ENDS = (
    demo.demo,
    evolve.evolve,
    codesign.codesign,
    approx.approx,
    quantize.quantize,
    assemble.assemble,
    assemble.disassemble,
)
_BACK_END = info.info, report.report, verilog.verilog, verify.verify, build.build, flash.flash, running.run
for verb in (*_FRONT_ENDS, *_BACK_END, reproduce.reproduce, doctor.doctor):
    app.command()(verb)


@app.callback(invoke_without_command=True)
def root(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False,
    plugin: Annotated[list[Path] | None, typer.Option(help="A Python file that defines datapath modules.")] = None,
) -> None:
    """Turn a control task, a function or an algorithm into small, verified FPGA hardware.

    Start with `hwgen demo`. Exit status: 0 done, 1 the answer is no, 2 bad input or a missing tool.
    """
    if version:
        import importlib.metadata

        print(f"hwgen {importlib.metadata.version('hwgen')}")
        raise typer.Exit
    for file in plugin or ():
        from hwgen.core.user_code import import_file

        import_file(file)
    if context.invoked_subcommand is None:
        print(context.get_help())


def run(arguments: list[str]) -> int:
    """Run a command line, and return its exit status."""
    command = typer.main.get_command(app)
    try:
        with command.make_context("hwgen", list(arguments)) as context:
            command.invoke(context)
        return 0
    except typer.Exit as leaving:
        return leaving.exit_code
    except HwgenError as error:
        message, status = str(error), error.exit_status
    except typer.TyperException as error:
        verb = f"{arguments[0]} " if arguments[0] in getattr(command, "commands", ()) else ""
        message, status = f"{error.format_message()} See `hwgen {verb}--help`.", 2
    except BrokenPipeError:  # As under `| head`. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except OSError as error:
        message, status = f"{error}. Check the path, its permissions and the free space.", 2
    except MemoryError:
        message, status = "There is not enough memory. Use smaller sizes, or fewer --jobs.", 2
    except KeyboardInterrupt as interrupt:
        message, status = f"Interrupted. {interrupt}".strip(), INTERRUPTED
    print(f"hwgen: {message}", file=sys.stderr)
    if "--json" in arguments:
        print(json.dumps({"error": message}))
    return status


def main() -> None:
    status = run(sys.argv[1:])
    gc.freeze()  # Or else Python would spend a few tenths of a second on Numba's tables as it ends.
    sys.exit(status)
