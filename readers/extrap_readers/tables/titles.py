"""What the header of a column says about it."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cached_property
from itertools import takewhile

from extrap_pipeline.vocabulary import canonical_unit, counts_resources, in_base_unit, key_of, seconds_per

from ..names import clean_name


def _words(text: str, endings: str = "") -> frozenset[str]:
    return frozenset(word + end for word in text.split() for end in ("", *endings.split()))


# Whole names, which give a column its role.
PARAMETERS = _words(
    "n size ppn nx ny nz problem_size input_size message_size msg_size block_size batch_size grid_size matrix_size"
)
REGIONS = ["callpath", "call_path", "region", "function", "func", "routine", "subroutine", "kernel", "timer", "phase"]
REGIONS += ["section", "stage", "procedure", "function_name", "region_name", "timer_name", "kernel_name", "symbol"]
CALLPATHS = (*REGIONS, "operation", "op", "name", "variable", "benchmark")
"""In order of preference. The last few need not name the parts of one program."""
METRIC_COLUMNS = _words("metric metric_name counter measure quantity")
UNIT_COLUMNS = _words("unit units time_unit")
VALUES = _words("value values val measurement result")
TIMES = _words(
    "time times t runtime run_time walltime wall_time wall wallclock elapsed elapsed_time duration seconds sec secs "
    "exec_time execution_time cpu_time timing latency"
)
MEASUREMENTS = (TIMES | VALUES) - {"t", "result"}
REPETITIONS = _words(
    "repetition rep repeat run trial try attempt sample replicate replica iteration iter seed random_seed rng_seed",
    "id _id _idx _index _no _nr _num _number",
)
LOCATIONS = _words("rank mpi_rank myrank process proc task pe thread tid location gpu stream", "id _id _idx _no")
CATEGORIES = _words(
    "version variant method mode type algorithm algo scheme impl implementation case config strategy status exit_code "
    "exit_status returncode return_code"
)
BOOKKEEPING = _words(
    "id index idx no nr row job jobid job_id slurm_job_id pid date datetime timestamp start end started finished "
    "start_time end_time t_start t_end host hostname node nodelist note notes comment comments remark remarks "
    "description nid"
)
RUN_COUNTS = _words("runs reps repetitions repeats trials")
SAMPLE_SIZES = RUN_COUNTS | _words("n count samples")

# Words within a name, which say what was measured.
AVERAGES = ("mean", "avg", "average", "ave", "median")
CENTRES = (*AVERAGES, "med", "p50", "best", "min", "minimum", "max", "maximum", "worst")
"""In order of preference."""
SPREADS = _words("sd std stdev stddev sem stderr variance deviation iqr mad cv ci ci95 q1 q3 p25 p75 p90 p95 p99")
VARIANTS = _words("serial sequential seq naive baseline reference ideal cpu")
STATISTIC = re.compile(rf"(?i)(?<![^\W_])({'|'.join([*CENTRES, *SPREADS])}|se|var|err|sigma|sum|lower|upper)(?![^\W_])")
INCLUSIVE = re.compile(r"(?i)\(?(?<![a-z])(?:incl?|inclusive|cum|cumul|cumulative|children)(?=time|[^a-z]|$)\.?\)?")
IDENTIFIER = re.compile(
    r"(?is).*/.*/.*|.*\.(?:out|log|txt|csv|json)|.{80,}|[\da-f-]{7,}|\W*(?:run|rep|trial)\w*\W*\d.*"
)
"""A cell that identifies a run: a path, a long text, a hash or the like."""
QUANTITIES = _words(
    "visits calls count bytes memory mem rss maxrss flops flop gflops mflops energy power bandwidth throughput speedup "
    "efficiency cycles instructions iterations messages misses error residual bytes_sent bytes_received"
)
_COUNTED = QUANTITIES | _words(
    "steps iters its ops kb mb gb kib mib gib cells items samples tokens comparisons swaps images img frames req "
    "requests queries events points pts msgs size volume length limit"
)
_PER_SECOND = _COUNTED - {"memory", "mem", "limit"}  # as in `ops_s`
_RATIOS = _words(
    "rate ratio speedup speed efficiency eff throughput bandwidth bw performance perf fom fps gflops mflops tflops "
    "mlups percent percentage pct fraction frac share imbalance utilization accuracy loss error residual power ipc "
    "score checksum"
)
_TIME_WORD = re.compile(
    r".*times?|timings?|wall|wallclock|elapsed|duration|latency|tiempo|tempo|temps|.*zeit|.*tijd|czas|время|.*时间"
)
_WHOLE = _words("total tot overall all whole sum")
_FILLERS = _WHOLE | _words("t real clock run running exec execution taken used spent measured in of the de program app")
_DIVISORS = _words("s second min minute h hour day")
"""These name a unit of time only below a fraction bar, or where a unit is expected."""
_CLOCKS = _words("cpu user sys system")
_PHASE = re.compile(
    r"(?:solve|solver|setup|init\w*|finali[sz]e|comput\w+|calc\w*|comm|comms|communication|io|halo|exchange|"
    r"assembl\w+|precond\w*|factori[sz]\w+|(?:all)?(?:reduce|gather)|scatter|bcast|broadcast|barrier|wait|sync|"
    r"(?:pre|post)proc\w*|transfer|update|force|forces|stencil|kernel|checkpoint|main|other)"
)

_KNOWN = (CALLPATHS, METRIC_COLUMNS, UNIT_COLUMNS, VALUES, TIMES, QUANTITIES, REPETITIONS, LOCATIONS, CENTRES)
_BRACKETED_UNIT = re.compile(r"(.+?)\s*\[(?:in )?([^\[\]]+)\]|(.+?)\s*\((?:in )?([^()]+)\)")
_TRAILING_UNIT = re.compile(r"(.+?)(?:[ _]in[ _]|, |[ _/]| / )([^\W\d_]+)")
_OTHER_UNITS = re.compile(r"(?i)%|#|-|[kmgt]?(?:j|w|wh|hz|bytes?|flops?)|count|calls|cycles|[\w-]+/\w+")
_NO_PHASE = re.compile(r"(?i)^(?:#|(?:n|no|num|number)[ _.])|[ _]per[ _]|/ ?step")  # a count, or a share of a step
_BILLED_HOURS = re.compile(r"(?i)\b(?:core|node|[cg]pu)[ _-]?(?:h|hrs?|hours)\b")
_WORD_BREAK = re.compile(r"(?<=[a-z]{2})(?=[A-Z])|(?<=[A-Z]{2})(?=[A-Z][a-z]{2})")
_WIDE_BRACKETS = str.maketrans("\uff08\uff09\uff3b\uff3d", "()[]")
_LONGEST_WITH_UNIT = 200
_MOST_WORDS_KNOWN = 4


class Dimension(Enum):
    """What kind of thing a column measures."""

    WHOLE_TIME = auto()  # `time`, `Wall Time (sec)`
    NAMED_TIME = auto()  # `mpi_time`, `solve [s]`
    CLOCK = auto()  # `cpu_time`, `user`
    TIME_PER = auto()  # `time per step`
    RATIO = auto()  # `speedup`, `cells/s`
    AMOUNT = auto()  # `calls`, `memory [MB]`
    UNKNOWN = auto()

    @property
    def is_time(self) -> bool:
        """Whether its values are durations."""
        return self.value <= Dimension.TIME_PER.value


@dataclass(frozen=True)
class Title:
    """A column's header, taken apart."""

    text: str
    name: str  # without the unit
    key: str  # the name in lower case, with `_` between its words
    unit: str

    @classmethod
    def of(cls, text: str) -> Title:
        """Read headers such as `Time [ms]`, `time_ms`, `# procs` or `solve (s)`."""
        text = clean_name(text)
        name, unit = _split_unit(text.translate(_WIDE_BRACKETS)) if len(text) <= _LONGEST_WITH_UNIT else (text, "")
        return cls(text, name, key_of(name), unit)

    @cached_property
    def words(self) -> list[str]:
        """The words of the name, also where only a capital parts them."""
        return words_of(self.name)

    @property
    def is_parameter(self) -> bool:
        """Whether the name is a usual one for a parameter, such as `p`, `num_threads` or `param_x`."""
        noun, per, _ = self.key.partition("_per_")
        is_count = counts_resources(noun) or bool(per and counts_resources(f"{noun}s"))  # also `worker_per_node`
        is_count = is_count and self.dimension != Dimension.RATIO  # but not `tasks_per_second`
        return self.key in PARAMETERS or self.key.startswith(("param_", "parameter_")) or is_count

    @property
    def is_known(self) -> bool:
        """Whether the name suggests a role."""
        return self._is_usual or (len(self.words) <= _MOST_WORDS_KNOWN and self.dimension != Dimension.UNKNOWN)

    @property
    def spelled(self) -> str:
        """The name, in lower case if it is a usual one. The names of the user's own things stay as they are."""
        return self.name.lower() if self._is_usual else self.name

    @property
    def is_total(self) -> bool:
        """Whether the name stands for the whole program, as `Total` and `wall time` do."""
        return self.dimension == Dimension.WHOLE_TIME or bool(_WHOLE & set(self.words) and set(self.words) <= _FILLERS)

    @property
    def phases(self) -> frozenset[str]:
        """What in the name is typical of a part of a program: a word such as `solve`, or the look of a function."""
        words = filter(_PHASE.fullmatch, [] if _NO_PHASE.search(self.name) else self.words)
        return frozenset([self.name] if re.search(r"->|::|\(\)|^P?MPI_[A-Z][a-z]", self.name) else words)

    def as_statistic(self) -> tuple[str, Title]:
        """The statistic that it names, if any, and what that is of: `mean` and `solve [s]` for `solve_mean [s]`."""
        name = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", self.name)
        if self.key.startswith("param") or not (found := STATISTIC.search(name)):
            return "", self
        statistic = found[1].lower()
        subject = Title.of("" if statistic == "ci" else STATISTIC.sub("", name).strip(" _.()"))
        return statistic, replace(subject, unit=self.unit or subject.unit)

    @cached_property
    def dimension(self) -> Dimension:
        """The unit decides, and else the last word that names a quantity, as in `memory_time` and `time_ratio`."""
        above, unit = list(takewhile("per".__ne__, self.words)), words_of(self.unit)
        below = [] if self.words[len(above) :] == ["per", "rank"] else self.words[len(above) :]
        divisors, quantity = below + unit[1:], _quantity(above, self.key)
        if _BILLED_HOURS.search(self.name):
            return Dimension.AMOUNT
        if "%" in self.text or quantity in _RATIOS or any(map(_is_divisor_of_a_rate, divisors)):
            return Dimension.NAMED_TIME if seconds_per(self.unit) and not below else Dimension.RATIO
        if seconds_per(unit[0]) if unit else _is_time_word(quantity):
            return Dimension.TIME_PER if divisors else _kind_of_time(above)
        if not (quantity or is_unit(self.unit)):
            return Dimension.UNKNOWN
        return Dimension.RATIO if divisors else Dimension.AMOUNT

    @property
    def _is_usual(self) -> bool:
        return self.is_parameter or any(self.key in words for words in _KNOWN)


def words_of(name: str) -> list[str]:
    """`wall`, `time`, `per` and `step` for `WallTime/step`."""
    return key_of(_WORD_BREAK.sub(" ", name).replace("/", " per ")).split("_") if name else []


def is_unit(text: str) -> bool:
    """Whether a text names a unit, with or without brackets."""
    text = text.strip("[]() ")
    return in_base_unit(text) is not None or bool(_OTHER_UNITS.fullmatch(text))


def _is_time_word(word: str) -> bool:
    return bool(_TIME_WORD.fullmatch(word) or (seconds_per(word) and word not in _DIVISORS))


def _is_divisor_of_a_rate(word: str) -> bool:
    return _is_time_word(word) or word in _DIVISORS


def _quantity(words: list[str], key: str) -> str:
    """The last word that names a quantity, or ""."""
    telling = [word for word in words if word in _COUNTED or word in _RATIOS or _is_time_word(word)]
    if telling:
        return telling[-1]
    return "time" if words[:1] == ["t"] or key in ("real", "user", "sys") else ""


def _kind_of_time(words: list[str]) -> Dimension:
    bare = {word.removesuffix("time") for word in words if word not in TIMES} - _FILLERS - _DIVISORS - {*CENTRES, ""}
    named = {word for word in bare if not _is_time_word(word)}
    if not named:
        return Dimension.WHOLE_TIME
    return Dimension.CLOCK if named <= _CLOCKS else Dimension.NAMED_TIME


def _split_unit(text: str) -> tuple[str, str]:
    """The name and the unit in a header."""
    if found := _bracketed_unit(text):
        return found
    if _BILLED_HOURS.search(text) or re.match("(?i)param(?:eter)?[_:]", text):
        return text, ""
    words = words_of(text)
    inside = (word for word in takewhile("per".__ne__, words) if seconds_per(word) and word not in _DIVISORS)
    unit = "" if "day" in words else next(inside, "")  # as in `time_ms_mean`, but not in `ns/day`
    return _trailing_unit(text, words) or (text, canonical_unit(unit))


def _bracketed_unit(text: str) -> tuple[str, str] | None:
    """Brackets may also belong to a function's name, as in `solve(int)` or `level[2]`, so the unit must be plain."""
    if match := _BRACKETED_UNIT.fullmatch(text):
        name, unit = match[1] or match[3], (match[2] or match[4]).strip()
        is_set_apart = text.startswith(f"{name} [") and unit.isalpha() and not INCLUSIVE.fullmatch(unit)
        if is_unit(unit) or is_set_apart or key_of(name) in PARAMETERS:
            return name, "" if unit in ("-", "#") else canonical_unit(unit)
    return None


def _trailing_unit(text: str, words: list[str]) -> tuple[str, str] | None:
    """`time_ms` is a time in milliseconds, but `ops_s` is a rate and `time_min` a minimum."""
    match = _TRAILING_UNIT.fullmatch(text)
    if not match or not in_base_unit(unit := match[2]) or unit.lower() == "min":
        return None
    before = words_of(match[1])[-1]
    if unit.lower() in ("s", "sec") and (before in _PER_SECOND or words[0] in ("throughput", "bandwidth", "rate")):
        return text, f"{before}/s"
    is_doubtful = before == "per" or unit.lower() in ("b", "h") or "/" in text
    return None if is_doubtful and before not in TIMES else (match[1], canonical_unit(unit))
