"""Derive a bound, show its proof, and certify a network with it. Run it with `make demo`."""

from genbounds import derive, numeric
from genbounds.nn.recipes import certify_dataset

print("1. Derive the PAC-Bayes-kl bound from three lemmas.\n")
s = derive.Standard("unit")
posterior, prior, delta = s.posterior(), s.prior(), s.probability()
fact = (
    derive.donsker_varadhan(s.n * derive.kl(s.train_loss, s.risk), posterior, prior)
    .markov(delta)
    .using(derive.maurer(s.loss, s.Z))
    .jensen()
    .isolate()
)
print(fact)

print("\n2. Compile it, and evaluate it on an array.\n")
divergences = [1, 10, 100]
values = numeric.compile(fact)(n=30_000, delta=0.05, train_loss=0.02, kl=divergences)
for divergence, value in zip(divergences, values, strict=True):
    print(f"  n = 30,000, δ = 0.05, training loss 0.02, KL = {divergence:<3}  gives  {value:.6f}")

print("\n3. Train a network on scikit-learn's digits, and certify it with that same fact.\n")
print(certify_dataset("digits", bound=fact))
