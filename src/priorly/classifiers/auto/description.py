"""What `show` prints of AutoBayes."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from priorly.base.errors import counted
from priorly.base.terminal import Section
from priorly.classifiers.auto.chains import Chains
from priorly.classifiers.auto.discriminant import Discriminant
from priorly.classifiers.auto.grid import Grid
from priorly.classifiers.auto.member import Member
from priorly.classifiers.auto.plain import Values, Words, Wrapper
from priorly.classifiers.auto.trees import Trees


def described(grid: Grid, members: Sequence[Member], prior_weight: float) -> list[Section]:
    rows: list[list[Any]] = [["prior", "", prior_weight]]
    for member in members:
        weights = [member.mixing.mean()] if member.per_column else member.mixing
        rows += [[title, _size(member), float(weight)] for title, weight in zip(member.titles, weights, strict=True)]
    note = "The members' scores are summed with these weights, which were fitted to rows held out."
    sections = [Section("members", ["member", "size", "weight"], rows, note)]
    if columns := _column_rows(grid, members):
        note = "naive, chains: the column's weights. splits: its share of the rows that pass the trees' forks."
        sections.append(Section("columns", ["column", "naive", "chains", "splits", "usual parents"], columns, note))
    return sections


def _size(member: Member) -> str:
    if isinstance(member, Trees):
        return f"{len(member.radix)} trees, {len(member.left):,} nodes"
    if isinstance(member, Discriminant):
        return counted(member.features.size, "feature")
    if isinstance(member, Words):
        return str(member.factor.columns[0])
    return counted(len(member.factor.columns if isinstance(member, Wrapper) else member.mixing), "column")


def _column_rows(grid: Grid, members: Sequence[Member]) -> list[list[Any]]:
    """The grid's columns, those that the trees ask most first."""
    naive: dict[str, float] = {}
    chained, parents, splits = np.zeros(len(grid)), [""] * len(grid), np.zeros(len(grid))
    for member in members:
        if isinstance(member, Values):
            naive |= zip(member.factor.columns, member.mixing.tolist(), strict=True)
        elif isinstance(member, Chains) and member.rounds == 1:
            naive |= zip(grid.names, member.mixing.tolist(), strict=False)
        elif isinstance(member, Chains):
            chained[: len(member.mixing)] = member.mixing
            for column, firsts in enumerate(member.parents[:, :, 0].T.tolist()):
                usual = Counter(parent for parent in firsts if parent >= 0).most_common(2)
                parents[column] = ", ".join(grid.names[parent] for parent, _ in usual)
        elif isinstance(member, Trees):
            below = member.above >= 0
            splits += np.bincount(member.columns[member.above[below]], member.counts[below].sum(axis=1), len(grid))
    shares = splits / max(splits.sum(), 1e-300)
    return [
        [grid.names[j], naive.get(grid.names[j], 0.0), float(chained[j]), float(shares[j]), parents[j]]
        for j in np.argsort(-shares, kind="stable")
    ]
