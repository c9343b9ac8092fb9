"""Key-value stores."""

from functools import partial

from tests.compat.scenario import numbers


def pulled(mx, store, key):
    out = [mx.nd.zeros((3, 2), mx.cpu(i)) for i in range(2)]
    store.pull(key, out)
    return out


def sums(mx, kind):
    store = mx.kv.create(kind)
    values = [mx.nd.array(numbers(3, 2, seed=i), mx.cpu(i)) for i in range(2)]
    store.init([3, 5], values)
    seen = [store.type, store.rank, store.num_workers, pulled(mx, store, 5)]
    store.push([3, 5, 3], [values, values[0], values[1]])
    seen += [pulled(mx, store, 3), pulled(mx, store, 5)]

    def add(key, pushed, stored):
        stored += key * pushed

    store._set_updater(add)
    store.pushpull(5, values)
    store.broadcast(7, mx.nd.ones((3, 2)), out := [mx.nd.zeros((3, 2))])
    return seen, values, out


def compression(mx):
    store = mx.kv.create("device")
    store.set_gradient_compression({"type": "2bit", "threshold": 0.7})
    store.init("w", mx.nd.zeros((3, 2)))
    seen = []
    for step in range(3):
        store.push("w", [mx.nd.array(numbers(3, 2, seed=step + i), mx.cpu(i)) for i in range(2)])
        seen.append(pulled(mx, store, "w")[0])
    return seen


def sparse_rows(mx):
    store = mx.kv.create("local")
    store.init("w", mx.nd.array(numbers(3, 2)).tostype("row_sparse"))
    store.set_optimizer(mx.optimizer.SGD(learning_rate=0.1, momentum=0.5, wd=1))
    grads = [mx.nd.sparse.row_sparse_array((numbers(1, 2, seed=i), [i]), (3, 2), mx.cpu(i)) for i in range(2)]
    store.push("w", grads)
    out = [mx.nd.sparse.zeros("row_sparse", (3, 2), mx.cpu(i)) for i in range(2)]
    store.row_sparse_pull("w", out, row_ids=[mx.nd.array([2, 0, 2]), mx.nd.array([[1]])])
    return out, [x.indices for x in out], pulled(mx, store, "w")


SCENARIOS = {f"{kind}_sums": partial(sums, kind=kind) for kind in ("local", "device")} | {
    "compression": compression,
    "sparse_rows": sparse_rows,
}
