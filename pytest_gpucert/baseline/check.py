"""What a baseline may say about a check. Each module of `jobs` and `inspections` lists its own as CHECKS."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, get_args

from pytest_gpucert.files.schema import Schema
from pytest_gpucert.units import is_time

Level = Literal["quick", "standard", "full"]
LEVELS: tuple[Level, ...] = get_args(Level)

SITE_PREFIX = "site."  # of the checks that a site writes itself
BURN_IN_PREFIX = "burn_in."  # of those that run on request


@dataclass(frozen=True)
class Check:
    name: str
    level: Level  # the first at which it runs, unless the baseline says otherwise
    metrics: Mapping[str, str] = field(default_factory=dict)  # each with the unit that it is shown in
    settings: type[Schema] = Schema  # what `with` takes
    conditions: tuple[str, ...] = ()  # what `when` takes, also as min_NAME and max_NAME
    lower_is_better: tuple[str, ...] = ()  # metrics; times need no mention
    needs_limit: bool = True  # False where the check's own rules decide, as in an inspection

    @property
    def of_site(self) -> bool:
        return self.name.startswith(SITE_PREFIX)

    def is_cost(self, metric: str, unit: str) -> bool:
        return metric in self.lower_is_better or is_time(unit)
