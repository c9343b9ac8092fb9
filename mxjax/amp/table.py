"""The default precision of every operator, and the inputs and outputs that must stay exact."""

LOW = ("Convolution", "Deconvolution", "FullyConnected", "RNN")

_FLOAT32 = {
    "a range that a narrow float lacks": """
        exp expm1 log log2 log10 log1p square reciprocal rsqrt rcbrt gamma gammaln erfinv tan sinh cosh arcsin
        arccos arctanh smooth_l1 _contrib_quadratic _rdiv_scalar _power broadcast_power _power_scalar
        _rpower_scalar _hypot broadcast_hypot _hypot_scalar
    """,
    "long sums and products": """
        sum mean prod nansum nanprod _square_sum norm moments _np_cumsum _histogram khatri_rao Correlation
        softmax softmin log_softmax SoftmaxActivation LayerNorm GroupNorm InstanceNorm L2Normalization LRN
        _contrib_fft _contrib_ifft _contrib_count_sketch
    """,
    "losses": """
        SoftmaxOutput SVMOutput LinearRegressionOutput LogisticRegressionOutput MAERegressionOutput MakeLoss
        make_loss softmax_cross_entropy CTCLoss _contrib_hawkesll IdentityAttachKLSparseReg
    """,
    "linear algebra": """
        _linalg_gemm _linalg_gemm2 _linalg_syrk _linalg_trmm _linalg_trsm _linalg_sumlogdiag _linalg_potrf
        _linalg_extractdiag _linalg_makediag _linalg_extracttrian _linalg_maketrian _linalg_potri
        _linalg_gelqf _linalg_syevd _linalg_inverse _linalg_det _linalg_slogdet
    """,
    "positions and coordinates": """
        argmax argmin argmax_channel argsort topk _contrib_arange_like _ravel_multi_index _unravel_index
        _contrib_box_iou _contrib_box_encode _contrib_box_decode _contrib_box_nms _contrib_bipartite_matching
        _contrib_MultiBoxPrior _contrib_MultiBoxTarget _contrib_MultiBoxDetection _contrib_Proposal
        _contrib_MultiProposal ROIPooling _contrib_ROIAlign _contrib_RROIAlign _contrib_PSROIPooling
        _contrib_DeformablePSROIPooling _contrib_DeformableConvolution _contrib_ModulatedDeformableConvolution
        GridGenerator BilinearSampler SpatialTransformer
    """,
    "distributions": """
        _sample_uniform _sample_normal _sample_gamma _sample_exponential _sample_poisson _sample_multinomial
        _sample_negative_binomial _sample_generalized_negative_binomial _random_uniform_like
        _random_normal_like _random_gamma_like _random_exponential_like _random_poisson_like
        _random_negative_binomial_like _random_generalized_negative_binomial_like _random_pdf_uniform
        _random_pdf_normal _random_pdf_gamma _random_pdf_exponential _random_pdf_poisson _random_pdf_dirichlet
        _random_pdf_negative_binomial _random_pdf_generalized_negative_binomial
    """,
    "written for float32": """
        Convolution_v1 BatchNorm_v1 _contrib_SyncBatchNorm Custom _contrib_quantize _contrib_quantize_v2
        _contrib_dequantize _contrib_requantize _image_to_tensor _image_normalize _image_resize
        _image_random_brightness _image_random_contrast _image_random_saturation _image_random_hue
        _image_random_color_jitter _image_adjust_lighting _image_random_lighting
    """,
}

_WIDEST = {
    "layers": """
        Activation LeakyReLU Dropout BatchNorm _contrib_BatchNormWithReLU Pooling Pooling_v1 UpSampling
        _contrib_BilinearResize2D _contrib_AdaptiveAvgPooling2D Embedding _contrib_SparseEmbedding im2col
        col2im
    """,
    "products of two computed arrays": """
        dot batch_dot _contrib_interleaved_matmul_selfatt_qk _contrib_interleaved_matmul_selfatt_valatt
        _contrib_interleaved_matmul_encdec_qk _contrib_interleaved_matmul_encdec_valatt
    """,
    "arithmetic": """
        elemwise_add broadcast_add _plus_scalar elemwise_sub broadcast_sub _minus_scalar _rminus_scalar
        elemwise_mul broadcast_mul _mul_scalar elemwise_div broadcast_div _div_scalar _mod broadcast_mod
        _mod_scalar _rmod_scalar _maximum broadcast_maximum _maximum_scalar _minimum broadcast_minimum
        _minimum_scalar _grad_add _scatter_elemwise_div _scatter_plus_scalar _scatter_minus_scalar add_n
        negative abs sign relu round rint ceil floor trunc fix _contrib_round_ste _contrib_sign_ste sqrt cbrt
        sin cos arctan degrees radians tanh arcsinh arccosh erf sigmoid softsign hard_sigmoid clip
        _contrib_div_sqrt_dim max min sort
    """,
    "comparisons": """
        _equal broadcast_equal _equal_scalar _not_equal broadcast_not_equal _not_equal_scalar _greater
        broadcast_greater _greater_scalar _greater_equal broadcast_greater_equal _greater_equal_scalar _lesser
        broadcast_lesser _lesser_scalar _lesser_equal broadcast_lesser_equal _lesser_equal_scalar _logical_and
        broadcast_logical_and _logical_and_scalar _logical_or broadcast_logical_or _logical_or_scalar
        _logical_xor broadcast_logical_xor _logical_xor_scalar logical_not _contrib_allclose
    """,
    "moving items": """
        Reshape reshape_like Flatten expand_dims squeeze transpose SwapAxis reverse depth_to_space
        space_to_depth broadcast_to broadcast_axis broadcast_like tile repeat Pad Concat _rnn_param_concat
        stack SliceChannel _split_v2 slice slice_axis slice_like Crop _slice_assign _slice_assign_scalar take
        batch_take pick gather_nd where _contrib_boolean_mask diag one_hot _onehot_encode fill_element_0index
        scatter_nd _scatter_set_nd _contrib_index_copy SequenceLast SequenceMask SequenceReverse _shuffle
        _copy BlockGrad _identity_with_attr_like_rhs _contrib_gradientmultiplier _image_crop
        _image_flip_left_right _image_flip_top_bottom _image_random_flip_left_right
        _image_random_flip_top_bottom
    """,
    "any dtype serves": """
        Cast amp_cast zeros_like ones_like shape_array size_array _contrib_index_array all_finite
    """,
}

_UNCHANGED = {
    "no inputs": """
        _zeros _ones _full _zeros_without_dtype _set_value _eye _arange _linspace _random_uniform
        _random_normal _random_gamma _random_exponential _random_poisson _random_negative_binomial
        _random_randint _random_generalized_negative_binomial _sample_unique_zipfian
    """,
    "the caller chooses the dtypes": """
        _foreach _while_loop _cond _copyto amp_multicast multi_all_finite multi_sum_sq reset_arrays
    """,
    "sparse storage": "cast_storage _sparse_retain _contrib_getnnz",
    "optimizer steps": """
        sgd_update sgd_mom_update nag_mom_update signsgd_update signum_update mp_sgd_update mp_sgd_mom_update
        mp_nag_mom_update multi_sgd_update multi_sgd_mom_update multi_mp_sgd_update multi_mp_sgd_mom_update
        preloaded_multi_sgd_update preloaded_multi_sgd_mom_update preloaded_multi_mp_sgd_update
        preloaded_multi_mp_sgd_mom_update adam_update _adamw_update _mp_adamw_update _multi_adamw_update
        _multi_mp_adamw_update _sparse_adagrad_update _contrib_group_adagrad_update rmsprop_update
        rmspropalex_update ftrl_update ftml_update lamb_update_phase1 lamb_update_phase2 mp_lamb_update_phase1
        mp_lamb_update_phase2 _multi_lamb_update _multi_mp_lamb_update multi_lars
    """,
}

FLOAT32, WIDEST, UNCHANGED = (
    tuple(" ".join(kind.values()).split()) for kind in (_FLOAT32, _WIDEST, _UNCHANGED)
)
COMPARISONS = frozenset(_WIDEST["comparisons"].split())

CONDITIONAL = (("Activation", "act_type", ("softrelu",)), ("LeakyReLU", "act_type", ("elu", "selu")))
"""Operators that run in float32 when an attribute has one of these values."""

OPERANDS = ("scalar", "value", "constant_value", "a_min", "a_max")
"""Attributes that are converted to the data's dtype, and so must fit in it."""

EXACT_INPUTS = frozenset(
    {"indices", "index", "index_vector", "length", "sequence_length", "valid_length", "rois"}
    | {"label", "data_lengths", "label_lengths", "marks"}
)
"""Inputs that hold positions, counts or classes, in whichever operator."""

OTHER_EXACT_INPUTS = {
    "Embedding": ("data",),
    "_contrib_SparseEmbedding": ("data",),
    "_onehot_encode": ("lhs",),
    "fill_element_0index": ("rhs",),
    "_ravel_multi_index": ("data",),
    "_unravel_index": ("data",),
    "_contrib_count_sketch": ("h",),
    "_contrib_box_nms": ("data",),
    "_contrib_box_iou": ("lhs", "rhs"),
    "_contrib_box_encode": ("matches", "anchors", "refs"),
    "_contrib_box_decode": ("anchors",),
    "_contrib_MultiBoxTarget": ("anchor",),
    "_contrib_MultiBoxDetection": ("anchor",),
}

EXACT_OUTPUTS = frozenset(
    {"argmax", "argmin", "argmax_channel", "argsort", "topk", "_arange", "_contrib_arange_like"}
    | {"_ravel_multi_index", "_unravel_index", "_sample_multinomial", "_contrib_bipartite_matching"}
    | {"_contrib_box_nms", "_contrib_box_decode", "_contrib_MultiBoxPrior", "_contrib_MultiBoxDetection"}
    | {"_contrib_Proposal", "_contrib_MultiProposal"}
)
"""Operators that give positions or coordinates."""
