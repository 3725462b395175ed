import banksim
import numpy as np
import pytest

LANES = np.arange(32)


def test_random_words_against_a_plain_count():
    words = np.random.default_rng(1).integers(0, 1024, (5, 20, 32))
    expected = [np.bincount(np.unique(row) % 32).max() for row in words.reshape(-1, 32)]
    cost = banksim.price(words * 4, each=True)
    assert cost.each.wavefronts == expected
    assert (cost.requests, cost.wavefronts, cost.basis) == (100, sum(expected), "measured")
    assert banksim.price((words * 4).tolist(), each=True) == cost


def test_lanes_and_instructions():
    rows = np.stack([LANES * 128] * 2)
    assert banksim.price(rows, active=0xFF).wavefronts == 16
    assert banksim.price(rows, active=np.uint32(0xFFFF)).wavefronts == 32
    assert banksim.price(rows, active=LANES < 3).wavefronts == 6
    assert banksim.price(rows, active=np.stack([LANES < 3, LANES > 26]), each=True).each.wavefronts == [3, 5]
    assert banksim.price(LANES * 16, "STS.128", arch="sm_80").wavefronts == 4
    assert banksim.price(LANES * 16, "LDGSTS.E.128", global_addresses=LANES * 16 + (1 << 40)).requests == 1
    assert banksim.price(np.empty((0, 32), int)).requests == 0


@pytest.mark.parametrize(
    ("addresses", "options", "message"),
    [
        (LANES * 4.0, {}, "whole numbers"),
        (LANES * -4, {}, "whole numbers"),
        (LANES + (1 << 32), {}, "whole numbers"),
        ([-4] * 32, {}, "whole numbers"),
        (np.zeros((32, 2), int), {}, "32 lanes, not 2"),
        ([[0, 4]] * 32, {}, "32 lanes, not 2"),
        ([0] * 33, {}, "33 addresses"),
        (LANES, {}, "request 0: .*align"),
        (LANES * 4, {"active": [1] * 31}, "32 flags"),
        (LANES * 4, {"op": "LDX"}, "LDX"),
    ],
)
def test_refusals(addresses, options, message):
    with pytest.raises(banksim.InputError, match=message):
        banksim.price(addresses, **options)
