"""dfl baseline"""

import json

import numpy as np
import typer

from dfl_daemon.calibration.baseline import Baseline
from dfl_daemon.calibration.store import BASELINE, Store
from dfl_daemon.calibration.versions import Versions, baselines
from dfl_daemon.cli.options import ConfigOption, JsonOption, load_site
from dfl_daemon.cli.versions import Number, print_list, taken
from dfl_daemon.outputs.diagnostics import baseline_summary
from dfl_daemon.service.client import reload_store
from dfl_daemon.site.config import Config
from dfl_daemon.site.mesh import Mesh

baseline = typer.Typer(
    no_args_is_help=True,
    help="""List, show and roll back baselines. Number 0 is in use, and 1 is the one before it.

    \b
    Examples:
      dfl baseline list
      dfl baseline show 2
      dfl baseline rollback
    """,
)


@baseline.command("list")
def list_(config_file: ConfigOption = None) -> None:
    """List the baseline in use, and those before it."""
    facts = "{rounds} rounds, {links_heard} of {links} links, noise {noise_db} dB"
    print_list(
        _versions(load_site(config_file)),
        lambda stored: f"{taken(stored)}  {facts.format(**baseline_summary(stored))}",
    )


@baseline.command()
def show(number: Number = 0, config_file: ConfigOption = None, as_json: JsonOption = False) -> None:
    """Show a baseline, node by node."""
    stored = _versions(load_site(config_file)).numbered(number)
    mesh, nodes = stored.mesh, []
    level_db, noise_db = mesh.fold(stored.level_db[:, stored.power_channels]), mesh.fold(stored.noise_db)
    for node_id, pairs in zip(mesh.node_ids, mesh.incidence.T > 0, strict=True):
        heard = pairs & np.isfinite(level_db)
        means = [
            round(float(each[heard].mean()), 2) if heard.any() else None for each in (level_db, noise_db)
        ]
        nodes.append(
            {"id": node_id, "neighbours": int(heard.sum()), "level_dbm": means[0], "noise_db": means[1]}
        )
    summary = {"taken": taken(stored), "round_s": round(stored.round_s, 3), **baseline_summary(stored)}
    if as_json:
        print(json.dumps({**summary, "nodes": nodes}))
        return
    print(
        "Taken {taken}: {rounds} rounds of {round_s} s, {links_heard} of {links} links heard, "
        "{channels} channel(s).\n".format(**summary)
    )
    print(f"{'Node':>5}{'Neighbours':>12}{'Level, dBm':>12}{'Noise, dB':>12}")
    for node in nodes:
        print("{:>5}{:>12}{:>12}{:>12}".format(*("-" if cell is None else cell for cell in node.values())))


@baseline.command()
def rollback(number: Number = 1, config_file: ConfigOption = None) -> None:
    """Put an earlier baseline in use again. The present one becomes number 1."""
    config = load_site(config_file)
    stored = _versions(config).roll_back(number)
    reload_store(config.site.state_dir)
    print(f"The baseline of {taken(stored)} is in use.")


def _versions(config: Config) -> Versions[Baseline]:
    store = Store(config.site.state_dir)
    if not ((store.folder / BASELINE).exists() or store.history()):
        raise store.no_baseline()
    return baselines(store, Mesh.of(config))
