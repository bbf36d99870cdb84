"""Random programs in index notation, against their syntax trees, run an element at a time.

Every value is a small whole number, so no order of addition rounds, and results must be equal.
"""

import collections
import itertools
import operator
import random

import numpy as np
from numpy.testing import assert_array_equal

import gridjit as gj

# `value` takes the names in scope. `needs` are the subscripts that narrow the range of an index.
Term = collections.namedtuple("Term", "text value needs", defaults=[()])

INTEGER, REAL, COMPLEX = range(3)
INPUTS = ["k", "a", "b"]
RESULTS = ["c", "v", "z"]
DTYPES = ["int64", "float64", "complex128"]
EXTENT_OF = {"i": "n", "j": "m"}
UPDATES = {"=": lambda _, new: new, "+=": operator.add, "-=": operator.sub}


def joined(pattern, function, *terms):
    return Term(
        pattern.format(*(term.text for term in terms)),
        lambda at: function(*(term.value(at) for term in terms)),
        sum((term.needs for term in terms), ()),
    )


def named(name):
    return Term(name, lambda at: at[name])


class Writer:
    """Its arrays have n rows and m columns. `free` maps "i" and "j" to the indices in scope."""

    def __init__(self, chance):
        self.chance = chance
        self.assigned = set()
        self.numbers = itertools.count()

    def subscript(self, side, free, may_narrow):
        if side not in free:
            place = self.chance.randrange(4)
            return Term(str(place), lambda _: place)
        i, n, shift = free[side], EXTENT_OF[side], self.chance.randint(-7, 7)
        forms = [
            named(i),
            named(i),
            Term(f"{n} - 1 - {i}", lambda at: at[n] - 1 - at[i]),
            Term(f"wrap({i} + {shift})", lambda at: (at[i] + shift) % at[n]),
            Term(f"clamp({i} + {shift})", lambda at: min(max(at[i] + shift, 0), at[n] - 1)),
            Term(f"{i}//2", lambda at: at[i] // 2),
            Term(f"to_{side}[{i}]", lambda at: at[f"to_{side}"][at[i]]),
        ]
        if may_narrow and i == side:
            scale, offset = self.chance.choice([(1, -1), (1, 1), (2, 1)])
            linear = Term(f"{scale}*{i} + {offset}", lambda at: scale * at[i] + offset)
            forms += [linear._replace(needs=((linear.value, n),))] * 2
        return self.chance.choice(forms)

    def read(self, names, free, may_narrow):
        array = named(self.chance.choice(names))
        row, column = (self.subscript(side, free, may_narrow) for side in "ij")
        return joined("{}[{}, {}]", lambda u, i, j: u[i, j].item(), array, row, column)

    def reduction(self, kind, free, may_narrow):
        side, index = self.chance.choice("ij"), f"r{next(self.numbers)}"
        n = EXTENT_OF[side]
        name, fold = self.chance.choice([("sum", sum), ("max", max)][: 1 + (kind != COMPLEX)])
        term = self.term(kind, free | {side: index}, may_narrow, 1)
        return Term(
            f"{name}({term.text} + {index} for {index} in range({n}))",
            lambda at: fold(term.value(at | {index: r}) + r for r in range(at[n])),
            term.needs,
        )

    def term(self, kind, free, may_narrow, depth):
        def inner(own_kind=kind, narrows=may_narrow):
            return self.term(own_kind, free, narrows, depth - 1)

        form = self.chance.randrange(9) if depth > 0 else 0
        if form <= 1:
            known = [name for name in RESULTS[: kind + 1] if name in self.assigned]
            return self.read(INPUTS[: kind + 1] + known, free, may_narrow)
        if form == 2:
            factor = self.read(INPUTS[: kind + 1], free, may_narrow)
            return joined("({})*{}", operator.mul, inner(), factor)
        if form == 3:
            index = named(self.chance.choice(list(free.values())))
            return joined("({})//3 + {} % 4", lambda p, i: p // 3 + i % 4, inner(INTEGER), index)
        if form == 4:
            sides = inner(narrows=False), inner(narrows=False)
            condition = inner(min(kind, REAL))
            return joined(
                "({} > 0 ? {} : {})", lambda c, p, q: p if c > 0 else q, condition, *sides
            )
        if form == 5 and "i" in free:
            i, column, array = free["i"], self.subscript("j", free, False), INPUTS[kind]
            return Term(
                f"({i} == 0 ? 0 : {array}[{i} - 1, {column.text}])",
                lambda at: at[array][at[i] - 1, column.value(at)].item() if at[i] else 0,
            )
        if form == 6 and depth > 1:
            return self.reduction(kind, free, may_narrow)
        return joined("{} - ({})", operator.sub, inner(), inner())

    def statement(self):
        """Its text, and a function that carries it out on NumPy's arrays."""
        kind = self.chance.randrange(3)
        name = RESULTS[kind]
        # Another `=` might overwrite all of the first, which is refused.
        update = self.chance.choice([x for x in UPDATES if x != "=" or name not in self.assigned])
        free = {side: side for side in self.chance.choice(["ij", "ij", "ij", "i", "j"])}
        left = [named(side) if side in free else self.subscript(side, {}, False) for side in "ij"]
        right = self.term(kind, free, True, 3)
        self.assigned.add(name)

        def run(names):
            written = {}
            for point in itertools.product(*(range(names[EXTENT_OF[side]]) for side in free)):
                at = names | dict(zip(free, point, strict=True))
                if all(0 <= subscript(at) < at[n] for subscript, n in right.needs):
                    place = tuple(side.value(at) for side in left)
                    written[place] = UPDATES[update](names[name][place], right.value(at))
            for place, value in written.items():
                names[name][place] = value

        return f"{name}[{left[0].text}, {left[1].text}] {update} {right.text}", run


def random_array(chance, dtype, shape):
    numbers = np.random.default_rng(chance.getrandbits(32)).integers(-3, 4, (2, *shape))
    values = numbers[0] + 1j * numbers[1] if np.dtype(dtype).kind == "c" else numbers[0]
    steps = [chance.choice([1, 1, -1, 2]) for _ in shape]
    whole = np.zeros(np.abs(steps) * shape, dtype, order=chance.choice("CF"))
    view = whole[tuple(np.s_[::step] for step in steps)]
    view[...] = values
    return view


def check_program(on, seed):
    chance = random.Random(seed)
    writer = Writer(chance)
    texts, statements = zip(*(writer.statement() for _ in range(chance.randint(1, 3))), strict=True)
    n, m = chance.sample([chance.choice([4, 5, 9]), chance.choice([4, 17, 37])], 2)
    arrays = {
        name: random_array(chance, dtype, (n, m))
        for name, dtype in zip(INPUTS + RESULTS, DTYPES * 2, strict=True)
    }
    arrays["to_i"] = np.array(chance.choices(range(n), k=n), np.int32)
    arrays["to_j"] = np.array(chance.choices(range(m), k=m), np.uint8)
    expected = {name: array.copy() for name, array in arrays.items()} | {"n": n, "m": m}
    actual = {name: on.put(array) for name, array in arrays.items()} | {"n": n, "m": m}
    for source, result in zip(INPUTS, RESULTS, strict=True):
        # An output that is an input too gives what separate arrays would.
        if result in writer.assigned and chance.random() < 0.3:
            expected[result], actual[result] = expected[source].copy(), actual[source]
            del arrays[source]

    for statement in statements:
        statement(expected)
    formula = "\n".join(texts)
    out = {name: actual[name] for name in writer.assigned}
    inputs = {name: value for name, value in actual.items() if name not in RESULTS}
    if any(f"{text[0]}[" in text[1:] for text in texts):
        inputs |= out  # Or else a shifted read of what out held would be refused.
    gj.eval(formula, inputs=inputs, out=out, threads=chance.randint(1, 3))
    for name in arrays:
        found = gj.eval("u", inputs={"u": actual[name]}, dtype=expected[name].dtype)
        assert_array_equal(
            on.get(found), expected[name], f"{name}, for the seed {seed}:\n{formula}"
        )


def test_random_programs_match_their_trees(on, request):
    for seed in range(request.config.getoption("examples") // 2):
        check_program(on, seed)
