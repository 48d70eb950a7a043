"""How every classifier learns: choosing a schema, and adding, subtracting and merging statistics under it."""

import threading
from collections.abc import Mapping
from copy import deepcopy
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from priorly.base.errors import InputError, counted, notify_once, quietly, quoted
from priorly.classifiers import streaming
from priorly.classifiers.early import EarlyRows, enough
from priorly.classifiers.estimator import Estimator, not_fitted
from priorly.classifiers.examples import Examples, Skipped, read_examples
from priorly.classifiers.inputs import Groups, Inputs
from priorly.classifiers.priors import Prior
from priorly.classifiers.tally import CURE_FOR_SCHEMAS, Tally
from priorly.data.levels import Levels, spelling
from priorly.data.streams import may_be_large
from priorly.data.tables import Names, Table, as_table, is_source
from priorly.data.tables.columns import Row
from priorly.data.words.lists import TOKEN_COLUMN, token_column, without_index
from priorly.distributions.factor import Factor, Labelled
from priorly.distributions.kinds import as_kind

if TYPE_CHECKING:
    from priorly.data.files import ReadOptions

_NUMBER_KINDS = ("binned", "gaussian", "lognormal", "poisson")


class Learner(Estimator):
    """A subclass overrides `_factors`; its whole schema and statistics live in the factors that this returns."""

    columns: Any
    # Whether the factors' schema is always chosen from the rows, as bins and parents are.
    _needs_rows: ClassVar[bool] = False

    _tally: Tally | None = None
    _inputs = Inputs()
    _early: EarlyRows | None = None
    _lock: threading.RLock

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        learner = super().__new__(cls)
        learner._lock = threading.RLock()
        return learner

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_lock"}

    def _factors(self, groups: Groups, rows: Labelled) -> list[Factor[Any]]:
        """Blank factors for a table's columns, with the schema that suits these rows."""
        return self._plain_factors(groups, rows)

    def _as_modelled(self, groups: Groups, table: Table) -> Groups:
        """The groups under the kinds that `_factors` will give them."""
        return groups

    def _joining_factors(self, groups: Groups, rows: Labelled) -> list[Factor[Any]]:
        """Blank factors for columns that first come after the schema was chosen."""
        return self._plain_factors(groups, rows)

    def _plain_factors(self, groups: Groups, rows: Labelled) -> list[Factor[Any]]:
        alpha = self._prior().alpha
        return [factor for kind, names in groups for factor in kind.factors(names, rows, alpha)]

    def _prior(self) -> Prior:
        return Prior(getattr(self, "prior", "smoothed"), getattr(self, "alpha", 1.0))

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Choose a schema afresh, and learn the rows. `y` and `sample_weight` are column names or one value a row."""
        data = streaming.labelled(self._first_table(X), y, sample_weight)
        if isinstance(data, Table):
            examples = read_examples(data, y, sample_weight)
            inputs, groups = self._planned(examples, strict=True)
            tally = self._fitted(examples, groups)
        else:
            inputs, tally = streaming.fitted(self, data, strict=True)
        with self._lock:
            self._inputs, self._tally, self._early = inputs, tally, None
        return self

    def partial_fit(self, X: Any, y: Any = None, classes: Any = None, sample_weight: Any = None) -> Self:
        """Learn more rows under the same schema. New classes, categories, words and columns are welcome.

        `classes` is not needed, and is ignored: the classes are the labels that have rows.
        """
        with self._lock:
            if isinstance(data := self._labelled(X, y, sample_weight), streaming.LabelledStream):
                streaming.learn(self, data)
            else:
                self._learn(self._examples(data, y, sample_weight))
        return self

    def learn_one(self, x: Any, y: Any, weight: float = 1.0) -> Self:
        """Learn one row: a dict, or a text model's one message. A row without a label or of weight 0 is skipped."""
        with self._lock:
            table, tally = self._one_row(x, learning=True), self._tally
            code = -1 if tally is None else tally.labels.find(y)
            if code < 0 and not spelling(y):
                self._inputs = replace(self._inputs, told=set(self._inputs.told))  # Unfitted models share theirs.
                notify_once(self._inputs.told, "unlabelled", "Rows without a label are skipped.")
                return self
            if tally is None or code < 0 or not isinstance(weight, int | float) or not 0 < weight < np.inf:
                weights = None if weight is None else [weight]
                return self if weight == 0 else self.partial_fit(table, [y], sample_weight=weights)
            rows = Labelled(table, np.array([code], np.int32), np.array([weight], np.float64), len(tally.labels))
            self._learn(Examples(rows, tally.labels))
        return self

    def forget(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Take learned rows out again. A class, word or undeclared value whose last row goes leaves the model."""
        with self._lock:
            tally, data = self._learned(), self._labelled(X, y, sample_weight)
            if isinstance(data, streaming.LabelledStream):
                streaming.forget(self, data)
                return self
            examples = self._examples(data, y, sample_weight)
            tally.check_has(examples.labels)
            early = self._early and self._early.without(examples, self._inputs.used, self._columns_of(*_NUMBER_KINDS))
            if self._early and early is None:
                raise InputError("These rows are not all among those learned. Forget only rows that were learned.")
            tally.combine(tally.counted(examples.rows), sign=-1)
            self._tally, self._early = tally.without_empty_classes(), early
            if early is not None and early.labels:
                self._choose_again(early)
        return self

    def merge(self, other: Self) -> Self:
        """A new model, as if fitted on both models' rows. Their schemas must agree: see `blank`."""
        if type(other) is not type(self):
            raise InputError(f"A {type(self).__name__} cannot merge with a {type(other).__name__}. {CURE_FOR_SCHEMAS}")
        first, second = sorted((self, other), key=id)  # One order of locking, whichever calls.
        with first._lock, second._lock:
            if self._tally is None or other._tally is None:
                return deepcopy(other if self._tally is None else self)
            if self._early and other._early:
                return self._merged_early(other, self._early, other._early)
            self._check_same_schema(other, self._tally, other._tally)
            return self._with(self._inputs.united(other._inputs), self._tally.merged(other._tally))

    def blank(self) -> Self:
        """An empty model with the same schema, whose statistics can be merged with this one's."""
        with self._lock:
            if self._tally is None:
                return deepcopy(self)
            return self._with(self._inputs, self._tally.blank(Levels(exact=self._tally.labels.exact)))

    def recalibrate(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Fit the mixing weights of `Text()` and `AutoBayes` again, on fresh rows that the model has not learned."""
        with self._lock:
            tally, data = self._learned(), self._labelled(X, y, sample_weight)
            if isinstance(data, streaming.LabelledStream):
                y, sample_weight, data = data.y, data.weight, data.stream.sample().table
            examples = self._examples(data, y, sample_weight)
            if len(examples.labels) > len(tally.labels):
                raise InputError("These rows have a class that the model lacks. Learn some rows of it first.")
            if not any(factor.tuned for factor in tally.factors):
                raise InputError("This model has no mixing weights to fit. Only Text() and AutoBayes have them.")
            if np.ptp(examples.rows.classes) == 0:
                raise InputError("These rows are all of one class, and would tilt the model. Give rows of each class.")
            tally.calibrate(examples.rows, learned=False)
        return self

    def _with(self, inputs: Inputs, tally: Tally) -> Self:
        model = type(self)(**deepcopy(self.get_params()))
        model._inputs, model._tally = replace(inputs, told=set(inputs.told)), tally
        return model

    def _learned(self) -> Tally:
        if self._tally is None or not self._tally.labels.values:
            raise not_fitted(self)
        return self._tally

    def _columns_of(self, *kinds: str) -> Names:
        factors = self._tally.factors if self._tally else []
        return tuple(name for factor in factors for name, kind in factor.kinds().items() if kind in kinds)

    def read_options(self) -> "ReadOptions":
        """How a file is read for this model: with its categories as they are written, and its columns expected."""
        from priorly.data.files import ReadOptions

        if self._tally is None:
            return ReadOptions()
        inputs, as_text = self._inputs, self._columns_of("categorical", "text")
        if inputs.target and all(isinstance(label, str) for label in self._tally.labels.values or [0]):
            as_text += (inputs.target,)
        expected = inputs.layout or inputs.used
        options = ReadOptions(as_text=as_text + inputs.identifiers, expected=expected, expected_target=inputs.target)
        if len(inputs.used) == 1 and self._columns_of("text"):
            return replace(options, text_column=inputs.used[0], classes=tuple(map(spelling, self._tally.labels.values)))
        return options

    def _first_table(self, X: Any) -> Any:
        """Where every column is declared to be text, lists of strings can be tokens."""
        kind = None if isinstance(self.columns, Mapping | None) else as_kind(self.columns)
        if kind is None or kind.name != "text":
            return X
        return token_column(without_index(X, TOKEN_COLUMN), TOKEN_COLUMN, single=False)

    def _one_row(self, x: Any, learning: bool = False) -> Table:
        return self._matched([x] if isinstance(x, list | tuple) else one_row(x, self._inputs.used), learning)

    def _matched(self, X: Any, learning: bool = False) -> Table:
        if not isinstance(X, Table):
            if self._tally is None:
                X = self._first_table(X)
            elif self._inputs.named and len(used := self._inputs.used) == 1 and self._columns_of("text"):
                X = token_column(without_index(X, used[0]), used[0], single=used[0] == TOKEN_COLUMN)
        table = X if isinstance(X, Row) else as_table(X, self.read_options() if is_source(X) else None)
        if self._tally is None:
            return table
        texts = self._columns_of("text") if table.only_text and len(self._inputs.used) > 1 else ()
        return self._inputs.matched(table, type(self).__name__, texts, learning)

    def _labelled(self, X: Any, y: Any, sample_weight: Any) -> Any:
        """A labelled stream of what is large, and else a table or the very thing given."""
        if not may_be_large(X):
            return X
        return streaming.labelled(X, self._inputs.target if y is None else y, sample_weight, self.read_options())

    def _examples(self, X: Any, y: Any, sample_weight: Any, skipped: Skipped | None = None) -> Examples:
        known, told = (self._tally.labels, self._inputs.told) if self._tally else (None, None)
        table = self._matched(X, learning=True)
        return read_examples(table, self._inputs.target if y is None else y, sample_weight, known, told, skipped)

    def _planned(self, examples: Examples, strict: bool) -> tuple[Inputs, Groups]:
        """The columns of a first table, and their kinds."""
        table = examples.rows.table
        if not examples.inputs and not table.partial:
            raise InputError(
                f"The table has 0 feature(s) (shape=({table.rows}, 0)) while a minimum of 1 is required. "
                "Give a column beside the target, or check the file's separator."
            )
        layout = () if table.partial or (table.from_dicts and not strict) else table.names
        inputs = Inputs(target=examples.target, aside=examples.aside, layout=layout, named=table.named)
        return inputs.with_columns(table, examples.inputs, self.columns, strict and not table.partial)

    def _fitted(self, examples: Examples, groups: Groups) -> Tally:
        rows = examples.rows
        tally = Tally(examples.labels, self._factors(groups, rows) if groups else [], self._prior()).counted(rows)
        tally.calibrate(rows)
        return tally

    def _chooses_from_rows(self, groups: Groups) -> bool:
        return self._needs_rows or any(kind.needs_rows for kind, _ in groups)

    def _learn(self, examples: Examples) -> None:
        if self._tally is None:
            return self._start(examples)
        inputs, tally, rows = self._inputs, self._tally, examples.rows
        if examples.labels is not tally.labels:
            tally = tally.over(examples.labels)
        if new := inputs.new_columns(rows.table):
            inputs = replace(inputs, aside=tuple(dict.fromkeys(inputs.aside + examples.aside)))
            new = tuple(name for name in new if name not in examples.aside)
            inputs, groups = inputs.with_columns(rows.table, new, self.columns, strict=False)
            tally = tally.with_factors(self._joining_factors(groups, rows) if groups else [])
        tally.add(rows)
        self._inputs, self._tally = inputs, tally
        if self._early is not None:
            self._keep_early(self._early, examples)
            if self._early.is_due:
                self._choose_again(self._early)
        return None

    def _start(self, examples: Examples) -> None:
        inputs, groups = self._planned(examples, strict=False)
        rows, early = examples.rows, None
        given = self.columns.values() if isinstance(self.columns, Mapping) else ()
        if not self._chooses_from_rows(groups + [(kind, ()) for kind in map(as_kind, given) if kind]):
            tally = Tally(examples.labels, self._factors(groups, rows), self._prior()).counted(rows)
        elif enough(rows.table.rows, len(inputs.used), np.bincount(rows.classes).tolist()):
            tally = self._fitted(examples, groups)
        else:
            tally, early = self._fitted_beside_text(examples, groups), EarlyRows(chosen_at=rows.table.rows)
        self._inputs, self._tally, self._early = inputs, tally, early
        if early is not None:
            self._keep_early(early, examples)

    def _fitted_beside_text(self, examples: Examples, groups: Groups) -> Tally:
        """Free text is not kept, so it stays in plain factors, which outlive each choice of a schema."""
        tally = self._fitted(examples, [group for group in groups if group[0].name != "text"])
        texts = self._plain_factors([group for group in groups if group[0].name == "text"], examples.rows)
        tally.factors += Tally(examples.labels, texts, tally.prior).counted(examples.rows).factors
        return tally

    def _keep_early(self, early: EarlyRows, examples: Examples) -> None:
        unwanted = {*self._columns_of("text"), *self._inputs.left_out}
        early.keep(examples, tuple(name for name in examples.inputs if name not in unwanted))

    def _text_tally(self) -> Tally:
        tally = self._learned()
        texts = Tally(tally.labels, [f for f in tally.factors if set(f.kinds().values()) == {"text"}], tally.prior)
        texts.class_weights = tally.class_weights
        return texts

    def _choose_again(self, early: EarlyRows) -> None:
        texts = self._text_tally()
        text_columns = tuple(name for factor in texts.factors for name in factor.columns)
        examples = early.examples(texts.labels, self._inputs.named)
        others = replace(self._inputs, used=text_columns)
        try:
            inputs, groups = others.with_columns(examples.rows.table, examples.inputs, self.columns, strict=False)
            with quietly():
                tally = self._fitted_beside_text(examples, groups)
        except InputError:  # The rows are learned already, so the schema that took them stands.
            self._early = None
            return
        tally.factors += texts.factors
        self._inputs, self._tally, early.chosen_at = inputs, tally, len(early.labels)
        for name in (*self._columns_of("text"), *inputs.left_out):
            early.cells.pop(name, None)
        self._early = None if early.is_enough else early

    def _merged_early(self, other: Self, ours: EarlyRows, theirs: EarlyRows) -> Self:
        if not ours.labels or not theirs.labels:
            return deepcopy(self if ours.labels else other)
        texts = self._text_tally(), other._text_tally()
        self._check_same_schema(other, *texts)
        model = self._with(self._inputs.united(other._inputs), texts[0].merged(texts[1]))
        early = deepcopy(ours)
        early.extend(theirs)
        before = model._tally
        model._choose_again(early)
        if model._tally is before:
            raise InputError(f"The models' rows fit no one schema. {CURE_FOR_SCHEMAS}")
        return model

    def _check_same_schema(self, other: Self, ours: Tally, theirs: Tally) -> None:
        for name, value in self.get_params().items():
            if name != "columns" and value != getattr(other, name):
                raise _refusal(f"their {name} is {quoted(value)} and {quoted(getattr(other, name))}")
        if ours.labels.exact != theirs.labels.exact and min(len(ours.labels), len(theirs.labels)) > 0:
            shared = Levels(ours.labels.values + theirs.labels.values)
            if len({str(label).casefold() for label in shared.values}) < len(set(shared.values)):
                raise _refusal("letter case matters in the labels of only one")
        schemas = [
            dict.fromkeys(model._inputs.left_out, "left out")
            | {name: schema for factor in tally.factors for name, schema in factor.schema().items()}
            for model, tally in ((self, ours), (other, theirs))
        ]
        both_fitted = self._inputs.layout and other._inputs.layout and not self._early
        layouts = set(self._inputs.layout), set(other._inputs.layout)
        for name in schemas[0] | schemas[1]:
            mine, yours = (schema.get(name) for schema in schemas)
            if mine and yours and mine != yours:
                raise _refusal(f"column {quoted(name)} is {mine:.120} in one and {yours:.120} in the other")
            one_sided = (name in layouts[0]) != (name in layouts[1]) and not (mine and yours)
            if both_fitted and one_sided and (mine or yours) != "left out":
                raise _refusal(f"only one has the column {quoted(name)}")


def _refusal(reason: str) -> InputError:
    return InputError(f"The models cannot merge: {reason}. {CURE_FOR_SCHEMAS}")


def one_row(x: Any, columns: Names) -> Table:
    if isinstance(x, str) and len(columns) == 1:
        return Row({columns[0]: x})
    if isinstance(x, dict | Mapping):
        return Row(x)
    table = as_table([x] if isinstance(x, str) or (isinstance(x, np.ndarray) and x.ndim == 1) else x)
    if table.rows != 1:
        raise InputError(f"This takes one row, such as a dict, and was given {counted(table.rows, 'row')}.")
    return table
