"""The figures of the flux-tube solver's validation."""

from collections.abc import Sequence
from itertools import groupby

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter

from gyrobench.report import charts, style
from gyrobench.suites.validation._fluxtube_reference import Mode

_TIME = "Time (R/v)"
_PIXELS = 200


def growth_rates(found: Sequence[Mode], references: Sequence[Mode]) -> Figure:
    figure, (growth, frequency) = charts.new_figure("Linear modes of the Cyclone base case", "", 2, height=3)
    kinds = list(dict.fromkeys((mode.code, mode.electrons) for mode in [*found, *references]))
    for axes, label in (growth, "growth_rate"), (frequency, "frequency"):
        for (code, electrons), colour in zip(kinds, style.PALETTE, strict=False):
            own = sorted((m.ky, getattr(m, label)) for m in found if (m.code, m.electrons) == (code, electrons))
            name = f"Solver: {electrons}" + (", GX's B" if code == "GX" else "")
            # Ion and electron modes are different branches, so no line joins their frequencies.
            for _, branch in groupby(own, key=lambda point: point[1] > 0):
                axes.plot(*zip(*branch, strict=True), ".-", color=colour, label=name)
        for code, marker in ("GKV", "o"), ("GX", "s"):
            if points := [(mode.ky, getattr(mode, label)) for mode in references if mode.code == code]:
                axes.plot(*zip(*points, strict=True), marker, color="k", mfc="none", mew=0.6, ms=6, label=code)
        axes.set(xscale="log", xlabel="ky ρ", ylabel=f"{label.replace('_', ' ').capitalize()} (v/R)")
    charts.logarithmic(growth)
    frequency.set_yscale("symlog", linthresh=1)
    frequency.autoscale()
    for axis in growth.xaxis, frequency.xaxis, frequency.yaxis:
        axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    charts.add_legend(figure)
    return figure


def zonal_decay(history: pd.DataFrame, residual: float) -> Figure:
    figure, (axes,) = charts.new_figure("Collisionless decay of a zonal flow", "")
    potential = history["mean_potential"]
    axes.plot(history["time"], potential / potential.iloc[0], color=style.PALETTE[0], label="Solver")
    axes.axhline(residual, color="k", linestyle="--", label="Xiao and Catto's residual")
    axes.set(xlabel=_TIME, ylabel="Zonal potential, over its first value", xlim=(0, history["time"].iloc[-1]))
    charts.add_legend(figure)
    return figure


def turbulence(history: pd.DataFrame, explained: pd.Series, mean_flux: float) -> Figure:
    figure, (flux, energy) = charts.new_figure("Ion-temperature-gradient turbulence in the Cyclone base case", "", 2)
    time = history["time"]
    flux.plot(time, history["ion_heat_flux"], color=style.PALETTE[0])
    flux.hlines(mean_flux, time.iloc[-1] / 2, time.iloc[-1], color="k", linestyle=":", label="Mean of the second half")
    flux.set(xlabel=_TIME, ylabel="Ion heat flux (n T v ρ²/R²)")
    energy.plot(time, history["free_energy"], color=style.PALETTE[1], label="Free energy")
    energy.plot(time, explained, color="k", linestyle="--", label="Integral of drive less dissipation")
    energy.set(xlabel=_TIME, ylabel="Free energy (n T ρ²/R²)")
    charts.add_legend(figure)
    return figure


def potential(snapshot: pd.DataFrame) -> Figure:
    figure, (image, spectrum) = charts.new_figure("The final potential, at the outboard midplane", "", 2, height=2.9)
    kx, ky = snapshot["kx"].to_numpy(), snapshot["ky"].to_numpy()
    values = (snapshot["real"] + 1j * snapshot["imaginary"]).to_numpy()
    weights = np.where(ky > 0, 2, 1)
    x, y = (np.linspace(0, 2 * np.pi / k[k > 0].min(), _PIXELS) for k in (kx, ky))
    phi = (np.exp(1j * np.outer(y, ky)) * weights * values @ np.exp(1j * np.outer(kx, x))).real
    most = abs(phi).max()
    drawn = image.imshow(phi, origin="lower", extent=(0, x[-1], 0, y[-1]), cmap="RdBu_r", vmin=-most, vmax=most)
    figure.colorbar(drawn, label="Potential (Tρ/eR)")
    image.set(xlabel="x/ρ", ylabel="y/ρ")
    image.grid(visible=False)
    spectrum.plot(pd.Series(weights * abs(values) ** 2).groupby(ky).sum(), "o-", color=style.PALETTE[0])
    spectrum.set(xlabel="ky ρ", ylabel="|φ|² summed over kx (Tρ/eR)²")
    charts.logarithmic(spectrum)
    return figure
