from concurrent.futures import ThreadPoolExecutor

import mxjax as mx


def test_a_prefix_goes_on_operators_and_their_new_variables_only():
    with mx.name.Prefix("net_"):
        net = mx.sym.FullyConnected(mx.sym.var("x"), num_hidden=2, no_bias=True)
        named = mx.sym.relu(net, name="out")
    assert (named.name, named.list_arguments()) == ("net_out", ["x", "net_fullyconnected0_weight"])
    assert mx.sym.relu(net, name="out").name == "out"


def test_each_thread_has_its_own_manager():
    with mx.name.Prefix("main_") as scope, ThreadPoolExecutor() as pool:
        assert pool.submit(lambda: mx.sym.relu().name).result() == "relu0"
        assert mx.name.NameManager.current is scope
