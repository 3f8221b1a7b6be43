"""The `schedule` section: when Dagster samples the baseline afresh, once the schedule is turned on."""

from datetime import datetime
from typing import Annotated
from zoneinfo import available_timezones

from cronsim import CronSim, CronSimError
from pydantic import AfterValidator

from regress_pipeline.config.section import Section
from regress_pipeline.errors import nearest

_SHORTHANDS = ("@hourly", "@daily", "@weekly", "@monthly")
_FIELDS = "Write five fields (minute, hour, day of month, month, day of week), such as '0 6 * * 1'."


def _cron(text: str) -> str:
    if text in _SHORTHANDS:
        return text
    fields = text.split()
    # Dagster knows no W, for the nearest weekday, and no L after a day of the week.
    if len(fields) != 5 or "W" in fields[2].upper() or "L" in fields[4].upper():
        raise ValueError(f"is not a cron expression that Dagster can run. {_FIELDS}")
    try:
        CronSim(text, datetime.now())
    except CronSimError as error:
        raise ValueError(f"has a {str(error).lower()}. {_FIELDS}") from None
    return " ".join(fields)


def _timezone(name: str) -> str:
    if name != "UTC" and name not in (known := available_timezones()):
        close = nearest(name, known) or next(
            (zone for zone in sorted(known) if zone.casefold().endswith(f"/{name.casefold()}")), None
        )
        advice = f"Did you mean {close!r}?" if close else "Write one such as UTC or Europe/Berlin."
        raise ValueError(f"is not the name of a time zone. {advice}")
    return name


class ScheduleConfig(Section):
    cron: Annotated[str, AfterValidator(_cron)] = "0 6 * * *"
    timezone: Annotated[str, AfterValidator(_timezone)] = "UTC"
