"""Which settings `hmp tune` varies, and how far."""

from dataclasses import dataclass
from typing import Any

from hmp_ros.config import Config, find_parameter
from hmp_ros.config.schema import parameters_of
from hmp_ros.config.text import parse_value
from hmp_ros.config.tracking import TrackingSections
from hmp_ros.errors import InputError

# Few, and those that depend most on the detector and the scene: labelled footage is scarce.
USUAL = (
    "tracker.start_score",
    "tracker.high_score",
    "tracker.confirm_s",
    "tracker.max_hidden_s",
    "motion.speed",
    "association.min_evidence",
    "revival.min_confidence",
)
_SHARE_REACH = 0.25
_FACTOR = 3


@dataclass(frozen=True)
class Range:
    name: str
    low: float = 0
    high: float = 0
    choices: tuple[Any, ...] = ()

    def holds(self, value: Any) -> bool:
        return bool(self.choices) or bool(self.low <= value <= self.high)

    def suggest(self, trial: Any) -> Any:
        if self.choices:
            return trial.suggest_categorical(self.name, self.choices)
        if isinstance(self.low, int):
            return trial.suggest_int(self.name, self.low, self.high)
        value = trial.suggest_float(self.name, self.low, self.high, log=0 < _FACTOR**2 * self.low <= 1.01 * self.high)
        return min(max(float(f"{value:.3g}"), self.low), self.high)


def range_of(text: str, config: Config) -> Range:
    """From `name=low:high`, or from `name` alone: around its value in `config`.

    >>> range_of("memory.max_prototypes=2:5", Config())
    Range(name='memory.max_prototypes', low=2, high=5, choices=())
    """
    name, _, bounds = text.partition("=")
    parameter = find_parameter(name)
    if name not in parameters_of(TrackingSections):
        raise InputError(f"{name} is not a setting of the tracker itself, so a search would have to rerun the networks")
    if parameter.kind is str and not parameter.choices:
        raise InputError(f"{name} names a file, which cannot be searched; --refit fits one")
    if parameter.limits is None:
        return Range(name, choices=parameter.choices or (False, True))
    if bounds:
        ends = [parameter.checked(parse_value(parameter, end)) for end in bounds.split(":")]
        if len(ends) != 2 or ends[0] >= ends[1]:
            raise InputError(f"A range is written {name}=LOW:HIGH, not '{text}'")
        return Range(name, *ends)
    value, (least, most) = config.values()[name], parameter.limits
    if most - least <= 1:
        low, high = value - _SHARE_REACH, value + _SHARE_REACH
    else:
        low, high = sorted((value / _FACTOR, value * _FACTOR)) if value else (-1, 1)
    return Range(name, parameter.kind(max(low, least)), parameter.kind(min(high, most)))
