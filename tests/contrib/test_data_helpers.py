import pytest

from mxjax import contrib, gluon, nd


def test_a_short_batch_of_a_loader_is_padded():
    loader = gluon.data.DataLoader(gluon.data.ArrayDataset(nd.ones((3, 2)), nd.array([1, 2, 3])), 2)
    batches = contrib.io.DataLoaderIter(loader)
    assert [(x.label[0].asnumpy().tolist(), x.pad) for x in batches] == [([1, 2], 0), ([3, 0], 1)]
    assert batches.provide_data == [("data", (2, 2))]


def test_a_vocabulary_numbers_special_tokens_and_then_the_commonest():
    counts = contrib.text.utils.count_tokens_from_str(" c C a\nb b <pad> d", to_lower=True)
    vocabulary = contrib.text.vocab.Vocabulary(counts, 3, reserved_tokens=["<pad>"])
    assert vocabulary.idx_to_token == ["<unk>", "<pad>", "b", "c", "a"]
    assert (vocabulary.to_indices(["c", "d"]), vocabulary.to_tokens(2)) == ([3, 0], "b")
    with pytest.raises(ValueError, match="below 5"):
        vocabulary.to_tokens([5])
