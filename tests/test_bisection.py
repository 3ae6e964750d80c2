import asyncio
import math

from hypothesis import given
from hypothesis import strategies as st

from deice.bisection import Mark, find_edge, minimal_subset

BAD, GOOD, DIFFERENT, UNTESTABLE = Mark


def search(marks, **options):
    asked = []

    async def probe(index):
        asked.append(index)
        return marks[index]

    return asyncio.run(find_edge(range(len(marks)), probe, **options)), asked


@given(st.lists(st.sampled_from(Mark), max_size=40), st.booleans())
def test_an_edge_is_made_of_probed_points_with_nothing_clear_between(rest, outward):
    marks = [BAD, *rest]
    edge, asked = search(marks, outward=outward)
    assert len(asked) == len(set(asked)) and 0 not in asked
    assert marks[edge.bad] is BAD and edge.bad in [0, *asked]
    assert edge.good is None or (marks[edge.good] is GOOD and edge.good in asked)
    assert list(edge.between) == list(range(edge.bad + 1, edge.good or len(marks)))
    assert all(marks[index] in (DIFFERENT, UNTESTABLE) for index in edge.between)


@given(st.integers(1, 300), st.integers(1, 3000), st.booleans())
def test_a_clean_edge_takes_a_logarithmic_number_of_probes(bad, good, outward):
    edge, asked = search([BAD] * bad + [GOOD] * good, outward=outward)
    assert (edge.bad, edge.good) == (bad - 1, bad)
    assert len(asked) <= 2 + (2 * math.log2(bad) if outward else math.log2(bad + good))


def test_searching_outward_finds_the_near_edge_of_a_bug_that_comes_back():
    edge, _ = search([BAD] * 3 + [GOOD] * 4 + [BAD] * 20, outward=True)
    assert (edge.bad, edge.good) == (2, 3)


def test_patience_limits_the_probes_among_untestable_points():
    edge, asked = search([BAD] * 3 + [UNTESTABLE] * 100, outward=True, patience=2)
    assert (edge.bad, edge.good) == (2, None) and len(asked) <= 12


def shrink(size, holds):
    asked = []

    async def ask(some):
        asked.append(tuple(some))
        return holds(frozenset(some))

    return asyncio.run(minimal_subset(range(size), ask)), asked


@given(st.sets(st.integers(0, 199), max_size=4))
def test_the_needed_items_are_found_in_few_tests(needed):
    kept, asked = shrink(200, needed.issubset)
    assert kept == sorted(needed)
    assert len(asked) <= 1 + 17 * len(needed)


@given(st.sets(st.frozensets(st.integers(0, 4))))
def test_no_one_item_can_be_dropped_whatever_the_predicate(accepted):
    accepted = accepted | {frozenset(range(5))}
    kept, asked = shrink(5, accepted.__contains__)
    assert frozenset(kept) in accepted and len(asked) == len(set(asked))
    assert not any(frozenset(kept) - {item} in accepted for item in kept)
