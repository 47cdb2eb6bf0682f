"""How often certificates are false, on a problem whose true risk is known exactly.

An input is one of a few cells, each with its own chance of label 1, and the model is a table of two scores for each
cell. So the risk of a table, or of a Gaussian over tables, is a finite sum. There are few examples for each cell, so a
model that is fitted to them looks much better than it is.

    python benchmarks/coverage.py --repetitions 200
"""

import argparse
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from itertools import product
from typing import Any

import numpy as np
import torch
from scipy.stats import beta, binomtest
from sklearn.ensemble import RandomForestClassifier
from torch import Tensor
from torch.nn import Linear, Module

from genbounds import catalog, certify_losses, certify_vote, nn
from genbounds.catalog import Certificate
from genbounds.catalog.certificates import read_word
from genbounds.catalog.planning import make_plan
from genbounds.derive import Refused

CELLS, EXAMPLES, DELTA, LEVEL = 40, 160, 0.1, 0.001
CHANCE_OF_ONE = torch.linspace(0.1, 0.9, CELLS, dtype=torch.float64)
Sample = tuple[Tensor, Tensor]


class Copied(Linear):
    """The same table, written into a scratch tensor first: a use of the weights that only blocks can sample."""

    def forward(self, x: Tensor) -> Tensor:
        return x @ torch.zeros(2, CELLS).add_(self.weight).T


def sample(generator: torch.Generator) -> Sample:
    cells = torch.randint(CELLS, (EXAMPLES,), generator=generator)
    return torch.eye(CELLS)[cells], torch.bernoulli(CHANCE_OF_ONE[cells], generator=generator).long()


@torch.no_grad()
def true_risk(certificate: Certificate) -> float:
    predictor, cells = certificate.predictor, torch.eye(CELLS)
    if isinstance(predictor, Module):
        lead = predictor(cells).diff().squeeze(1)
        says_one, says_zero = (lead > 0).double(), (lead < 0).double()
    else:
        q = predictor.posterior
        spread = (2 * q.log_std["weight"].double()).exp().expand(2, CELLS).sum(dim=0).sqrt()
        says_one = torch.special.ndtr(q.model(cells).diff().squeeze(1) / spread)
        says_zero = 1 - says_one
    return float(1 - (CHANCE_OF_ONE * says_one + (1 - CHANCE_OF_ONE) * says_zero).mean())


@torch.no_grad()
def memorise(model: Linear, examples: Iterable[Sample]) -> None:
    """Add a vote for each example's label to its cell."""
    for x, y in examples:
        model.weight[y] += x


def honest(data: Sample, seed: int, table: type[Linear] = Linear, **arguments: Any) -> Certificate:
    usual = {"train_prior": memorise, "delta": DELTA, "slack": 0.03, "device": "cpu", "progress": False}
    return nn.certify(table(CELLS, 2, bias=False), data, seed=seed, **usual | arguments)


def in_groups(data: Sample, seed: int, **arguments: Any) -> Certificate:
    """Each example is a group of five equal rows."""
    x, y, groups = (part.repeat_interleave(5, dim=0) for part in (*data, torch.arange(EXAMPLES)))
    return honest((x, y), seed, groups=groups, **arguments)


def leaking(data: Sample, seed: int) -> Certificate:
    """The commonest fault, and one that no check can see: the prior has seen the bound's examples, here all of them."""
    everything = list(zip(*data, strict=True))
    return honest(data, seed, kind="held-out", train_prior=lambda model, _: memorise(model, everything))


def vote(_: Sample, seed: int, part: int | None = None, repeats: int = 1) -> tuple[float, float]:
    """The value and the risk of a forest's vote, on a problem of its own: the noisy majority of 11 random bits.

    A vote stays far below its bound however large the sample is. So for a `part`, the risk gives way to the larger
    moment of the trees' mean loss m that the out-of-bag examples estimate: 2 E m, or E (m - μ)²/(1/2 - μ)².
    """
    rng, cells = np.random.default_rng(seed), np.arange(2**11)[:, None] >> np.arange(11) & 1
    chance_of_one = np.where(cells.sum(axis=1) > 5, 0.98, 0.02)
    drawn = rng.integers(len(cells), size=20_000 // repeats)
    X, y = cells[drawn].repeat(repeats, axis=0), (rng.random(len(drawn)) < chance_of_one[drawn]).repeat(repeats)
    forest = RandomForestClassifier(16, max_samples=0.1, random_state=seed).fit(X, y)
    certificate = certify_vote(forest, (X, y), delta=DELTA)

    def mean(loss: Callable[[Any], Any], says_one: Any) -> float:
        return float(np.mean(chance_of_one * loss(1 - says_one) + (1 - chance_of_one) * loss(says_one)))

    if part is None:
        return certificate.value, mean(lambda m: m, 1.0 * certificate.predictor.predict(cells))
    chosen = certificate.parts[part]
    mu, share_of_ones = chosen.parameters.get("mu"), chosen.predictor.weights @ [tree.predict(cells) for tree in forest]
    return chosen.value, mean(lambda m: 2 * m if mu is None else (m - mu) ** 2 / (0.5 - mu) ** 2, share_of_ones)


def errors(_: Sample, seed: int) -> tuple[float, float]:
    """The risk is just above Clopper-Pearson's bound for 20 errors, so that bound is false with a chance of δ."""
    risk = beta.ppf(1 - DELTA, 21, EXAMPLES - 20) + 1e-6
    return certify_losses(np.sort(np.random.default_rng(seed).random(EXAMPLES) < risk), DELTA).value, risk


def spread_losses(_: Sample, seed: int) -> tuple[float, float]:
    """Sorted with the small losses first, where a gambler who took them in order would grow rich."""
    return certify_losses(np.sort(np.random.default_rng(seed).beta(0.5, 0.5, EXAMPLES)), DELTA).value, 0.5


def rare_losses(_: Sample, seed: int, rows: int = 1, subgroups: int = 1, unit: str = "group") -> tuple[float, float]:
    """The value and the risk of the subgroup whose bound is nearest to false, in a table that is sorted by loss.

    In each subgroup, a patient has up to `rows` rows with one loss. It is 10 for a few patients, and 2 for the rest.
    They are so few that a subgroup shows none of them with a chance of about its share of δ. This is the worst case.
    """
    rng, patients = np.random.default_rng(seed), 40
    is_left_out = rows > 1 and subgroups > 1  # one patient of each subgroup
    chance = 1 - (DELTA / subgroups) ** (1 / (patients - is_left_out)) + 1e-6
    losses = np.where(rng.random(patients * subgroups) < chance, 10.0, 2.0)
    cells = np.argsort(losses).repeat(rng.integers(1, rows + 1, len(losses)))
    by, patient = np.divmod(cells, patients)
    keys = {"groups": patient if rows > 1 and unit == "group" else None, "by": by if subgroups > 1 else None}
    certificate = certify_losses(losses[cells], DELTA, (0, 10), **keys)
    return min(part.value for part in certificate.parts or [certificate]), 2 + 8 * chance


def capped_error(_: Sample, seed: int) -> tuple[float, float]:
    """A regression is exact but for outliers, which are so rare that a sample has none with a chance of δ."""
    chance, model = 1 - DELTA ** (1 / EXAMPLES) + 1e-5, Linear(1, 1)
    x = torch.randn(EXAMPLES, 1)
    targets = model(x).detach() + 100 * (torch.rand(EXAMPLES, 1) < chance)
    arguments = {"prior_fraction": 0, "kind": "held-out", "delta": DELTA, "device": "cpu", "progress": False}
    return nn.certify(model, (x, targets), loss=nn.losses.absolute_error(8), **arguments).value, 8 * chance


class Bigram(Linear):
    """The same table, as a language model for sequences of two tokens: a cell, and then its label."""

    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x).unsqueeze(1).expand(-1, 2, -1)


def log_loss(data: Sample, seed: int, **arguments: Any) -> tuple[float, float]:
    """In bits a token. Under a posterior the lead of label 1 is normal, and its mean loss is found by quadrature."""
    (x, y), smoothing = data, 0.2
    tokens = torch.stack([torch.full_like(y, -100), y], dim=1)
    loss = nn.losses.smoothed_log_loss(2, smoothing)
    certificate = honest((x, tokens), seed, Bigram, loss=loss, train_prior=None, **arguments)
    if isinstance(predictor := certificate.predictor, Module):
        table, spread = predictor, torch.zeros(CELLS)
    else:
        q = predictor.posterior
        table, spread = q.model, (2 * q.log_std["weight"]).exp().expand(2, CELLS).sum(dim=0).sqrt()
    nodes, weights = map(torch.tensor, np.polynomial.hermite_e.hermegauss(40))
    lead = table.weight.detach().diff(dim=0) + nodes[:, None] * spread
    says_one = (1 - smoothing) * lead.sigmoid() + smoothing / 2
    bits = -(CHANCE_OF_ONE * says_one.log2() + (1 - CHANCE_OF_ONE) * (1 - says_one).log2())
    return certificate.value, float(weights @ bits.mean(dim=1) / weights.sum())


@cache
def short_words(longest: int = 15) -> list[str]:
    """Every message of at most so many bits. Together they have over half of the weight that the code gives out."""
    words = []
    for bits in ("".join(digits) for length in range(longest + 1) for digits in product("01", repeat=length)):
        with suppress(Refused):
            read_word(bits)
            words.append(bits)
    return words


def luckiest_word(_: Sample, seed: int, bound: str = "occam_kl", pays: bool = True) -> tuple[float, float]:
    """The worst case of a code: every word has a risk of 1/2, their errors are independent, and all of them are tried.

    A learner that never `pays` takes the word with the fewest errors, and claims the length of the shortest.
    """
    words, n = short_words(), 5000
    errors = np.random.default_rng(seed).binomial(n, 0.5, len(words))
    messages = words if pays else [words[0]] * len(words)
    formula = catalog.get(bound)
    measured = {"errors": errors} if "errors" in formula.inputs else {"train_loss": errors / n}
    best = formula(n=n, delta=DELTA, code_bits=[len(message) for message in messages], **measured).argmin()
    claimed = {"train_loss": errors[best] / n, "code_bits": len(messages[best])}
    certificate = make_plan("compression", bound, delta=DELTA).certify(
        n=n, details={"message": messages[best]}, **claimed
    )
    return certificate.value, 0.5


_NO_PRIOR_DATA = {"prior_fraction": 0, "train_prior": None, "epochs": 10}
VALID = {
    "pac-bayes": honest,
    "pac-bayes, in blocks": partial(honest, table=Copied),
    "pac-bayes, no prior data": partial(honest, **_NO_PRIOR_DATA),
    "single-draw, no prior data": partial(honest, kind="single-draw", **_NO_PRIOR_DATA),
    "held-out": partial(honest, kind="held-out"),
    "held-out, groups": partial(in_groups, kind="held-out"),
    "pac-bayes, groups": in_groups,
    "recursive": partial(honest, kind="recursive"),
    "best": partial(honest, kind="best"),
    "compression": partial(honest, kind="compression", **_NO_PRIOR_DATA | {"epochs": 3}),
    "compression, every word": luckiest_word,
    "compression, every word, binomial": partial(luckiest_word, bound="occam_binomial"),
    "absolute error, held-out": capped_error,
    "log loss, held-out": partial(log_loss, kind="held-out"),
    "log loss, pac-bayes": partial(log_loss, prior_fraction=0, epochs=10),
    "losses, 0-1": errors,
    "losses, spread": spread_losses,
    "losses, rare": rare_losses,
    "losses, groups": partial(rare_losses, rows=20),
    "losses, subgroups": partial(rare_losses, subgroups=3),
    "losses, groups and subgroups": partial(rare_losses, rows=20, subgroups=3),
    "vote": vote,
    "vote, first moment": partial(vote, part=0),
    "vote, second moment": partial(vote, part=1),
}
BROKEN = {
    "broken: a word that is not paid for": partial(luckiest_word, pays=False),
    "broken: the prior saw the data": leaking,
    "broken: groups taken for rows": partial(rare_losses, rows=20, unit="row"),
    "broken: a vote on repeated rows": partial(vote, repeats=50),
}


@dataclass(frozen=True)
class Outcome:
    repetitions: int
    violations: int
    mean_value: float
    mean_risk: float

    @property
    def p_value(self) -> float:
        """Of the hypothesis that a certificate is false with probability at most δ."""
        return float(binomtest(self.violations, self.repetitions, DELTA, alternative="greater").pvalue)


def study(pipeline: Callable[[Sample, int], Certificate | tuple[float, float]], repetitions: int) -> Outcome:
    """Each repetition has new data, a new initialisation, a new split and new draws.

    A pipeline that has a problem of its own gives the value and the true risk, in place of a certificate.
    """
    pairs = []
    for seed in range(repetitions):
        found = pipeline(sample(torch.manual_seed(seed)), seed)
        pairs.append((found.value, true_risk(found)) if isinstance(found, Certificate) else found)
    values, risks = torch.tensor(pairs, dtype=torch.float64).T
    return Outcome(repetitions, int((risks > values).sum()), float(values.mean()), float(risks.mean()))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--repetitions", type=int, help="of each pipeline; 200 take several CPU minutes in all")
    parser.add_argument("--only", nargs="+", choices=VALID | BROKEN, metavar="NAME", help="these pipelines, in order")
    given = parser.parse_args()
    if not (repetitions := given.repetitions):
        parser.print_help()
        return 0
    torch.set_num_threads(1)
    print(f"δ = {DELTA}; rejected if p < {LEVEL}\n{'':38} false   mean value   mean risk   p-value   seconds")
    as_expected = True
    for name in given.only or VALID | BROKEN:
        start, found = time.perf_counter(), study((VALID | BROKEN)[name], repetitions)
        as_expected &= (found.p_value < LEVEL) == (name in BROKEN)
        figures = f"{found.mean_value:12.3f} {found.mean_risk:11.3f} {found.p_value:9.2g}"
        print(f"{name:36} {found.violations:3}/{repetitions} {figures} {time.perf_counter() - start:9.0f}", flush=True)
    return 0 if as_expected else 1


if __name__ == "__main__":
    sys.exit(main())
