"""DGL's operators. The stated results are MXNet's, apart from the padding, which it leaves undefined."""

import jax
import numpy as np
import pytest

import mxjax as mx
from mxjax import nd, ops, sym

TESTED = [
    "_contrib_edge_id",
    "_contrib_dgl_adjacency",
    "_contrib_dgl_subgraph",
    "_contrib_dgl_graph_compact",
    "_contrib_dgl_csr_neighbor_uniform_sample",
    "_contrib_dgl_csr_neighbor_non_uniform_sample",
]
IDS = [[1, 0, 0, 2], [3, 0, 4, 0], [0, 5, 0, 0], [0, 6, 7, 0]]


def ints(*values):
    return nd.array(values, dtype="int64")


@pytest.fixture
def graph():
    return ints(*IDS).tostype("csr")


def parts(x):
    return (
        [y.asnumpy().tolist() for y in (x.data, x.indices, x.indptr)]
        if x.stype == "csr"
        else x.asnumpy().tolist()
    )


def test_edge_id_is_minus_one_without_an_edge(graph):
    found = nd.contrib.edge_id(graph, nd.array([0, 0, 1, 3]), nd.array([0, 1, 2, 3]))
    assert (parts(found), found.dtype) == ([1, -1, 4, -1], np.int64)


def test_subgraphs_come_before_their_mappings(graph):
    found = nd.contrib.dgl_subgraph(graph, ints(0, 1, 2), ints(1, 3), return_mapping=True)
    first, second = [[0, 0, 2, 1], [0, 1, 3, 4]], [[0], [0, 0, 1]]
    assert list(map(parts, found)) == [
        [[0, 1, 2, 3], *first],
        [[0], *second],
        [[1, 3, 4, 5], *first],
        [[6], *second],
    ]
    adjacency = nd.contrib.dgl_adjacency(found[0])
    assert (parts(adjacency), adjacency.dtype) == ([[1, 1, 1, 1], *first], np.float32)


def test_samples_hold_vertices_edges_and_hops(graph):
    found = nd.contrib.dgl_csr_neighbor_uniform_sample(
        graph, ints(2), ints(0, 0), num_hops=2, max_num_vertices=5
    )
    assert list(map(parts, found)) == [
        [0, 1, 2, -1, -1, 3],
        [0, 1, 2, 3, -1, 4],
        [[3, 4, 5], [0, 2, 1], [0, 0, 2, 3, 3, 3]],
        [[1, 2, 6, 7], [0, 3, 1, 2], [0, 2, 2, 2, 4, 4]],
        [2, 1, 0, -1, -1],
        [0, 2, 2, 1, -1],
    ]
    assert {x.dtype for x in found} == {np.int64}


def test_compacting_renumbers_a_sample(graph):
    vertices, edges, _ = nd.contrib.dgl_csr_neighbor_uniform_sample(graph, ints(3), max_num_vertices=6)
    found = nd.contrib.dgl_graph_compact(
        edges, vertices, graph_sizes=vertices[-1].asscalar(), return_mapping=True
    )
    assert list(map(parts, found)) == [[[0, 1], [0, 1], [0, 0, 0, 2]], [[6, 7], [0, 1], [0, 0, 0, 2]]]


def test_neighbors_are_drawn_in_proportion_to_their_probability():
    count = 400
    edges = ops.sparse.CSR(
        np.arange(3 * count), np.tile([0, 1, 2], count), np.arange(count + 1) * 3, (count,) * 2
    )
    chances = np.array([0.75, 0.25, *[0] * (count - 2)], "float32")
    options = {"num_neighbor": 1, "max_num_vertices": count + 1, "key": jax.random.key(0)}
    _, drawn, kept, _ = ops.dgl_csr_neighbor_non_uniform_sample(edges, chances, np.arange(count), **options)
    np.testing.assert_allclose(np.bincount(drawn.indices) / count, [0.75, 0.25], atol=0.07)
    assert kept[:3].tolist() == [0.75, 0.25, 0]
    _, drawn, _ = ops.dgl_csr_neighbor_uniform_sample(edges, np.arange(count), **options)
    np.testing.assert_allclose(np.bincount(drawn.indices) / count, [1 / 3] * 3, atol=0.07)


def test_an_executor_keeps_each_outputs_storage(graph):
    sample = sym.contrib.dgl_csr_neighbor_uniform_sample(sym.var("g"), sym.var("seeds"), max_num_vertices=4)
    network = sym.Group([sample[0] + 1, sym.contrib.dgl_adjacency(sample[1])])
    found = network.bind(mx.cpu(), {"g": graph, "seeds": ints(2)}).forward()
    assert list(map(parts, found)) == [[2, 3, 0, 0, 3], [[1], [1], [0, 0, 1, 1, 1]]]


@pytest.mark.parametrize(("vertices", "cause"), [((3, 1), "must be sorted"), ((1, 4), "from 0 to 3")])
def test_bad_vertices_are_named(graph, vertices, cause):
    with pytest.raises(mx.MXNetError, match=cause):
        nd.contrib.dgl_subgraph(graph, ints(*vertices), return_mapping=False)


def test_a_dense_graph_is_refused():
    with pytest.raises(mx.MXNetError, match="must be a csr array"):
        nd.contrib.dgl_adjacency(ints(*IDS))
