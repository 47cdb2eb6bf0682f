import io

import numpy as np
import pytest
from matplotlib.figure import Figure

from genbounds import catalog, numeric

SHARED = {"delta": 0.05, "train_loss": 0.02, "kl": 5}
SIZES = [1, 100, 10_000]
PROBLEMS = [numeric.FiniteProblem.gibbs([[0, 1], [1, 0]], [0.5, 0.5], n, inv_temp=n) for n in (2, 4, 64)]


@pytest.fixture
def ax():
    return Figure().subplots()


def curves(ax):
    return {line.get_label(): line.get_ydata() for line in ax.lines}


def legend(ax):
    return [entry.get_text() for entry in ax.get_legend().get_texts()]


def test_curves_are_the_bounds_and_stop_where_a_condition_fails(ax):
    ids = ["pac_bayes_lambda", "pac_bayes_catoni", "pac_bayes_subgaussian"]
    assert catalog.plot_bounds(ids, "n", n=SIZES, lam=0.5, ax=ax, **SHARED) is ax
    drawn, (tuned, fixed, subgaussian) = curves(ax), map(catalog.get, ids)
    assert drawn["pac_bayes_lambda"] == pytest.approx(tuned(n=SIZES, **SHARED))
    assert drawn["pac_bayes_catoni"] == pytest.approx(fixed(n=SIZES, lam=0.5, **SHARED))
    expected = [np.nan, *subgaussian(n=SIZES[1:], sigma=0.5, **SHARED)]
    assert drawn["pac_bayes_subgaussian"] == pytest.approx(expected, nan_ok=True)
    assert (ax.get_xscale(), legend(ax)) == ("log", ids)
    assert "sigma\u00a0=\u00a00.5" in ax.get_title()


def test_labels_stay_text(ax):
    own = numeric.compile(catalog.get("pac_bayes_kl").fact, names={"kl": "$x^$"})
    bounds = {r"_a $\frac$": own, "grid": (catalog.get("pac_bayes_catoni").over_grid(lam=[0.5, 1]), {"kl": 1})}
    catalog.plot_bounds(bounds, "$x^$", n=100, train_loss=0.1, reference={"$^$": 0.2}, ax=ax, **{"$x^$": [0, 1]})
    ax.figure.savefig(io.BytesIO(), format="png", dpi=20)
    assert (legend(ax), ax.get_xlabel(), ax.get_xscale()) == ([r"_a $\frac$", "grid", "$^$"], "$x^$", "linear")


def test_a_guard_is_checked_or_shown(ax):
    catalog.plot_bounds("interpolating_pac_bayes", "train_loss", train_loss=[0, 0.02], n=100, kl=1, ax=ax)
    assert list(np.isnan(curves(ax)["interpolating_pac_bayes"])) == [False, True]
    catalog.plot_bounds("interpolating_pac_bayes", "n", n=[10, 100], kl=1, ax=ax)
    assert legend(ax) == ["interpolating_pac_bayes (if L̂(ρ) ≤ 0)"]


def test_inputs_may_run_along_the_axis(ax):
    inputs = {name: [getattr(p, name) for p in PROBLEMS] for name in ("n", "train_loss", "mi_list")}
    catalog.plot_bounds(["mi_samplewise"], "n", gap=True, ax=ax, **inputs)
    assert curves(ax)["mi_samplewise"] == pytest.approx([np.sqrt(p.mi_list[0] / 2) for p in PROBLEMS])


def test_bounds_against_the_exact_gap(ax):
    ids = ["vc_sauer", "pac_bayes_mcallester", "mi_average", "cmi_average"]
    drawn = curves(catalog.plot_gaps(ids, PROBLEMS[::-1], vc_dim=1, ax=ax))
    assert drawn["exact gap"] == pytest.approx([p.gap for p in PROBLEMS])
    assert drawn["mi_average"] == pytest.approx([p.sigma * np.sqrt(2 * p.mi / p.n) for p in PROBLEMS])
    widths = [p.probabilities @ np.sqrt((p.kl() + np.log(40 * p.n**0.5)) / (2 * p.n)) for p in PROBLEMS]
    assert drawn["pac_bayes_mcallester"] == pytest.approx(widths)
    assert drawn["vc_sauer"] == pytest.approx(catalog.get("vc_sauer")(n=[2, 4, 64], delta=0.05, train_loss=0, vc_dim=1))
    assert list(np.isnan(drawn["cmi_average"])) == [False, False, True]
    with pytest.raises(ValueError, match="has not seen the sample"):
        catalog.plot_gaps(["single_function"], PROBLEMS, ax=ax)


def test_the_map_colours_each_cell_by_its_winner(ax):
    ids = ["pac_bayes_mcallester", "pac_bayes_quadratic", "pac_bayes_lambda"]
    catalog.plot_winner(ids, "n", "train_loss", n=[1, 1000], train_loss=[0, 0.5], kl=5, ax=ax)
    labels = legend(ax)
    assert labels == [*ids[:2], "pac_bayes_lambda (never wins)", "none is below 1"]
    by_colour = {patch.get_edgecolor()[:3]: x for patch, x in zip(ax.get_legend().get_patches(), labels, strict=True)}
    cells = [[by_colour[tuple(colour)] for colour in row] for row in ax.collections[0].get_array().tolist()]
    assert cells == [["none is below 1", "pac_bayes_quadratic"], ["none is below 1", "pac_bayes_mcallester"]]


@pytest.mark.parametrize(
    ("bounds", "change", "error", "message"),
    [
        (["pac_bayes_k"], {}, ValueError, "did you mean pac_bayes_kl"),
        (["pac_bayes_kl"], {"trainloss": 0}, TypeError, "did you mean train_loss"),
        (["pac_bayes_kl"], {"n": 100}, ValueError, "must be a list of finite numbers"),
        (["pac_bayes_kl"], {"kl": [1, 2]}, ValueError, "kl must be one value, or 3"),
        (["pac_bayes_kl"], {"reference": [1, 2, 3]}, TypeError, "map labels to values"),
        (["pac_bayes_catoni"], {}, TypeError, "pac_bayes_catoni: missing input: lam"),
        (["pac_bayes_kl", "pac_bayes_kl"], {}, ValueError, "occurs twice"),
        ([("pac_bayes_kl", {"n": 5})], {}, TypeError, "n is an axis"),
        (["mi_legendre"], {}, TypeError, "symbolic"),
        ([len], {}, TypeError, "an id or a compiled bound"),
        ([], {}, ValueError, "no bounds"),
    ],
)
def test_bad_curves(ax, bounds, change, error, message):
    with pytest.raises(error, match=message):
        catalog.plot_bounds(bounds, "n", ax=ax, **SHARED | {"n": SIZES} | change)


def test_bad_maps(ax):
    with pytest.raises(ValueError, match="cannot compete"):
        catalog.plot_winner(["vc_sauer", "vc_lower"], "n", "vc_dim", n=SIZES, vc_dim=[1, 2], train_loss=0, ax=ax)
    with pytest.raises(ValueError, match="train_loss has several values"):
        catalog.plot_winner(["vc_sauer"], "n", "vc_dim", n=[5, 9], vc_dim=[1, 2], train_loss=[0, 1], ax=ax)
    with pytest.raises(ValueError, match="at most 250,000 cells"):
        catalog.plot_winner(["vc_sauer"], "n", "vc_dim", n=range(1, 999), vc_dim=range(999), train_loss=0, ax=ax)
