from mxjax._parity.case import Case, positive, real, whole

SAMPLES, COUNTS, EACH = positive(2, 3), whole(2, 3, high=5), positive(2)
LOG = dict(is_log=True)

CASES = [
    Case("_random_pdf_uniform", [SAMPLES, [0, 1], [3, 1.5]], wrt=(0, 1, 2)),
    Case("_random_pdf_normal", [real(2, 2, 2), real(2), EACH], wrt=(0, 1, 2)),
    Case("_random_pdf_normal", [real(2), real(2), EACH], LOG, wrt=(0, 1, 2)),
    Case("_random_pdf_gamma", [SAMPLES, EACH, EACH], wrt=(0, 1, 2)),
    Case("_random_pdf_exponential", [SAMPLES, EACH], LOG, wrt=(0, 1)),
    Case("_random_pdf_poisson", [COUNTS, EACH], wrt=(1,)),
    Case("_random_pdf_poisson", [COUNTS, EACH], LOG, wrt=(0, 1), derivative=False),
    Case("_random_pdf_negative_binomial", [COUNTS, EACH, [0.3, 0.8]], wrt=(1, 2)),
    Case("_random_pdf_generalized_negative_binomial", [COUNTS, EACH, EACH], LOG, wrt=(1, 2)),
    Case("_random_pdf_dirichlet", [real(2, 2, 3, low=0.1, high=0.6), positive(2, 3)], wrt=(0, 1)),
    Case("_random_pdf_dirichlet", [[0.25, 0.75], EACH], LOG),
]
