"""Random Avro schemas and data, and a check of a stored row against what fastavro reads."""

import base64
import datetime as dt
import decimal
import io
import json
import math
import struct
import uuid

import fastavro

EXACT = decimal.Context(prec=200)
TEXTS = ["", "007", "12", "1.5", "true", "é😀", 'a"b\\c', "\0\n", "plain"]
REALS = [0.0, 0.1, -2.5, 3.0, 1e22, 2.0**60, 5e-324, 1.7976931348623157e308, math.nan, -math.inf]
MOMENTS = [
    f"{kind}-{unit}" for kind in ("timestamp", "local-timestamp") for unit in ("millis", "micros")
]


def logical(base, name, **more):
    return {"type": base, "logicalType": name} | more


def record(name="Event", /, **fields):
    listed = [{"name": field, "type": kind} for field, kind in fields.items()]
    return {"type": "record", "name": name, "fields": listed}


def framed(number, schema, value):
    out = io.BytesIO()
    fastavro.schemaless_writer(out, schema, value)
    return struct.pack(">bi", 0, number) + out.getvalue()


def fastavro_reads(schema, message):
    return fastavro.schemaless_reader(io.BytesIO(message[5:]), schema, return_record_name=True)


class Generator:
    """Each method gives a type, and a function that makes values of it."""

    def __init__(self, random):
        self.random = random
        self.named = []
        self.count = 0

    def name(self):
        self.count += 1
        return f"{self.random.choice(['a', 'a.b', 'c'])}.N{self.count}"

    def define(self, schema, make):
        self.named.append((schema["name"], make))
        return schema, make

    def integer(self, bits):
        limit = 2 ** (self.random.choice([4, bits // 2, bits]) - 1)
        return self.random.choice([-limit, limit - 1, self.random.randrange(-limit, limit)])

    def real(self):
        return self.random.choice([*REALS, *struct.unpack("d", self.random.randbytes(8))])

    def decimal(self):
        random = self.random
        precision = random.choice([4, 18, 38, 70])
        scale = random.randint(0, precision)
        schema = logical("bytes", "decimal", precision=precision, scale=scale)
        if random.random() < 0.5:
            schema |= {"type": "fixed", "name": self.name(), "size": 32}

        def make():
            limit = 10 ** random.randint(0, precision)
            return decimal.Decimal(random.randrange(1 - limit, limit)).scaleb(-scale, EXACT)

        return schema, make

    def moment(self):
        name = self.random.choice(MOMENTS)
        per_second = 1000 if name.endswith("millis") else 10**6
        first, last = -62135596800 * per_second, 253402300800 * per_second
        return logical("long", name), lambda: self.random.randrange(first, last)

    def plain(self):
        """One of each base type, so that any of them may share a union."""
        random = self.random
        return [
            ("boolean", lambda: random.random() < 0.5),
            ("int", lambda: self.integer(32)),
            ("long", lambda: self.integer(64)),
            ("double", self.real),
            ("string", lambda: random.choice(TEXTS)),
            ("bytes", lambda: random.choice([b"", b"\xd7m\xf8", b"abc", random.randbytes(7)])),
        ]

    def scalar(self):
        random = self.random
        return random.choice(
            [
                *self.plain(),
                ("null", lambda: None),
                ("float", lambda: struct.unpack("f", random.randbytes(4))[0]),
                (logical("int", "date"), lambda: random.randint(-719162, 2932896)),
                (logical("int", "time-millis"), lambda: random.randrange(86400 * 1000)),
                (logical("long", "time-micros"), lambda: random.randrange(86400 * 10**6)),
                (logical("string", "uuid"), lambda: uuid.UUID(int=random.getrandbits(128))),
                (logical("long", "unheard-of"), lambda: self.integer(64)),
            ]
        )

    def enum(self):
        schema = {"type": "enum", "name": self.name(), "symbols": ["A", "B", "C"]}
        return self.define(schema, lambda: self.random.choice("ABC"))

    def fixed(self):
        size = self.random.randint(0, 5)
        schema = {"type": "fixed", "name": self.name(), "size": size}
        return self.define(schema, lambda: self.random.randbytes(size))

    def array(self, depth):
        items, make = self.any(depth)
        schema = {"type": "array", "items": items}
        return schema, lambda: [make() for _ in range(self.random.randrange(4))]

    def map(self, depth):
        values, make = self.any(depth)
        schema = {"type": "map", "values": values}
        return schema, lambda: {
            k: make() for k in self.random.sample(TEXTS, self.random.randrange(3))
        }

    def record(self, depth):
        name = self.name()
        fields = {f"f{i}": self.any(depth) for i in range(self.random.randrange(5))}
        if self.random.random() < 0.2:
            fields["next"] = ["null", name], lambda: make() if self.random.random() < 0.4 else None

        def make():
            return {field: make_value() for field, (_, make_value) in fields.items()}

        return self.define(
            record(name, **{field: kind for field, (kind, _) in fields.items()}), make
        )

    def union(self, depth):
        random = self.random
        branches = [("null", lambda: None)]
        if random.random() < 0.3:
            branches.append(random.choice([self.moment, self.decimal, self.enum])())
        else:
            branches += random.sample(self.plain(), random.randint(1, 3))
            random.shuffle(branches)
            for kind in random.sample([self.array, self.record, self.record], random.randrange(3)):
                schema, make = kind(depth)
                named = schema.get("name")
                branches.append((schema, (lambda n=named, m=make: (n, m())) if named else make))
        return [schema for schema, _ in branches], lambda: random.choice(branches)[1]()

    def any(self, depth):
        kinds = [self.scalar] * 4 + [self.moment, self.decimal, self.enum, self.fixed]
        if self.named:
            kinds.append(lambda: self.random.choice(self.named))
        if depth > 0:
            nested = (self.array, self.map, self.record, self.union, self.union)
            kinds += [lambda kind=kind: kind(depth - 1) for kind in nested]
        return self.random.choice(kinds)()


def unwrap(expected, members):
    """Take off a union's branch name, which must be the row's `_type` if it has one."""
    if not isinstance(expected, tuple):
        return expected
    name, value = expected
    return value | {"_type": name} if isinstance(members, dict) and members.get("_type") else value


def check_json(expected, actual):
    expected = unwrap(expected, actual)
    match expected:
        case dict():
            assert actual.keys() == expected.keys()
            for name, value in expected.items():
                check_json(value, actual[name])
        case list():
            for pair in zip(expected, actual, strict=True):
                check_json(*pair)
        case bytes():
            assert base64.b64decode(actual) == expected
        case float() if not math.isfinite(expected):
            assert actual == json.dumps(expected)
        case decimal.Decimal():
            assert actual == f"{expected:f}"
        case dt.date() | dt.time():
            assert type(expected).fromisoformat(actual) == expected
        case uuid.UUID():
            assert actual == str(expected)
        case _:
            assert (type(actual), actual) == (type(expected), expected)


def check_stored(expected, cell, rest):
    """The value is in its column or in `_rest`. Only a union's values may need a coercion."""
    if isinstance(cell, dict):
        rest = rest or {}
        expected = unwrap(expected, cell if cell.get("_type") else rest)
        assert rest.keys() <= expected.keys()
        for name in expected.keys() | cell.keys():
            check_stored(expected.get(name), cell.get(name), rest.get(name))
        return
    if cell is None or rest is not None:
        assert cell is None, (expected, cell, rest)
        check_json(expected, rest)
        return
    value = unwrap(expected, None)
    if isinstance(cell, dt.datetime):
        assert cell == value.replace(tzinfo=dt.UTC)
    elif isinstance(cell, bytes):
        assert cell == (value.encode() if isinstance(value, str) else value), (value, cell)
    elif not isinstance(cell, str):
        assert cell == (json.loads(value) if isinstance(value, str) else value)
    elif isinstance(value, (dt.date, dt.time, decimal.Decimal, uuid.UUID)):
        check_json(value, cell)
    elif cell != value and cell.encode() != value:
        is_word = cell in ("NaN", "Infinity", "-Infinity")
        check_json(expected, cell if is_word else json.loads(cell))


def check_row(expected, row):
    """`row` is PyArrow's."""
    cells = {name: cell for name, cell in row.items() if name == "_type" or name[0] != "_"}
    check_stored(expected, cells, json.loads(row["_rest"] or "{}"))
