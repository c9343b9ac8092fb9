import subprocess
import sys

OLD_PROGRAM = """
import sys
import mxjax
mxjax.install_as_mxnet()
assert not {"mxnet", "numpy", "jax", "multiprocessing", "http"} & set(sys.modules)

import base64, fractions, inspect, io, logging, multiprocessing, pickle, random, threading, time, urllib
from collections import Iterable, Mapping
import numpy as np

assert isinstance({}, Mapping) and not isinstance(1, Iterable)
assert inspect.getargspec(lambda a, b=1, **c: 0) == (["a", "b"], None, "c", (1,))
assert (fractions.gcd(4, 6), base64.decodestring(b"YQ==")) == (2, b"a") and time.clock() > 0
assert threading.current_thread().isAlive()
assert (random.sample({3}, 1), random.randint(2.0, 2.0), random.randrange(1.0)) == ([3], 2, 0)
assert pickle.loads(pickle.dumps(random.randint)) is random.randint
assert multiprocessing.pool.Pool.__name__ == "Pool" and urllib.request.quote(" ") == "%20"
assert not hasattr(multiprocessing, "absent")

pixels = np.fromstring(bytes([1, 2, 3]), np.uint8, 2)
pixels += 1
assert pixels.tolist() == [2, 3] and np.fromstring("1 2", sep=" ").tolist() == [1, 2]
assert str([np.float32(1)]) == "[1.0]"
assert np.float is float and np.in1d([[1, 2]], [2]).tolist() == [False, True]
ragged = [np.ones(1), np.ones(2)]
np.save(saved := io.BytesIO(), ragged)
saved.seek(0)
for rows in (np.array(ragged), np.load(saved, allow_pickle=True)):
    assert rows.dtype == object and list(map(len, rows)) == [1, 2]
assert np.array([1], float, copy=False).tolist() == [1]

records = []
handler = logging.Handler()
handler.emit = records.append
logging.basicConfig(level=logging.DEBUG, handlers=[handler])
import mxnet as mx

with mxjax.execution("compiled"):
    loss = mx.nd.array([1, 2]).sum().asnumpy()
logging.getLogger("jax._src").warning("for stderr alone")
assert not records

assert (float(loss), int(loss), "%.1f %d" % (0.5 + loss / 2, loss)) == (3, 3, "2.0 3")
assert repr(loss) == "array([3.], dtype=float32)" and type(loss.mean()) is np.float32
assert type(pickle.loads(pickle.dumps(loss))) is type(mx.nd.ones(2).asnumpy()) is np.ndarray
assert [float(row) for row in mx.nd.array([[1], [2]]).asnumpy()] == [1, 2]
assert float(mx.nd.ones((1, 1)).tostype("csr").asnumpy()) == 1
history = np.zeros(2)
history[1] = loss
again = mx.nd.array(loss)
again[:] = loss * 2
assert history.tolist() == [0, 3] and (again + 1).asscalar() == 7
print("survived")
"""


def test_a_program_of_mxnets_time_survives():
    done = subprocess.run([sys.executable, "-c", OLD_PROGRAM], capture_output=True, text=True, timeout=120)
    assert done.stdout == "survived\n", done.stderr
    assert "for stderr alone" in done.stderr


def test_mxjax_under_its_own_name_changes_nothing():
    import collections

    import numpy as np

    import mxjax

    assert type(mxjax.nd.ones(1).asnumpy()) is np.ndarray
    assert not hasattr(collections, "Mapping") and not hasattr(np, "float")
