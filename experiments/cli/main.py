"""The `gridwalk` command. Each subcommand imports only what it needs."""

import argparse
import gc
import io
import os
import re
import sys

from ..checks import UserError
from ..store.contents import TABLES


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="gridwalk",
        description="Benchmark Bayesian estimators against exact answers.",
        epilog='For tab completion in bash: eval "$(gridwalk -sc install=bash)"',
    )
    parser.add_argument("--version", action="store_true", help="print the version")
    commands = parser.add_subparsers(dest="command")
    commands.add_parser("run", help="run or extend a study; a Hydra app, see `gridwalk run --help`")
    table = commands.add_parser("table", help="print, filter and export a study's tables")
    table.add_argument("folder", metavar="DIR")
    table.add_argument("view", nargs="?", default="summary", choices=[*TABLES, "pivot", "runs"])
    table.add_argument(
        "-c",
        "--columns",
        help="a comma-separated list, or `all`; for pivot, one column of the verdicts or summary",
    )
    table.add_argument("--across", metavar="KEY", help="the key that heads a pivot's columns")
    table.add_argument("-f", "--format", choices=["text", "csv", "markdown", "latex"])
    table.add_argument(
        "-o", "--output", metavar="FILE", help="a new file; its ending sets the format"
    )
    report = commands.add_parser("report", help="redraw the figures and the report from the tables")
    report.add_argument("folder", metavar="DIR")
    report.add_argument(
        "--figures",
        nargs="+",
        action="extend",
        metavar="NAME",
        help="draw only these, such as win_map_mean,mixing; a wrong name lists the right ones",
    )
    for command in (table, report):
        command.add_argument(
            "-w",
            "--where",
            nargs="+",
            action="extend",
            default=[],
            metavar="TEST",
            help="keep rows, such as method=grid,metropolis or 'n>=1e6'",
        )
    return parser


def _complete(arguments: list[str]) -> None:
    """Hydra's completion knows no subcommands, and gets the line without ours."""
    typed = re.match(r"\s*(\S+)\s+(\S*)(\s.*)?", os.environ.get("COMP_LINE", ""))
    if typed and any(argument.startswith("query=") for argument in arguments):
        program, command, rest = typed.groups()
        if rest is None:
            return print(*(name for name in ("run", "table", "report") if name.startswith(command)))
        if command != "run":
            return None
        os.environ["COMP_LINE"] = program + rest
    _run(arguments)


def _run(arguments: list[str]) -> None:
    from .app import main

    main(arguments)


def _dispatch(arguments: list[str]) -> None:
    if arguments[:1] == ["run"]:
        return _run(arguments[1:])
    if arguments[:1] in (["-sc"], ["--shell-completion"]):
        return _complete(arguments)
    parser = _parser()
    options = parser.parse_args(arguments)
    if options.version:
        from importlib.metadata import version

        return print(f"gridwalk {version('gridwalk')}")
    if options.command is None:
        parser.error("choose a command: run, table or report")
    from ..store.folder import Store

    store = Store(options.folder)
    store.manifest()
    if options.command == "table":
        from ..report.showing import show

        shape = options.columns, options.format, options.output, options.across
        show(store, options.view, options.where, *shape)
    else:
        from ..report.page import report_path, write_report

        figures = options.figures and ",".join(options.figures).split(",")
        if notice := write_report(store, figures, options.where):
            print(notice)
        print(f"Report: {os.path.join(store.name, report_path(figures, options.where))}")


def main() -> int:
    # Imports and figures make many objects that live on. By default they are scanned every 700.
    gc.set_threshold(100_000)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for names that the terminal cannot show
    try:
        _dispatch(sys.argv[1:])
        sys.stdout.flush()
    except BrokenPipeError:  # such as `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (UserError, OSError) as error:
        print(f"gridwalk: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("gridwalk: interrupted. The same command with the same out resumes.", file=sys.stderr)
        return 130
    finally:
        gc.freeze()  # or Python's exit would scan them all, several times
    return 0
