"""`record` and `replay`: a stored derivation is proved again, and a malformed one is refused."""

import copy
import json
import pickle
import random
import subprocess
import sys

import pytest
import sympy
from derive_support import holds, refused, statement

from genbounds.catalog.families.information import cmi_average, pac_bayes_subgaussian_fixed
from genbounds.catalog.families.pac_bayes import pac_bayes_kl, pac_bayes_monte_carlo
from genbounds.derive import Refused, Standard, data_processing, record, replay, tangent
from genbounds.derive.kernel.replay import MOST_STEPS, MOST_TERMS
from genbounds.derive.kernel.work import limited, spend

s = Standard()
k = s.param("k", integer=True)


def stored(fact):
    return json.loads(json.dumps(record(fact)))


def about(*terms):
    """A derivation that applies `tangent` to the last of these terms."""
    return {"version": 1, "terms": list(terms), "steps": [{"rule": "tangent", "x": len(terms) - 1}]}


@pytest.mark.parametrize(
    "derive",
    [
        pac_bayes_monte_carlo,
        cmi_average,
        lambda: pac_bayes_subgaussian_fixed().union(k, s.param("λ"), 2**k, s.probability(), 6 / (sympy.pi * k) ** 2),
        lambda: data_processing(s.output("U", s.W), s.Z.i, s.W),
        lambda: tangent(sympy.Max(k, 2) + sympy.ceiling(s.sigma) + abs(s.gap)),
        lambda: tangent(1),
    ],
    ids=["draws", "coins", "union", "outputs", "functions", "numbers"],
)
def test_a_round_trip_keeps_every_step(derive):
    fact = derive()
    again = replay(stored(fact))
    assert list(map(statement, again.steps)) == list(map(statement, fact.steps))
    assert stored(again) == stored(fact)


def test_another_process_reads_a_pickle_as_the_same_fact():
    u = Standard("unit")
    code = "import pickle, sys; sys.stdout.buffer.write(pickle.dumps(pickle.load(sys.stdin.buffer)))"
    sent = pickle.dumps((pac_bayes_kl(), u.gap))
    fact, gap = pickle.loads(
        subprocess.run([sys.executable, "-c", code], input=sent, capture_output=True, check=True).stdout
    )
    assert (statement(fact), gap) == (statement(pac_bayes_kl()), u.gap)


def test_a_derivation_is_proved_again_for_another_loss():
    fact = replay(stored(pac_bayes_kl()), losses="zero-one")
    assert fact.setting == Standard("zero-one")
    assert "the loss is 0 or 1" in fact.text()
    holds(fact, worlds=8)


def test_another_loss_must_meet_the_lemmas_conditions():
    with refused(r"step 1 does not replay: kl needs"):
        replay(stored(pac_bayes_kl()), losses="unbounded")
    with refused("does not replay: .*no known range"):
        replay(stored(pac_bayes_subgaussian_fixed()), losses="unbounded")
    for unknown in ("bounded", ""):
        with refused(f"losses is '{unknown}'"):
            replay(stored(pac_bayes_kl()), losses=unknown)


def test_an_edited_step_is_refused():
    data = stored(pac_bayes_kl())
    maurer = next(step for step in data["steps"] if step["rule"] == "maurer")
    maurer["rule"] = "square_moment"
    del maurer["exact"]
    with refused("step 5 does not replay"):
        replay(data)


ONE = ["number", "1"]
MALFORMED = [
    (None, "must be an object with the lists"),
    ({"version": 1, "terms": {}, "steps": []}, "must be an object with the lists"),
    ({"version": 1, "terms": [], "steps": {}}, "must be an object with the lists"),
    (about(*[ONE] * (MOST_TERMS + 1)), "at most 50000 terms"),
    (about(ONE) | {"version": 2}, "has version 2"),
    (about(ONE) | {"steps": []}, "must have 1 to"),
    (about(ONE) | {"steps": [{"rule": "tangent", "x": 0}] * (MOST_STEPS + 1)}, "must have 1 to"),
    (about(ONE) | {"steps": [{"rule": "axiom"}]}, "there is no rule 'axiom'"),
    (about(ONE) | {"steps": [{"rule": "tangent"}]}, "step 1 does not replay: missing a required argument"),
    (about(ONE) | {"steps": [{"rule": "tangent", "x": 0, "rhs": 0}]}, "unexpected keyword argument 'rhs'"),
    (about(ONE) | {"steps": [{"rule": "monotone", "fact": {"step": 0}, "context": 0}]}, "refers to nothing"),
    (about(ONE) | {"steps": [7]}, "step 1 does not replay"),
    (about(ONE, 7), "term 1 does not replay"),
    (about(ONE, []), "term 1 does not replay"),
    (about(["exp", 0]), "refers to nothing"),
    (about(ONE, ["exp", -1]), "refers to nothing"),
    (about(ONE, ["exp", 0.0]), "refers to nothing"),
    (about(["Symbol", "x"]), "there is no kind of term 'Symbol'"),
    (about(["number", "0.5"]), "not a ratio of integers"),
    (about(["number", "1/0"]), "not a ratio of integers"),
    (about(["number", "oo"]), "not a real number"),
    (about(["number", "2"], ["number", "1001"], ["Pow", 0, 1]), "exponent is above"),
    (about(["number", "1000"], ["Pow", 0, 0], ["Pow", 1, 0]), "a number of more than"),
    (about(["number", "1000"], ["Pow", 0, 0], ["Mul", 1, 1]), "a number of more than"),
    (about(["number", "2"], ["number", "1001"], ["log", 0], ["Mul", 1, 2], ["exp", 3]), "exponent is above"),
    (about(ONE, *(["Add", j, j] for j in range(20))), "more than 100000 parts"),
]


@pytest.mark.parametrize(("data", "message"), MALFORMED, ids=[message for _, message in MALFORMED])
def test_malformed_input_is_refused(data, message):
    with refused(message):
        replay(data)


def test_text_in_a_file_is_never_run(tmp_path):
    marker = tmp_path / "ran"
    code = f"open({str(marker)!r}, 'w')"
    terms = [
        ["number", code],
        [code],
        ["Standard", code],
        ["Call", "step", code],
        ["Domain", code],
        ["Pow", code, code],
    ]
    terms += [[kind, code] for kind in ("Add", "Mul", "exp", "log", "Abs")] + [["Add", [code]]]
    steps = [{"rule": code}, {"rule": "tangent", "x": code}, {"rule": "tangent", "x": [code]}]
    for data in [*map(about, terms), *(about(ONE) | {"steps": [step]} for step in steps)]:
        with refused("does not replay"):
            replay(data)
    assert not marker.exists()


def test_a_corrupted_file_is_refused_or_proves_something_true():
    rng, original, refusals = random.Random(0), stored(pac_bayes_kl()), 0
    for _ in range(150):
        data = copy.deepcopy(original)
        row = rng.choice(data["terms"] + data["steps"])
        place = rng.choice(list(row) if isinstance(row, dict) else range(len(row)))
        row[place] = rng.choice([None, True, "Z", 0.5, [], {}, *rng.sample(range(len(data["terms"])), 12)])
        try:
            fact = replay(data)
        except Refused:
            refusals += 1
        else:
            holds(fact, worlds=2, least=0)
    assert refusals > 100


def test_work_is_counted_in_calls():
    with refused("more than the limit of 10 units of work"):
        replay(stored(pac_bayes_kl()), work=10)


def test_a_long_call_is_charged_before_it_starts():
    with refused("more than the limit of 1,000 units of work"), limited(1_000):
        spend(2_000)


def test_a_setting_of_an_unknown_class_is_not_stored():
    class Mine(Standard):
        pass

    with refused("a Mine cannot be stored"):
        record(tangent(Mine("unit").risk))
