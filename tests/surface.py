"""The public surface, read from the package. `python -m tests.surface` rewrites the API pin and the reference page."""

import dataclasses
import enum
import functools
import importlib
import inspect
import re
from pathlib import Path

import click

from pixfeed.cli import group

ROOT = Path(__file__).parent.parent
PIN, REFERENCE = ROOT / "tests/stored/public-api.txt", ROOT / "docs/reference.md"
BASE_MODULES = ("pixfeed", "pixfeed.draw", "pixfeed.albumentations")
FRAMEWORK_MODULES = ("pixfeed.torch", "pixfeed.jax", "pixfeed.ray", "pixfeed.transformers")
_SPECIAL = ("__call__", "__len__", "__getitem__", "__iter__")


def _signature(function):
    signature = inspect.signature(function)
    parameters = [p.replace(annotation=p.empty) for p in signature.parameters.values() if p.name != "self"]
    return str(inspect.Signature(parameters)).replace(str(2**28), "2**28")


def _members(name, kind):
    own = {
        key: value
        for base in reversed(kind.__mro__)
        if base.__module__.startswith("pixfeed")
        for key, value in vars(base).items()
    }
    fields = {field.name for field in dataclasses.fields(kind)} if dataclasses.is_dataclass(kind) else set()
    for key, value in own.items():
        if (key.startswith("_") and key not in _SPECIAL) or key in fields:
            continue
        if isinstance(value, property | functools.cached_property):
            yield f"{name}.{key}", value.__doc__
        elif inspect.isroutine(member := getattr(kind, key)) and member.__module__.startswith("pixfeed"):
            yield f"{name}.{key}{_signature(member)}", member.__doc__


def entries(module_name):
    """For each public name: its own (signature, docstring), then those of its members."""
    module = importlib.import_module(module_name)
    for short in sorted(module.__all__, key=str.lower):
        value, name = getattr(module, short), f"{module_name}.{short}"
        if isinstance(value, enum.EnumMeta):
            yield [(f"{name}: {' '.join(each.value for each in value)}", value.__doc__)]
        elif inspect.isclass(value) and issubclass(value, Warning):
            yield [(name, value.__doc__)]
        elif inspect.isclass(value):
            yield [(name + _signature(value), inspect.getdoc(value)), *_members(name, value)]
        elif callable(value):
            yield [(name + _signature(value), value.__doc__)]
        elif not inspect.ismodule(value):
            yield [(f"{name} = {value!r}", None)]


def commands():
    context = click.Context(group)
    return [group.get_command(context, name) for name in group.list_commands(context)]


def _flag(option):
    spelled = ", ".join([*option.opts, *option.secondary_opts])
    return (
        f"{spelled} {{{','.join(map(str, option.type.choices))}}}" if isinstance(option.type, click.Choice) else spelled
    )


def pinned_lines(modules):
    return [line for module in modules for entry in entries(module) for line, _ in entry]


def pinned_flags():
    return [f"pixfeed {command.name} {_flag(option)}" for command in commands() for option in command.params]


def _as_markdown(doc):
    """Turns the indented entries under "Args:" into a list."""
    text = re.sub(r"^    (\w+): ", r"- `\1`: ", inspect.cleandoc(doc or ""), flags=re.MULTILINE)
    return re.sub(r"^(Args|Attributes):$", r"\1:\n", text, flags=re.MULTILINE).replace("\n        ", "\n  ")


def reference():
    parts = [
        "# Reference",
        "Every public name and flag. The page is made from the source by `python -m tests.surface`.",
        "## Commands",
    ]
    parts.append(
        "Results go to standard output; progress and warnings go to standard error. "
        "The exit status is 0 when done, 1 if some input failed, and 2 for wrong usage."
    )
    for command in commands():
        arguments = " ".join(p.metavar or p.name.upper() for p in command.params if isinstance(p, click.Argument))
        options = [p for p in command.params if isinstance(p, click.Option) and not p.hidden]
        parts += [f"### `pixfeed {command.name} {arguments}`", inspect.cleandoc(command.help).replace("\b\n", "")]
        parts.append(
            "\n".join(
                f"- `{_flag(option)}`: {' '.join((option.help or '').split())}".rstrip(": ") for option in options
            )
        )
    for module in (*BASE_MODULES, *FRAMEWORK_MODULES):
        parts.append(f"## `{module}`")
        for (line, doc), *members in entries(module):
            line = line.removeprefix(f"{module}.")
            parts += [f"### {line.split()[0].partition('(')[0].rstrip(':')}", f"`{line}`", _as_markdown(doc)]
            described = [
                (text.removeprefix(f"{module}.").partition(".")[2], " ".join((about or "").split()))
                for text, about in members
            ]
            parts.append("\n".join(f"- `.{text}` {about}".rstrip() for text, about in described))
    return "\n\n".join(filter(None, parts)) + "\n"


if __name__ == "__main__":
    PIN.write_text("\n".join([*pinned_lines([*BASE_MODULES, *FRAMEWORK_MODULES]), *pinned_flags()]) + "\n", "utf-8")
    REFERENCE.write_text(reference(), "utf-8")
