"""Whether a test set contradicts a certificate. If it does, one of the certificate's assumptions is likely broken."""

from .certificates.ranges import UNIT_RANGE, LossRange, from_unit, to_unit
from .registry import get

LEVEL = 0.05  # at most so often does a test set contradict a certificate that is true


def contradiction(
    value: float, test_error: float | None, n_test: int | None, loss_range: LossRange = UNIT_RANGE
) -> str | None:
    """What to tell the user if the risk's lower confidence limit is above `value`, and otherwise None.

    `test_error` is the mean of `n_test` independent losses in `loss_range`, of the predictor that `value` is about.
    """
    if test_error is None or n_test is None or test_error <= value:
        return None
    # An upper limit for the mean of 1 - loss is a lower limit for the risk.
    gain = get("chernoff_kl")(n=n_test, delta=LEVEL, test_loss=1 - to_unit(test_error, loss_range))
    lower_limit = from_unit(1 - float(gain), loss_range)
    if lower_limit <= value:
        return None
    return (
        f"the test data contradicts the certificate: a test error of {test_error:.4g} on {n_test:,} examples puts the "
        f"risk above {lower_limit:.4g} with {1 - LEVEL:.0%} confidence, and the certified value is {value:.4g}. Likely "
        "causes: the model, or a choice such as its features or its scaling, has already seen the examples of the "
        "bound; the examples are not independent, as with duplicates or several rows for each patient; or the test "
        "data comes from another distribution, or was prepared in another way"
    )
