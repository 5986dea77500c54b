"""Every call and flag that the last release took is still taken. CHANGELOG.md has the defaults that changed."""

import ast
import re

from tests.released.cases import STORED

OLD, NEW = ((STORED / name).read_text("utf-8").splitlines() for name in ("public-api-0.2.txt", "public-api.txt"))


def parameters(line):
    """The positional names, all names, and those that have defaults."""
    arguments = ast.parse(f"def f{line[line.index('(') :]}: pass".replace("<factory>", "None")).body[0].args
    positional, keywords = ([each.arg for each in group] for group in (arguments.args, arguments.kwonlyargs))
    optional = {name for name, value in zip(keywords, arguments.kw_defaults, strict=True) if value}
    return positional, {*positional, *keywords}, {*positional[len(positional) - len(arguments.defaults) :], *optional}


def test_calls_gain_only_options_with_defaults():
    new = {line.partition("(")[0]: line for line in NEW}
    calls = [line for line in OLD if re.match(r"pixfeed\.[\w.]+\(", line)]
    for line in (line for line in calls if not line.startswith("pixfeed.Processor(")):  # made only by from_pretrained
        (positional, names, optional), now = parameters(line), parameters(new[line.partition("(")[0]])
        assert now[0][: len(positional)] == positional, line
        assert names <= now[1] <= names | now[2], line
        assert optional <= now[2], line


def test_flags_keep_their_names_and_choices():
    new = [set(re.findall(r"[\w-]+", line)) for line in NEW if line.startswith("pixfeed ")]
    for line in (line for line in OLD if re.match(r"pixfeed \w+ -", line)):
        assert any(set(re.findall(r"[\w-]+", line)) <= words for words in new), line
