import logging

import jax
import numpy as np
import pytest

import mxjax as mx
from mxjax.gluon.data.vision import transforms
from tests.pictures import pictures


def picture(position=0):
    return mx.nd.array(pictures()[position], dtype="uint8")


@pytest.mark.parametrize(
    "transform",
    [
        transforms.Compose([transforms.ToTensor(), transforms.Normalize((0.1, 0.2, 0.3), 2)]),
        transforms.Resize(7, keep_ratio=True),
        transforms.CropResize(1, 2, 5, 4, (3, 2)),
        transforms.Cast("int32"),
    ],
)
def test_one_image_on_the_host_equals_the_operators(transform):
    alone, batch = transform(picture()), transform(mx.nd.array(pictures()[0][None], dtype="uint8"))
    assert alone.dtype == batch.dtype
    np.testing.assert_allclose(alone.asnumpy(), batch.asnumpy()[0], atol=1e-7)


RANDOM = [
    transforms.RandomFlipLeftRight(),
    transforms.RandomFlipTopBottom(),
    transforms.RandomBrightness(0.5),
    transforms.RandomContrast(0.5),
    transforms.RandomSaturation(0.5),
    transforms.RandomHue(0.3),
    transforms.RandomColorJitter(0.2, 0.2, 0.2, 0.2),
    transforms.RandomLighting(0.5),
]


@pytest.mark.parametrize("transform", RANDOM, ids=lambda x: type(x).__name__)
def test_a_random_transform_follows_the_seed_and_takes_symbols(transform):
    def draws():
        mx.random.seed(3)
        return [transform(picture()).asnumpy().tobytes() for _ in range(8)]

    assert draws() == draws()
    assert len(set(draws())) > 1
    assert transform(mx.sym.var("x")).infer_shape(x=(4, 5, 3))[1] == [(4, 5, 3)]


def test_images_of_varying_size_compile_nothing(caplog):
    resizing = [transforms.Resize(9, True), transforms.RandomResizedCrop(8), transforms.CenterCrop(6)]
    last = [transforms.ToTensor(), transforms.RandomRotation((-9, 9)), transforms.Normalize(0.5, 0.2)]
    images = mx.gluon.data.SimpleDataset([picture(i) for i in range(5)])
    with jax.log_compiles(), caplog.at_level(logging.WARNING):
        (batch,) = mx.gluon.data.DataLoader(images.transform(transforms.Compose(RANDOM + resizing + last)), 5)
    assert (batch.shape, caplog.messages) == ((5, 3, 6, 6), [])


def test_a_gradient_flows_through_normalize():
    x = mx.nd.ones((1, 1, 2))
    x.attach_grad()
    with mx.autograd.record():
        y = transforms.Normalize(0, 4)(x)
    y.backward()
    assert x.grad.asnumpy().tolist() == [[[0.25, 0.25]]]


def test_a_crop_outside_the_image_raises():
    with pytest.raises(mx.MXNetError, match="must lie in the image"):
        transforms.CropResize(10, 0, 8, 4)(picture())
