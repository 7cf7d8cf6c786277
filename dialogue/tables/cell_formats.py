"""A workbook's value as its cell shows it."""

import re
from datetime import datetime, time
from functools import lru_cache
from typing import NamedTuple


class _NumberFormat(NamedTuple):
    unit: str
    currency: str
    scale: int
    places: int | None
    zeros: int


def as_shown(value: object, form: str) -> str:
    """A cell's text, with what its format does to a number: rounding, zeros in front, a unit."""
    if isinstance(value, datetime):
        return f"{value:%Y-%m-%d}" if value.time() == time() else f"{value:%Y-%m-%d %H:%M}"
    if isinstance(value, time):
        return f"{value:%H:%M}"
    if not isinstance(value, float):
        return str(value)
    unit, currency, scale, places, zeros = _number_format(form)
    shown = scale * value if places is None else round(scale * value, places)
    if unit == "%":
        return f"{shown:.10g}%"
    if currency:
        return f"{currency}{value:.2f}".removesuffix(".00")
    return f"{f'{shown:.15g}'.zfill(zeros)} {unit}".strip()


@lru_cache
def _number_format(form: str) -> _NumberFormat:
    form = form.partition(";")[0]
    unit = "".join(re.findall(r'"(.*?)"', form)).strip() or "".join(
        re.findall(r"\[\$([A-Z]{2,3})", form)
    )
    digits = re.sub(r'".*?"|\[.*?\]', "", form)
    places = re.search(r"[0#](?:\.([0#]+))?(?![0#,.])", digits)
    currency = re.search(r"(?<!\[)\$|[£€¥₹]", form)
    return _NumberFormat(
        unit="%" if "%" in form else unit.strip("-"),
        currency=currency[0] if currency else "",
        scale=100 if "%" in digits else 1,
        places=len(places[1] or "") if places and "E" not in digits else None,
        zeros=form.count("0") if re.fullmatch(r"0[0\\ -]+", form) else 0,
    )
