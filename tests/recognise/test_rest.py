import numpy as np

from mien.recognise.rest import Rest

ALL = np.ones(9, np.float32)
AHEAD = np.zeros(2)


def face(value):
    return np.full((9, 2), value, np.float32)


def watch(rest, value, neutral, seconds, visible=ALL):
    for _ in range(round(seconds * 10)):
        rest.meet(face(value), visible)
        rest.learn(face(value), AHEAD, visible, neutral, 0.1)
    return rest.features[:, 0]


def test_an_expression_does_not_become_the_rest():
    rest = Rest(face(0), AHEAD)
    watch(rest, 0, 0.99, 2)
    assert watch(rest, 1, 0.05, 20).max() < 0.01


def test_someone_who_arrives_smiling_has_a_true_rest_soon_after_relaxing():
    rest = Rest(face(1), AHEAD)
    watch(rest, 1, 0.02, 3)
    assert watch(rest, 0, 0.95, 1.5).max() < 0.1


def test_rest_follows_slow_change():
    rest = Rest(face(0), AHEAD)
    watch(rest, 0, 0.99, 600)
    assert watch(rest, 1, 0.99, 1).max() < 0.15
    assert watch(rest, 1, 0.99, 40).min() > 0.95


def test_a_mask_teaches_nothing_about_the_mouth():
    rest, masked = Rest(face(5), AHEAD), np.float32([1] * 7 + [0, 0])
    watch(rest, 5, 0.99, 10, masked)
    assert watch(rest, 0, 0.99, 0.1)[7:].tolist() == [0, 0]
