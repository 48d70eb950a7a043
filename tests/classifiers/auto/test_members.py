"""Each member against its formula, and its held-out scores against really forgetting the row."""

import copy

import numpy as np
import polars as pl
import pytest
from scipy.stats import multivariate_t

import priorly as pr
from priorly.classifiers.auto.bag import Bag
from priorly.classifiers.auto.chains import Chains, halves, taught_by
from priorly.classifiers.auto.discriminant import Discriminant
from priorly.classifiers.auto.grid import lots
from priorly.classifiers.auto.growing import grown_trees
from priorly.classifiers.auto.member import Labels
from priorly.classifiers.auto.parents import chosen_chains
from priorly.classifiers.auto.plain import Values
from priorly.classifiers.auto.trees import Trees, strangers
from priorly.data.tables import as_table

ROWS = 240
PRIOR = np.zeros(3)


@pytest.fixture(scope="module")
def fitted():
    random = np.random.default_rng(0)
    labels = random.integers(3, size=ROWS).astype(np.int32)
    x = random.normal(size=ROWS) + labels
    frame = pl.DataFrame(
        {
            "x": np.where(random.random(ROWS) < 0.1, np.nan, x),
            "y": x * (labels - 1) + random.normal(size=ROWS),
            "colour": random.choice(["red", "green", "blue"], ROWS),
            "code": (random.integers(40, size=ROWS) + 10 * labels).astype(str),
        }
        | {f"word{j}": random.poisson(0.3 + 0.5 * (labels == j % 3)) for j in range(4)}
    )
    kinds = {"code": "categorical"} | {f"word{j}": "multinomial" for j in range(4)}
    return pr.AutoBayes(kinds).fit(frame, labels)._tally.factors[0], as_table(frame), labels


def member_of(ensemble, kind):
    return [member for member in ensemble.members if isinstance(member, kind)][-1]


def own(labels):
    return Labels(labels, np.ones(len(labels)), np.ones(len(labels)))


def without(member, row, label):
    part, rest = member.blank(3), copy.deepcopy(member)
    part.add(part.encode(row, True), own(label))
    rest.combine(part, np.arange(3, dtype=np.int32), -1)
    return rest


def chain_by_hand(values, parents, labels, row, counted):
    logs = np.zeros((len(values), 3))
    for column, cells in enumerate(values):
        same = counted & (cells == cells[row])
        for label in range(3 * same.any()):
            chance, context = (same.sum() + 1) / (counted.sum() + cells.max()), counted & (labels == label)
            for parent in [None, *parents[column][parents[column] >= 0]]:
                context = context if parent is None else context & (values[parent] == values[parent, row])
                chance = ((same & context).sum() + 2 * chance) / (context.sum() + 2)
            logs[column, label] = np.log(chance)
    return logs


@pytest.mark.parametrize("held_out", [False, True])
def test_chains_follow_their_formula(fitted, held_out):
    ensemble, table, labels = fitted
    chains, rows = member_of(ensemble, Chains), ensemble._read(table)
    assert (chains.parents[:, :, 2] >= 0).any()
    scores = chains.scores(rows, PRIOR, own(labels) if held_out else None)
    for row in range(6):
        judges = [chain for chain in range(8) if not held_out or taught_by(chain) != halves(rows.slots)[row]]
        counted = (np.arange(ROWS) != row) | (not held_out)
        values = [np.take_along_axis(chains.values[chain], rows.slots, axis=1) for chain in range(8)]
        logs = [chain_by_hand(values[chain], chains.parents[chain], labels, row, counted) for chain in judges]
        assert scores[:, row] == pytest.approx(np.mean(logs, axis=0))


@pytest.mark.parametrize("held_out", [False, True])
def test_trees_follow_their_formula(fitted, held_out):
    ensemble, table, labels = fitted
    trees, rows = member_of(ensemble, Trees), ensemble._read(table)
    scores, prior = trees.scores(rows, PRIOR, own(labels) if held_out else None)[0], np.bincount(labels) + 0.1
    for row in range(6):
        logs = []
        for tree, node in enumerate(trees.starts[:-1]):
            if held_out and strangers(lots(rows.slots), tree // 4)[row] != tree % 4:
                continue
            inside, chance = (np.arange(ROWS) != row) | (not held_out), 1 / 3
            while True:
                chance = (np.bincount(labels[inside], minlength=3) + 0.3 * chance) / (inside.sum() + 0.3)
                if trees.left[node] == node:
                    break
                sides = trees.masks[node] >> rows.slots[trees.columns[node]] & 1
                inside, node = inside & (sides == sides[row]), trees.left[node] + sides[row]
            logs.append(np.log((chance * prior.sum() / prior + 0.002) / 1.002))
        assert scores[row] == pytest.approx(np.mean(logs, axis=0))


def test_a_row_has_no_say_in_the_shapes_that_judge_it(fitted):
    ensemble, table, labels = fitted
    slots, ones = ensemble._read(table).slots, np.ones(ROWS)
    filled = np.array([np.bincount(column, minlength=64) for column in slots], float)
    changed = np.where(halves(slots) == 0, 0, labels).astype(np.int32)
    before, after = (chosen_chains(ensemble.grid, slots, each, ones, filled, 3) for each in (labels, changed))
    moved = (before.parents != after.parents).any(axis=(1, 2))
    assert {taught_by(chain) for chain in np.flatnonzero(moved)} == {0}
    changed = np.where(strangers(lots(slots), 0) == 0, 0, labels).astype(np.int32)
    before, after = (grown_trees(ensemble.grid, slots, each, ones, 3) for each in (labels, changed))
    first = before.starts[1]
    assert np.array_equal(before.masks[:first], after.masks[:first])
    assert not np.array_equal(before.masks, after.masks)


def test_the_quadratic_score_is_a_student_density(fitted):
    ensemble, table, labels = fitted
    member, rows = member_of(ensemble, Discriminant), ensemble._read(table)
    features = member.features.of(rows.numbers, rows.slots).T
    means = [features[labels == c].sum(axis=0) / (np.sum(labels == c) + 0.5) for c in range(3)]
    centred = [features[labels == c] - means[c] for c in range(3)]
    scatters = [centred[c].T @ centred[c] + 0.5 * np.outer(means[c], means[c]) for c in range(3)]
    size, (quadratic, linear) = features.shape[1], member.scores(rows, PRIOR, None)
    shapes = [scatter + 2 / ROWS * sum(scatters) + 0.3 * np.eye(size) for scatter in scatters]
    truth = [multivariate_t(means[c], shapes[c] / (np.sum(labels == c) + 3), 10).logpdf(features) for c in range(3)]
    assert np.diff(quadratic) == pytest.approx(np.diff(np.transpose(truth)))
    inverse = np.linalg.inv(sum(scatters) + 2 * size * np.eye(size))
    truth = [-ROWS / 2 * np.sum((features - mean) @ inverse * (features - mean), axis=1) for mean in means]
    assert np.diff(linear) == pytest.approx(np.diff(np.transpose(truth)))


# The discriminant keeps n, where it only scales, at its value before the row left.
@pytest.mark.parametrize(("kind", "tolerance"), [(Values, 1e-9), (Bag, 1e-9), (Discriminant, 0.02)])
def test_held_out_scores_are_those_of_a_model_without_the_row(fitted, kind, tolerance):
    ensemble, table, labels = fitted
    member = member_of(ensemble, kind)
    held_out = member.scores(ensemble._read(table), PRIOR, own(labels))
    for index in range(8):
        row = ensemble._read(table.part(slice(index, index + 1)))
        rest = without(member, row, labels[index : index + 1])
        if kind is Values:
            row = row._replace(codes=rest.factor.encode(row.table, False))
        expected = np.diff(rest.scores(row, PRIOR, None)[:, 0])
        assert np.diff(held_out[:, index]) == pytest.approx(expected, abs=tolerance, rel=tolerance / 2)


def test_scores_tables_and_terms_agree(fitted):
    ensemble, table, _ = fitted
    many = ensemble._read(table.part(np.arange(3000) % ROWS))
    for member in ensemble.members:
        member = copy.deepcopy(member)
        member.mix(np.linspace(0.5, 1, len(member.mixing)))
        direct, looked_up = np.tensordot(member.mixing, member.scores(many, PRIOR, None), 1), np.zeros((3000, 3))
        member.score(member.encode(many, False), PRIOR, looked_up)
        assert looked_up == pytest.approx(direct)
        terms = member.terms(ensemble._read(table.part(slice(2, 3))), PRIOR)
        assert sum(term.scores for term in terms) == pytest.approx(direct[2])
