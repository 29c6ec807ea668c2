import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from parambudget.data.splitting import SplitRule, held_out
from parambudget.tasks import REGRESSION


@given(
    sizes=st.lists(st.integers(1, 12), min_size=1, max_size=100),
    share=st.sampled_from([0.05, 0.1, 0.2, 0.5]),
    seed=st.integers(0, 9),
)
def test_small_classes_add_up_to_the_share(sizes, share, seed):
    sizes = np.array(sizes)
    labels = np.repeat(np.arange(len(sizes)), sizes)
    held = np.bincount(labels[held_out(labels, share, SplitRule(seed))], minlength=len(sizes))
    assert (abs(held - share * sizes) < 1).all()
    assert (held < sizes).all()
    assert (sizes == 1).any() or abs(held.sum() - share * sizes.sum()) <= 0.5


@pytest.mark.parametrize(("patients", "share"), [(20, 0.2), (40, 0.2), (60, 0.1), (200, 0.25)])
def test_groups_with_one_target_each_meet_the_share_and_follow_the_seed(patients, share):
    groups = np.repeat(np.arange(patients), 50)
    splits = [
        held_out(REGRESSION.strata(groups + 0.5), share, SplitRule(seed, groups))
        for seed in range(4)
    ]
    assert [held.mean() for held in splits] == [share] * 4
    assert len({held.tobytes() for held in splits}) == 4
    for held in splits:
        by_tenth = held.reshape(10, -1).sum(axis=1)
        assert np.ptp(by_tenth) <= 50


@pytest.mark.parametrize(
    ("sizes", "held"),
    [([50] * 20 + [2], {200, 202}), ([500, 500, 2], {500, 502}), ([990, 10], {10})],
)
def test_a_tiny_group_is_not_the_whole_test_part_if_more_can_be_had(sizes, held):
    groups = np.repeat(np.arange(len(sizes)), sizes)
    assert {held_out(groups // 2, 0.2, SplitRule(seed, groups)).sum() for seed in range(9)} <= held


@given(sizes=st.lists(st.integers(1, 99), min_size=2, max_size=30), share=st.floats(0.01, 0.9))
def test_groups_stay_whole_and_neither_part_is_empty(sizes, share):
    groups = np.repeat(np.arange(len(sizes)), sizes)
    held = held_out(np.arange(len(groups)) % 3, share, SplitRule(0, groups))
    assert 0 < held.sum() < len(held)
    assert not set(groups[held]) & set(groups[~held])
