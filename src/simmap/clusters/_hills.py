"""Find the parts of a directed graph that cannot be left, asking about few of its links."""

from collections.abc import Callable, Sequence


def two_hills(
    neighbours: Sequence[Sequence[int]], sizes: Sequence[int], is_open: Callable[[int, int], bool]
) -> list[set[int]]:
    """Two disjoint sets of nodes that no open link leaves, or an empty list.

    Each group of nodes looks for one way out. Groups that lead round to each other merge, and
    one that finds no way out is a hill.

    >>> two_hills([[1], [0, 2], [1]], [1, 1, 1], lambda start, end: start == 1)
    [{2}, {0}]
    """
    group = list(range(len(sizes)))
    members = {node: {node} for node in group}
    untried = {node: [(node, end) for end in reversed(neighbours[node])] for node in group}
    leads_to: dict[int, int] = {}
    searching = sorted(group, key=lambda node: -sizes[node])
    hills: list[set[int]] = []
    while len(hills) < 2 <= len(hills) + len(searching):
        current = searching[-1]
        if not untried[current]:
            hills.append(members[searching.pop()])
            continue
        start, end = untried[current].pop()
        if group[end] == current or not is_open(start, end):
            continue
        path = [group[end]]
        while path[-1] in leads_to:
            path.append(group[leads_to[path[-1]]])
        if path.pop() != current:
            leads_to[searching.pop()] = end
            continue
        for other in path:
            for node in members[other]:
                group[node] = current
            members[current] |= members.pop(other)
            untried[current] += untried.pop(other)
        # A merged group is likelier to be the summit, whose links need never be tried.
        searching.insert(0, searching.pop())
    return hills if len(hills) == 2 else []
