import csv

import numpy as np
import pytest
from scipy import stats

import fastolrm as fo
from fastolrm.experiments.sweep_results import RunKey

TOTALS = [4.0, 7.0, 8.0]


def result(learner="a", environment="b", totals=TOTALS):
    times = np.array([0, 5, 10])
    flags = [{(1, 0): 5, (2, 1): 9}, {(1, 0): 8}, {}]
    runs = [fo.RunResult(times, np.array([0, 1, total]), 1.0, flags[seed]) for seed, total in enumerate(totals)]
    return fo.SweepResult({RunKey(learner, environment, seed): run for seed, run in enumerate(runs)})


def rows(path):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.reader(file))


def test_the_band_is_students_interval():
    band, interval = result().band("a", "b"), stats.ttest_1samp(10 - np.array(TOTALS), 0).confidence_interval()
    assert (band.mean[-1] - band.margin[-1], band.mean[-1] + band.margin[-1]) == pytest.approx(tuple(interval))
    assert result().summary() == [pytest.approx(("a", "b", 3, 19 / 3, 11 / 3, band.margin[-1], 2, 6.5, *[None] * 6))]


def test_one_seed_claims_no_interval():
    single = result(totals=[4.0])
    assert single.summary()[0].regret_margin is None and "±" not in str(single)
    assert single.plot().axes[0].lines[0].get_ydata().tolist() == [0, 4, 6]


def test_tables_are_tidy(tmp_path):
    result().to_csv(tmp_path / "curves.csv")
    header, *points = rows(tmp_path / "curves.csv")
    assert header[:7] == ["learner", "environment", "seed", "step", "total_reward", "regret", "flags"]
    assert header[7:] == ["expected_regret", "episodes", "episode_return", "told"]
    assert len(points) == 9
    assert points[1:3] == [[*row.split(), *[""] * 4] for row in ("a b 0 5 1.0 4.0 1", "a b 0 10 4.0 6.0 2")]
    result().flags_to_csv(tmp_path / "flags.csv")
    assert [row[2:] for row in rows(tmp_path / "flags.csv")[1:]] == [list("0105"), list("0219"), list("1108")]


def test_labels_stay_text(tmp_path):
    odd = result("_$\\nonsense$", '=SUM(1,2) "é"\n')
    odd.to_csv(tmp_path / "curves.csv")
    assert rows(tmp_path / "curves.csv")[1][:2] == ["_$\\nonsense$", '\'=SUM(1,2) "é"\n']
    figure = odd.plot(tmp_path / "plot.png")
    assert [text.get_text() for text in figure.legends[0].get_texts()] == ["_$\\nonsense$"]
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")


def test_the_plot_shades_the_band():
    band, (shade,) = result().band("a", "b"), result().plot().axes[0].collections
    assert shade.get_paths()[0].vertices[:, 1].max() == pytest.approx(band.mean[-1] + band.margin[-1])
