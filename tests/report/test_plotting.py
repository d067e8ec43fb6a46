import matplotlib
import pytest

from sortwell.report.plotting import plot


def draw(axes):
    axes.plot([0, 1], [0, 1], "o-")
    axes.set_xlabel("理发 💇 $5 to $9 <u>")


@pytest.mark.filterwarnings("error")
def test_any_label_stays_text():
    assert ">理发 💇 $5 to $9 &lt;u&gt;</text>" in plot("A line", draw)


def test_the_users_matplotlib_settings_neither_matter_nor_change():
    plain = plot("A line", draw)
    with matplotlib.rc_context({"lines.linewidth": 9, "svg.fonttype": "path"}):
        assert plot("A line", draw) == plain
        assert matplotlib.rcParams["svg.fonttype"] == "path"
