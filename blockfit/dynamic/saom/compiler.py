"""From quantities to the programs that kernels run."""

import functools
from dataclasses import dataclass

import numpy as np

from blockfit.dynamic.saom.kernels.programs import (
    FIRST_INPUT,
    GAINS,
    INSTRUCTION,
    LIKING,
    OUTPUT,
    OWN_GAINS,
    POPULARITY,
    SPAN,
    UTILITIES,
    Op,
    Programs,
)
from blockfit.dynamic.saom.kernels.state import ITSELF, N_DEGREES
from blockfit.dynamic.saom.quantities import TIED, ZERO, Atom, Quantity, Weight

Outputs = tuple[tuple[int, Quantity], ...]  # each with its column
_LEAST_WEIGHTS = 32


@dataclass(frozen=True)
class Compiled:
    """Strangers can be weighed by profiles if the gains `split`. Each of `reads` has a program's rows of values."""

    programs: Programs
    n_rows: int
    splits: bool
    reads: list[set[int]]
    profile_rows: set[int]
    n_walks: int  # of two steps, out from an actor who weighs its alters


@functools.lru_cache(16)
def compile_programs(gains: Outputs, others: tuple[Outputs, ...], n_actors: int) -> Compiled:
    """`others` are the programs from STATISTICS on."""
    strangers = _for_strangers(gains)
    sources = [gains, *(strangers[program] for program in (OWN_GAINS, LIKING, POPULARITY)), *others]
    inputs = [
        _inputs([TIED] * (number == GAINS) + [each for _, each in source]) for number, source in enumerate(sources)
    ]
    assembler = _Assembler(FIRST_INPUT + max(map(len, inputs)))
    spans = [assembler.add(*program) for program in zip(inputs, sources, strict=True)]
    counts = np.arange(max(n_actors + 1, _LEAST_WEIGHTS), dtype=float)
    weights = np.array([weight(counts) for weight in assembler.weights] or [counts], float)
    arrays = np.array(assembler.code, INSTRUCTION), np.array(assembler.outputs, OUTPUT), np.array(spans, SPAN)
    reads = [{row for _, each in source for row in each.rows(Op.EGO, Op.ALTER)} for source in sources]
    return Compiled(
        Programs(*arrays, weights),
        assembler.n_rows,
        all(min(each.rows(Op.ALTER)) >= N_DEGREES for _, each in strangers[LIKING]),
        reads,
        reads[LIKING] - set(range(N_DEGREES)),
        sum(atom.op == Op.LINKS and atom.detail != ITSELF for atom in inputs[GAINS]),
    )


def _for_strangers(gains: Outputs) -> dict[int, Outputs]:
    """What is left of each gain without links, in the parts that read the actor, the alter, or both."""
    parts: dict[int, dict[int, Quantity]] = {OWN_GAINS: {}, LIKING: {}, POPULARITY: {}}
    for column, gain in gains:
        left = gain.given(lambda leaf: 0 if leaf.is_input else None)
        for piece in [Quantity(left.constant), *(Quantity(0, (term,)) for term in left.terms)]:
            part = parts[OWN_GAINS if not piece.rows(Op.ALTER) else LIKING if piece.rows(Op.EGO) else POPULARITY]
            part[column] = part.get(column, ZERO) + piece
    return {program: tuple(each for each in part.items() if each[1] != ZERO) for program, part in parts.items()}


def _inputs(quantities: list[Quantity]) -> list[Atom]:
    """Each once, and after any that it reads."""
    leaves = [leaf for each in quantities for leaf in each.leaves() if leaf.is_input]
    return list(dict.fromkeys(atom for leaf in leaves for atom in (*_inputs(list(leaf.operands)), leaf)))


class _Assembler:
    """Inputs have the rows below `first_free`, which no other instruction may write: kernels count into them from 0."""

    def __init__(self, first_free: int) -> None:
        self.code: list[tuple[float, ...]] = []
        self.outputs: list[tuple[int, int]] = []
        self.weights: list[Weight] = []
        self.n_rows = self._first_free = self._next_row = first_free
        self._rows: dict[Atom | Quantity, int] = {}

    def add(self, inputs: list[Atom], outputs: Outputs) -> tuple[int, ...]:
        """Returns the program's span."""
        self._rows = {atom: row for row, atom in enumerate(inputs, FIRST_INPUT)}
        self._next_row, first, first_output = self._first_free, len(self.code), len(self.outputs)
        for atom in inputs:
            a, b = map(self._row, atom.operands) if atom.operands else (atom.bounds[0], 0)
            self.code.append((atom.op, self._rows[atom], a, b, atom.detail, atom.side, 0, *atom.bounds))
        self.outputs += [(self._row(each), column) for column, each in outputs]
        self.n_rows = max(self.n_rows, self._next_row)
        return first, first + len(inputs), len(self.code), first_output, len(outputs)

    def _row(self, wanted: Atom | Quantity) -> int:
        if wanted not in self._rows:
            self._rows[wanted] = self._atom(wanted) if isinstance(wanted, Atom) else self._summed(Op.SUM, wanted)
        return self._rows[wanted]

    def _atom(self, atom: Atom) -> int:
        if atom.op < Op.SUM:
            a, b, *_ = *map(self._row, atom.operands), 0, 0
            return self._emit(atom.op, a, b, atom.detail, 0, 0, 0)
        if atom.op == Op.WEIGHT and atom.detail not in self.weights:
            self.weights.append(atom.detail)
        return self._summed(atom.op, atom.operands[0], self.weights.index(atom.detail) if atom.op == Op.WEIGHT else 0)

    def _summed(self, op: Op, value: Quantity, detail: int = 0) -> int:
        """An instruction takes two terms, so any more are first added up."""
        terms = [(self._row(atom), factor) for atom, factor in value.terms]
        if op == Op.SUM and not value.constant and [factor for _, factor in terms] == [1]:
            return terms[0][0]
        while len(terms) > 2:
            (a, x), (b, y), *rest = terms
            terms = [(self._emit(Op.SUM, a, b, 0, 0, x, y), 1), *rest]
        (a, x), (b, y), *_ = *terms, (UTILITIES, 0), (UTILITIES, 0)
        return self._emit(op, a, b, detail, value.constant, x, y)

    def _emit(self, op: Op, a: int, b: int, detail: int, *numbers: float) -> int:
        self.code.append((op, self._next_row, a, b, detail, 0, *numbers))
        self._next_row += 1
        return self._next_row - 1
