"""Times as people type them, in the machine's time zone, and as dfl prints them."""

import re
from collections.abc import Iterable
from datetime import date, datetime, time, timedelta
from functools import cache, lru_cache
from time import localtime, strftime

from dfl_daemon.errors import ConfigError

EXAMPLES = '03:12, "yesterday 14:00", "monday 2pm", "2 hours ago" or 2027-01-02T03:12'
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
UNITS_S = {"seconds": 1, "secs": 1, "minutes": 60, "mins": 60, "hours": 3600, "hrs": 3600, "days": 86_400}
UNITS_S |= {"weeks": 7 * 86_400}
QUARTER_MS = 900_000
YEARS = range(1971, 3000)

_AGO = re.compile(r"-? ?(\d{1,6}(?:\.\d+)?|an?(?= )) ?([a-z]+)(?: ago)?")
_CLOCK = r"(\d\d?)(?:[:.h](\d\d)(?::(\d\d)(?:[.,](\d{1,9}))?)?)? ?(?:([ap])\.?m\.?)?"
_DAY = r"(?:last )?([a-z]{3,9})|(\d{4})[-/](\d\d?)[-/](\d\d?)"
_DAY_AND_CLOCK = re.compile(rf"(?:(?:{_DAY})(?:$|t|,? (?:at )?))?(?:{_CLOCK})?")
_CLOCK_AND_DAY = re.compile(rf"({_CLOCK}) (?:on )?(?P<day>{_DAY})")


def parse_time(text: str, now_s: float, after_s: float | None = None) -> list[float]:
    """The Unix times that the text can mean: two in the hour that is repeated when the clocks go back.

    A time without a day is the last one before `now_s`, or else the first one from `after_s` on.
    """
    typed = " ".join(text.lower().split())
    typed = re.sub(r"\bnoon\b", "12:00", re.sub(r"\bmidnight\b", "0:00", typed))
    if typed == "now":
        return [now_s]
    if (ago := _AGO.fullmatch(typed)) and (units := [s for u, s in UNITS_S.items() if u.startswith(ago[2])]):
        return [max(0.0, now_s - units[0] * (1 if ago[1].isalpha() else float(ago[1])))]
    if swapped := _CLOCK_AND_DAY.fullmatch(typed):
        typed = f"{swapped['day']} {swapped[1]}"
    try:
        if not (typed and (parts := _DAY_AND_CLOCK.fullmatch(typed))):
            return _existing(text, _instants(datetime.fromisoformat(typed.upper())))
        word, *ymd = parts.groups()[:4]
        clock, today = _clock(*parts.groups()[4:]), date.fromtimestamp(now_s)
        if word or ymd[0]:
            day = _named_day(word, today) if word else date(*map(int, ymd))
            if clock is None:  # where the clocks change at midnight, the day starts at one
                return [each for hour in (0, 1) for each in _instants(datetime.combine(day, time(hour)))][:1]
            found = _instants(datetime.combine(day, clock))
            if word and word[:3] == WEEKDAYS[today.weekday()][:3] and found and found[0] > now_s:
                found = _instants(datetime.combine(day - timedelta(7), clock))
            return _existing(text, found)
        assert clock is not None
        return _existing(text, _on_nearest_day(clock, now_s, after_s))
    except (ValueError, OverflowError):
        raise ConfigError(f"{text!r} is not a time: write it like {EXAMPLES}") from None


def iso(unix_s: float) -> str:
    return iso_all([round(1000 * unix_s)])[0]


def readable(unix_s: float) -> str:
    return readable_all([int(1000 * unix_s)])[0]


def iso_all(times_ms: Iterable[int], quote: str = "") -> list[str]:
    """To the millisecond, each with the local offset of its moment."""
    texts, fractions, first_ms, last_ms = [], _fractions(), 0, -1
    for t_ms in times_ms:
        if not first_ms <= t_ms <= last_ms:
            first_ms, last_ms, hour, clocks, offset = _quarter(t_ms // QUARTER_MS)
            hour, offset = quote + hour.replace(" ", "T"), offset + quote
        into_ms = t_ms - first_ms
        texts.append(f"{hour}{clocks[into_ms // 1000]}{fractions[into_ms % 1000]}{offset}")
    return texts


def readable_all(times_ms: Iterable[int]) -> list[str]:
    """To the second. A time has its offset only where it would be ambiguous without."""
    texts, first_ms, last_ms = [], 0, -1
    for t_ms in times_ms:
        if not first_ms <= t_ms <= last_ms:
            first_ms, last_ms, hour, clocks, offset = _quarter(t_ms // QUARTER_MS)
            offset *= _is_repeated(first_ms // 1000)
        texts.append(f"{hour}{clocks[(t_ms - first_ms) // 1000]}{offset}")
    return texts


def is_near_a_clock_change(unix_s: int) -> bool:
    """Within a day."""
    return localtime(unix_s - 86_400).tm_gmtoff != localtime(unix_s + 86_400).tm_gmtoff


@lru_cache(maxsize=4096)
def _quarter(number: int) -> tuple[int, int, str, list[str], str]:
    """Clocks change only on a quarter of an hour, and `datetime` is too slow for each time in a long listing.

    Gives its first and last millisecond, the date and hour, each second's ":MM:SS", and the offset.
    """
    local = localtime((first_ms := number * QUARTER_MS) // 1000)
    hour, offset = strftime("%Y-%m-%d %H|%z", local).split("|")
    return first_ms, first_ms + QUARTER_MS - 1, hour, _clocks(local.tm_min), f"{offset[:3]}:{offset[3:5]}"


@lru_cache(maxsize=4096)
def _is_repeated(unix_s: int) -> bool:
    if not is_near_a_clock_change(unix_s):
        return False
    local = datetime.fromtimestamp(unix_s)
    return local.replace(fold=0).timestamp() != local.replace(fold=1).timestamp()


@cache
def _clocks(first_minute: int) -> list[str]:
    return [
        f":{minute:02}:{second:02}"
        for minute in range(first_minute, first_minute + 15)
        for second in range(60)
    ]


@cache
def _fractions() -> list[str]:
    return [f".{ms:03}" for ms in range(1000)]


def _clock(hour: str | None, minute: str | None, second: str, share: str, half: str | None) -> time | None:
    if hour is None:
        return None
    if (half and not 1 <= int(hour) <= 12) or not (half or minute):
        raise ValueError
    hours = int(hour) % 12 + 12 * (half == "p") if half else int(hour)
    return time(hours, int(minute or 0), int(second or 0), int(f"{share or ''}000000"[:6]))


def _named_day(word: str, today: date) -> date:
    if word in ("today", "yesterday"):
        return today - timedelta(word == "yesterday")
    (weekday,) = (number for number, name in enumerate(WEEKDAYS) if name.startswith(word))
    return today - timedelta((today.weekday() - weekday) % 7)


def _on_nearest_day(clock: time, now_s: float, after_s: float | None) -> list[float]:
    """Empty if it is the nearest day that lacks this time, since another day is not what was meant."""
    anchor = datetime.fromtimestamp(now_s if after_s is None else after_s)
    local = datetime.combine(anchor.date(), clock)
    found = _instants(local)
    if after_s is None:
        found = [each for each in found if each <= now_s]
        return found or (_instants(local - timedelta(1)) if local > anchor else [])
    found = [each for each in found if each >= after_s]
    return found or (_instants(local + timedelta(1)) if local < anchor else [])


def _instants(moment: datetime) -> list[float]:
    if moment.year not in YEARS:
        raise ValueError
    if moment.tzinfo:
        return [moment.timestamp()]
    folds = {moment.replace(fold=fold).timestamp() for fold in (0, 1)}
    return sorted(each for each in folds if datetime.fromtimestamp(each) == moment)


def _existing(text: str, found: list[float]) -> list[float]:
    if not found:
        raise ConfigError(f"there was no {text!r}: the clocks went forward over it")
    return found
