"""Plug-in estimates against exact values, and the command."""

import json
from itertools import product

import numpy as np
import pytest
import torch
from information_learners import blobs, nearest
from torch.utils.data import Subset, TensorDataset

from genbounds import catalog, cli
from genbounds.nn.information import Estimate, estimate, plot
from genbounds.numeric import FiniteProblem
from genbounds.numeric.estimators import plug_in_information

# Three classes, so that predictions reveal more than losses. The learner is randomised, and heeds the order.
LABELS, PREDICTIONS = np.array([0, 1]), np.array([[0, 1, 2], [2, 1, 1]])
LOSS = LABELS[:, None] != PREDICTIONS


def posterior(sample):
    return np.array([[4, 0, 0], [2, 1, 1], [0, 3, 1], [0, 2, 2]])[2 * sample[0] + sample[1]] / 4


PROBLEM = FiniteProblem(LOSS, [0.5, 0.5], 2, posterior)


def test_draws_in_exact_proportion_give_the_exact_values():
    supersamples = np.array(list(product(range(2), repeat=4))).reshape(16, 2, 2)
    coins = np.array(list(product(range(2), repeat=2))).repeat(4, axis=0)
    predictions = []
    for pairs in supersamples:
        outputs = [np.repeat(range(3), (4 * posterior(pairs[[0, 1], coin])).astype(int)) for coin in coins[::4]]
        predictions.append([PREDICTIONS[pairs, w] for w in np.concatenate(outputs)])
    losses = 1.0 * (np.array(predictions) != LABELS[supersamples][:, None])
    result, exact = Estimate(np.array(predictions), losses, np.tile(coins, (16, 1, 1))), PROBLEM.subset

    assert result.fcmi.mean(0) == pytest.approx(exact.fcmi_list(PREDICTIONS))
    assert result.ecmi.mean(0) == pytest.approx(exact.ecmi_list())
    assert result.fcmi.mean() > result.ecmi.mean() + 0.005
    assert (result.train_loss, result.test_loss) == pytest.approx((PROBLEM.train_loss, PROBLEM.risk))
    shuffling = FiniteProblem(LOSS, [0.5, 0.5], 2, lambda z: (posterior(z) + posterior(z[::-1])) / 2)
    pooled = shuffling.subset.ecmi_list(conditional=False)
    assert [result.pooled_ecmi] * 2 == pytest.approx(pooled)
    for id in "ecmi_samplewise", "ecmi_binary_kl":
        assert result.bounds[id].risk == pytest.approx(catalog.get(id)(train_loss=PROBLEM.train_loss, mi_list=pooled))
    assert result.bounds["fcmi"].gap == pytest.approx(np.sqrt(2 * result.fcmi).mean())
    assert result.bounds["fcmi"].gap < result.bounds["fcmi_samplewise"].gap
    assert all(bound.risk >= PROBLEM.risk for bound in result.bounds.values())


def test_trainings_on_a_finite_problem_approach_its_exact_values():
    def learner(x, y, seed):
        w = np.random.default_rng(seed).choice(3, p=posterior(x))
        return lambda inputs: PREDICTIONS[inputs, w]

    x = np.arange(1000) % 2
    result, exact = estimate(learner, (x, LABELS[x]), 2, supersamples=30, trainings=24), PROBLEM.subset
    for table, values in (result.fcmi, exact.fcmi_list(PREDICTIONS)), (result.ecmi, exact.ecmi_list()):
        assert (abs(table.mean(0) - values) < 3 * table.std(0) / 30**0.5 + 1 / 24).all()  # the noise, and the bias
    assert result.fcmi[:, 0].mean() > 2 * result.fcmi[:, 1].mean()
    assert result.gap == pytest.approx(PROBLEM.gap, abs=0.1)
    by_supersample = np.sqrt(2 * result.fcmi).mean(1).reshape(10, 3).mean(1)
    assert result.bounds["fcmi"].standard_error == pytest.approx(by_supersample.std(ddof=1) / 10**0.5)


def test_the_bias_is_upward_and_falls_with_the_draws():
    """Exact means, over every outcome of a coin that is seen wrongly one time in five."""
    truth, means = np.log(2) + 0.2 * np.log(0.2) + 0.8 * np.log(0.8), []
    for draws in 2, 4, 6:
        coins, wrong = np.divmod(np.array(list(product(range(4), repeat=draws))).T, 2)
        means.append(np.where(wrong, 0.1, 0.4).prod(0) @ plug_in_information(coins ^ wrong, coins))
    assert means[0] > means[1] > means[2] > truth


def test_the_extremes():
    noise = np.random.default_rng(0).integers(2, size=2000)
    data, sizes = (np.arange(2000), noise), {"supersamples": 1, "trainings": 30}
    constant = estimate(lambda x, y, seed: np.zeros_like, data, 100, **sizes)
    assert constant.fcmi.max() == constant.floor == 0
    assert constant.bounds["fcmi"].standard_error is None
    memory = estimate(lambda x, y, seed: lambda inputs: np.isin(inputs, x), data, 100, **sizes)
    assert memory.fcmi == pytest.approx(np.log(2))
    guessing = estimate(lambda x, y, seed: lambda inputs: torch.rand(len(inputs), 2), data, 100, **sizes)
    assert guessing.floor == pytest.approx(guessing.bounds["fcmi"].gap, rel=0.15)


@pytest.mark.parametrize(
    ("seen", "coins", "message"),
    [([[1, 2]], [[0]], "shape"), ([[1]], [[2]], "0 or 1"), ([[np.nan]], [[0]], "finite"), ([[]], [[]], "not empty")],
)
def test_bad_observations(seen, coins, message):
    with pytest.raises(ValueError, match=message):
        plug_in_information(seen, coins)


def test_the_learner_sees_one_of_each_pair_and_the_predictor_one_order():
    trained, asked = [], []

    def learner(x, y, seed):
        trained.append(x["id"].clone())
        x["id"].zero_()
        return lambda inputs: asked.append(inputs["id"]) or inputs["id"] % 2

    state = torch.get_rng_state()
    result = estimate(learner, ({"id": torch.arange(20)}, torch.zeros(20)), 10, supersamples=1, trainings=3)
    assert torch.equal(state, torch.get_rng_state())
    assert sorted(asked[0].tolist()) == list(range(20))
    for picked, order, coins in zip(trained, asked, result.coins[0], strict=True):
        assert torch.equal(order, asked[0])
        assert picked.tolist() == order.reshape(10, 2)[range(10), coins.tolist()].tolist()


def test_a_module_is_evaluated_without_dropout_and_a_dataset_is_read():
    x, y = (torch.tensor(part) for part in blobs())
    data = Subset(TensorDataset(x, y), range(60))
    assert estimate(lambda *_: torch.nn.Dropout(0.9), data, 10, supersamples=1).fcmi.max() == 0


def returning(output):
    return {"learner": lambda *_: output}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"learner": 3}, "learner must be a function"),
        (returning(None), "learner must return a function"),
        (returning(lambda x: x[:, 0]), "whole numbers"),
        (returning(lambda x: x[:, :1]), "for one logit"),
        (returning(lambda x: x * np.nan), "NaN"),
        ({"n": 31}, "the most is 30"),
        ({"trainings": 1}, "trainings must be at least 2"),
        ({"trainings": 10**9}, "the limits are"),
        ({"loss": lambda guess, y: 2.0 * (guess == y)}, r"lie in \[0, 1\]"),
        ({"loss": lambda guess, y: 0.5}, "one value for each"),
        ({"data": (blobs()[0], blobs()[1] + 0.5)}, "unless a loss is given"),
    ],
)
def test_bad_input(change, message):
    with pytest.raises((ValueError, TypeError), match=message):
        estimate(**{"learner": nearest, "data": blobs(), "n": 5} | change)


def test_an_estimate_says_what_it_is():
    result = estimate(nearest, blobs(), 10, supersamples=2, trainings=4)
    assert "not certificates" in str(result)
    title = plot([result], title=r"$\costs$").texts[0]
    assert "not certificates" in title.get_text()
    assert not title.get_parse_math()
    assert {id for id, bound in result.bounds.items() if bound.status == "cited"} == {"fcmi", "ecmi"}


def command(*arguments):
    with pytest.raises(SystemExit) as end:
        cli.main(["information", "--dataset", "digits", *map(str, arguments)])
    return end.value.code


def test_the_command(tmp_path, capsys):
    files = "--store", tmp_path / "store", "--plot", tmp_path / "plot.svg"
    assert command("--size", 10, "--supersamples", 1, "--trainings", 6, "--json", *files) == 0
    (row,) = json.loads(capsys.readouterr().out)["rows"]
    assert (row["kind"], row["n"], row["train_loss"], row["published"]) == ("estimate", 10, 0, None)
    assert row["test_loss"] < 0.25
    assert row["bounds"]["fcmi"] == pytest.approx(
        row["bounds"]["ecmi"]
    )  # with two classes, a loss tells the prediction
    assert "<svg" in (tmp_path / "plot.svg").read_text()

    assert command("--size", 10, "--supersamples", 1, "--trainings", 6, *files) == 0
    out, err = capsys.readouterr()
    assert "0 of 6 trainings to do" in err
    assert "not certificates" in out
    assert f"{row['bounds']['fcmi']['gap']:.4f}" in out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--classes", 4, 4], "two different"),
        (["--size", 10, "--size", 4000], "n=4000 needs"),
        (["--plot", "plot.txt"], "must end in"),
        (["--plot", "absent/plot.png"], "does not exist"),
    ],
)
def test_the_command_refuses_before_it_trains(arguments, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert command(*arguments) == 2
    err = capsys.readouterr().err
    assert message in err
    assert "trainings to do" not in err
