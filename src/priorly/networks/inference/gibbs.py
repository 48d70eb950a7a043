"""Gibbs sampling: chains that start in agreement with the evidence, and redraw from Markov blankets."""

import math
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from priorly.base import progress
from priorly.base.arrays import Codes, Floats, Ints
from priorly.base.errors import InputError, quoted
from priorly.base.kernels import kernel
from priorly.base.threads import map_threads
from priorly.networks.inference.blocks import Blocking, Sweep
from priorly.networks.inference.exact import Exact, TooLarge
from priorly.networks.inference.forward import Forward, Tally, group_strides
from priorly.networks.layout import Layout, starts_of

CHAINS = 16
BURN_IN = 500
LEAST_SWEEPS = 2000
MAX_R_HAT = 1.1

_START_DRAWS = 1000
_UPDATES_A_CALL = 1 << 16
_LEAST_TOTAL = 1e-200
_LEAST_VARIANCE = 0.02  # Or one chain's brief visit to a rare state would count as disagreement.
# Chains that mix slowly run on for so many times as long, and keep sweeps that lie further apart.
_ROUNDS = ((1, 1.02), (4, MAX_R_HAT), (16, MAX_R_HAT))
_STUCK_R_HAT = 3.0


class _Counted(NamedTuple):
    """Cell i of a count is `firsts[i]`, plus state times stride for each of `steps[starts[i]:starts[i + 1]]`."""

    firsts: Ints
    starts: Ints
    steps: Ints


def gibbs(
    engine: Exact, forward: Forward, row: Codes, soft: Floats, groups: list[list[int]], count: int, seed: int
) -> Tally | None:
    """Posteriors from `count` kept sweeps. None where no start agrees with the evidence."""
    layout = engine.layout
    blocking = Blocking(engine.graph, layout, forward.values, row, {member for group in groups for member in group})
    starts = _starts(engine, forward, blocking, row, soft, np.random.default_rng([seed, CHAINS]))
    if not len(starts):
        return None
    sweep, values = blocking.sweep, np.concatenate([forward.values, soft])
    cells = starts_of(math.prod(layout.cards[group].tolist()) for group in groups)
    steps = [step for group in groups for step in zip(group, group_strides(layout, group), strict=True)]
    asked = _Counted(cells[:-1].copy(), starts_of(map(len, groups)), np.array(steps, np.int64))
    free = np.array(blocking.free, np.int64)
    watched = np.column_stack([free, layout.state_starts[free]])
    step = _UPDATES_A_CALL // (len(sweep.choices) + 1) + 1
    generators = [np.random.default_rng([seed, chain]) for chain in range(CHAINS)]
    states = [starts[chain % len(starts)].astype(np.int64) for chain in range(CHAINS)]

    def run(chain: int) -> tuple[Floats, Floats]:
        visits, kept, state = np.zeros((2, layout.state_starts[-1])), np.zeros(cells[-1]), states[chain].copy()
        for first in range(-BURN_IN, 2 * half, step):
            uniform = generators[chain].random((min(step, 2 * half - first), len(sweep.choices)))
            _run(sweep, values, uniform, state, first, half, (count + chain) // CHAINS, watched, visits, asked, kept)
            advance(len(uniform))
        states[chain] = state
        return visits / half, kept

    for stretch, good_enough in _ROUNDS:
        half = stretch * max(count // CHAINS, LEAST_SWEEPS) // 2 + 1
        with progress.task("Gibbs sampling", CHAINS * (BURN_IN + 2 * half)) as advance:
            visits, kept = map(np.array, zip(*map_threads(run, range(CHAINS)), strict=True))
        r_hat, worst = _disagreement(layout, visits.reshape(2 * CHAINS, -1))
        if not good_enough < r_hat < _STUCK_R_HAT:
            break
    if r_hat > MAX_R_HAT:
        raise InputError(
            f"The Gibbs chains disagree on {quoted(engine.graph.names[worst])} (R-hat {r_hat:.4g}, above {MAX_R_HAT}), "
            "so their answer cannot be trusted: values at or near zero in the tables hold them in place. "
            "Use method='exact' (--method in the command), or method='weighting' if there is little evidence."
        )
    shares, sizes = kept.sum(axis=0) / count, kept[:, : cells[1]].sum(axis=1, keepdims=True)
    variances = ((kept - sizes * shares) ** 2).sum(axis=0) / count**2 * CHAINS / (CHAINS - 1)
    varying = variances > 0
    effective = (shares * (1 - shares))[varying].sum() / variances.sum() if varying.any() else count
    cuts = cells[1:-1]
    return Tally(np.split(shares, cuts), np.split(np.sqrt(variances), cuts), float(min(effective, count)), r_hat)


def _starts(
    engine: Exact, forward: Forward, blocking: Blocking, row: Codes, soft: Floats, generator: np.random.Generator
) -> Codes:
    """Half are likely states, and half any possible ones: chains that cannot move then disagree, and are found out."""
    layout, causes = engine.layout, [variable for variable in engine.graph.order if variable in blocking.causes]
    sources = [(forward, soft), (Forward(layout, layout.normalised(np.sign(forward.values))), np.sign(soft))]
    found = []
    for source, likelihoods in sources:
        codes, log_weights = source.draw(causes, row, likelihoods, _START_DRAWS, generator)
        best = np.argsort(-log_weights - generator.gumbel(size=_START_DRAWS))[: CHAINS // 2]
        starts = codes.T[best[log_weights[best] > -np.inf]]
        if len(starts) < CHAINS // 2 or not blocking.is_whole:  # Zeros hide whole regions from forward draws.
            with suppress(TooLarge):
                rows = np.tile(row, (CHAINS // 2, 1))
                drawn = engine.complete(source.values, rows, generator, likelihoods, only_causes=True)
                starts = np.maximum(drawn[drawn.max(axis=1) >= 0], 0)
        found.append(starts)
    starts = np.concatenate(found)
    if 0 < len(starts) < CHAINS // 2 and not blocking.is_whole:
        raise InputError(
            "Gibbs sampling found too few states that agree with the evidence to tell whether its chains mix. "
            "Use method='exact' or method='weighting', or give less evidence."
        )
    return starts


def _disagreement(layout: Layout, shares: Floats) -> tuple[float, int]:
    """The largest split R-hat, sqrt(1 + between / within), and its variable, from half chains' shares of states."""
    starts = layout.state_starts[:-1]
    between = np.add.reduceat(shares.var(axis=0, ddof=1), starts)
    within = np.add.reduceat((shares * (1 - shares)).mean(axis=0), starts)
    r_hats = np.sqrt(1 + between / np.maximum(within, _LEAST_VARIANCE))
    return float(r_hats.max()), int(r_hats.argmax())


@kernel
def _run(
    sweep: Sweep, values: Floats, uniform: Floats, state: Ints, first: int, half: int, share: int, watched: Ints,
    visits: Floats, asked: _Counted, kept: Floats,
) -> None:  # fmt: skip
    """Sweeps from number `first`, which is negative during the burn-in. Of the 2 × half after it, `share` are kept."""
    most = 1
    for choices in sweep.choices:
        most = choices if choices > most else most
    weights = np.empty(most)
    for place in range(len(uniform)):
        for block in range(len(sweep.choices)):
            choices, in_logs, total = sweep.choices[block], False, 0.0
            while True:
                for choice in range(choices):
                    weights[choice] = 1.0
                for term in range(sweep.term_starts[block], sweep.term_starts[block + 1]):
                    base, start = sweep.bases[term], sweep.offset_starts[term]
                    for link in range(sweep.link_starts[term], sweep.link_starts[term + 1]):
                        base += state[np.uint64(sweep.links[link, 0])] * sweep.links[link, 1]
                    for choice in range(choices):
                        value = values[np.uint64(base + sweep.offsets[np.uint64(start + choice)])]
                        weights[choice] = weights[choice] + math.log(value) if in_logs else weights[choice] * value
                if in_logs:
                    peak = -np.inf
                    for choice in range(choices):
                        peak = weights[choice] if weights[choice] > peak else peak
                    for choice in range(choices):
                        weights[choice] = math.exp(weights[choice] - peak)
                total = 0.0
                for choice in range(choices):
                    total += weights[choice]
                    weights[choice] = total
                if in_logs or total > _LEAST_TOTAL:
                    break
                in_logs = True
            chosen, goal = 0, uniform[place, block] * total
            for choice in range(choices - 1):
                chosen += weights[choice] <= goal
            start, width = sweep.variable_starts[block], sweep.variable_starts[block + 1] - sweep.variable_starts[block]
            for member in range(width):
                state[sweep.variables[start + member]] = sweep.states[
                    sweep.state_starts[block] + chosen * width + member
                ]
        number = first + place
        if number < 0:
            continue
        part = 0 if number < half else 1
        for each in range(len(watched)):
            visits[part, watched[each, 1] + state[watched[each, 0]]] += 1
        if (number + 1) * share // (2 * half) > number * share // (2 * half):
            for group in range(len(asked.firsts)):
                cell = asked.firsts[group]
                for step in range(asked.starts[group], asked.starts[group + 1]):
                    cell += state[asked.steps[step, 0]] * asked.steps[step, 1]
                kept[cell] += 1
