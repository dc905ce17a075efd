"""Arguments and options that several commands share."""

import math
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, ClassVar, TypeVar

import click

Command = TypeVar("Command", bound=Callable[..., Any])

# Whoever opens a path reports its faults, in one line rather than a usage message.
PATH = click.Path(path_type=Path, readable=False)

labels_option = click.option("--labels", type=PATH, metavar="FILE", help="A table of mac,label lines.")
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")


def names_a_host(argument: Path) -> bool:
    """Whether it is USER@HOST, for a command that takes that or a path."""
    return "@" in argument.name and len(argument.parts) == 1 and not argument.exists()


class Duration(click.ParamType):
    """In seconds, which is also what a bare number means."""

    name = "time"
    _UNITS: ClassVar = {"d": 86400, "h": 3600, "m": 60, "s": 1}
    _PART = r"(\d+(?:\.\d+)?) *(days?|d|hours?|hrs?|h|minutes?|mins?|m|seconds?|secs?|s)"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        text = str(value).strip().lower()
        text += "s" * text.replace(".", "").isdecimal()
        seconds = sum(float(count) * self._UNITS[unit[0]] for count, unit in re.findall(self._PART, text))
        if not seconds or re.sub(self._PART, "", text).strip():
            self.fail(f"{value!r} is not a length of time, such as 90s, 30m, 2h or 1d.", param, ctx)
        return seconds


def refuse_nan(context: click.Context, option: click.Parameter, value: float | None) -> float | None:
    if value is not None and math.isnan(value):
        raise click.BadParameter("nan is not a number.")
    return value


def threshold_options(command: Command) -> Command:
    from models.recipes import CALIBRATED, THRESHOLD_RULES
    from toolchain.training.settings import Settings

    command = click.option(
        "--false-alarm-rate",
        type=click.FloatRange(0, 0.5, min_open=True),
        callback=refuse_nan,
        metavar="SHARE",
        help=f"The share of normal packets that may be flagged.  [default: {Settings.false_alarm_rate}]",
    )(command)
    return click.option(
        "--thresholds",
        type=click.Choice(THRESHOLD_RULES),
        help=f"How per-class confidence thresholds are fitted.  [default: {CALIBRATED}]",
    )(command)


def input_options(command: Command) -> Command:
    command = click.option(
        "--unmasked",
        is_flag=True,
        default=None,
        help="Leave addresses in. The model then learns them, and believes spoofers.",
    )(command)
    return click.option("--length", type=int, metavar="BYTES", help="Of each payload or session.")(command)


def given(**options: Any) -> dict[str, Any]:
    """Keep the options that the user set, so that the others keep their earlier values."""
    return {name: value for name, value in options.items() if value is not None}
