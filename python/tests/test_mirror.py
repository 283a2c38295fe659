"""The package against the command that it mirrors."""

import dataclasses
import inspect
import json
import re
import subprocess
import sysconfig
import typing
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest

from statemill import life, markov, sweep, sync

COMMAND = Path(sysconfig.get_path("scripts"), "statemill")
FEW = {"inputs": "0..1000"}
NOT_IN_PYTHON = {"help", "json", "no-exact", "plot-size", "quiet", "shard", "verbose"}


def run(*arguments: str) -> str:
    return subprocess.run([COMMAND, *arguments], capture_output=True, text=True).stdout


def words_of(function: Callable[..., Any]) -> list[str]:
    return [function.__module__.removeprefix("statemill."), function.__name__]


def assert_has_keys(result: Any, value: Any) -> None:
    if isinstance(result, list) and result and isinstance(value, list):
        assert_has_keys(result[0], value[0])
    elif dataclasses.is_dataclass(result):
        for key, item in value.items():
            assert_has_keys(getattr(result, key), item)
    elif isinstance(value, int | None):
        assert result == value


@pytest.mark.parametrize(
    ("function", "operands", "flags"),
    [
        (life.run, ["r-pentomino.rle"], {"generations": 9}),
        (life.identify, ["r-pentomino.rle"], {"generations": 9}),
        (life.census, ["r-pentomino.rle"], {"generations": 9}),
        (life.search, [], {"soups": 9, "root": "k_"}),
        (markov.solve, ["nokotan"], {"within": 9}),
        (markov.simulate, ["nokotan"], {"trials": 9, "seed": 1}),
        (markov.check, ["retry.pm"], {"property": 'P=? [ F "sent" ]'}),
        (markov.describe, ["nokotan"], {}),
        (markov.walk, ["nokotan"], {"seed": 1}),
        (markov.race, ["nokotan"], {"seed": 1}),
        (markov.fit, ["weather.txt"], {}),
        (sync.sample, [], {"states": 3, "seed": 1}),
        (sync.census, [], {"states": 3}),
        (sync.homing, ["turnstile.dot"], {}),
        (sync.verify, ["cerny-16.txt"], {"word": "10"}),
        (sweep.histogram, ["numpy"], FEW),
        (sweep.compare, ["x", "x | 1"], FEW),
        (sweep.error, ["x / 3.0f"], {"reference": "x / 3.0", **FEW}),
        (sweep.presets, [], FEW),
    ],
)
def test_every_key_is_an_attribute(
    function: Callable[..., Any],
    operands: list[str],
    flags: dict[str, Any],
    examples: Path,
    monkeypatch: pytest.MonkeyPatch,
) -> None:
    monkeypatch.chdir(examples)
    spelt = [f"--{name}={value}" for name, value in flags.items()]
    line = run("--json", *words_of(function), *spelt, *operands).splitlines()[0]
    result = function(*operands, **flags)
    assert_has_keys(result[0] if isinstance(result, list) else result, json.loads(line))


@pytest.mark.parametrize(
    "function",
    [
        function
        for module in (life, markov, sync, sweep)
        for name in module.__all__
        if inspect.isfunction(function := getattr(module, name)) and function is not sync.generate
    ],
)
def test_every_flag_is_a_keyword(function: Callable[..., Any]) -> None:
    flags = re.findall(r"^ +(?:-\w, )?--([\w-]+)", run(*words_of(function), "--help"), re.MULTILINE)
    [settings] = typing.get_args(function.__annotations__["settings"])
    names = [*inspect.signature(function).parameters, *settings.__annotations__]
    if "soup" in names:
        # `Haul.soup` gives a soup of such a search.
        names.append("patterns")
    assert "device" in flags
    assert set(flags) - NOT_IN_PYTHON <= {name.rstrip("_").replace("_", "-") for name in names}


def test_the_installed_command_runs_the_tour_and_has_exit_codes() -> None:
    assert "length 225" in run("tour")
    assert (
        subprocess.run([COMMAND, "sync", "census", "--states=0"], capture_output=True).returncode
        == 2
    )
