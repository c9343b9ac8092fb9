"""Data sets, samplers, and the loader that makes batches of them."""

from mxjax.gluon.data import dataloader, dataset, sampler, vision
from mxjax.gluon.data.dataloader import DataLoader
from mxjax.gluon.data.dataset import ArrayDataset, Dataset, RecordFileDataset, SimpleDataset
from mxjax.gluon.data.sampler import BatchSampler, FilterSampler, RandomSampler, Sampler, SequentialSampler

__all__ = [
    "Dataset",
    "SimpleDataset",
    "ArrayDataset",
    "RecordFileDataset",
    "Sampler",
    "SequentialSampler",
    "RandomSampler",
    "FilterSampler",
    "BatchSampler",
    "DataLoader",
    "dataloader",
    "dataset",
    "sampler",
    "vision",
]
