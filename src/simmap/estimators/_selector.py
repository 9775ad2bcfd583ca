"""The subset search as a step of a scikit-learn pipeline."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from simmap import targets
from simmap._core.errors import InputError, check_choice, check_count
from simmap._core.features import Features, TableLike
from simmap._core.labels import Labels
from simmap.search._search_options import BEAM_WIDTH, Columns
from simmap.search._subsets import search_subsets


class SubsetSelector(SelectorMixin, BaseEstimator):
    """Keep the `size` features whose similarity map best matches y.

    The options are those of `simmap.search_subsets`, and these two:

    Args:
        target: Whether y holds "classes" or "graded" scores. "auto" takes as scores numbers that
            are not whole, that are all different, or that have over 20 values.
        shape: The shape of a graded target.

    Attributes:
        result_: The `SearchResult`, with the runners-up.
        support_: A mask of the chosen features.

    Examples:
        >>> X = [[0, 5, 1], [1, 3, 0], [8, 4, 9], [9, 6, 7]]
        >>> SubsetSelector(2).fit(X, ["HC", "HC", "PD", "PD"]).get_feature_names_out().tolist()
        ['x0', 'x2']
    """

    def __init__(
        self,
        size: int = 2,
        *,
        target: str = "auto",
        shape: str = "distance",
        metric: str = "cosine",
        loss: str = "auto",
        scale: str = "auto",
        orient: bool = True,
        balance: bool = True,
        far: float | None = None,
        top: int = 10,
        include: Columns = (),
        method: str = "exact",
        beam_width: int = BEAM_WIDTH,
        n_threads: int | None = None,
    ) -> None:
        self.size = size
        self.target = target
        self.shape = shape
        self.metric = metric
        self.loss = loss
        self.scale = scale
        self.orient = orient
        self.balance = balance
        self.far = far
        self.top = top
        self.include = include
        self.method = method
        self.beam_width = beam_width
        self.n_threads = n_threads

    def fit(self, X: TableLike, y: ArrayLike) -> Self:
        """Search X for the subset that best matches y."""
        options = self.get_params()
        kind, shape = options.pop("target"), options.pop("shape")
        check_choice("target", kind, ("auto", "classes", "graded"))
        values, checked_y = validate_data(self, X, y, dtype=np.float64, ensure_min_samples=2)
        if check_count("size", self.size) > self.n_features_in_:
            raise InputError(f"size is {self.size}, but X has {self.n_features_in_} feature(s).")
        features = Features.from_table(X if hasattr(self, "feature_names_in_") else values)
        # A pandas column keeps its name, its index and the order of its categories.
        labels = y if hasattr(y, "iloc") else checked_y
        if kind == "graded" or (kind == "auto" and Labels.from_values(labels, "y").is_graded):
            target: targets.Target = targets.graded(labels, shape=shape)
        else:
            target = targets.classes(labels)
        self.result_ = search_subsets(features, target, **options)
        self.support_ = np.isin(np.arange(self.n_features_in_), self.result_.subsets[0])
        return self

    def _get_support_mask(self) -> NDArray[np.bool_]:
        check_is_fitted(self, "support_")
        return self.support_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
