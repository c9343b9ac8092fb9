"""DGL's operators on a graph that is held as a csr matrix, whose stored values are the edges' ids.

They run on the host, as their results' sizes depend on the values, and have no gradient.
"""

import collections
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from mxjax._core.arrays import Array, Shape, real_dtype
from mxjax._core.errors import require
from mxjax._core.formats.sparse import SparseRecord
from mxjax._core.operator.attributes import Key, Settings
from mxjax._core.operator.families import family
from mxjax._core.operator.rules import Slots, is_complete, like_first, usual_dtypes
from mxjax._core.sparse.arrays import CSR, whole_numbers

operator = family(amp="unchanged", host=lambda settings: True)


def _edges(graph: Any) -> SparseRecord:
    require(isinstance(graph, CSR), "the graph must be a csr array")
    return graph._record()


def _vertices(given: Any, count: int, name: str) -> np.ndarray:
    vertices = whole_numbers(given, name)
    require(vertices.ndim == 1, f"{name} must be a vector, not of shape {vertices.shape}")
    require(((vertices >= 0) & (vertices < count)).all(), f"{name} must be from 0 to {count - 1}")
    return vertices


def _out_edges(edges: SparseRecord, vertex: int) -> np.ndarray:
    """Where a vertex's edges are stored."""
    assert edges.indptr is not None
    return np.arange(edges.indptr[vertex], edges.indptr[vertex + 1])


def _joined(rows: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Rows end to end, and their `indptr`."""
    return np.concatenate([np.zeros(0, int), *rows]), np.cumsum([0, *map(len, rows)])


def _ids(values: Any) -> np.ndarray:
    return np.asarray(values, real_dtype("int64"))


def _edge_id_shapes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    inputs[1] = inputs[2] = outputs[0] = inputs[1] or inputs[2]


@operator(
    "_contrib_edge_id",
    shapes=_edge_id_shapes,
    dtypes=usual_dtypes(free=("u", "v")),
    storage=lambda stypes, settings: ["default"],
)
def edge_id(data: Array, u: Array, v: Array) -> Array:
    """Look up the ids of a graph's edges by their two ends.

    It runs on the host, so not under `jit`, and has no gradient.

    Args:
        data: A csr matrix, whose stored value at (i, j) is the id of the edge from vertex i to vertex j.
        u, v: Vectors of one length, with the vertex that each edge leaves and the one that it reaches.

    Returns:
        A dense vector of that length in the dtype of `data`, with -1 where there is no such edge.
    """
    edges = _edges(data)
    rows, columns = edges.shape
    wanted = _vertices(u, rows, "u").astype("int64") * columns + _vertices(v, columns, "v")
    stored = np.append(edges.positions()[0].astype("int64") * columns + edges.indices, rows * columns)
    at = stored.searchsorted(wanted)
    ids = np.append(edges.data, np.zeros(1, edges.data.dtype))[at]
    return jnp.asarray(np.where(stored[at] == wanted, ids, np.array(-1).astype(ids.dtype)))


@operator(
    "_contrib_dgl_adjacency",
    shapes=like_first,
    dtypes=usual_dtypes(output="float32"),
    storage=lambda stypes, settings: ["csr"],
)
def dgl_adjacency(data: Array) -> Any:
    """Make a graph's adjacency matrix.

    It runs on the host, so not under `jit`, and has no gradient.

    Args:
        data: A csr matrix of shape (n, n), whose stored values are the edges' ids.

    Returns:
        A csr matrix of the same shape with a float32 1 for each edge, even one whose id is 0.
    """
    edges = _edges(data)
    return CSR(np.ones(len(edges.data), "float32"), edges.indices, edges.indptr, edges.shape)


# Subgraphs


def _numbered(name: str, count: int) -> list[str]:
    return [f"{name}{i}" for i in range(count)]


def _subgraph_facts(count: Callable[[Settings], int]) -> dict[str, Any]:
    """For an operator that gives `count` graphs, and with `return_mapping` as many again."""

    def outputs(settings: Settings) -> int:
        return count(settings) * (1 + settings["return_mapping"])

    def dtypes(inputs: Slots, results: Slots, settings: Settings) -> None:
        for i in range(len(results)):
            results[i] = "int64"

    return {
        "count": "num_args",
        "outputs": outputs,
        "dtypes": dtypes,
        "storage": lambda stypes, settings: ["csr"] * outputs(settings),
    }


def _squares(sizes: Sequence[int | None], outputs: Slots) -> None:
    for i in range(len(outputs)):
        if (size := sizes[i % len(sizes)]) is not None:
            outputs[i] = (size, size)


def _induced(edges: SparseRecord, rows: np.ndarray, vertices: np.ndarray) -> tuple[CSR, CSR]:
    """The edges from `rows` to the sorted `vertices`, with new ids and with their old ones."""
    require((np.diff(vertices) > 0).all(), "the vertices must be sorted, and each listed once")
    at, indptr = _joined([_out_edges(edges, row) for row in rows])
    kept = np.isin(edges.indices[at], vertices)
    at, indptr = at[kept], np.append(0, kept.cumsum())[indptr]
    structure = vertices.searchsorted(edges.indices[at]), indptr, (len(vertices),) * 2
    return CSR(_ids(np.arange(len(at))), *structure), CSR(_ids(edges.data[at]), *structure)


def _graphs_then_mappings(pairs: Sequence[tuple[CSR, CSR]], return_mapping: bool) -> tuple[CSR, ...]:
    return tuple(pair[i] for i in range(1 + return_mapping) for pair in pairs)


def _subgraph_shapes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    _squares([shape[0] if shape else None for shape in inputs.values[1:]], outputs)


@operator(
    "_contrib_dgl_subgraph",
    inputs=lambda settings, count: ["graph", *_numbered("varray", settings["num_args"] - 1)],
    shapes=_subgraph_shapes,
    **_subgraph_facts(lambda settings: settings["num_args"] - 1),
)
def dgl_subgraph(graph: Array, *data: Array, num_args: int, return_mapping: bool) -> tuple[Any, ...]:
    """Take the subgraphs that lists of vertices induce: all edges with both ends in the list.

    It runs on the host, so not under `jit`, and has no gradient.

    Args:
        graph: A csr matrix of shape (n, n), whose stored values are the edges' ids.
        *data: For each subgraph, a sorted vector of distinct vertices.
        num_args: The number of inputs, the graph included.
        return_mapping: Whether to give the edges' old ids too.

    Returns:
        For each list of k vertices an int64 csr matrix of shape (k, k), with its edges numbered from 0. With
            `return_mapping` the same subgraphs follow, with the edges' old ids.
    """
    require(data, "needs at least one list of vertices")
    edges = _edges(graph)
    lists = [_vertices(x, edges.shape[0], "the vertices") for x in data]
    return _graphs_then_mappings([_induced(edges, x, x) for x in lists], return_mapping)


def _compact_shapes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    sizes = settings["graph_sizes"]
    require(0 < 2 * len(sizes) == len(inputs), "needs a list of vertices and a size for each graph")
    _squares(sizes, outputs)


@operator(
    "_contrib_dgl_graph_compact",
    inputs=lambda settings, count: [
        name for kind in ("graph", "varray") for name in _numbered(kind, settings["num_args"] // 2)
    ],
    shapes=_compact_shapes,
    **_subgraph_facts(lambda settings: settings["num_args"] // 2),
)
def dgl_graph_compact(
    *graph_data: Array, num_args: int, return_mapping: bool, graph_sizes: Shape
) -> tuple[Any, ...]:
    """Drop the empty rows and columns of the graphs that a neighbor sampler gives.

    It runs on the host, so not under `jit`, and has no gradient.

    Args:
        *graph_data: The sampled csr graphs, and then each one's vertices, as the sampler gave them.
        num_args: The number of inputs: twice the number of graphs.
        return_mapping: Whether to give the edges' old ids too.
        graph_sizes: Each graph's number of vertices, k, which is the last element of its list.

    Returns:
        For each graph an int64 csr matrix of shape (k, k), with its edges numbered from 0. With
            `return_mapping` the same graphs follow, with the edges' old ids.
    """
    pairs = []
    for graph, padded, size in zip(graph_data, graph_data[len(graph_sizes) :], graph_sizes):
        edges, listed = _edges(graph), np.asarray(padded)
        require(
            size == listed[-1] <= edges.shape[0], f"a graph of {listed[-1]} vertices cannot have size {size}"
        )
        vertices = _vertices(listed[:size], edges.shape[1], "the vertices")
        require(np.isin(edges.indices, vertices).all(), "an edge leads out of the sampled vertices")
        pairs.append(_induced(edges, np.arange(size), vertices))
    return _graphs_then_mappings(pairs, return_mapping)


# Sampling


def _sampler_facts(leading: Sequence[str], parts: Sequence[str]) -> dict[str, Any]:
    """For a sampler that takes `leading` and then arrays of seeds, and gives `parts` for each of those."""

    def kinds(settings: Settings) -> list[str]:
        return [part for part in parts for _ in range(settings["num_args"] - len(leading))]

    def shapes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
        most, graph = settings["max_num_vertices"], inputs[0]
        known = {"vertices": (most + 1,), "graph": (most, graph[1]) if graph and is_complete(graph) else None}
        for i, kind in enumerate(kinds(settings)):
            outputs[i] = known.get(kind, (most,))

    def dtypes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
        for i, kind in enumerate(kinds(settings)):
            outputs[i] = "float32" if kind == "probability" else "int64"

    return {
        "count": "num_args",
        "inputs": lambda settings, count: [
            *leading,
            *_numbered("seed_arrays", settings["num_args"] - len(leading)),
        ],
        "outputs": lambda settings: len(kinds(settings)),
        "shapes": shapes,
        "dtypes": dtypes,
        "storage": lambda stypes, settings: ["csr" if x == "graph" else "default" for x in kinds(settings)],
    }


def _search(
    edges: SparseRecord, seeds: np.ndarray, choose: Callable[[np.ndarray], np.ndarray], hops: int, most: int
) -> tuple[dict[int, int], dict[int, np.ndarray]]:
    """Breadth first: the hop that reaches each vertex, and the chosen edges of those that are expanded."""
    layers, chosen = dict.fromkeys(seeds.tolist(), 0), {}
    require(len(layers) <= most, f"max_num_vertices is {most}, but there are {len(layers)} seeds")
    waiting = collections.deque(layers)
    while waiting and len(layers) < most and layers[waiting[0]] < hops:
        vertex = waiting.popleft()
        chosen[vertex] = choose(_out_edges(edges, vertex))
        for neighbor in edges.indices[chosen[vertex]].tolist():
            if neighbor not in layers and len(layers) < most:
                layers[neighbor] = layers[vertex] + 1
                waiting.append(neighbor)
    return layers, chosen


def _sample(
    graph: Any, probability: Any, seed_arrays: Sequence[Any], hops: int, neighbors: int, most: int, key: Key
) -> tuple[Any, ...]:
    edges = _edges(graph)
    count = edges.shape[0]
    require(edges.shape == (count, count), f"the graph must be square, not of shape {edges.shape}")
    require(seed_arrays, "needs at least one array of seeds")
    require(min(hops, neighbors) >= 0, "num_hops and num_neighbor must not be negative")
    weights = None if probability is None else np.asarray(probability, "float32")
    require(
        weights is None or (weights.shape == (count,) and (weights >= 0).all()),
        f"probability must hold {count} numbers, none of them negative",
    )
    generator = np.random.default_rng(np.asarray(jax.random.key_data(key)))

    def choose(at: np.ndarray) -> np.ndarray:
        if len(at) <= neighbors:
            return at
        # The first arrivals of exponential clocks are a weighted sample without replacement.
        rates = generator.exponential(size=len(at)) ** -1 * (
            1 if weights is None else weights[edges.indices[at]]
        )
        return np.sort(at[np.argsort(-rates)[:neighbors]])

    def padded(values: Any, filler: int) -> np.ndarray:
        return np.pad(values, (0, most - len(values)), constant_values=filler)

    samples = []
    for seeds in seed_arrays:
        layers, chosen = _search(edges, _vertices(seeds, count, "the seeds"), choose, hops, most)
        vertices = _ids(sorted(layers))
        at, indptr = _joined([chosen.get(vertex, np.zeros(0, int)) for vertex in vertices.tolist()])
        indptr = np.pad(indptr, (0, most - len(vertices)), "edge")
        samples.append(
            (
                jnp.asarray(_ids([*padded(vertices, -1), len(vertices)])),
                CSR(_ids(edges.data[at]), edges.indices[at], indptr, (most, count)),
                *([] if weights is None else [jnp.asarray(padded(weights[vertices], 0))]),
                jnp.asarray(padded(_ids([layers[vertex] for vertex in vertices.tolist()]), -1)),
            )
        )
    return tuple(part for parts in zip(*samples) for part in parts)


@operator(
    "_contrib_dgl_csr_neighbor_uniform_sample",
    **_sampler_facts(["csr_matrix"], ["vertices", "graph", "layers"]),
)
def dgl_csr_neighbor_uniform_sample(
    csr_matrix: Array,
    *seed_arrays: Array,
    num_args: int,
    num_hops: int = 1,
    num_neighbor: int = 2,
    max_num_vertices: int = 100,
    key: Key,
) -> tuple[Any, ...]:
    """Sample the neighborhood of some vertices, breadth first, with all edges equally likely.

    It runs on the host, so not under `jit`, and has no gradient.

    Args:
        csr_matrix: A csr matrix of shape (n, n), whose stored values are the edges' ids.
        *seed_arrays: For each sample, a vector of the vertices to start from.
        num_args: The number of inputs, all counted.
        num_hops: How many edges away from the seeds to go.
        num_neighbor: The most edges to follow from each vertex, drawn without replacement.
        max_num_vertices: The most vertices in a sample, m. The search ends as soon as it has so many.
        key: The JAX random key to draw with.

    Returns:
        Three groups of int64 arrays, each with one for every sample. First the sorted vertices, padded with
            -1 and followed by their number: (m + 1,). Then the edges, as a csr matrix with a row for each of
            those vertices: (m, n). Then the hop that reached each vertex, padded with -1: (m,).
    """
    return _sample(csr_matrix, None, seed_arrays, num_hops, num_neighbor, max_num_vertices, key)


@operator(
    "_contrib_dgl_csr_neighbor_non_uniform_sample",
    **_sampler_facts(["csr_matrix", "probability"], ["vertices", "graph", "probability", "layers"]),
)
def dgl_csr_neighbor_non_uniform_sample(
    csr_matrix: Array,
    probability: Array,
    *seed_arrays: Array,
    num_args: int,
    num_hops: int = 1,
    num_neighbor: int = 2,
    max_num_vertices: int = 100,
    key: Key,
) -> tuple[Any, ...]:
    """Sample the neighborhood of some vertices, breadth first, with some neighbors more likely than others.

    It runs on the host, so not under `jit`, and has no gradient.

    Args:
        csr_matrix: A csr matrix of shape (n, n), whose stored values are the edges' ids.
        probability: A vector of n numbers, none negative. A neighbor is drawn in proportion to its own.
        *seed_arrays: For each sample, a vector of the vertices to start from.
        num_args: The number of inputs, all counted.
        num_hops: How many edges away from the seeds to go.
        num_neighbor: The most edges to follow from each vertex, drawn without replacement.
        max_num_vertices: The most vertices in a sample, m. The search ends as soon as it has so many.
        key: The JAX random key to draw with.

    Returns:
        Four groups of arrays, each with one for every sample: the vertices (m + 1,) and the edges (m, n) as
            from `dgl_csr_neighbor_uniform_sample`, the vertices' float32 probabilities (m,), and the hop that
            reached each vertex (m,).
    """
    return _sample(csr_matrix, probability, seed_arrays, num_hops, num_neighbor, max_num_vertices, key)
