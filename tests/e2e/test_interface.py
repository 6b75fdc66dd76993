"""A program written against one release works with every later one."""

from interface_pin import PIN, complaint, facts_in, text_of
from interface_survey import survey


def test_varve_offers_what_is_pinned_and_nothing_else(varve):
    problem = complaint(facts_in(PIN.read_text()), survey(varve))
    assert not problem, problem


def test_the_pin_is_as_its_program_writes_it():
    assert text_of(facts_in(PIN.read_text())) == PIN.read_text()


def test_a_rename_is_told_as_a_loss_and_a_new_member_of_a_set_is_not():
    pinned = facts_in("[a]\n  flag --old\n  versions = 1 | 2\n")
    offered = facts_in("[a]\n  flag --new\n  versions = 1 | 2 | 3\n")
    gone, new = complaint(pinned, offered).split("These are new")
    assert gone.splitlines()[1:] == ["  [a] flag --old"]
    assert new.splitlines()[1:] == ["  [a] flag --new", "  [a] versions = 3"]
