"""tests/interface.txt, which lists what every later version has to offer.

Run this file to add what the built binary offers and the pin lacks. It never removes a line.
"""

import tempfile
from collections import defaultdict
from pathlib import Path

from harness import ROOT, Varve
from interface_survey import survey

PIN = ROOT / "tests" / "interface.txt"
ADD_COMMAND = "build/venv/bin/python tests/e2e/interface_pin.py"
HEADER = f"""\
# What programs may rely on in this release of Varve and in every later one.
# Nothing here is ever removed or renamed. To add what a new build offers, run
#     {ADD_COMMAND}
# "a = b | c" is a set, which may grow. "field a.b[].c: type" is a member of the JSON that is
# printed or sent, and * stands for a name of the user's.
"""


def facts_in(text):
    """Pairs of a section and a line, with a line for each member of a set."""
    facts = set()
    for line in text.splitlines():
        if line.startswith("["):
            section = line[1:-1]
            facts.add((section, ""))
        elif line.startswith("  "):
            name, sign, members = line.strip().partition(" = ")
            facts |= {(section, name + sign + member) for member in members.split(" | ")}
    return facts


def text_of(facts):
    sections = defaultdict(lambda: defaultdict(list))
    for section, line in sorted(facts):
        name, sign, member = line.partition(" = ")
        sections[section][name + sign].append(member)
    lines = [HEADER.rstrip()]
    for section, entries in sections.items():
        lines.append(f"\n[{section}]")
        for name, members in entries.items():
            members.sort(key=lambda member: member.zfill(3) if member.isdigit() else member)
            lines += [f"  {name}{' | '.join(members)}"] if name else []
    return "\n".join(lines) + "\n"


def listed(facts):
    return "".join(f"\n  [{section}] {line}" for section, line in sorted(facts))


def complaint(pinned, offered):
    """Empty if the two agree."""
    text = ""
    if gone := pinned - offered:
        text += f"These are gone, and programs rely on them. Bring them back:{listed(gone)}\n"
    if new := offered - pinned:
        text += f"These are new. To keep them for ever, run `{ADD_COMMAND}`:{listed(new)}\n"
    return text


def add_what_is_new():
    pinned = facts_in(PIN.read_text())
    with tempfile.TemporaryDirectory() as directory:
        varve = Varve(Path(directory))
        try:
            offered = survey(varve)
        finally:
            varve.close()
    PIN.write_text(text_of(pinned | offered))
    print(f"added {len(offered - pinned)}:{listed(offered - pinned)}")
    raise SystemExit(complaint(pinned | offered, offered) or 0)


if __name__ == "__main__":
    add_what_is_new()
