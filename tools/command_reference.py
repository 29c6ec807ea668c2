"""Prints docs/commands.md, from the parser of the command line."""

import argparse
import textwrap

from parambudget.cli import command_parser

_INTRODUCTION = """<!-- Written by `make docs` from workflow/parambudget/cli/. -->
# Commands

Paths in a study, and `results/`, start in the current folder. If no study is named and there is no
`config/config.yaml`, the study is the paper's. `parambudget --help` says where this manual and the
example studies are installed."""


def command_reference() -> str:
    parts = [_INTRODUCTION]
    # argparse has no public way to list what a parser takes.
    (commands,) = (each for each in command_parser()._actions if each.dest == "command")
    assert isinstance(commands.choices, dict)
    for command in commands.choices.values():
        parts.append(f"## {command.prog}")
        parts.append(_wrapped(f"{command.description} {command.epilog or ''}"))
        if items := [_item(each) for each in command._actions if each.dest != "help"]:
            parts.append("\n".join(items))
    return "\n\n".join(parts) + "\n"


def _item(argument: argparse.Action) -> str:
    words = list(argument.option_strings)
    if argument.nargs != 0:
        words.append(str(argument.metavar or argument.dest.upper()))
    meaning = str(argument.help) % vars(argument)
    return _wrapped(f"- `{' '.join(words)}`: {meaning}.", indent="  ")


def _wrapped(text: str, indent: str = "") -> str:
    return textwrap.fill(text, 100, subsequent_indent=indent, break_on_hyphens=False)


if __name__ == "__main__":
    print(command_reference(), end="")
