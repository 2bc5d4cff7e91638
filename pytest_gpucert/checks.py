"""Every check that a baseline may name, gathered from the modules that declare them."""

from collections.abc import Mapping
from functools import cache
from importlib import import_module
from pkgutil import walk_packages

from pytest_gpucert import inspections, jobs
from pytest_gpucert.baseline.check import Check


@cache
def known_checks() -> Mapping[str, Check]:
    modules = [
        import_module(module.name)
        for package in (inspections, jobs)
        for module in walk_packages(package.__path__, f"{package.__name__}.")
    ]
    return {check.name: check for module in modules for check in getattr(module, "CHECKS", ())}
