"""The dtype in which each ONNX operator runs. Runtimes implement far fewer than the standard allows."""

import numpy as np

_SINGLE = {"float16", "float32"}
_FLOATS = {*_SINGLE, "float64"}
_USUAL = {*_FLOATS, "int32", "int64"}
_UNSIGNED_TOO = {*_USUAL, "uint32", "uint64"}

_IMPLEMENTED = {
    op_type: dtypes
    for op_types, dtypes in (
        ("Acos Acosh Asin Asinh Atan Atanh Cosh Erf Sinh Tan", _SINGLE),
        ("Elu HardSigmoid LeakyRelu PRelu Selu Softplus Softsign", _SINGLE),
        ("AveragePool Conv ConvTranspose GlobalAveragePool GlobalMaxPool InstanceNormalization", _SINGLE),
        ("GRU LRN LSTM MaxRoiPool Resize RNN", _SINGLE),
        ("Ceil Cos Exp Floor IsNaN Log Reciprocal Relu Round Sigmoid Sin Sqrt Tanh", _FLOATS),
        ("BatchNormalization DepthToSpace DFT Gemm LayerNormalization LogSoftmax MaxPool", _FLOATS),
        ("ReduceMean RoiAlign Softmax SpaceToDepth", _FLOATS),
        ("ArgMax ArgMin Clip CumSum MatMul Neg Pad Pow Sign Tile TopK Where", _USUAL),
        ("ReduceMax ReduceMin ReduceProd ReduceSum", _USUAL),
        ("Abs Add Div Greater GreaterOrEqual Less LessOrEqual Max Min Mod Mul Sub", _UNSIGNED_TOO),
        ("Equal", {*_UNSIGNED_TOO, "bool"}),
        ("Expand", {*_UNSIGNED_TOO, "bool", "int8", "uint8", "int16", "uint16"}),
        ("ScatterElements", _USUAL - {"float16"}),
    )
    for op_type in op_types.split()
}
_STAND_INS = {"uint32": "int64", "uint64": "int64", "float64": "float32"}


def working_dtype(op_type: str, dtype: np.dtype) -> np.dtype:
    """`dtype` if ONNX Runtime has the operator for it, or else one that holds its values.

    Only float64 may have to become a narrower one.
    """
    implemented = _IMPLEMENTED.get(op_type)
    if implemented is None or dtype.name in implemented:
        return dtype
    name = _STAND_INS.get(dtype.name, "int32" if dtype.kind in "biu" else "float32")
    return np.dtype(name if name in implemented else "float64" if "float64" in implemented else "float32")
