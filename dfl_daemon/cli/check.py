"""dfl check"""

import shutil
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from dfl_daemon.cli.options import ConfigOption, load_site
from dfl_daemon.commissioning.coverage import Coverage, Grade
from dfl_daemon.commissioning.findings import report
from dfl_daemon.commissioning.picture_files import require_drawable
from dfl_daemon.commissioning.review import review, spacing_m, turning
from dfl_daemon.commissioning.text_plan import text_plan
from dfl_daemon.errors import ConfigError
from dfl_daemon.site.mesh import Mesh


def check(
    config_file: ConfigOption = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="Also draw it to a .png, .svg or .pdf."),
    ] = None,
) -> None:
    """Validate the site, and draw its nodes, zones and blind spots. Opens no port and no connection.

    Exits with 2 if the daemon would refuse the site, and with 0 after warnings.

    \b
    Examples:
      dfl check
      dfl check --config lab.toml --output lab.png
    """
    if output:
        require_drawable(output)
    config = load_site(config_file)
    mesh = Mesh.of(config)
    coverage = Coverage.of(mesh)
    findings = review(config, mesh, coverage)

    print(text_plan(config, mesh, min(max(shutil.get_terminal_size().columns, 40), 100)), end="\n\n")
    width_m, depth_m = np.ptp(mesh.nodes_m, axis=0)
    print(f"Site     {config.site.id}: {width_m:.2f} x {depth_m:.2f} m")
    print(
        f"Nodes    {len(mesh.node_ids)}, about {spacing_m(mesh):.1f} m apart, with {len(mesh.pairs):,} links"
    )
    if way := turning(mesh):
        print(f"Order    {way}, seen from above; if not so in the room, the plan is mirrored")
    if coverage.grades.any():
        good, thin, blind = map(coverage.share, (Grade.GOOD, Grade.THIN, Grade.BLIND))
        print(f"Area     {good:.0%} where links cross, {thin:.0%} one way only, {blind:.0%} blind")
    print(report(findings))
    if output:
        from dfl_daemon.commissioning.canvas import save
        from dfl_daemon.commissioning.pictures import coverage_picture

        save(coverage_picture(config, coverage), output)
    if faults := [finding.cause for finding in findings if finding.fault]:
        raise ConfigError(f"the daemon would refuse this site. {' '.join(faults)}")
