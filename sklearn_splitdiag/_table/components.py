"""Connected components: the sets of rows that a chain of links joins."""

from collections.abc import Iterable

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components


def components(n_rows: int, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Number the components that the links `first[i]`-`second[i]` make.

    Components are numbered from 0, in the order of their first rows.
    """
    differ = first != second
    links = np.ones(np.count_nonzero(differ), bool), (first[differ], second[differ])
    graph = sparse.csr_array(links, shape=(n_rows, n_rows))
    return connected_components(graph, directed=False)[1].astype(np.intp)


def components_of_codes(n_rows: int, groupings: Iterable[np.ndarray]) -> np.ndarray:
    """Number the components of rows that share a code in any grouping.

    A code of -1 links its row to no other.
    """
    links = [np.empty((2, 0), dtype=np.intp)]
    for codes in groupings:
        rows = np.flatnonzero(codes >= 0)
        # One row of each code stands for them all.
        example = np.empty(codes.max(initial=-1) + 1, dtype=np.intp)
        example[codes[rows]] = rows
        links.append(np.stack([rows, example[codes[rows]]]))
    return components(n_rows, *np.concatenate(links, axis=1))
