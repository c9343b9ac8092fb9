"""MXNet's operators as pure JAX functions, each under its snake_case name."""

# Written by tools/generate.py. Do not edit.
# ruff: noqa: E501, I001
# fmt: off
from mxjax.ops.activations import activation, dropout, leaky_relu
from mxjax.ops.attention import interleaved_matmul_encdec_qk, interleaved_matmul_encdec_valatt, interleaved_matmul_selfatt_qk, interleaved_matmul_selfatt_valatt
from mxjax.ops.batch_normalization import batch_norm, batch_norm_v1, batch_norm_with_relu, sync_batch_norm
from mxjax.ops.binary import add_n, broadcast_add, broadcast_div, broadcast_equal, broadcast_greater, broadcast_greater_equal, broadcast_hypot, broadcast_lesser, broadcast_lesser_equal, broadcast_logical_and, broadcast_logical_or, broadcast_logical_xor, broadcast_maximum, broadcast_minimum, broadcast_minus, broadcast_mod, broadcast_mul, broadcast_not_equal, broadcast_plus, broadcast_power, broadcast_sub, div_scalar, elemwise_add, elemwise_div, elemwise_mul, elemwise_sub, equal, equal_scalar, grad_add, greater, greater_equal, greater_equal_scalar, greater_scalar, hypot, hypot_scalar, lesser, lesser_equal, lesser_equal_scalar, lesser_scalar, logical_and, logical_and_scalar, logical_or, logical_or_scalar, logical_xor, logical_xor_scalar, maximum, maximum_scalar, minimum, minimum_scalar, minus_scalar, mod, mod_scalar, mul_scalar, not_equal, not_equal_scalar, plus_scalar, power, power_scalar, rdiv_scalar, rminus_scalar, rmod_scalar, rpower_scalar, scatter_elemwise_div, scatter_minus_scalar, scatter_plus_scalar
from mxjax.ops.boxes import box_decode, box_encode, box_iou
from mxjax.ops.casts import amp_cast, amp_multicast, cast
from mxjax.ops.colors import image_adjust_lighting, image_random_brightness, image_random_color_jitter, image_random_contrast, image_random_hue, image_random_lighting, image_random_saturation
from mxjax.ops.control_flow import cond, foreach, while_loop
from mxjax.ops.convolutions import convolution, convolution_v1, deconvolution
from mxjax.ops.creation import arange, arange_like, eye, full, linspace, ones, ones_like, set_value, shape_array, size_array, zeros, zeros_like, zeros_without_dtype
from mxjax.ops.deformable import deformable_convolution, modulated_deformable_convolution
from mxjax.ops.dense import fully_connected
from mxjax.ops.densities import random_pdf_dirichlet, random_pdf_exponential, random_pdf_gamma, random_pdf_generalized_negative_binomial, random_pdf_negative_binomial, random_pdf_normal, random_pdf_poisson, random_pdf_uniform
from mxjax.ops.enlarging import broadcast_axes, broadcast_axis, broadcast_like, broadcast_to, pad, repeat, tile
from mxjax.ops.factorizations import linalg_det, linalg_gelqf, linalg_inverse, linalg_potrf, linalg_potri, linalg_slogdet, linalg_syevd
from mxjax.ops.gathering import batch_take, boolean_mask, choose_element_0index, diag, embedding, gather_nd, pick, sparse_embedding, take, where
from mxjax.ops.identities import block_grad, copy, copyto, gradientmultiplier, identity, identity_with_attr_like_rhs, stop_gradient
from mxjax.ops.images import image_crop, image_flip_left_right, image_flip_top_bottom, image_normalize, image_random_flip_left_right, image_random_flip_top_bottom, image_resize, image_to_tensor
from mxjax.ops.index_arithmetic import index_array, ravel_multi_index, unravel_index
from mxjax.ops.joining import concat, rnn_param_concat, slice_channel, split, split_v2, stack
from mxjax.ops.linalg import linalg_extractdiag, linalg_extracttrian, linalg_gemm, linalg_gemm2, linalg_makediag, linalg_maketrian, linalg_sumlogdiag, linalg_syrk, linalg_trmm, linalg_trsm
from mxjax.ops.loss_heads import linear_regression_output, logistic_regression_output, mae_regression_output, make_loss, plain_make_loss, softmax_output, svm_output, warp_ctc
from mxjax.ops.losses import ctc_loss, hawkesll, softmax_cross_entropy
from mxjax.ops.matching import bipartite_matching
from mxjax.ops.multibox import multi_box_detection, multi_box_prior, multi_box_target
from mxjax.ops.normalization import group_norm, instance_norm, l2_normalization, layer_norm, lrn
from mxjax.ops.numeric_checks import all_finite, allclose, multi_all_finite, multi_sum_sq
from mxjax.ops.numpy.binary import np_add, np_add_scalar, np_arctan2, np_arctan2_scalar, np_bitwise_and, np_bitwise_and_scalar, np_bitwise_or, np_bitwise_or_scalar, np_bitwise_xor, np_bitwise_xor_scalar, np_copysign, np_copysign_scalar, np_equal, np_equal_scalar, np_greater, np_greater_equal, np_greater_equal_scalar, np_greater_scalar, np_hypot, np_lcm, np_lcm_scalar, np_ldexp, np_ldexp_scalar, np_less, np_less_equal, np_less_equal_scalar, np_less_scalar, np_mod, np_mod_scalar, np_multiply, np_multiply_scalar, np_not_equal, np_not_equal_scalar, np_power, np_power_scalar, np_rarctan2_scalar, np_rcopysign_scalar, np_rldexp_scalar, np_rmod_scalar, np_rpower_scalar, np_rsubtract_scalar, np_rtrue_divide_scalar, np_subtract, np_subtract_scalar, np_true_divide, np_true_divide_scalar, np_where, np_where_lscalar, np_where_rscalar, np_where_scalar2
from mxjax.ops.numpy.creation import np_arange, np_eye, np_full_like, np_identity, np_indices, np_logspace, np_ones, np_zeros
from mxjax.ops.numpy.diagonals import np_diag, np_diag_indices_from, np_diagflat, np_diagonal, np_trace, np_tril
from mxjax.ops.numpy.editing import np_delete, np_insert_scalar, np_insert_slice, np_insert_tensor, np_pad
from mxjax.ops.numpy.joining import np_column_stack, np_concatenate, np_dsplit, np_dstack, np_hsplit, np_hstack, np_stack, np_vstack
from mxjax.ops.numpy.linalg import np_cholesky, np_eig, np_eigh, np_eigvals, np_eigvalsh, np_norm, np_pinv, np_pinv_scalar_rcond, np_solve, np_svd, np_tensorinv, np_tensorsolve
from mxjax.ops.numpy.numerics import np_blackman, np_diff, np_ediff1d, np_einsum, np_hamming, np_hanning, np_percentile, np_polyval
from mxjax.ops.numpy.products import np_dot, np_matmul, np_tensordot, np_tensordot_int_axes
from mxjax.ops.numpy.reductions import np_all, np_any, np_argmax, np_argmin, np_average, np_max, np_mean, np_min, np_prod, np_std, np_sum, np_var
from mxjax.ops.numpy.reshaping import np_atleast_1d, np_atleast_2d, np_atleast_3d, np_broadcast_to, np_copy, np_flip, np_moveaxis, np_reshape, np_roll, np_rot90, np_squeeze, np_transpose, npx_reshape
from mxjax.ops.numpy.samplers import np_bernoulli, np_choice, np_exponential, np_gamma, np_gumbel, np_logistic, np_multinomial, np_normal, np_normal_n, np_pareto, np_powerd, np_rayleigh, np_uniform, np_uniform_n, np_weibull
from mxjax.ops.numpy.searching import np_bincount, np_boolean_mask_assign_scalar, np_boolean_mask_assign_tensor, np_share_memory, np_unique, npx_constraint_check, npx_nonzero
from mxjax.ops.numpy.unary import np_absolute, np_arccos, np_arccosh, np_arcsin, np_arcsinh, np_arctan, np_arctanh, np_around, np_bitwise_not, np_cbrt, np_ceil, np_cos, np_cosh, np_degrees, np_exp, np_expm1, np_fix, np_floor, np_isfinite, np_isinf, np_isnan, np_isneginf, np_isposinf, np_log, np_log10, np_log1p, np_log2, np_logical_not, np_nan_to_num, np_negative, np_radians, np_reciprocal, np_rint, np_sign, np_sin, np_sinh, np_sqrt, np_square, np_tan, np_tanh, np_trunc, npx_relu, npx_sigmoid
from mxjax.ops.ordering import argsort, sort, topk
from mxjax.ops.patches import col2im, correlation, im2col
from mxjax.ops.permuting import depth_to_space, flip, reverse, space_to_depth, swap_axis, swapaxes, transpose
from mxjax.ops.pools import pooling, pooling_v1
from mxjax.ops.products import batch_dot, dot, khatri_rao
from mxjax.ops.proposals import multi_proposal, proposal
from mxjax.ops.quantization import dequantize, quantize, quantize_asym, quantize_v2, requantize
from mxjax.ops.quantized.calibration import calibrate_entropy
from mxjax.ops.quantized.fused import cached_op, sg_mkldnn_conv, sg_mkldnn_fully_connected, sg_mkldnn_selfatt_qk, sg_mkldnn_selfatt_valatt
from mxjax.ops.quantized.layers import quantized_act, quantized_batch_norm, quantized_concat, quantized_conv, quantized_elemwise_add, quantized_elemwise_mul, quantized_embedding, quantized_flatten, quantized_fully_connected, quantized_pooling
from mxjax.ops.quantized.recurrent import quantized_rnn
from mxjax.ops.random_indices import random_randint, sample_multinomial, sample_unique_zipfian, shuffle
from mxjax.ops.recurrent import rnn
from mxjax.ops.reductions import argmax, argmax_channel, argmin, cumsum, histogram, max, max_axis, mean, min, min_axis, moments, nanprod, nansum, norm, np_cumsum, prod, square_sum, sum, sum_axis
from mxjax.ops.regions import deformable_psroi_pooling, psroi_pooling, roi_align, roi_pooling, rroi_align
from mxjax.ops.regularizers import identity_attach_kl_sparse_reg
from mxjax.ops.reshaping import expand_dims, flatten, reshape, reshape_like, squeeze
from mxjax.ops.resizing import adaptive_avg_pooling_2d, bilinear_resize_2d, up_sampling
from mxjax.ops.samplers import normal, random_exponential, random_exponential_like, random_gamma, random_gamma_like, random_generalized_negative_binomial, random_generalized_negative_binomial_like, random_negative_binomial, random_negative_binomial_like, random_normal, random_normal_like, random_poisson, random_poisson_like, random_uniform, random_uniform_like, sample_exponential, sample_gamma, sample_generalized_negative_binomial, sample_negative_binomial, sample_normal, sample_poisson, sample_uniform, uniform
from mxjax.ops.scattering import fill_element_0index, index_copy, one_hot, onehot_encode, scatter_nd, scatter_set_nd
from mxjax.ops.sequences import sequence_last, sequence_mask, sequence_reverse
from mxjax.ops.sketches import count_sketch, fft, ifft
from mxjax.ops.slicing import crop, slice, slice_assign, slice_assign_scalar, slice_axis, slice_like, spatial_crop
from mxjax.ops.softmaxes import log_softmax, softmax, softmax_activation, softmin
from mxjax.ops.sparse.graphs import dgl_adjacency, dgl_csr_neighbor_non_uniform_sample, dgl_csr_neighbor_uniform_sample, dgl_graph_compact, dgl_subgraph, edge_id
from mxjax.ops.sparse.operators import cast_storage, getnnz, retain, sparse_retain
from mxjax.ops.suppression import box_nms, box_non_maximum_suppression
from mxjax.ops.unary import abs, arccos, arccosh, arcsin, arcsinh, arctan, arctanh, cbrt, ceil, clip, cos, cosh, degrees, div_sqrt_dim, erf, erfinv, exp, expm1, fix, floor, gamma, gammaln, hard_sigmoid, log, log10, log1p, log2, logical_not, negative, quadratic, radians, rcbrt, reciprocal, relu, rint, round, round_ste, rsqrt, sigmoid, sign, sign_ste, sin, sinh, smooth_l1, softsign, sqrt, square, tan, tanh, trunc
from mxjax.ops.updates.adam import adam_update, adamw_update, mp_adamw_update, multi_adamw_update, multi_mp_adamw_update
from mxjax.ops.updates.adaptive import ftml_update, ftrl_update, group_adagrad_update, rmsprop_update, rmspropalex_update, sparse_adagrad_update
from mxjax.ops.updates.layerwise import lamb_update_phase1, lamb_update_phase2, mp_lamb_update_phase1, mp_lamb_update_phase2, multi_lamb_update, multi_lars, multi_mp_lamb_update
from mxjax.ops.updates.multi_sgd import multi_mp_sgd_mom_update, multi_mp_sgd_update, multi_sgd_mom_update, multi_sgd_update, preloaded_multi_mp_sgd_mom_update, preloaded_multi_mp_sgd_update, preloaded_multi_sgd_mom_update, preloaded_multi_sgd_update
from mxjax.ops.updates.resetting import reset_arrays
from mxjax.ops.updates.sgd import mp_nag_mom_update, mp_sgd_mom_update, mp_sgd_update, nag_mom_update, sgd_mom_update, sgd_update, signsgd_update, signum_update
from mxjax.ops.user_defined import custom
from mxjax.ops.warping import bilinear_sampler, grid_generator, spatial_transformer
from mxjax.ops.sparse import CSR, RowSparse, Sparse, StorageFallbackWarning

__all__ = [
    "activation", "dropout", "leaky_relu",
    "interleaved_matmul_encdec_qk", "interleaved_matmul_encdec_valatt", "interleaved_matmul_selfatt_qk", "interleaved_matmul_selfatt_valatt",
    "batch_norm", "batch_norm_v1", "batch_norm_with_relu", "sync_batch_norm",
    "add_n", "broadcast_add", "broadcast_div", "broadcast_equal", "broadcast_greater", "broadcast_greater_equal", "broadcast_hypot", "broadcast_lesser", "broadcast_lesser_equal", "broadcast_logical_and", "broadcast_logical_or", "broadcast_logical_xor", "broadcast_maximum", "broadcast_minimum", "broadcast_minus", "broadcast_mod", "broadcast_mul", "broadcast_not_equal", "broadcast_plus", "broadcast_power", "broadcast_sub", "div_scalar", "elemwise_add", "elemwise_div", "elemwise_mul", "elemwise_sub", "equal", "equal_scalar", "grad_add", "greater", "greater_equal", "greater_equal_scalar", "greater_scalar", "hypot", "hypot_scalar", "lesser", "lesser_equal", "lesser_equal_scalar", "lesser_scalar", "logical_and", "logical_and_scalar", "logical_or", "logical_or_scalar", "logical_xor", "logical_xor_scalar", "maximum", "maximum_scalar", "minimum", "minimum_scalar", "minus_scalar", "mod", "mod_scalar", "mul_scalar", "not_equal", "not_equal_scalar", "plus_scalar", "power", "power_scalar", "rdiv_scalar", "rminus_scalar", "rmod_scalar", "rpower_scalar", "scatter_elemwise_div", "scatter_minus_scalar", "scatter_plus_scalar",
    "box_decode", "box_encode", "box_iou",
    "amp_cast", "amp_multicast", "cast",
    "image_adjust_lighting", "image_random_brightness", "image_random_color_jitter", "image_random_contrast", "image_random_hue", "image_random_lighting", "image_random_saturation",
    "cond", "foreach", "while_loop",
    "convolution", "convolution_v1", "deconvolution",
    "arange", "arange_like", "eye", "full", "linspace", "ones", "ones_like", "set_value", "shape_array", "size_array", "zeros", "zeros_like", "zeros_without_dtype",
    "deformable_convolution", "modulated_deformable_convolution",
    "fully_connected",
    "random_pdf_dirichlet", "random_pdf_exponential", "random_pdf_gamma", "random_pdf_generalized_negative_binomial", "random_pdf_negative_binomial", "random_pdf_normal", "random_pdf_poisson", "random_pdf_uniform",
    "broadcast_axes", "broadcast_axis", "broadcast_like", "broadcast_to", "pad", "repeat", "tile",
    "linalg_det", "linalg_gelqf", "linalg_inverse", "linalg_potrf", "linalg_potri", "linalg_slogdet", "linalg_syevd",
    "batch_take", "boolean_mask", "choose_element_0index", "diag", "embedding", "gather_nd", "pick", "sparse_embedding", "take", "where",
    "block_grad", "copy", "copyto", "gradientmultiplier", "identity", "identity_with_attr_like_rhs", "stop_gradient",
    "image_crop", "image_flip_left_right", "image_flip_top_bottom", "image_normalize", "image_random_flip_left_right", "image_random_flip_top_bottom", "image_resize", "image_to_tensor",
    "index_array", "ravel_multi_index", "unravel_index",
    "concat", "rnn_param_concat", "slice_channel", "split", "split_v2", "stack",
    "linalg_extractdiag", "linalg_extracttrian", "linalg_gemm", "linalg_gemm2", "linalg_makediag", "linalg_maketrian", "linalg_sumlogdiag", "linalg_syrk", "linalg_trmm", "linalg_trsm",
    "linear_regression_output", "logistic_regression_output", "mae_regression_output", "make_loss", "plain_make_loss", "softmax_output", "svm_output", "warp_ctc",
    "ctc_loss", "hawkesll", "softmax_cross_entropy",
    "bipartite_matching",
    "multi_box_detection", "multi_box_prior", "multi_box_target",
    "group_norm", "instance_norm", "l2_normalization", "layer_norm", "lrn",
    "all_finite", "allclose", "multi_all_finite", "multi_sum_sq",
    "np_add", "np_add_scalar", "np_arctan2", "np_arctan2_scalar", "np_bitwise_and", "np_bitwise_and_scalar", "np_bitwise_or", "np_bitwise_or_scalar", "np_bitwise_xor", "np_bitwise_xor_scalar", "np_copysign", "np_copysign_scalar", "np_equal", "np_equal_scalar", "np_greater", "np_greater_equal", "np_greater_equal_scalar", "np_greater_scalar", "np_hypot", "np_lcm", "np_lcm_scalar", "np_ldexp", "np_ldexp_scalar", "np_less", "np_less_equal", "np_less_equal_scalar", "np_less_scalar", "np_mod", "np_mod_scalar", "np_multiply", "np_multiply_scalar", "np_not_equal", "np_not_equal_scalar", "np_power", "np_power_scalar", "np_rarctan2_scalar", "np_rcopysign_scalar", "np_rldexp_scalar", "np_rmod_scalar", "np_rpower_scalar", "np_rsubtract_scalar", "np_rtrue_divide_scalar", "np_subtract", "np_subtract_scalar", "np_true_divide", "np_true_divide_scalar", "np_where", "np_where_lscalar", "np_where_rscalar", "np_where_scalar2",
    "np_arange", "np_eye", "np_full_like", "np_identity", "np_indices", "np_logspace", "np_ones", "np_zeros",
    "np_diag", "np_diag_indices_from", "np_diagflat", "np_diagonal", "np_trace", "np_tril",
    "np_delete", "np_insert_scalar", "np_insert_slice", "np_insert_tensor", "np_pad",
    "np_column_stack", "np_concatenate", "np_dsplit", "np_dstack", "np_hsplit", "np_hstack", "np_stack", "np_vstack",
    "np_cholesky", "np_eig", "np_eigh", "np_eigvals", "np_eigvalsh", "np_norm", "np_pinv", "np_pinv_scalar_rcond", "np_solve", "np_svd", "np_tensorinv", "np_tensorsolve",
    "np_blackman", "np_diff", "np_ediff1d", "np_einsum", "np_hamming", "np_hanning", "np_percentile", "np_polyval",
    "np_dot", "np_matmul", "np_tensordot", "np_tensordot_int_axes",
    "np_all", "np_any", "np_argmax", "np_argmin", "np_average", "np_max", "np_mean", "np_min", "np_prod", "np_std", "np_sum", "np_var",
    "np_atleast_1d", "np_atleast_2d", "np_atleast_3d", "np_broadcast_to", "np_copy", "np_flip", "np_moveaxis", "np_reshape", "np_roll", "np_rot90", "np_squeeze", "np_transpose", "npx_reshape",
    "np_bernoulli", "np_choice", "np_exponential", "np_gamma", "np_gumbel", "np_logistic", "np_multinomial", "np_normal", "np_normal_n", "np_pareto", "np_powerd", "np_rayleigh", "np_uniform", "np_uniform_n", "np_weibull",
    "np_bincount", "np_boolean_mask_assign_scalar", "np_boolean_mask_assign_tensor", "np_share_memory", "np_unique", "npx_constraint_check", "npx_nonzero",
    "np_absolute", "np_arccos", "np_arccosh", "np_arcsin", "np_arcsinh", "np_arctan", "np_arctanh", "np_around", "np_bitwise_not", "np_cbrt", "np_ceil", "np_cos", "np_cosh", "np_degrees", "np_exp", "np_expm1", "np_fix", "np_floor", "np_isfinite", "np_isinf", "np_isnan", "np_isneginf", "np_isposinf", "np_log", "np_log10", "np_log1p", "np_log2", "np_logical_not", "np_nan_to_num", "np_negative", "np_radians", "np_reciprocal", "np_rint", "np_sign", "np_sin", "np_sinh", "np_sqrt", "np_square", "np_tan", "np_tanh", "np_trunc", "npx_relu", "npx_sigmoid",
    "argsort", "sort", "topk",
    "col2im", "correlation", "im2col",
    "depth_to_space", "flip", "reverse", "space_to_depth", "swap_axis", "swapaxes", "transpose",
    "pooling", "pooling_v1",
    "batch_dot", "dot", "khatri_rao",
    "multi_proposal", "proposal",
    "dequantize", "quantize", "quantize_asym", "quantize_v2", "requantize",
    "calibrate_entropy",
    "cached_op", "sg_mkldnn_conv", "sg_mkldnn_fully_connected", "sg_mkldnn_selfatt_qk", "sg_mkldnn_selfatt_valatt",
    "quantized_act", "quantized_batch_norm", "quantized_concat", "quantized_conv", "quantized_elemwise_add", "quantized_elemwise_mul", "quantized_embedding", "quantized_flatten", "quantized_fully_connected", "quantized_pooling",
    "quantized_rnn",
    "random_randint", "sample_multinomial", "sample_unique_zipfian", "shuffle",
    "rnn",
    "argmax", "argmax_channel", "argmin", "cumsum", "histogram", "max", "max_axis", "mean", "min", "min_axis", "moments", "nanprod", "nansum", "norm", "np_cumsum", "prod", "square_sum", "sum", "sum_axis",
    "deformable_psroi_pooling", "psroi_pooling", "roi_align", "roi_pooling", "rroi_align",
    "identity_attach_kl_sparse_reg",
    "expand_dims", "flatten", "reshape", "reshape_like", "squeeze",
    "adaptive_avg_pooling_2d", "bilinear_resize_2d", "up_sampling",
    "normal", "random_exponential", "random_exponential_like", "random_gamma", "random_gamma_like", "random_generalized_negative_binomial", "random_generalized_negative_binomial_like", "random_negative_binomial", "random_negative_binomial_like", "random_normal", "random_normal_like", "random_poisson", "random_poisson_like", "random_uniform", "random_uniform_like", "sample_exponential", "sample_gamma", "sample_generalized_negative_binomial", "sample_negative_binomial", "sample_normal", "sample_poisson", "sample_uniform", "uniform",
    "fill_element_0index", "index_copy", "one_hot", "onehot_encode", "scatter_nd", "scatter_set_nd",
    "sequence_last", "sequence_mask", "sequence_reverse",
    "count_sketch", "fft", "ifft",
    "crop", "slice", "slice_assign", "slice_assign_scalar", "slice_axis", "slice_like", "spatial_crop",
    "log_softmax", "softmax", "softmax_activation", "softmin",
    "dgl_adjacency", "dgl_csr_neighbor_non_uniform_sample", "dgl_csr_neighbor_uniform_sample", "dgl_graph_compact", "dgl_subgraph", "edge_id",
    "cast_storage", "getnnz", "retain", "sparse_retain",
    "box_nms", "box_non_maximum_suppression",
    "abs", "arccos", "arccosh", "arcsin", "arcsinh", "arctan", "arctanh", "cbrt", "ceil", "clip", "cos", "cosh", "degrees", "div_sqrt_dim", "erf", "erfinv", "exp", "expm1", "fix", "floor", "gamma", "gammaln", "hard_sigmoid", "log", "log10", "log1p", "log2", "logical_not", "negative", "quadratic", "radians", "rcbrt", "reciprocal", "relu", "rint", "round", "round_ste", "rsqrt", "sigmoid", "sign", "sign_ste", "sin", "sinh", "smooth_l1", "softsign", "sqrt", "square", "tan", "tanh", "trunc",
    "adam_update", "adamw_update", "mp_adamw_update", "multi_adamw_update", "multi_mp_adamw_update",
    "ftml_update", "ftrl_update", "group_adagrad_update", "rmsprop_update", "rmspropalex_update", "sparse_adagrad_update",
    "lamb_update_phase1", "lamb_update_phase2", "mp_lamb_update_phase1", "mp_lamb_update_phase2", "multi_lamb_update", "multi_lars", "multi_mp_lamb_update",
    "multi_mp_sgd_mom_update", "multi_mp_sgd_update", "multi_sgd_mom_update", "multi_sgd_update", "preloaded_multi_mp_sgd_mom_update", "preloaded_multi_mp_sgd_update", "preloaded_multi_sgd_mom_update", "preloaded_multi_sgd_update",
    "reset_arrays",
    "mp_nag_mom_update", "mp_sgd_mom_update", "mp_sgd_update", "nag_mom_update", "sgd_mom_update", "sgd_update", "signsgd_update", "signum_update",
    "custom",
    "bilinear_sampler", "grid_generator", "spatial_transformer",
    "CSR", "RowSparse", "Sparse", "StorageFallbackWarning",
]
