"""The two outputs that are the result itself, at full precision."""

import json

from losscli.output.report import Report


def render_json(report: Report, precision: int) -> str:
    return json.dumps(report.result.to_dict(), indent=2, allow_nan=False) + "\n"


def render_values(report: Report, precision: int) -> str:
    return "".join(f"{value!r}\n" for value in report.values)
