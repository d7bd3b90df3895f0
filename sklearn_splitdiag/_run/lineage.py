"""Follow a table back through the steps that made or chose its columns."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import islice, product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import hypergeom

from .events import RECENT, Call, Fit, Score, Splitting
from .tables import Rows, Table, hash_rows

# Rows on which two columns are compared, and how often they must change there to count.
_PROBES, _CHANGES = 500, 16
# A run puts many pairs of tables to the test, and none should match by chance.
_CHANCE = 1e-6


class Link(NamedTuple):
    """Where a table's rows, and some of its columns, lie in another table."""

    rows: np.ndarray
    columns: dict[int, int]
    # Whether no column that varies is left over.
    is_whole: bool = True
    # Whether the columns are equal, and not rescaled.
    is_exact: bool = True
    # Whether rows that repeat by nature could not have given the match.
    is_sure: bool = True


class Source(NamedTuple):
    """A call whose output holds some of a table's columns, or that chose them."""

    call: Call
    link: Link
    merit: str = ""

    def inputs(self, rows: Rows) -> Rows:
        is_aligned = self.call.method != "fit_resample"
        return self.call.X.take(self.link.rows[rows.positions] if is_aligned else None)


def match(rows: np.ndarray, among: np.ndarray) -> np.ndarray:
    """Find each hash among others, or give -1. Repeats count as a multiset."""
    rows, among = (
        h + pd.Series(h).groupby(h, sort=False).cumcount().to_numpy(np.uint64)
        for h in (rows, among)
    )
    order = np.argsort(among)
    at = order[np.searchsorted(among, rows, sorter=order) % len(among)]
    return np.where(among[at] == rows, at, -1)


def is_beyond_nature(found: int, n_rows: int, among: np.ndarray) -> bool:
    """Whether rows are found among others more often than those repeat themselves."""
    repeats = found + pd.Series(among).duplicated(keep=False).sum()
    return hypergeom.sf(found - 1, n_rows + len(among), repeats, n_rows) < _CHANCE


def _lead(merits: np.ndarray, used: list[int]) -> bool:
    return merits[used].min() > np.delete(merits, used).max()


def top(merits: np.ndarray, count: int) -> np.ndarray:
    return np.sort(np.argsort(-merits, kind="stable")[:count])


class Lineage:
    def __init__(self, events: list[Any]) -> None:
        self.calls = [e for e in events if isinstance(e, Call) and not e.splitting]
        self.fits = [e for e in events if isinstance(e, Fit)]
        self._sides = defaultdict(list)
        for made in (e for e in events if isinstance(e, Splitting)):
            for fold, side in product(made.folds, (0, 1)):
                self._sides[len(fold[side])].append((made, fold[side], side))
        self._links: dict[tuple[Table, Table], Link | None] = {}
        self._sources: dict[tuple[Table, int, float], list[Source]] = {}

    def sides_of(self, n_rows: int, time: int) -> list[tuple[Splitting, Any, int]]:
        """Give the sides of recent splits that have so many rows, latest first."""
        return [s for s in self._sides[n_rows] if s[0].time < time][::-1][:RECENT]

    def split_of(self, score: Score) -> tuple[Any, int]:
        """Find the split that gave a score's y, and on which side. -1 is neither."""
        y = score.folds[-1].y
        for made, rows, side in self.sides_of(len(y), score.time):
            links = filter(None, (self.link(y, table) for table in made.tables[::-1]))
            if not made.tables or any(np.array_equal(k.rows, rows) for k in links):
                return made, side
        return None, -1

    def link(self, rows: Rows, parent: Rows, least: float = np.inf) -> Link | None:
        """A link in doubt counts if the parent is large enough for both sides."""
        if (key := (rows.table, parent.table)) not in self._links:
            self._links[key] = self._link(*key, rows.time)
        link = self._links[key]
        return link if link and (link.is_sure or len(parent.table) >= least) else None

    def _link(self, child: Table, parent: Table, time: int) -> Link | None:
        """Propose where the rows lie, and let the columns confirm it."""
        if len(child) > len(parent):
            return None
        cuts = [*islice(self._cuts(len(child), len(parent), time), 2 * RECENT)]
        if not (child.index is None or parent.index is None) and parent.index.is_unique:
            rows = parent.index.get_indexer(child.index)
            cuts += [rows] if rows.min() >= 0 else []
        if child.width == parent.width and child.hashes[0] in parent.hashes:
            for rows in (*cuts[::-1], by_hash := match(child.hashes, parent.hashes)):
                if rows.min() >= 0 and (child.hashes == parent.hashes[rows]).all():
                    is_sure = _is_sure(rows, parent.hashes, rows is not by_hash)
                    every = {j: j for j in range(child.width)}
                    return Link(rows, every, is_sure=is_sure)
        links = [link for rows in cuts for link in _confirmed(child, parent, rows)]
        links = links or _by_values(child, parent)
        return max(links, key=lambda link: len(link.columns), default=None)

    def _cuts(self, n_child: int, n_parent: int, time: int) -> Iterator[np.ndarray]:
        """Give the first rows, the last rows, and the sides of recent splits."""
        yield np.arange(n_child)
        if n_child < n_parent:
            yield np.arange(n_parent - n_child, n_parent)
            for made, side, _ in self.sides_of(n_child, time):
                if n_child < made.n_rows <= n_parent:
                    outer = self._cuts(made.n_rows, n_parent, made.time)
                    yield from (rows[side] for rows in outer)

    def sources(self, rows: Rows, least: float) -> list[Source]:
        if (key := (rows.table, rows.time, least)) not in self._sources:
            self._sources[key] = [*self._explained(rows, least)]
        return self._sources[key]

    def _explained(self, rows: Rows, least: float) -> Iterator[Source]:
        """Explain each column once: by the latest step that made or chose it."""
        table, left = rows.table, set(range(rows.width))
        calls = [c for c in self.calls[::-1] if c.output.time < rows.time]
        calls = [c for c in calls if c.output.table.key != c.X.table.key]
        same = [call for call in calls if call.output.table.key == table.key][:1]
        if not same and (chosen := next(self._choices(rows, least), None)):
            yield chosen
            left -= chosen.link.columns.keys()
        for call in same or sorted(_recent(calls), key=lambda c: len(c.X) > len(table)):
            if not (left and (link := self.link(rows, call.output, least))):
                continue
            # What passed through a step unchanged does not show that it did, unless it
            # is just what a selector or a sampler kept.
            is_kept = len(link.columns) == call.output.width < call.X.width
            if not (is_kept and link.is_whole) and len(call.output) >= len(call.X):
                before = self.link(rows, call.X, least)
                if before and (before.is_exact or not link.is_exact):
                    new = link.columns.keys() - before.columns.keys()
                    link = link._replace(columns={j: link.columns[j] for j in new})
            if columns := {j: k for j, k in link.columns.items() if j in left}:
                yield Source(call, link._replace(columns=columns))
                left -= columns.keys()

    def _choices(self, rows: Rows, least: float) -> Iterator[Source]:
        """Find fits whose leading columns are just those of a table, smallest first."""
        fits = [f for f in self.fits[::-1] if f.X.time < rows.time and f.merits]
        fits = [fit for fit in fits if fit.X.width > rows.width]
        for fit in sorted(_recent(fits), key=lambda fit: len(fit.X)):
            # The fit may have had the columns scaled, and the model as they were.
            for X, name in product(self.versions(fit.X), fit.merits):
                is_alike = X.width == len(merits := fit.merits[name]) == fit.X.width
                link = len(X.table) == len(fit.X) and self.link(rows, X, least)
                if is_alike and link and _lead(merits, [*link.columns.values()]):
                    link = link._replace(is_exact=link.is_exact and X is fit.X)
                    call = Call(fit, "choose", fit.X, fit.X, fit.place)
                    yield Source(call, link, name)

    def upstream(self, rows: Rows, least: float, whole: bool = False) -> Iterator[Any]:
        """Give every step behind some rows, with the rows that went into it."""
        for source in self.sources(rows, least):
            if source.link.is_whole or not whole:
                yield source, (inputs := source.inputs(rows))
                yield from self.upstream(inputs, min(least, len(inputs.table)), whole)

    def versions(self, rows: Rows) -> list[Rows]:
        """Give rows as they are, and as they were before each step on all columns."""
        return [rows, *(inputs for _, inputs in self.upstream(rows, np.inf, True))]

    def sides(self, fold: Any) -> tuple[list[Any], list[Any]]:
        """Give both sides' X and y: of a table past the limit, only a sample."""
        (X, at), (X_test, at_test) = fold.train.sample(), fold.test.sample()
        y = np.asarray(fold.fit.y.take(fold.train.chosen).take(at).data)
        y_test = np.asarray(fold.y.take(at_test).data)
        # An array takes the names of a frame that it was scaled from.
        for earlier in self.versions(fold.test) if type(X) is np.ndarray else ():
            if earlier.table.names[1:] and (link := self.link(fold.test, earlier)):
                names: dict[int, Any] = {}
                for j, k in link.columns.items():
                    # A column and its logarithm rise and fall alike.
                    name = earlier.table.names[k]
                    names[j] = f"{name}_{j}" if name in names.values() else name
                X, X_test = (pd.DataFrame(x).rename(names, axis=1) for x in (X, X_test))
                break
        # The metric may have got y in other units than the fit.
        is_alike = np.isin(y_test, y).mean() > 0.5
        if {y.dtype.kind, y_test.dtype.kind} <= {*"fiu"}:
            is_alike = y.min() <= np.median(y_test) <= y.max()
        return [X, X_test], [y, y_test] * bool(is_alike)

    def locate(self, rows: Rows, among: Rows, least: float = np.inf) -> Any:
        """Give each row's place among others, or -1. None if no row is shown there."""
        if (link := self.link(rows, among, least)) and link.is_whole:
            places = np.full(len(among.table), -1)
            places[among.positions] = np.arange(len(among))
            found = places[link.rows[rows.positions]]
            return found if found.max() >= 0 else None
        count = rows.width == among.width and np.isin(rows.hashes, among.hashes).sum()
        is_shown = count and is_beyond_nature(count, len(rows), among.hashes)
        return match(rows.hashes, among.hashes) if is_shown else None

    def shared(self, rows: Rows, among: Rows) -> Any:
        """Locate rows among others, whatever steps each side has been through."""
        pairs = [*product(self.versions(rows), self.versions(among))]
        # Rows that differed before columns were dropped are different rows.
        widest = max((a.width for a, b in pairs if a.width == b.width), default=0)
        found = (self.locate(a, b) for a, b in pairs if a.width >= widest)
        return next((at for at in found if at is not None), None)


def _recent(events: list[Any]) -> Iterator[Any]:
    """Keep each line's last turns. A loop over named columns keeps them all."""
    turns: Counter[Any] = Counter()
    for event in events:
        table = event.X.table
        turns[key := (event.place, *table.names[:1])] += 1
        if turns[key] <= RECENT // 2:
            yield event


def _is_sure(rows: np.ndarray, hashes: np.ndarray, is_proposed: bool) -> bool:
    """Rows in a known order are sure, unless a slice meets columns that cycle."""
    is_known = is_proposed and (len(rows) == len(hashes) or (np.diff(rows) != 1).any())
    if is_proposed:
        hashes = np.convolve(hashes, hash_rows(np.eye(2 * _CHANGES)), "valid")
    return is_known or is_beyond_nature(len(rows), len(rows), hashes)


def _confirmed(child: Table, parent: Table, rows: np.ndarray) -> Iterator[Link]:
    """Pair the columns that are equal on these rows, or that rise and fall together."""
    theirs = rows if child.kept is None else rows[child.kept]
    if parent.kept is not None:
        theirs = pd.Index(parent.kept).get_indexer(theirs)
    probes = np.flatnonzero(theirs >= 0)
    if len(probes := probes[:: len(probes) // _PROBES + 1]) <= _CHANGES:
        return
    sides = child.numbers[probes], parent.numbers[theirs[probes]]
    turns = [np.nan_to_num(np.sign(np.diff(side, axis=0))) for side in sides]
    for is_exact, (a, b) in ((True, sides), (False, turns)):
        changes = np.diff(a.view(np.uint32), axis=0) != 0
        own, other = hash_rows(a.T), {h: k for k, h in enumerate(hash_rows(b.T))}
        varying = np.flatnonzero(changes.any(axis=0)).tolist()
        columns = {j: other[own[j]] for j in varying if own[j] in other}
        if changes[:, [*columns]].any(axis=1).sum() >= _CHANGES:
            is_whole = len(columns) >= (sides[0] != sides[0][0]).any(axis=0).sum()
            hashes = hash_rows(parent.numbers[:, [*columns.values()]])
            yield Link(rows, columns, is_whole, is_exact, _is_sure(rows, hashes, True))


def _by_values(child: Table, parent: Table) -> list[Link]:
    """Find rows that were picked by hand, through the columns with most values."""
    head, cells, pairs = child.numbers[:_CHANGES], parent.numbers, dict[int, int]()
    variety = (np.diff(np.sort(head, axis=0), axis=0) != 0).sum(axis=0)
    for j in top(variety, RECENT) if child.kept is parent.kept is None else ():
        near = np.flatnonzero((cells == head[0, j]).any(axis=0))[:RECENT]
        holders = [k for k in near if np.isin(head[:, j], cells[:, k]).all()]
        pairs |= {j: holders[0]} if len(holders) == 1 else {}
    if pairs:
        among = hash_rows(cells[:, [*pairs.values()]])
        rows = match(hash_rows(child.numbers[:, [*pairs]]), among)
        if rows.min() >= 0 and _is_sure(rows, among, False):
            return [*_confirmed(child, parent, rows)]
    return []
