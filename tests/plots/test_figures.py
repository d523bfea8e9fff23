from xml.etree import ElementTree

import holoviews as hv
import pandas as pd
import pytest
from bokeh.embed import file_html
from bokeh.resources import INLINE
from PIL import Image

import lsm_core as lsm
from lsm_core import plots
from lsm_core.plots.figures import draw

ODD = r"$$\bad{x$$ {label} @{y} <img src=x onerror=alert(1)>"
PLOTS = {
    "roc": lambda s, r, m: plots.roc(r, pinned=r),
    "scores": lambda s, r, m: plots.scores(r),
    "rate": lambda s, r, m: plots.rate_curves(m.rate_curves),
    "zones": lambda s, r, m: plots.zone_bars(m.zone_table),
    "importance": lambda s, r, m: plots.importances(r.importance),
    "histogram": lambda s, r, m: plots.factor_histogram(s, "aspect"),
    "screening": lambda s, r, m: plots.screening(s.screen("vif")),
    "pairs": lambda s, r, m: plots.associations(s.screen("pearson").pairs),
    "ahp": lambda s, r, m: plots.ahp_weights(lsm.judgements([[1, 3], ["", 1]], ["a", "b"])),
    "swarm": lambda s, r, m: plots.beeswarm(m.explain()),
    "dependence": lambda s, r, m: plots.dependence(m.explain(), "slope"),
    "response": lambda s, r, m: plots.response(m.response("slope"), "slope"),
    "timing": lambda s, r, m: plots.rainfall_timing(s.rainfall_timing("frequency_ratio")),
    "rain": lambda s, r, m: plots.rain(s.inputs.series["rainfall"].area_mean(), s.landslides.date),
    "score map": lambda s, r, m: plots.score_map(m),
    "disagreement map": lambda s, r, m: plots.layer_map(s, r.disagreement()),
    "sample map": lambda s, r, m: plots.sample_map(s, s.sample()),
    "unit map": lambda s, r, m: plots.unit_map(s),
}


@pytest.fixture(scope="module")
def result(study):
    return study.run(models=["logistic", "frequency_ratio"])


@pytest.fixture
def odd_names():
    table = pd.DataFrame({"class": [ODD[:30], "$a_$"], "frequency_ratio": [2.0, 0.5]})
    return plots.class_weights(table.assign(factor=ODD, landslides=3), ODD)


def words_in(svg):
    texts = ElementTree.parse(svg).iter("{http://www.w3.org/2000/svg}text")
    return [text.text.replace("\u200b", "") for text in texts]


@pytest.mark.parametrize("name", PLOTS)
def test_a_plot_draws_through_both_backends_on_axes_of_its_own(name, study, result):
    plot = PLOTS[name](study, result, result["logistic"])
    printed = draw(plot).axes[0]
    on_screen = hv.render(plot, backend="bokeh")
    assert printed.has_data() and on_screen.renderers
    assert printed.get_xlabel() == on_screen.xaxis[0].axis_label
    own = {d.name for mark in plot if not isinstance(mark, hv.Annotation) for d in mark.kdims}
    assert all(each.startswith(name.split()[-1]) for each in own)


def test_a_printed_map_has_legend_scale_bar_north_arrow_and_coordinates(study, result, tmp_path):
    words = words_in(plots.save_figure(plots.zone_map(result["logistic"]), tmp_path / "map.svg"))
    assert {"Very low", "Very high", "Landslides", "N", "Easting (m, EPSG:32649)"} <= set(words)
    assert any(word.endswith(" km") for word in words)
    west, south, east, north = study.grid.bounds
    numbers = [float(word.replace(",", "")) for word in words if word.endswith(",000")]
    assert any(west <= n <= east for n in numbers) and any(south <= n <= north for n in numbers)


def test_files_are_what_their_endings_say(odd_names, tmp_path):
    assert plots.save_figure(odd_names, tmp_path / "a.PDF").read_bytes().startswith(b"%PDF")
    with Image.open(plots.save_figure(odd_names, tmp_path / "new" / "a.png")) as picture:
        assert picture.info["dpi"][0] == pytest.approx(600, abs=0.1)
    with pytest.raises(lsm.InputError, match=r"\.svg"):
        plots.save_figure(odd_names, tmp_path / "a.jpg")


def test_names_stay_text_in_print(odd_names, tmp_path):
    assert {ODD, "$a_$"} <= set(words_in(plots.save_figure(odd_names, tmp_path / "a.svg")))


def test_names_stay_text_on_screen(odd_names, page, tmp_path):
    figure = hv.render(odd_names.opts(responsive=False, width=900, clone=True), backend="bokeh")
    assert figure.title.text.replace("\u200b", "") == ODD and "$$" not in figure.title.text
    (tmp_path / "plot.html").write_text(file_html(figure, INLINE), encoding="utf-8")
    page.goto((tmp_path / "plot.html").as_uri())
    page.wait_for_function("window.Bokeh?.documents[0]?.is_idle")
    x, y = page.evaluate(
        "() => {const f = Bokeh.index.roots[0].frame;"
        " return [f.x_scale.compute(1.5), f.y_scale.compute(0)]}"
    )
    page.mouse.move(x, y, steps=2)
    assert ODD[:30] in page.locator(".bk-tooltip-row-value").inner_text()
    assert not page.outside
