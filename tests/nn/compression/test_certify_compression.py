"""`nn.certify(kind="compression")`, as a user calls it."""

import json
from dataclasses import replace

import pytest
import torch
from torch.nn import BatchNorm1d, Linear, ReLU, Sequential

from genbounds import catalog, nn
from genbounds.derive import Refused
from genbounds.nn.compression import search
from genbounds.nn.compression.message import Message
from genbounds.nn.compression.subspace import Decoder
from genbounds.nn.runtime.tensor_files import read_versioned_tensors, tensors_of

N = 240
Y = torch.randint(2, (N,), generator=torch.Generator().manual_seed(1))
X = torch.randn(N, 4, generator=torch.Generator().manual_seed(0)) + (2 * Y - 1)[:, None]
QUICK = {"kind": "compression", "epochs": 1, "progress": False}


def network():
    with torch.random.fork_rng():
        torch.manual_seed(1)
        return Sequential(Linear(4, 8), BatchNorm1d(8), ReLU(), Linear(8, 2))


def message_of(certificate):
    return Message.read(certificate.chosen.details["message"], most_entries=1000)


def are_equal(first, second):
    ours, theirs = tensors_of(first), tensors_of(second)
    return ours.keys() == theirs.keys() and all(torch.equal(ours[name], theirs[name]) for name in ours)


@pytest.fixture(scope="module")
def certificate():
    return nn.certify(network(), (X, Y), seed=7, test_data=(-X, 1 - Y), **QUICK | {"epochs": 4})


@pytest.fixture
def one_dimension(monkeypatch):
    monkeypatch.setattr(search, "walk_dimensions", lambda bound_in, first, most: bound_in(min(12, most)))


def test_it_learns_on_all_the_data_and_pays_by_occams_bound(certificate):
    bits = len(certificate.details["message"])
    assert (certificate.n, certificate.n_prior, certificate.statistics) == (N, 0, {"code_bits": bits})
    with torch.no_grad():
        assert certificate.train_loss == pytest.approx(int((certificate.predictor(X).argmax(1) != Y).sum()) / N)
        assert certificate.test_error == pytest.approx(int((certificate.predictor(-X).argmax(1) == Y).sum()) / N)
    expected = catalog.get("occam_kl")(n=N, delta=0.05, train_loss=certificate.train_loss, code_bits=bits)
    assert certificate.value == pytest.approx(expected)
    assert certificate.value < 0.4
    assert f"{bits} bits" in str(certificate)


def test_the_predictor_follows_from_the_model_the_seed_and_the_message_alone(certificate):
    """So BatchNorm's statistics, like all else, hold nothing of the data that the message has not paid for."""
    start = network()
    decoded = Decoder(start, tuple(dict(start.named_parameters())), 7).network(certificate.details["message"])
    assert are_equal(decoded, certificate.predictor)
    assert not are_equal(start, certificate.predictor)
    assert all(map(torch.equal, start.buffers(), certificate.predictor.buffers()))
    assert not certificate.predictor.training


def test_saved_files_verify_decode_and_are_measured_again(certificate, tmp_path):
    certificate.save(tmp_path / "c.json")
    certificate.weights.save(tmp_path / "w.safetensors")
    assert read_versioned_tensors(tmp_path / "w.safetensors", "weights", newest=3)[2] == 3
    loaded, weights = catalog.load(tmp_path / "c.json"), nn.Weights.load(tmp_path / "w.safetensors", network())
    assert are_equal(weights.network, certificate.predictor)
    assert weights.prior is weights.posterior is None
    again = nn.remeasure(loaded, weights, (X, Y), progress=False)
    assert (again.value, again.details["weights"]) == (certificate.value, certificate.details["weights"])
    assert are_equal(again.predictor, certificate.predictor)


def test_measuring_again_refuses_a_certificate_with_another_message(certificate):
    forged = replace(certificate, details={**certificate.details, "message": "11"})
    with pytest.raises(Refused, match="another message than its weights"):
        nn.remeasure(forged, certificate.weights, (X, Y), progress=False)


def test_without_training_the_message_says_only_that_nothing_moved():
    untrained = nn.certify(network(), (X, Y), **QUICK | {"epochs": 0})
    assert untrained.details["message"] == "11"
    assert are_equal(untrained.predictor, network())


@pytest.mark.usefixtures("one_dimension")
class TestArguments:
    def test_a_fraction_trains_the_start_on_other_examples(self, monkeypatch):
        monkeypatch.setattr(search, "_USUAL_STEPS", 1)
        learnt = nn.certify(network(), (X, Y), 0.25, **QUICK | {"epochs": 40})
        assert (learnt.n_prior, learnt.n) == (60, 180)
        assert learnt.baseline < 0.3
        assert learnt.predictor[1].num_batches_tracked == 40  # on the prior's 60 examples, and never again

    def test_frozen_weights_stay_and_a_file_may_leave_them_out(self, tmp_path):
        head = nn.certify(network(), (X, 1 - Y), stochastic=["3"], **QUICK | {"epochs": 4})
        assert message_of(head).coordinates
        assert are_equal(head.predictor[:3], network()[:3])
        head.weights.save(tmp_path / "w.safetensors", complete=False)
        weights = nn.Weights.load(tmp_path / "w.safetensors", network())
        assert are_equal(weights.network, head.predictor)
        assert nn.remeasure(head, weights, (X, 1 - Y), progress=False).value == head.value

    def test_a_loss_in_its_own_units(self):
        model, loss = Linear(4, 1, dtype=torch.float64), nn.losses.absolute_error(4.0)
        torch.nn.init.zeros_(model.weight), torch.nn.init.zeros_(model.bias)
        fitted = nn.certify(model, (X, 2 * X[:, :1]), loss=loss, **QUICK | {"epochs": 8})
        with torch.no_grad():
            errors = (fitted.predictor(X.double()) - 2 * X[:, :1]).abs().clamp(max=4)
        assert fitted.train_loss == pytest.approx(float(errors.mean()))
        assert fitted.loss_range == (0, 4)
        assert fitted.train_loss < fitted.value < float(2 * X[:, 0].abs().mean())

    @pytest.mark.parametrize("batch_size", [None, 1])
    def test_a_model_that_takes_keywords_and_squeezes_its_one_logit(self, batch_size):
        class WithKeywords(Linear):
            def forward(self, values, mask):
                return {"logits": super().forward(values * mask).squeeze()}

        model, data = WithKeywords(4, 1), ({"values": X[:60], "mask": torch.ones(60, 4)}, Y[:60])
        torch.nn.init.zeros_(model.weight), torch.nn.init.zeros_(model.bias)
        fitted = nn.certify(model, data, batch_size=batch_size, **QUICK | {"epochs": 1 if batch_size else 8})
        assert fitted.train_loss < 0.2

    def test_what_a_model_notes_down_in_training_is_not_in_the_certified_network(self):
        class Remembering(Linear):
            def forward(self, x):
                if torch.is_grad_enabled():
                    self.seen += x.mean(dim=0)
                return super().forward(x + self.seen)

        model = Remembering(4, 2)
        model.register_buffer("seen", torch.zeros(4))
        assert not nn.certify(model, (X, Y), **QUICK).predictor.seen.any()

    def test_a_bound_with_code_bits_chooses_the_kind(self):
        exact = nn.certify(network(), (X, Y), bound="occam_binomial", epochs=1, progress=False)
        assert (exact.kind, exact.bound, exact.n) == ("compression", "occam_binomial", N)

    @pytest.mark.parametrize(("fraction", "n"), [(None, N), (0.5, N // 2)])
    def test_in_a_list_it_takes_all_the_data_unless_a_split_is_asked_for(self, fraction, n, tmp_path, monkeypatch):
        monkeypatch.setattr(search, "_USUAL_STEPS", 1)
        best = nn.certify(network(), (X, Y), fraction, **QUICK | {"kind": ["held-out", "compression"]})
        held_out, compressed = best.parts
        assert (held_out.n, compressed.n) == (N // 2, n)
        assert compressed.delta <= 0.025
        # With all the data, it must not start from the network that was trained on half of them.
        assert compressed.predictor[1].num_batches_tracked == (0 if n == N else 2)
        best.save(tmp_path / "c.json")
        assert catalog.verify(tmp_path / "c.json").value == best.value
        stored = json.loads((tmp_path / "c.json").read_text())
        stored["parts"][1]["details"]["message"] += "0"
        (tmp_path / "c.json").write_text(json.dumps(stored))
        assert "not one code word" in catalog.verify(tmp_path / "c.json").reason

    def test_groups_count_once(self):
        best = nn.certify(
            network(), (X, Y), groups=torch.arange(N) // 4, **QUICK | {"kind": ["held-out", "compression"]}
        )
        assert [part.n for part in best.parts] == [30, 60]

    def test_an_interrupted_run_resumes_to_the_same_message(self, tmp_path, monkeypatch):
        arguments = QUICK | {"epochs": 4}
        whole = nn.certify(network(), (X, Y), **arguments)
        batches, epochs = search.CompressionGoal.price_of_a_bit, []

        def interrupted(*given):
            epochs.append(None)
            if len(epochs) == 3:  # step 40 of 60, when some coordinates are fixed
                raise KeyboardInterrupt
            return batches(*given)

        monkeypatch.setattr(search.CompressionGoal, "price_of_a_bit", interrupted)
        with pytest.raises(KeyboardInterrupt):
            nn.certify(network(), (X, Y), checkpoint=tmp_path / "state", **arguments)
        resumed = nn.certify(network(), (X, Y), checkpoint=tmp_path / "state", **arguments)
        assert len(epochs) == 4
        assert message_of(whole).coordinates
        assert resumed.details["message"] == whole.details["message"]


def test_a_posterior_of_ones_own_is_refused():
    law = nn.Gaussian(network(), 0.1)
    with pytest.raises(ValueError, match="give the plain model"):
        nn.certify(law, (X, Y), kind="compression", prior=law, split=([], range(N)))


@pytest.mark.parametrize(("best", "tried"), [(3, [40, 20, 10, 5, 2, 1]), (40, [40, 20, 80]), (500, [40, 20, 80, 100])])
def test_the_search_walks_towards_the_best_dimension(best, tried):
    seen = {}
    search.walk_dimensions(lambda d: seen.setdefault(d, d / best + best / d), first=40, most=100)
    assert list(seen) == tried
