"""The VC dimensions that the command uses are lower bounds: here are the weights that shatter so many points."""

import torch

from genbounds.nn import subsets
from genbounds.nn.subsets.networks import LENET5_SHATTERS, mlp_shatters


def grid(side):
    """Some of the points (i, j), as rows of 2·side features, and any labelling of all of them."""
    generator = torch.Generator().manual_seed(0)
    i, j = torch.randint(side, (2, 300), generator=generator)
    labels = torch.randint(2, (side, side), generator=generator)
    return torch.cat([torch.eye(side)[i], torch.eye(side)[j]], dim=1), labels, labels[i, j]


def look_up(first, second, last, columns, labels):
    side = len(labels)
    first.weight[:side, columns] = torch.cat([torch.eye(side), labels], dim=1)
    first.bias[:side] = -1
    second.weight[0] = 1
    last.weight[1, 0], last.bias[0] = 1, 0.5


def zeroed(model):
    for weight in model.requires_grad_(False).parameters():
        weight.zero_()
    return [layer for layer in model if hasattr(layer, "weight")]


def test_the_dense_network_shatters_its_grid():
    model, (x, labels, wanted) = subsets.mlp(), grid(392)
    look_up(*zeroed(model), torch.arange(784), labels)
    assert mlp_shatters(784) == labels.numel()
    assert torch.equal(model(x).argmax(1), wanted)


def test_lenet_shatters_its_grid():
    model, (features, labels, wanted) = subsets.lenet5(), grid(49)
    images = torch.full((len(features), 1, 28, 28), 0.5)
    images[:, 0, ::4, ::4] += features[:, :49].view(-1, 7, 7) / 2
    images[:, 0, 1::4, ::4] -= features[:, 49:].view(-1, 7, 7) / 2
    first, second, *dense = zeroed(model)
    columns = []
    for channel, sign in enumerate((1, -1)):
        first.weight[channel, 0, 2, 2], first.bias[channel] = 2 * sign, -sign
        for row in range(7):
            for column in range(7):
                down, right = row // 5, column // 5  # the far taps reach the last two blocks
                out = 4 * channel + 2 * down + right
                second.weight[out, channel, 4 * down, 4 * right] = 1
                columns.append(25 * out + 5 * (row - 2 * down) + column - 2 * right)
    look_up(*dense, torch.tensor(columns), labels)
    assert labels.numel() == LENET5_SHATTERS
    assert torch.equal(model(images).argmax(1), wanted)


def test_the_seed_alone_fixes_the_start():
    first, again, other = (subsets.lenet5(seed=seed)[0].weight for seed in (0, 0, 1))
    assert torch.equal(first, again)
    assert not torch.equal(first, other)
