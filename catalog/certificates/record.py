"""The certificate record. Its value is always computed from its measurements by its derivation, never passed in."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, ClassVar, TypeAlias

from ...derive import Fact, record
from ...derive.display import Card, Remarks, Shown, assumed_lemmas
from ...numeric.files import write_json
from .budget import Charge
from .ranges import UNIT_RANGE, LossRange

FORMAT, VERSION = "genbounds-certificate", 2
Detail: TypeAlias = str | int | float | bool | None
NAMES = ("loss", "unit", "model", "data")  # the details that say what a certificate is about
SUBGROUP = "subgroup"  # the detail that names the subgroup of a part
KINDS: dict[str, Any] = {}  # each subclass of `CertificateKind` enters itself, under its name


@dataclass(frozen=True, repr=False)
class Certificate(Shown):
    """With probability at least 1 - `delta`, the risk of `predictor` is at most `value`.

    Certificates come from functions such as `certify_losses`, `nn.certify` and `catalog.load`, which compute the value.
    The constructor only holds its arguments and refuses nothing. The best of several has its candidates in `parts`,
    and the measurements of the smallest as its own. A recursive certificate has the measurements of its last stage,
    and the certificate of the stage before as its one part. One made with `by=` has a part for each subgroup, and its
    value and its training loss are the means of theirs.

    Attributes:
        kind: The name of its kind, such as "pac-bayes" or "held-out".
        value: The bound on the risk. Like every loss, error and baseline here, it is in the loss's own units.
        delta: The total probability with which it may fail.
        n: The number of examples that the bound was evaluated on.
        n_prior: The number of other examples, which the prior was learnt on.
        train_loss: The mean loss on the `n` examples. It is a Monte Carlo estimate if `n_draws` is given.
        n_draws: The number of independent terms of that estimate.
        kl: The KL divergence of the posterior from the prior, in nats.
        info_density: The logarithm of the ratio of the posterior's density to the prior's, at a single draw.
        statistics: Whatever else the theorem needs measured, by name, of the loss rescaled to [0, 1].
        prior_loss: The loss of the prior's mean on the examples that it has not seen.
        baseline: The held-out bound on the risk of the prior's mean, at the same `delta`.
        test_error: The loss on test data. It is an estimate, and no part of the theorem.
        zero_one: Whether the loss is 0 or 1. Otherwise it lies in `loss_range`.
        bound: The id of the theorem in the catalogue, if it has one.
        parameters: The values of the theorem's other inputs, its shares of δ among them.
        ledger: What `delta` pays for. Each line has a `purpose` and a `delta`.
        details: Notes on how it was made. "loss", "unit", "model" and "data" name what it is about, and are printed.
        parts: The certificates that it builds on or chooses from.
        fact: The theorem, with its derivation.
        predictor: What the certificate is about. A JSON file does not hold it.
        weights: The weights of a network's predictor, which are saved in a file of their own.
        n_test: The number of independent terms that `test_error` is the mean of.
        loss_range: The least and the greatest value that the loss can take.

    Example:
        >>> from genbounds import catalog, svm
        >>> certificate = svm.Certificate(delta=0.05, n=1000, n_prior=0, n_priors=4, train_loss=0.1, kl=5.0)
        >>> isinstance(certificate, catalog.Certificate), certificate.kind, round(certificate.value, 3)
        (True, 'linear-gibbs', 0.156)
    """

    kind: str
    value: float
    delta: float
    n: int
    n_prior: int
    train_loss: float
    n_draws: int | None
    kl: float | None
    info_density: float | None
    statistics: Mapping[str, float]
    prior_loss: float | None
    baseline: float | None
    test_error: float | None
    zero_one: bool
    bound: str | None
    parameters: Mapping[str, float]
    ledger: tuple[Charge, ...]
    details: Mapping[str, Detail]
    parts: tuple[Certificate, ...]
    fact: Fact = field(compare=False)
    predictor: Any = field(default=None, compare=False)
    weights: Any = field(default=None, compare=False)
    n_test: int | None = None
    loss_range: LossRange = UNIT_RANGE

    _report: ClassVar[Any]  # `catalog.reporting` puts itself here, so that no check imports it

    @property
    def definition(self) -> Any:
        """The class that defines its kind."""
        return KINDS[self.kind]

    @property
    def chosen(self) -> Certificate:
        """The candidate that gives the value, which is the certificate itself unless it is the best of several."""
        return min(self.parts, key=lambda part: part.value) if self.definition.is_choice else self

    @property
    def stages(self) -> tuple[Certificate, ...]:
        """The certificate of each stage in turn. Only a recursive one has more than one."""
        return (*self.parts[0].stages, self) if self.definition.is_later_stage else (self,)

    @property
    def subgroups(self) -> dict[Any, Certificate]:
        """The certificate of each subgroup by its name, if it was made with `by=`. All of them hold at once."""
        return {part.details[SUBGROUP]: part for part in self.parts} if self.definition.is_mean else {}

    @property
    def contradiction(self) -> str | None:
        """A message with the likely causes, if the test data contradicts the certificate or one of its parts."""
        messages = [self._report.contradiction(*test, self.loss_range) for test in self._tests()]
        return next(filter(None, messages), None)

    @property
    def assumed(self) -> tuple[str, ...]:
        """The names of the users' lemmas that it rests on. They are not proved."""
        return tuple(sorted({premise.lemma for fact in self._facts() for premise in fact.premises if premise.lemma}))

    @property
    def assumed_statements(self) -> tuple[str, ...]:
        """The full statement of each of those lemmas."""
        lemmas = {lemma for fact in self._facts() for lemma in assumed_lemmas(fact)}
        return tuple(statement for _, statement in sorted(lemmas))

    @property
    def assumptions(self) -> tuple[str, ...]:
        """What the theorem needs, and no check can establish."""
        # The order of the classes may have come from the sample, and is fixed only if no other class exists.
        classes = ["no label can occur but the classes that are recorded"] if "classes" in self.chosen.details else []
        return (*self.assumed_statements, *self.chosen.definition.assumptions_of(self.chosen), *classes)

    def to_dict(self) -> dict[str, Any]:
        """Give the certificate as JSON data.

        Returns:
            The object that `save` writes.

        Example:
            >>> from genbounds import catalog, svm
            >>> certificate = svm.Certificate(delta=0.05, n=1000, n_prior=0, n_priors=4, train_loss=0.1, kl=5.0)
            >>> catalog.Certificate.to_dict(certificate)["parameters"]
            {'delta': 0.05, 'n_priors': 4.0}
        """
        notes = {"assumed": list(self.assumed), "assumptions": list(self.assumptions)}
        return {"format": FORMAT, "version": VERSION, **self._stored(), **notes}

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the certificate as versioned JSON. The file appears whole or not at all.

        Args:
            path: The file to write.

        Raises:
            ValueError: If the path is a folder, or its folder is missing or not writable.

        Example:
            >>> from genbounds import catalog, svm
            >>> svm.Certificate(delta=0.05, n=1000, n_prior=0, n_priors=4, train_loss=0.1, kl=5.0).save("svm.json")
            >>> catalog.verify("svm.json").valid
            True
        """
        write_json(path, self.to_dict())

    def to_markdown(self, *, model: str | None = None, data: str | None = None) -> str:
        """Give a paragraph of Markdown, with the claim, the measured numbers and the assumptions.

        Args:
            model: Your own words for the model, in place of those that the certificate records. They stay text.
            data: The same for the data.

        Returns:
            The paragraph, as for a model card.

        Raises:
            TypeError: If a name is not text.

        Example:
            >>> import genbounds
            >>> certificate = genbounds.certify_losses([False] * 990 + [True] * 10)
            >>> print(certificate.to_markdown(model="our spam filter"))
            With probability at least 0.95, the risk is at most **0.01691**. ... The model is our spam filter. ...
        """
        return str(self._report.as_paragraph(self, {"model": model, "data": data}).markdown())

    def to_latex(self, *, model: str | None = None, data: str | None = None) -> str:
        """Give a paragraph of LaTeX, with the claim, the measured numbers and the assumptions.

        Args:
            model: Your own words for the model, in place of those that the certificate records. They stay text.
            data: The same for the data.

        Returns:
            The paragraph, in ASCII, as for a paper.

        Raises:
            TypeError: If a name is not text.

        Example:
            >>> import genbounds
            >>> certificate = genbounds.certify_losses([False] * 990 + [True] * 10)
            >>> print(certificate.to_latex(model="our spam filter"))
            With probability at least 0.95, the risk is at most \\textbf{0.01691}. ... The model is our spam filter. ...
        """
        return str(self._report.as_paragraph(self, {"model": model, "data": data}).latex())

    def __str__(self) -> str:
        return str(self._report.as_text(self))

    def __repr__(self) -> str:
        return str(self._report.headline(self))

    def _card(self) -> Card:
        card: Card = self._report.as_card(self)
        return card

    def _reworded(self, remarks: Remarks) -> Remarks:
        """The printed rows, from those that every certificate has."""
        reworded: Remarks = self.definition.reworded(self, remarks)
        return reworded

    def _facts(self) -> list[Fact]:
        return [self.fact, *(fact for part in self.parts for fact in part._facts())]

    def _tests(self) -> list[tuple[float, float | None, int | None]]:
        """Each certified value, with the test error of its predictor and the size of the test set."""
        return [(self.value, self.test_error, self.n_test), *(test for part in self.parts for test in part._tests())]

    def _stored(self) -> dict[str, Any]:
        stored = {f.name: getattr(self, f.name) for f in fields(Certificate) if f.compare}
        stored |= {name: dict(stored[name]) for name in ("statistics", "parameters", "details")}
        stored["loss_range"] = list(self.loss_range)
        stored["ledger"] = [{"purpose": charge.purpose, "delta": charge.delta} for charge in self.ledger]
        stored["parts"] = [part._stored() for part in self.parts]
        stored["derivation"] = None if self.definition.is_choice or self.definition.is_mean else record(self.fact)
        return stored
