"""Every pinned line is a promise. Lines may be added, or gain defaults or keyword-only options, and no more."""

import pytest

from tests import surface

PINNED = surface.PIN.read_text("utf-8").splitlines()
FOR_FRAMEWORKS = tuple(f"{module}." for module in surface.FRAMEWORK_MODULES)


def test_names_signatures_and_flags_are_the_pinned_ones():
    current = [*surface.pinned_lines(surface.BASE_MODULES), *surface.pinned_flags()]
    assert current == [line for line in PINNED if not line.startswith(FOR_FRAMEWORKS)]


@pytest.mark.frameworks
def test_framework_adapters_are_the_pinned_ones():
    assert surface.pinned_lines(surface.FRAMEWORK_MODULES) == [
        line for line in PINNED if line.startswith(FOR_FRAMEWORKS)
    ]


@pytest.mark.frameworks
def test_the_reference_page_is_current():
    assert surface.REFERENCE.read_text("utf-8") == surface.reference()
