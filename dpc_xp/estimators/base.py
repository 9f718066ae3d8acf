"""What the estimators share: scikit-learn's conventions, on arrays that stay where they are."""

import math
from typing import Any

from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from ..arrays import Array, take
from ..arrays.devices import Origin, on_device_of
from ..clusters import Clusters
from ..geometry.metrics import Precomputed
from ..methods.labels import within_reach
from ..methods.points import Points
from ..options import SearchOptions, check_enough_points
from ..prepare import prepare


class PeaksEstimator(ClusterMixin, BaseEstimator):
    def predict(self, X: Any) -> Array:
        """Give each row the label of the nearest fitted point, or −1 if the fit's own rule would not take it in.

        That is a row beyond `max_gap` or, with `noise` set, one so far out that it is as sparse as noise.
        `X` must be of the library and device that `fit` was given. With `metric="precomputed"`, it holds
        the distances from the new rows to the fitted ones.
        """
        check_is_fitted(self)
        fitted = self.clusters_._fitted
        if hasattr(self, "feature_names_in_") or hasattr(X, "columns"):
            validate_data(self, X, reset=False, skip_check_array=True)
        with on_device_of(fitted.points.row):
            nearest, distance = fitted.nearest_points(X, f"{type(self).__name__}.predict")
            reach = self._reach if isinstance(self._reach, float) else self._reach[nearest]
            return fitted.origin.give(within_reach(self.clusters_._partition.label[nearest], distance, reach))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "labels_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.array_api_support = True
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.metric == "precomputed"
        return tags

    def _search_options(self) -> SearchOptions:
        return SearchOptions(
            self.metric, self.period, self.engine, self.working_memory, self.n_threads, self.progress
        )

    def _prepare(
        self, X: Any, sample_weight: Any = None, rho: Any = None, min_max: bool = False
    ) -> tuple[Points, Origin]:
        points, origin = prepare(X, self._search_options(), sample_weight, rho, min_max=min_max)
        check_enough_points(self.n_clusters, points.size)
        return points, origin

    def _keep(self, X: Any, clusters: Clusters, reach: Array | float = math.inf) -> None:
        """Set the fitted attributes. `predict` refuses rows beyond `reach`, which may be one distance a point."""
        fitted, centers, self._reach = clusters._fitted, clusters._partition.centers, reach
        points, metric = fitted.points, fitted.points.metric
        # scikit-learn's own check of the array would move it to NumPy.
        validate_data(self, X, skip_check_array=True)
        self.n_features_in_ = metric.size if isinstance(metric, Precomputed) else points.rows.X.shape[1]
        self.clusters_, self.engine_ = clusters, points.search.engine.name
        self.n_clusters_ = centers.shape[0]
        self.center_indices_ = clusters.centers
        self.cluster_centers_ = None
        if not isinstance(metric, Precomputed):
            self.cluster_centers_ = fitted.origin.give(take(points.rows.X, points.row[centers], axis=0))
        self.labels_ = clusters.labels
