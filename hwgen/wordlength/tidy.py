"""Removes what no output needs, what is computed twice, and the copies that translation put in for safety."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from itertools import accumulate

from hwgen.wordlength.program import CONTROLS, Statement, Variable, View, partners


def renamed(s: Statement, numbers: Mapping[int, int]) -> Statement:
    def new(variable: int) -> int:
        return numbers.get(variable, variable)

    views = (
        v._replace(variable=new(v.variable), terms=tuple((new(k), factor) for k, factor in v.terms)) for v in s.views
    )
    extents = (e._replace(variable=new(e.variable)) if e.variable >= 0 else e for e in s.extents)
    return s._replace(views=tuple(views), extents=tuple(extents))


def _without_dead(variables: list[Variable], statements: list[Statement]) -> list[Statement]:
    """A branch or a loop lives if anything in it does."""
    links, writers, around, opened = (
        partners(statements),
        defaultdict[int, list[int]](list),
        list[list[int]](),
        list[int](),
    )
    for k, s in enumerate(statements):
        opened = [*opened, k] if s.op in ("if", "loop") else opened
        around.append(opened)
        opened = opened[:-1] if s.op in ("end", "repeat") else opened
        writers[-1 if s.target is None else s.target].append(k)
    live, waiting = (
        set[int](),
        [k for v, own in enumerate(variables) if own.role in ("output", "state") for k in writers[v]],
    )
    while waiting:
        if (k := waiting.pop()) not in live:
            live.add(k)
            waiting += [
                *around[k][-2:],
                *([links[k]] if k in links else []),
                *(w for v in statements[k].reads for w in writers.pop(v, ())),
            ]
    return [s for k, s in enumerate(statements) if k in live]


def _is_whole(view: View, s: Statement, variable: Variable) -> bool:
    """Whether the statement goes through all of the variable, in order."""
    sizes = [size for size in variable.shape if size > 1]
    strides = list(accumulate(sizes[:0:-1], int.__mul__, initial=1))[::-1][: len(sizes)]
    return [e.most for e in s.extents] == sizes and view == View(view.variable, 0, tuple(strides))


def _coalesce(variables: list[Variable], statements: list[Statement], pinned: Collection[str]) -> list[Statement]:
    """A copy goes if what it copies can be computed in its target, because the two are never needed at once."""
    touches, depths = (
        defaultdict[int, set[int]](set),
        list(accumulate({"if": 1, "loop": 1, "end": -1, "repeat": -1}.get(s.op, 0) for s in statements)),
    )
    for k, s in enumerate(statements):
        for variable in (*s.reads, *(view.variable for view in s.views)):
            touches[variable].add(k)
    gone = set[int]()
    for k in range(len(statements)):
        s = statements[k]
        if s.op != "copy" or (source := variables[old := s.views[1].variable]).role != "work":
            continue
        target, first, new = variables[s.views[0].variable], min(touches[old]), s.views[0].variable
        made, between = statements[first], range(first, k)
        if (
            max(touches[old]) > k
            or old == new
            or not _is_whole(s.views[1], s, source)
            or (target.role == "output" and target.name in pinned)
        ):
            continue
        same_block = all(
            depths[j] > depths[k] or (depths[j] == depths[k] and statements[j].op not in ("else", "while"))
            for j in between
        )
        harmless = made.extents == s.extents and all(
            view == s.views[0] for view in made.operands if view.variable == new
        )
        if (
            not same_block
            or made.op in CONTROLS
            or any(first < j < k for j in touches[new])
            or (first in touches[new] and not harmless)
        ):
            continue
        if target.shape == source.shape and s.views[0][1:] == s.views[1][1:] and all(e.variable < 0 for e in s.extents):
            for j in touches[old]:
                statements[j] = renamed(statements[j], {old: new})
            if (source.name.isidentifier() and not target.name.isidentifier()) or target.role == "output":
                variables[new] = target._replace(
                    file=source.file, line=source.line, name=target.name if target.role == "output" else source.name
                )
        elif (
            touches[old] == {first, k}
            and made.views[0] == s.views[1]
            and made.extents == s.extents
            and not any(first <= j < k and statements[j].target == v for v in s.steering for j in touches[v])
        ):
            statements[first] = made._replace(views=(s.views[0], *made.operands))
            for variable in s.steering:
                touches[variable].add(first)
        else:
            continue
        touches[new] = (touches[new] | touches.pop(old)) - {k}
        gone.add(k)
        statements[k] = Statement("gone", (View(new),))
    return [s for k, s in enumerate(statements) if k not in gone]


def _without_repeats(variables: list[Variable], statements: list[Statement]) -> list[Statement]:
    """Within a run of statements that has no branch, and among variables that only one statement writes."""
    writers, read = Counter(s.target for s in statements), set[int]()
    known, users = dict[Statement, int](), defaultdict[int, list[Statement]](list)
    same, kept = dict[int, int](), list[Statement]()
    for original in statements:
        s = renamed(original, same)
        read.update(s.reads)
        if (target := s.target) is None:
            known.clear()
        else:
            for stale in users.pop(target, ()):
                known.pop(stale, None)
            if writers[target] == 1 and target not in read and variables[target].role == "work" and s.op != "copy":
                # The result's size stands in for its variable.
                key = s._replace(views=(s.views[0]._replace(variable=variables[target].size), *s.operands))
                if known.setdefault(key, target) != target:
                    same[target] = known[key]
                    continue
                for variable in s.reads:
                    users[variable].append(key)
        kept.append(s)
    return kept


def tidy(
    variables: list[Variable], statements: list[Statement], pinned: Collection[str]
) -> tuple[list[Variable], list[Statement]]:
    statements = _coalesce(variables, _without_dead(variables, statements), pinned)
    statements = _without_repeats(variables, statements)
    used = {k for s in statements for k in (*s.reads, *(view.variable for view in s.views))}
    kept = [k for k, variable in enumerate(variables) if k in used or variable.role not in ("work", "constant")]
    numbers = {old: new for new, old in enumerate(kept)}
    return [variables[k] for k in kept], [renamed(s, numbers) for s in statements]
