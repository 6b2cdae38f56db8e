from collections.abc import Callable, Sequence
from enum import Enum
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

# bindings/runtime.cpp
def instruction_set() -> str: ...
def default_threads() -> int: ...
def all_finite(values: ArrayLike, n_threads: int | None = 1) -> bool: ...

# bindings/bayes.cpp
def bayes_fit_gaussians(
    rows: ArrayLike,
    labels: ArrayLike,
    n_classes: int,
    weights: ArrayLike,
    summary: NDArray[np.float64],
    n_threads: int | None,
) -> tuple[NDArray[np.float64], NDArray[np.float64]]: ...
def bayes_fit_categories(
    rows: ArrayLike,
    labels: ArrayLike,
    n_classes: int,
    columns: ArrayLike,
    n_categories: ArrayLike,
    alpha: float,
    weights: ArrayLike,
    summary: NDArray[np.float64],
    n_threads: int | None,
) -> NDArray[np.float64]: ...
def bayes_fit_kernels(
    rows: ArrayLike,
    labels: ArrayLike,
    n_classes: int,
    columns: ArrayLike,
    n_kernels: int,
    min_bandwidth: float | None,
    weights: ArrayLike,
    summary: NDArray[np.float64],
    n_threads: int | None,
) -> NDArray[np.float64]: ...
def bayes_classes(
    model: Sequence[ArrayLike], rows: ArrayLike, n_threads: int | None
) -> NDArray[np.int32]: ...
def bayes_posteriors(
    model: Sequence[ArrayLike], rows: ArrayLike, as_logarithms: bool, n_threads: int | None
) -> NDArray[np.float64]: ...

# bindings/categories.cpp
def categories_find(
    rows: ArrayLike, columns: ArrayLike, n_threads: int | None
) -> list[NDArray[np.float64]]: ...
def categories_code(
    rows: ArrayLike, columns: ArrayLike, categories: Sequence[ArrayLike], n_threads: int | None
) -> NDArray[np.float64]: ...

# bindings/decision_table.cpp
def decision_table_fit(
    rows: ArrayLike,
    labels: ArrayLike,
    n_classes: int,
    n_categories: ArrayLike,
    weights: ArrayLike,
    patience: int,
    n_threads: int | None,
) -> tuple[
    NDArray[np.int32],
    list[NDArray[np.float64]],
    NDArray[np.int32],
    NDArray[np.int32],
    NDArray[np.float64],
    float,
]: ...
def decision_table_entries(
    columns: ArrayLike,
    cuts: Sequence[ArrayLike],
    keys: ArrayLike,
    rows: ArrayLike,
    n_threads: int | None,
) -> NDArray[np.int32]: ...

# bindings/ensembles.cpp
_TrainingTable: TypeAlias = tuple[ArrayLike, ArrayLike, int, ArrayLike, ArrayLike]

def forest_fit(
    table: _TrainingTable,
    limits: Sequence[int | None],
    n_trees: int,
    is_entropy: bool,
    min_samples_split: int,
    min_weight_fraction_leaf: float,
    min_impurity_decrease: float,
    n_draws: int,
    balance_classes: bool,
    out_of_bag: bool,
    seed: int,
    n_threads: int | None,
) -> tuple[tuple[Any, ...], NDArray[np.float64]]: ...
def boosting_fit(
    table: _TrainingTable,
    limits: Sequence[int | None],
    n_rounds: int,
    learning_rate: float,
    l2_regularization: float,
    subsample: float,
    monotone: ArrayLike,
    interactions: ArrayLike,
    patience: int,
    tolerance: float,
    is_validation: ArrayLike,
    seed: int,
    n_threads: int | None,
) -> tuple[tuple[Any, ...], NDArray[np.float64], NDArray[np.float64], NDArray[np.float64]]: ...

# bindings/fisher.cpp
def fisher_cuts(
    rows: ArrayLike, labels: ArrayLike, n_classes: int, weights: ArrayLike, n_threads: int | None
) -> list[float]: ...
def fisher_centre(
    rows: ArrayLike, labels: ArrayLike, n_classes: int, weights: ArrayLike, n_threads: int | None
) -> tuple[NDArray[np.float64], NDArray[np.float64], NDArray[np.float64]]: ...

# bindings/hmm.cpp
_Floats: TypeAlias = NDArray[np.float64]
_Integers: TypeAlias = NDArray[np.int64]

# A model is [start, transition, emission], [start, transition, means, variances], or those and
# weights; the core returns them flat. Its form is the numbers of an HmmFamily and an HmmCovariance.
# Steps with one dimension are symbols, and steps with two are values.
def hmm_random_starts(
    steps: NDArray[Any],
    lengths: _Integers,
    form: tuple[int, int],
    n_states: int,
    n_features: int,
    n_components: int,
    extra_variance: float,
    n_starts: int,
    seed: int,
    n_threads: int | None,
    /,
) -> list[list[_Floats]]: ...
def hmm_fit(
    starts: list[list[_Floats]],
    form: tuple[int, int],
    steps: NDArray[Any],
    lengths: _Integers,
    weights: _Floats,
    learn: str,
    priors: dict[str, _Floats],
    max_iterations: int,
    tolerance: float,
    logarithms: bool,
    n_threads: int | None,
    /,
) -> tuple[list[_Floats], _Floats, bool]: ...
def hmm_fit_layered(
    symbols: _Integers,
    weights: _Floats,
    smoothing: float,
    max_iterations: int,
    tolerance: float,
    n_starts: int,
    seed: int,
    n_threads: int | None,
    /,
) -> tuple[list[_Floats], _Floats, bool]: ...
def hmm_score(
    model: list[_Floats],
    form: tuple[int, int],
    steps: NDArray[Any],
    lengths: _Integers,
    logarithms: bool,
    n_threads: int | None,
    /,
) -> _Floats: ...
def hmm_posteriors(
    model: list[_Floats],
    form: tuple[int, int],
    steps: NDArray[Any],
    lengths: _Integers,
    logarithms: bool,
    n_threads: int | None,
    /,
) -> tuple[_Floats, _Floats]: ...
def hmm_viterbi(
    model: list[_Floats],
    form: tuple[int, int],
    steps: NDArray[Any],
    lengths: _Integers,
    n_threads: int | None,
    /,
) -> tuple[_Floats, _Integers]: ...
def hmm_sample(
    model: list[_Floats],
    form: tuple[int, int],
    n_steps: int,
    first_state: int | None,
    n_trials: int,
    seed: int,
    /,
) -> tuple[NDArray[Any], _Integers]: ...

# bindings/linear.cpp
class LinearTraining:
    def __init__(
        self,
        labels: ArrayLike,
        n_classes: int,
        *,
        weights: ArrayLike | None = None,
        counts: ArrayLike | None = None,
        patients: ArrayLike | None = None,
        offsets: ArrayLike | None = None,
        alphas: ArrayLike | None = None,
        folds: ArrayLike | None = None,
        n_folds: int = 0,
    ) -> None: ...

def linear_fit_logistic(
    rows: ArrayLike,
    training: LinearTraining,
    l1_ratio: float = 0.0,
    standardize: bool = True,
    penalty_factors: ArrayLike | None = None,
    n_threads: int | None = 1,
) -> dict[str, Any]: ...
def linear_fit_cox(
    rows: ArrayLike,
    times: ArrayLike,
    status: ArrayLike,
    uncensored: ArrayLike | None,
    patients: ArrayLike | None,
    alphas: ArrayLike,
    l1_ratio: float,
    standardize: bool,
    penalty_factors: ArrayLike | None,
    n_threads: int | None,
) -> dict[str, Any]: ...
def linear_fit_additive(
    rows: ArrayLike, n_levels: ArrayLike, training: LinearTraining, n_threads: int | None
) -> dict[str, Any]: ...
def linear_fit_points(
    rows: ArrayLike,
    n_levels: ArrayLike,
    training: LinearTraining,
    max_items: int,
    max_points: int,
    n_threads: int | None,
) -> dict[str, Any]: ...
def linear_scores(
    rows: ArrayLike,
    intercepts: ArrayLike,
    slopes: ArrayLike,
    starts: ArrayLike,
    knots: ArrayLike,
    values: ArrayLike,
    missing: ArrayLike,
    n_threads: int | None,
) -> NDArray[np.float64]: ...
def linear_fit_platt(
    scores: ArrayLike,
    labels: ArrayLike,
    weights: ArrayLike | None = None,
    n_threads: int | None = 1,
) -> NDArray[np.float64]: ...

# bindings/metrics.cpp
def metrics_folds(
    labels: ArrayLike, groups: ArrayLike, n_folds: int, seed: int
) -> NDArray[np.int32]: ...
def metrics_resamples(
    n_patients: int, n_resamples: int, seed: int, n_threads: int | None
) -> NDArray[np.uint8]: ...
def metrics_sums(
    values: ArrayLike, weights: ArrayLike, n_threads: int | None
) -> NDArray[np.float64]: ...
def metrics_pairs(
    scores: ArrayLike, times: ArrayLike, is_event: ArrayLike, weights: ArrayLike, folds: ArrayLike
) -> tuple[NDArray[np.float64], NDArray[np.float64]]: ...
def metrics_auc(
    scores: ArrayLike,
    labels: ArrayLike,
    folds: ArrayLike,
    patients: ArrayLike,
    weights: ArrayLike,
    n_threads: int | None,
) -> NDArray[np.float64]: ...

# bindings/neighbors.cpp
class NeighborIndex:
    def __init__(self, rows: ArrayLike, p: float, n_threads: int | None) -> None: ...
    @staticmethod
    def cosine(rows: ArrayLike, n_threads: int | None) -> NeighborIndex: ...
    @staticmethod
    def gower(
        rows: ArrayLike, is_categorical: ArrayLike, n_threads: int | None
    ) -> NeighborIndex: ...
    def find(
        self, queries: ArrayLike, k: int, n_threads: int | None
    ) -> tuple[NDArray[np.float64], NDArray[np.int64]]: ...
    def vote(
        self,
        queries: ArrayLike,
        ks: list[int],
        labels: ArrayLike,
        n_classes: int,
        by_distance: bool,
        lot_seed: int | None,
        counts: ArrayLike,
        n_threads: int | None,
    ) -> NDArray[np.float64]: ...

# bindings/network.cpp
class NetworkActivation(Enum):
    logistic = 0
    tanh = 1
    relu = 2
    rough = 3

class NetworkLoss(Enum):
    cross_entropy = 0
    binary_cross_entropy = 1
    squared_error = 2

class NetworkSolver(Enum):
    sgd = 0
    adam = 1

class NetworkTraining:
    n_nets: int
    n_complement_nets: int
    solver: NetworkSolver
    batch_size: int
    max_epochs: int
    learning_rate: float
    falling_rate: bool
    momentum: float
    beta_1: float
    beta_2: float
    epsilon: float
    l2: float
    l1: float
    dropout: float
    shuffle: bool
    tolerance: float | None
    patience: int
    validation_fraction: float
    seed: int

def network_train(
    rows: ArrayLike,
    labels: ArrayLike,
    hidden_sizes: Sequence[int],
    n_classes: int,
    neurons: tuple[NetworkActivation, NetworkLoss, ArrayLike, ArrayLike, ArrayLike, ArrayLike],
    training: NetworkTraining,
    class_weights: ArrayLike,
    row_weights: ArrayLike,
    start: ArrayLike,
    solver_state: ArrayLike | None,
    n_threads: int | None,
) -> tuple[
    list[NDArray[np.float64]],
    list[NDArray[np.float64]],
    list[tuple[list[float], list[float], bool]],
    NDArray[np.float64],
]: ...
def network_gradient(
    rows: ArrayLike,
    labels: ArrayLike,
    hidden_sizes: Sequence[int],
    n_classes: int,
    neurons: tuple[NetworkActivation, NetworkLoss, ArrayLike, ArrayLike, ArrayLike, ArrayLike],
    class_weights: ArrayLike,
    row_weights: ArrayLike,
    parameters: ArrayLike,
    n_threads: int | None,
) -> tuple[float, NDArray[np.float64]]: ...
def network_outputs(
    rows: ArrayLike,
    hidden_sizes: Sequence[int],
    n_classes: int,
    neurons: tuple[NetworkActivation, NetworkLoss, ArrayLike, ArrayLike, ArrayLike, ArrayLike],
    weights: Sequence[ArrayLike],
    biases: Sequence[ArrayLike],
    n_threads: int | None,
) -> NDArray[np.float64]: ...

# bindings/softmax.cpp
def softmax(scores: ArrayLike, n_threads: int | None = 1) -> NDArray[np.float64]: ...

# bindings/soft_set.cpp
def soft_set_fit(
    rows: ArrayLike, labels: ArrayLike, n_classes: int, weights: ArrayLike, n_threads: int | None
) -> tuple[NDArray[np.float64], NDArray[np.float64], NDArray[np.float64]]: ...

class ChoiceTable:
    def __init__(
        self,
        low: ArrayLike,
        high: ArrayLike,
        if_met: ArrayLike,
        if_failed: ArrayLike,
        n_threads: int | None,
    ) -> None: ...
    def look_up(self, rows: ArrayLike, n_threads: int | None) -> NDArray[np.float64]: ...

# bindings/svm.cpp
_Kernel: TypeAlias = tuple[int, float, float, int]
_Model: TypeAlias = tuple[_Kernel, ArrayLike, ArrayLike, ArrayLike, ArrayLike, ArrayLike]

def svm_fit(
    rows: ArrayLike,
    labels: ArrayLike,
    n_classes: int,
    costs: ArrayLike,
    class_weights: ArrayLike,
    kernel: _Kernel,
    tolerance: float,
    max_iterations: int | None,
    cache_bytes: float,
    shrinking: bool,
    probability: bool,
    swarm: SwarmOptions | None,
    block_size: int,
    n_threads: int | None,
) -> dict[str, Any]: ...
def svm_scale_gamma(rows: ArrayLike, counts: ArrayLike) -> float: ...
def svm_predict(
    model: _Model, rows: ArrayLike, output: int, n_threads: int | None
) -> NDArray[np.float64]: ...
def svm_directions(model: _Model) -> NDArray[np.float64]: ...

# bindings/swarm.cpp
class SwarmOptions:
    def __init__(
        self,
        n_particles: int,
        max_iterations: int,
        inertia: tuple[float, float],
        cognitive: float,
        social: float,
        tolerance: float | None,
        patience: int,
        seed: int,
    ) -> None: ...

def swarm_minimize(
    objective: Callable[[NDArray[np.float64]], ArrayLike],
    lower: ArrayLike,
    upper: ArrayLike,
    options: SwarmOptions,
    start: ArrayLike | None,
    callback: Callable[[NDArray[np.float64], float, int], bool] | None,
) -> tuple[NDArray[np.float64], float, int, int]: ...

# bindings/transform.cpp
def transform_rows(
    values: ArrayLike,
    rows: ArrayLike | None,
    sources: ArrayLike,
    scaling: tuple[ArrayLike, ...] | None,
) -> NDArray[np.float64]: ...

# bindings/tree.cpp
def tree_fit(
    rows: ArrayLike,
    labels: ArrayLike,
    n_classes: int,
    is_categorical: ArrayLike,
    weights: ArrayLike,
    criterion: int,
    max_depth: int,
    min_samples_split: int,
    min_samples_leaf: int,
    min_gain: float,
    confidence: float | None,
    min_weight_fraction_leaf: float,
    max_features: int,
    seed: int,
    max_leaves: int,
    min_impurity_decrease: float,
    ccp_alpha: float,
    n_threads: int | None,
) -> tuple[
    tuple[NDArray[Any], ...],
    NDArray[np.int32],
    NDArray[np.float64],
    NDArray[np.bool_],
    NDArray[np.float64],
]: ...
def tree_leaves(
    nodes: Sequence[ArrayLike], rows: ArrayLike, n_threads: int | None
) -> NDArray[np.int32]: ...
def tree_shap(
    nodes: Sequence[ArrayLike],
    roots: ArrayLike,
    values: ArrayLike,
    node_weights: ArrayLike,
    rows: ArrayLike,
    n_outputs: int,
    n_threads: int | None,
) -> tuple[NDArray[np.float64], NDArray[np.float64]]: ...
def tree_sums(
    nodes: Sequence[ArrayLike],
    roots: ArrayLike,
    values: ArrayLike,
    rows: ArrayLike,
    n_outputs: int,
    n_threads: int | None,
) -> NDArray[np.float64]: ...

# bindings/weights.cpp
def weights_evolve_logistic(
    rows: ArrayLike,
    labels: ArrayLike,
    n_classes: int,
    n_sweeps: int,
    seed: int,
    n_threads: int | None,
) -> NDArray[np.float64]: ...
