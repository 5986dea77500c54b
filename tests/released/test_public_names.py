"""Every name, argument, default and flag of version 0.1 is still in the pinned list."""

import ast
import re

from tests.released.cases import STORED

OLD, NEW = ((STORED / name).read_text("utf-8").splitlines() for name in ("public-api-0.1.txt", "public-api.txt"))


def parameters(line):
    """The positional names, all names, and the defaults."""
    arguments = ast.parse(f"def f{line[line.index('(') :]}: pass").body[0].args
    positional, keywords = ([each.arg for each in group] for group in (arguments.args, arguments.kwonlyargs))
    pairs = [
        *zip(positional[::-1], arguments.defaults[::-1], strict=False),
        *zip(keywords, arguments.kw_defaults, strict=True),
    ]
    return positional, {*positional, *keywords}, {name: ast.unparse(value) for name, value in pairs if value}


def test_calls_gain_only_options_with_defaults():
    new = {line.partition("(")[0]: line for line in NEW}
    for line in (line for line in OLD if line not in NEW and line.startswith("pixfeed.")):
        (positional, names, defaults), now = parameters(line), parameters(new[line.partition("(")[0]])
        assert now[0][: len(positional)] == positional, line
        assert names <= now[1] <= names | now[2].keys(), line
        assert defaults.items() <= now[2].items(), line


def test_flags_keep_their_choices():
    new = {line.partition(" {")[0]: line for line in NEW}
    for line in (line for line in OLD if re.match(r"pixfeed \w+ -", line)):
        assert set(re.findall(r"[\w-]+", line)) <= set(re.findall(r"[\w-]+", new[line.partition(" {")[0]])), line
