"""What OpInfo's table does not say about its entries. Each list is of globs over their names."""

from fnmatch import fnmatchcase

EXCLUDED = {
    "Its result is random.": """
        bernoulli cauchy exponential geometric log_normal multinomial normal normal.* uniform
        rand_like randint randint_like randn randn_like pca_lowrank svd_lowrank
        nn.functional.dropout* nn.functional.alpha_dropout nn.functional.rrelu
        nn.functional.feature_alpha_dropout.with_train
        nn.functional.multi_head_attention_forward""",
    "Its result is uninitialised.": "empty empty_* new_empty new_empty_strided resize_ resize_as_",
    "It reads strides or storage on purpose.": """
        as_strided* view view_as view_as_complex""",
    "It takes or gives sparse tensors.": "sparse.* to_sparse",
    "It has no tensor argument.": """
        arange broadcast_shapes eye full linspace logspace ones scalar_tensor zeros
        signal.windows.* tril_indices triu_indices""",
    "It is an entry point of one GPU back end, with demands on layouts.": """
        _scaled_mm* aten._flash_attention_forward aten._efficient_attention_forward""",
    "The entry is a function of PyTorch's tests, and no operator.": """
        jiterator_* linalg.lstsq.grad_oriented linalg.pinv.singular
        max_pool2d_with_indices_backward nn.functional.batch_norm.without_cudnn""",
    "Every sample is too large for a token.": "nn.functional.ctc_loss",
    "Every sample has a Python function as an argument.": """
        nn.functional.triplet_margin_with_distance_loss""",
}
"""Each reason, with the entries that it keeps out. docs/reference/opinfo.md has the same table."""

SWAPPED = """
    einsum nn.functional.embedding nn.functional.embedding_bag polygamma.* special.polygamma.*
    where"""
"""Their samples have the first two arguments the other way round."""

NO_TIES = "argsort kthvalue masked.median median mode msort nanmedian *quantile sort topk"
"""Which of several equal elements they pick is unspecified, so only samples without ties run."""

NEVER_EXPANDED = f"""{NO_TIES}
    cholesky* geqrf linalg.cholesky* linalg.cond linalg.*det linalg.eig* linalg.inv* linalg.ldl_*
    linalg.lstsq linalg.lu* linalg.matrix_power linalg.matrix_rank* linalg.pinv* linalg.qr
    linalg.solve* linalg.svd* linalg.tensor* logdet lu lu_* norm.nuc pinverse qr svd
    triangular_solve bucketize searchsorted histogram* nn.functional.max_unpool* stft"""
"""Equal rows would make a matrix singular, a factor ambiguous, or boundaries meaningless. stft
shares a gradient evenly among elements that overlap, which is as right as any other split."""

INDICES_NEVER_EXPANDED = """
    _segment_reduce.* index_copy index_put nn.functional.embedding_bag put repeat_interleave
    masked_scatter scatter"""
"""Equal integers would be writes that race, or lengths that no longer add up."""

COPY_SPAN = "diagonal_scatter select_scatter slice_scatter stft"
"""By design they, or their gradients, copy all the memory that their first argument spans."""


def is_among(name: str, globs: str) -> bool:
    return any(fnmatchcase(name, glob) for glob in globs.split())


def why_excluded(name: str) -> str | None:
    return next((reason for reason, globs in EXCLUDED.items() if is_among(name, globs)), None)
