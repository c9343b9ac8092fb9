"""SVRG, the first autograd, embeddings, the executor manager and the estimator's log."""

import collections
import importlib
import io
import re
from functools import partial
from pathlib import Path

from tests.compat.scenario import named_array, numbers


def part(mx, path):
    return importlib.import_module(f"{mx.__name__}.{path}")


def regression(mx):
    """A symbol, its batches, of which the last is padded, and its parameters."""
    dense = mx.sym.FullyConnected(mx.sym.var("data"), num_hidden=1, name="fc")
    batches = mx.io.NDArrayIter(numbers(10, 3), numbers(10, 1, seed=1), 4)
    params = {"fc_weight": named_array(mx, "w", (1, 3)), "fc_bias": named_array(mx, "b", (1,))}
    return mx.sym.LinearRegressionOutput(dense, name="softmax"), batches, params


def svrg(mx):
    symbol, batches, params = regression(mx)
    module = part(mx, "contrib.svrg_optimization.svrg_module").SVRGModule(symbol, update_freq=2)
    options = {"learning_rate": 0.1, "momentum": 0.5}
    module.fit(batches, eval_metric="mse", arg_params=params, optimizer_params=options, num_epoch=2)
    return module.get_params()[0]


def first_autograd(mx):
    autograd, x, y = part(mx, "contrib.autograd"), mx.nd.array([1, 2]), mx.nd.array([3, 5])
    with autograd.train_section():
        modes = [mx.autograd.is_recording(), mx.autograd.is_training()]
        with autograd.test_section():
            modes += [mx.autograd.is_recording(), mx.autograd.is_training()]
    modes += [autograd.set_is_training(True), mx.autograd.is_training(), autograd.set_is_training(False)]
    return modes, autograd.grad_and_loss(lambda a, b: a * b)(x, y), autograd.grad(lambda a, b: a / b, 1)(x, y)


def executor_manager(mx, contexts):
    symbol, batches, params = regression(mx)
    manager = mx.executor_manager.DataParallelExecutorManager(
        symbol, [mx.cpu(i) for i in range(contexts)], batches, symbol.list_arguments(), list(params), []
    )
    manager.set_params(params, {})
    manager.load_data_batch(batch := batches.next())
    manager.forward(is_train=True)
    manager.backward()
    manager.update_metric(error := mx.metric.MSE(), batch.label)
    manager.param_arrays[1][0][:] = 7
    manager.copy_to(params, {})
    return manager.grad_arrays, error.get()[1], params


def embeddings(mx):
    text = mx.contrib.text

    def from_file(lines, vocabulary=None):
        Path("vectors").write_text(lines)
        return text.embedding.CustomEmbedding("vectors", init_unknown_vec=mx.nd.ones, vocabulary=vocabulary)

    vocabulary = text.vocab.Vocabulary(collections.Counter("bbz"), reserved_tokens=["<pad>"])
    first, second = from_file("3 2\na 1 2 \nb 3 4\na 5 6\nC 7 8\n"), from_file("b 1 2\n<unk> 9 9\n")
    first.update_token_vectors(["<unk>", "b"], mx.nd.array([[0, -1], [-2, -3]]))
    made = [first, second, from_file("z 1 2\n", vocabulary)]
    made.append(text.embedding.CompositeEmbedding(vocabulary, [first, second]))
    published = text.embedding.get_pretrained_file_names()
    return (
        [(x.idx_to_token, x.idx_to_vec, x.vec_len, x.reserved_tokens) for x in made],
        [first.get_vecs_by_tokens(["A", "c"], True), first.get_vecs_by_tokens("C")],
        [published["glove"], len(published["fasttext"])],
    )


def estimator_log(mx):
    gluon, estimator = mx.gluon, part(mx, "gluon.contrib.estimator")
    net = gluon.nn.Dense(2, in_units=2)
    net.initialize(mx.init.One())
    trainer = gluon.Trainer(net.collect_params(), "sgd")
    fitter = estimator.Estimator(net, gluon.loss.SoftmaxCELoss(prefix="loss_"), trainer=trainer)
    fitter.logger.handlers[0].stream = log = io.StringIO()
    loader = gluon.data.DataLoader(gluon.data.ArrayDataset(mx.nd.ones((6, 2)), mx.nd.zeros(6)), 2)
    handlers = [
        estimator.LoggingHandler(2, fitter.train_metrics),
        estimator.EarlyStoppingHandler(fitter.train_metrics[0]),
    ]
    fitter.fit(loader, loader, epochs=3, event_handlers=handlers)
    return re.sub(r"\d(\.\d{3})?s\b", "Ts", log.getvalue()).splitlines()


def small_modules(mx):
    schedule = part(mx, "misc").FactorScheduler(2, 0.5)
    shapes = mx.symbol_doc.SymbolDoc.get_output_shape(mx.sym.var("x") + 1, x=(2,))
    line = mx.test_utils.locationError(numbers(2), numbers(2, seed=1), 1, "ab", True)
    return list(map(schedule, range(5))), shapes, mx.libinfo.__version__, line


SCENARIOS = {
    "svrg": svrg,
    "first_autograd": first_autograd,
    "executor_manager_1": partial(executor_manager, contexts=1),
    "executor_manager_2": partial(executor_manager, contexts=2),
    "embeddings": embeddings,
    "estimator_log": estimator_log,
    "small_modules": small_modules,
}
