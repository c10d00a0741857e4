"""One self-contained HTML page for each command. Everything put into it is escaped."""

from pathlib import Path
from typing import Any

from landloom.core.intervals import Z95
from landloom.core.version import __version__
from landloom.report import flows, wording


def render(path: Path, command: str, **content: Any) -> None:
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("landloom.report"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters.update(
        percent=wording.percent, ha=wording.hectares, distance=wording.distance, count="{:,}".format
    )
    environment.globals.update(Z95=Z95, version=__version__, lay_out_flows=flows.lay_out)
    path.write_text(environment.get_template(f"{command}.html").render(**content), encoding="utf-8")
