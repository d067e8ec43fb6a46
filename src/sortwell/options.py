"""Every option of reading, training and filling, declared once. The library's keywords and the flags come from here."""

import math
import os
from collections.abc import Callable, Mapping
from dataclasses import Field, dataclass, field, fields
from decimal import Decimal
from typing import Any, Literal, Self

from sortwell.errors import SortwellError, choices

type Parser = Callable[[Any], Any]
"""Takes a value as Python code gives it or as it is typed, and raises ValueError with what was expected."""
DATABASE_OPTIONS = "table", "query", "write_to", "key", "names", "ledger"
SELECT_OPTIONS = (
    "empty_as",
    "keep_label",
    "ignore",
    "columns",
    "kind",
    "exact_labels",
    "language",
    "stop_words",
    "ngrams",
)
METRICS = "top1", "top3", "macro_f1", "weighted_f1", "auc"


def flag_of(name: str) -> str:
    return "--" + name.replace("_", "-")


def _option(default: Any, parse: Parser, shape: str, about: str, *, common: bool = False, repeats: bool = False) -> Any:
    """`shape` is how help shows the value, and is empty for a switch."""
    facts = {"parse": parse, "shape": shape, "about": about, "common": common, "repeats": repeats}
    return field(default=None, metadata={"default": default, **facts})


def _one_of(*allowed: str) -> Parser:
    def parse(value: Any) -> str:
        if str(value).lower() not in allowed:
            raise ValueError(" or ".join(map(repr, allowed)))
        return str(value).lower()

    return parse


def _number(kind: type, allowed: Callable[[float], bool], expected: str) -> Parser:
    def parse(value: Any) -> Any:
        try:
            text = str(value)
            number = float(Decimal(text[:-1]) / 100) if kind is float and text.endswith("%") else kind(text)
        except ValueError, ArithmeticError:
            raise ValueError(expected) from None
        if not (math.isfinite(number) and allowed(number)):
            raise ValueError(expected)
        return number

    return parse


def _switch(value: Any) -> bool:
    return bool(_one_of("true", "false")(value) == "true")


def _texts(value: Any) -> tuple[str, ...]:
    return tuple(map(str, value)) if isinstance(value, list | tuple | set) else (str(value),)


def _per_column(parse: Parser) -> Parser:
    def parse_all(value: Any) -> dict[str, Any]:
        pairs = value.items() if isinstance(value, Mapping) else [text.rpartition("=")[::2] for text in _texts(value)]
        if not all(str(name) for name, _ in pairs):
            raise ValueError("COLUMN=VALUE")
        return {str(name): parse(each) for name, each in pairs}

    return parse_all


def _some_of(*allowed: str) -> Parser:
    return lambda value: tuple(_one_of(*allowed)(name.strip()) for text in _texts(value) for name in text.split(","))


def _class_weights(value: Any) -> Any:
    if [text.lower() for text in _texts(value)] == ["balanced"]:
        return "balanced"
    try:
        return _per_column(_positive)(value)
    except ValueError:
        raise ValueError("'balanced', or LABEL=N with N above 0") from None


def _goal(value: Any) -> dict[str, float]:
    try:
        return {_one_of(*METRICS)(name): level for name, level in _per_column(_up_to_one)(value).items()}
    except ValueError:
        raise ValueError(f"METRIC=SHARE, as in top3=0.92, where the metric is one of {', '.join(METRICS)}") from None


_count = _number(int, lambda n: n >= 1, "a whole number from 1 up")
_positive = _number(float, lambda x: x > 0, "a number above 0")
_up_to_one = _number(float, lambda x: 0 < x <= 1, "a number above 0 and at most 1")


def _event_weights(value: Any) -> Any:
    pairs = value if isinstance(value, Mapping) else [pair for text in _texts(value) for pair in text.split(",")]
    return _per_column(_number(float, lambda x: x >= 0, "NAME=N with N from 0 up"))(pairs)


def _seed() -> Any:
    return _option(
        0, _number(int, lambda n: 0 <= n < 2**63, "a whole number from 0 up"), "N", "Seeds every random choice."
    )


class Options:
    """A frozen dataclass of options, checked when it is made. None stands for an option's default."""

    def __post_init__(self) -> None:
        for option in self.declared():
            value = getattr(self, option.name)
            try:
                parsed = option.metadata["default"] if value is None else option.metadata["parse"](value)
            except ValueError as expected:
                raise SortwellError(f"{flag_of(option.name)} takes {expected}, not {value!r}.") from None
            object.__setattr__(self, option.name, parsed)

    def given(self) -> list[str]:
        """The options that are not at their default."""
        return [each.name for each in self.declared() if getattr(self, each.name) != each.metadata["default"]]

    @classmethod
    def declared(cls) -> tuple[Field[Any], ...]:
        return fields(cls)  # type: ignore[arg-type]

    @classmethod
    def pick(cls, keywords: Mapping[str, Any]) -> Self:
        return cls(**{option.name: keywords[option.name] for option in cls.declared() if option.name in keywords})


def refuse_unknown(keywords: Mapping[str, Any], *kinds: type[Options]) -> None:
    known = [option.name for kind in kinds for option in kind.declared()]
    for name in keywords:
        if name not in known:
            raise SortwellError(f"There is no option {name!r} here. {choices(name, known, most=60)}")


@dataclass(frozen=True)
class ReadOptions(Options):
    """Which rows of a source are meant; and how a file is spelled, where the guess is wrong or it is ambiguous."""

    sheet: str | None = _option(None, str, "NAME", "The workbook's sheet.", common=True)
    table: str | None = _option(None, str, "NAME", "The database's table or view.", common=True)
    query: str | None = _option(None, str, "SQL", "A SELECT to read, in place of --table.")
    write_to: str | None = _option(None, str, "TABLE", "The table behind a view or query, which holds the target.")
    key: tuple[str, ...] = _option((), _texts, "A,B", "A unique key; the primary key unless given.", repeats=True)
    names: str | None = _option(None, str, "TABLE.COLUMN", "Where the names of a foreign key's values are.")
    ledger: str | None = _option(None, str, "SCHEMA.TABLE", "Where fills are recorded; sortwell_ledger unless given.")
    encoding: str | None = _option(None, str, "NAME", "The file's encoding, such as cp1252.")
    separator: str | None = _option(None, str, "CHAR", "The character between cells.")
    header_row: int | None = _option(None, _count, "N", "The line that holds the column names, from 1.")
    decimal: Literal[".", ","] | None = _option(None, _one_of(".", ","), ".|,", "The decimal mark.")
    date_order: Literal["dmy", "mdy", "ymd"] | None = _option(
        None, _one_of("dmy", "mdy", "ymd"), "dmy|mdy|ymd", "The order of a date's parts."
    )


@dataclass(frozen=True)
class LabelOptions(Options):
    """Which cells of the target are labels."""

    empty_as: tuple[str, ...] = _option(
        (), _texts, "TEXT", "A placeholder that means empty, such as TBD.", repeats=True
    )
    keep_label: tuple[str, ...] = _option((), _texts, "TEXT", "A placeholder that is a real class.", repeats=True)


@dataclass(frozen=True)
class ModelOptions(Options):
    """What can be given in training, and also changed on a trained model."""

    embeddings: str | None = _option(None, os.fspath, "NAME|FOLDER", "The sentence encoder of --effort best.")
    min_recall: float | None = _option(None, _up_to_one, "SHARE", "Of two classes, find this share of the positives.")
    min_precision: float | None = _option(
        None, _up_to_one, "SHARE", "Of two classes, be right this often in suggesting the positive."
    )
    positive: str | None = _option(None, str, "LABEL", "The positive class; the rarer one unless given.")


@dataclass(frozen=True)
class RollOptions(Options):
    """Coarser classes than the model's own."""

    bands: str | None = _option(None, str, "NAME:LIMIT,...", "Add buckets up to bands, as in low:233,medium:685,high.")
    level: int | None = _option(None, _count, "N", "Add classes up to this level of their hierarchy; the top is 1.")
    hierarchy: Any = _option(None, lambda source: source, "FILE", "A table of node and parent.")  # noqa: RUF009
    path_mark: str = _option(">", str, "SIGN", "What stands between a path's steps.")


@dataclass(frozen=True)
class Settings(ModelOptions, LabelOptions):
    """How to train."""

    effort: Literal["fast", "standard", "best"] = _option(
        "standard",
        _one_of("fast", "standard", "best"),
        "fast|standard|best",
        "One split; a search and blends; or sentence embeddings too.",
        common=True,
    )
    ignore: tuple[str, ...] = _option((), _texts, "A,B", "Columns not to learn from.", common=True, repeats=True)
    columns: tuple[str, ...] = _option((), _texts, "A,B", "The only columns to learn from.", common=True, repeats=True)
    kind: Mapping[str, Literal["text", "category", "number", "date"]] = _option(
        {},
        _per_column(_one_of("text", "category", "number", "date")),
        "COL=KIND",
        "Read a column as text, category, number or date.",
        repeats=True,
    )
    exact_labels: bool = _option(False, _switch, "", "Keep apart labels that differ only in case or outer spaces.")
    learner: Literal["svm", "logistic", "xgboost"] | None = _option(
        None, _one_of("svm", "logistic", "xgboost"), "svm|logistic|xgboost", "Use this learner, and blend no other."
    )
    passes: int | None = _option(None, _count, "N", "Passes over the rows, or rounds of trees.")
    learning_rate: float | None = _option(None, _up_to_one, "RATE", "The share of a full step that each pass takes.")
    good_enough: Mapping[str, float] = _option(
        {}, _goal, "METRIC=SHARE", "Stop tuning at a goal, such as top3=0.92.", repeats=True
    )
    time_limit: float | None = _option(
        None, _positive, "SECONDS", "Tune and measure only as much as fits in this time."
    )
    features: tuple[str, ...] = _option(
        ("ngrams",),
        lambda value: _some_of("counts", "sentiment", "words", "ngrams")(value) or ("ngrams",),
        "A,B",
        "What a text gives: counts, sentiment, words or ngrams; ngrams unless given.",
        repeats=True,
    )
    quadratic: bool = _option(False, _switch, "", "Add the products of pairs of features.")
    select: int | None = _option(None, _count, "K", "Learn from the K features that mRMR picks.")
    by: str | None = _option(None, str, "COL", "Train one model for each value of this column.")
    weight: str | None = _option(None, str, "COL", "How much each row counts in learning.")
    class_weight: Literal["balanced"] | Mapping[str, float] = _option(
        {}, _class_weights, "balanced|LABEL=N", "Make a mistake in some classes cost more.", repeats=True
    )
    undersample: float | None = _option(
        None, _positive, "RATIO", "Learn from at most this many rows of a common class for each of a rare one."
    )
    language: str | None = _option(None, str.lower, "CODE", "The text's language, such as en; detected unless given.")
    stop_words: bool = _option(False, _switch, "", "Leave out the commonest words, but not negations.")
    ngrams: int = _option(
        2, _number(int, lambda n: 1 <= n <= 5, "1 to 5"), "N", "The longest run of words that is a feature."
    )
    bucket_width: Mapping[str, float] = _option(
        {}, _per_column(_positive), "COL=N", "Bucket a number by this width, not by percentile.", repeats=True
    )
    holdout: float = _option(
        0.2,
        _number(float, lambda x: 0.01 <= x <= 0.5, "a share from 0.01 to 0.5"),
        "SHARE",
        "The share of rows in a held-out split.",
    )
    split_by: str | None = _option(None, str, "COL", "Keep rows with the same value here on one side of a split.")
    split_time: str | None = _option(None, str, "COL", "Hold out the latest rows by this column.")
    seed: int = _seed()

    def __post_init__(self) -> None:
        if self.embeddings is not None and self.effort is None:
            object.__setattr__(self, "effort", "best")
        super().__post_init__()
        if self.embeddings and self.effort != "best":
            raise SortwellError(f"--embeddings goes with --effort best, not {self.effort}.")


@dataclass(frozen=True)
class RecommendOptions(Options):
    customer: str = _option("customer", str, "COL", "The column that names the customer.")
    item: str = _option("item", str, "COL", "The column that names the item.")
    time: str = _option("time", str, "COL", "The events' column of times.")
    event: str = _option("event", str, "COL", "The events' column of kinds.")
    quantity: str = _option("quantity", str, "COL", "The events' column of quantities.")
    organisation: str | None = _option(
        None, str, "COL", "The column of --customers that colleagues share.", common=True
    )
    event_weight: Mapping[str, float] = _option(
        {},
        _event_weights,
        "NAME=N,...",
        "How much each kind of event counts; 1 unless given.",
        common=True,
        repeats=True,
    )
    top: int = _option(10, _count, "N", "Items for each customer.", common=True)
    include_owned: bool = _option(False, _switch, "", "Also recommend items that the customer already has.")
    evaluate_from: str | None = _option(
        None, str, "DATE", "Learn from before this day, and measure on the rest.", common=True
    )
    select: int = _option(10, _count, "K", "Item features in each customer's model.")
    learner: Literal["svm", "logistic"] = _option("logistic", _one_of("svm", "logistic"), "svm|logistic", "Their loss.")
    undersample: float = _option(5.0, _positive, "RATIO", "Other items to learn from, for each that a customer took.")
    quadratic: bool = _option(False, _switch, "", "Add the products of pairs of item features.")
    seed: int = _seed()


@dataclass(frozen=True)
class FillOptions(Options):
    precision: float = _option(
        0.95,
        _number(float, lambda x: 0 < x < 1, "a share between 0 and 1, such as 0.95"),
        "SHARE",
        "How often the filled cells must be right.",
        common=True,
    )
    refill: bool = _option(False, _switch, "", "Write a value again where it was undone or cleared.")


@dataclass(frozen=True)
class ApplyOptions(Options):
    """How a fill reaches a database."""

    apply: bool = _option(False, _switch, "", "Write to the database. Without it, a fill is a preview.", common=True)
    plan: str | None = _option(None, os.fspath, "FILE", "Save the preview here; with --apply, write what it holds.")
    suggestions_to: str | None = _option(None, str, "TABLE", "Write the top three here, and leave the target alone.")
    lock_timeout: float = _option(10.0, _positive, "SECONDS", "How long to wait for a locked row.")
