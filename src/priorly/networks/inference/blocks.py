"""What one Gibbs sweep redraws, and in which groups.

One variable at a time cannot cross the zeros of a table, so variables that zeros tie together are redrawn together.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from priorly.base.arrays import Codes, Floats, Ints
from priorly.networks.graph import Graph
from priorly.networks.inference.elimination import SOFT
from priorly.networks.layout import Layout, starts_of

MAX_CHOICES = 1024

_NEARLY_ZERO = 1e-3
_MAX_LOOSE_CHOICES = 64
_MAX_DETERMINED = 32


class Sweep(NamedTuple):
    """Blocks, end to end. Block b redraws `variables[variable_starts[b]:variable_starts[b + 1]]`, and so on.

    It picks one of its `choices`: joint states, listed in `states`. A choice's weight is a product with one value for
    each term (a table). That value lies at the term's base, plus each linked outside variable's state times its
    stride, plus the choice's offset.
    """

    choices: Ints
    variable_starts: Ints
    variables: Ints
    state_starts: Ints
    states: Ints
    term_starts: Ints
    bases: Ints
    link_starts: Ints
    links: Ints
    offset_starts: Ints
    offsets: Ints


class _Block(NamedTuple):
    variables: list[int]
    states: Ints
    tables: list[int]


class Blocking:
    """The sweep for one question. `is_whole` says that no tie was too large for a block, so no state is out of reach.

    Bases count into the tables' values followed by the soft evidence.
    """

    def __init__(self, graph: Graph, layout: Layout, values: Floats, row: Codes, asked: Iterable[int]) -> None:
        self._graph, self._layout, self._values, self._row = graph, layout, values, row.tolist()
        self._rank = {variable: place for place, variable in enumerate(graph.order)}
        self.causes = graph.ancestors(variable for variable, code in enumerate(self._row) if code != -1)
        asked = list(asked)
        relevant = self.causes | graph.ancestors(asked)
        self.free = self._in_order(self._linked([variable for variable in asked if self._row[variable] < 0], relevant))
        self.is_whole = True
        blocks = list(self._blocks([variable for variable in self.free if variable in self.causes]))
        # No evidence lies below the others, so each is drawn straight from its own table.
        blocks += [self._single(variable, [variable]) for variable in self.free if variable not in self.causes]
        self.sweep = self._laid_out(blocks)

    def _in_order(self, variables: Iterable[int]) -> list[int]:
        return sorted(variables, key=self._rank.__getitem__)

    def _free_members(self, table: int) -> list[int]:
        return [member for member in (*self._graph.parents[table], table) if self._row[member] < 0]

    def _tables_of(self, variables: Iterable[int], among: set[int]) -> list[int]:
        return sorted({table for each in variables for table in (each, *self._graph.children[each]) if table in among})

    def _linked(self, seeds: list[int], tables: set[int]) -> set[int]:
        """The free variables that these tables connect with the seeds."""
        found, waiting = set(seeds), list(seeds)
        while waiting:
            for table in self._tables_of([waiting.pop()], tables):
                waiting += (fresh := [member for member in self._free_members(table) if member not in found])
                found.update(fresh)
        return found

    def _observed_slice(self, table: int) -> Floats:
        family = (*self._graph.parents[table], table)
        index = tuple(slice(None) if self._row[member] < 0 else self._row[member] for member in family)
        return self._layout.table(self._values, table)[index]

    def _blocks(self, free: list[int]) -> Iterator[_Block]:
        shared = [table for table in self._tables_of(free, self.causes) if len(self._free_members(table)) > 1]
        least = {table: self._observed_slice(table).min() for table in shared}
        hard = {table for table in shared if least[table] == 0}
        seen: set[int] = set()
        enclosing: dict[int, int] = {}
        for variable in free:
            if variable in seen:
                continue
            seen |= (tied := self._linked([variable], hard))
            if (block := self._block(tied, MAX_CHOICES if len(tied) > 1 else None)) is not None:
                enclosing |= dict.fromkeys(tied, variable)
                yield block
                continue
            self.is_whole = False
            yield from self._overlapping(tied, hard)
        for table in shared:
            members = self._free_members(table)
            is_apart = len({enclosing.get(member, member) for member in members}) > 1
            if is_apart and 0 < least[table] <= _NEARLY_ZERO and (block := self._block(members, _MAX_LOOSE_CHOICES)):
                yield block

    def _overlapping(self, tied: set[int], hard: set[int]) -> Iterator[_Block]:
        """For a tie that is too large: a block for each family and each variable, with what these determine."""
        tables = self._tables_of(tied, hard)
        fixed = {table for table in tied & hard if self._observed_slice(table).max(axis=-1).min() == 1}
        covered: set[int] = set()
        tried: set[frozenset[int]] = set()
        for seeds in [*map(self._free_members, tables), *([member] for member in self._in_order(tied))]:
            members = list(seeds)
            for member in members:
                if len(members) < _MAX_DETERMINED:
                    members += [
                        child for child in self._graph.children[member] if child in fixed and child not in members
                    ]
            if len(seeds) == len(members) == 1 or frozenset(members) in tried:
                continue
            tried.add(frozenset(members))
            block = self._block(members, MAX_CHOICES) or (self._block(seeds, MAX_CHOICES) if len(seeds) > 1 else None)
            if block is not None:
                covered.update(block.variables)
                yield block
        for member in self._in_order(tied - covered):
            yield self._single(member, self._tables_of([member], self.causes))

    def _single(self, variable: int, tables: list[int]) -> _Block:
        return _Block([variable], np.arange(self._layout.cards[variable])[:, None], tables)

    def _block(self, members: Iterable[int], most: int | None) -> _Block | None:
        """The joint states of some variables that no table among them rules out; None if there are too many."""
        variables = self._in_order(members)
        tables = self._tables_of(variables, self.causes)
        if most is None:
            return self._single(variables[0], tables)
        columns = {variable: column for column, variable in enumerate(variables)}
        completed_by: dict[int, list[int]] = {}
        for table in tables:
            last = max(columns.get(member, len(columns)) for member in self._free_members(table))
            completed_by.setdefault(last, []).append(table)
        states = np.zeros((1, 0), np.int64)
        for column, variable in enumerate(variables):
            card = self._layout.cards[variable]
            if len(states) * card > 64 * most:
                return None
            states = np.column_stack([np.repeat(states, card, axis=0), np.tile(np.arange(card), len(states))])
            for table in completed_by.get(column, ()):
                index = tuple(states[:, columns[member]] for member in self._free_members(table))
                states = states[self._observed_slice(table)[index] > 0]
        return _Block(variables, states, tables) if len(states) <= most else None

    def _laid_out(self, blocks: list[_Block]) -> Sweep:
        layout, term_counts = self._layout, []
        bases: list[int] = []
        links: list[list[tuple[int, int]]] = []
        offsets: list[Ints] = []
        for variables, states, tables in blocks:
            columns = {variable: column for column, variable in enumerate(variables)}
            terms = [(layout.table_starts[table], layout.steps(table)) for table in tables]
            softened = [variable for variable in variables if self._row[variable] == SOFT]
            terms += [(len(self._values) + layout.state_starts[variable], [(variable, 1)]) for variable in softened]
            for base, steps in terms:
                bases.append(base + sum(max(self._row[member], 0) * stride for member, stride in steps))
                links.append([step for step in steps if self._row[step[0]] < 0 and step[0] not in columns])
                own = [states[:, columns[member]] * stride for member, stride in steps if member in columns]
                offsets.append(sum(own[1:], own[0]))
            term_counts.append(len(terms))
        nothing = np.empty(0, np.int64)
        return Sweep(
            np.array([len(block.states) for block in blocks], np.int64),
            starts_of(len(block.variables) for block in blocks),
            np.array([variable for block in blocks for variable in block.variables], np.int64),
            starts_of(block.states.size for block in blocks),
            np.concatenate([nothing, *(block.states.ravel() for block in blocks)]),
            starts_of(term_counts),
            np.array(bases, np.int64),
            starts_of(map(len, links)),
            np.array([step for steps in links for step in steps], np.int64).reshape(-1, 2),
            starts_of(map(len, offsets)),
            np.concatenate([nothing, *offsets]),
        )
