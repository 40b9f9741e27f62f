"""Fitting the graph network: a wide spectral model, a ranker, and its student."""

from dataclasses import replace
from functools import partial
from math import ceil

import numpy as np

from ...ranking import Predictor
from ...serving import Calibration, Calibrators
from ...training import Epochs, Validate, all_threads
from ...utils._lazy import Lazy, value_of
from ...validation import as_trained, calibrate, calibrate_suggestions
from ..base._alignment import rotation
from ..base._encoder import Task
from ..base._forms import Form, require_form
from ..spectral._encoder import spectral_settings
from ..spectral._fit import SpectralFit, feature_counts
from ..spectral._folds import Fold
from ..spectral._model import SpectralEmbedding
from ._fold_in import FoldIn
from ._map import WIDE
from ._model import GraphNetworkEmbedding
from ._student import Student
from ._teacher import fit_teacher, on_links_of

# The fewest eigenvectors of the wide model, and its most feature columns.
_N_EIGENVECTORS, _N_FEATURES = 126, 256
_Calibrated = tuple[Lazy[Calibration] | Calibration, Lazy[Calibrators] | Calibrators]


def fit_graph_network(task: Task) -> GraphNetworkEmbedding:
    form, settings = require_form(task.hooks, "graph_network"), task.settings
    graph = task.data.graph
    options = task.options
    previous = task.previous
    if settings.n_components < (least := 2 + (form.n_shift_columns == 2)):
        raise ValueError(
            f"n_components must be at least {least} under encoder='graph_network'; "
            f"got {settings.n_components}."
        )
    widths = {
        side: min(n, _N_FEATURES) for side, n in feature_counts(task.data).items()
    }
    k = max(_N_EIGENVECTORS + 2, settings.n_components + 1) + sum(widths.values())
    wide_settings = replace(spectral_settings(k, graph), decay=settings.decay)
    with all_threads(options.n_threads):
        # The student refines it, so one fold will do.
        fit = SpectralFit(
            WIDE, widths, replace(task.quiet(), settings=wide_settings), 1
        )
        if options.patience is not None and not fit.folds:
            raise options.too_few_to_stop(len(graph.links))
        fit.learn(
            previous.teacher_weights
            if isinstance(previous, GraphNetworkEmbedding)
            else None
        )
        # A student that has seen every link cannot be calibrated, so one is trained
        # without some. If they steer its training, it is the final one.
        fold = fit.folds[0] if fit.folds else None
        if fold and options.watches:
            wide = fit.of_fold(fold)
            teacher = fit_teacher(task, wide)
            student, history, calibrated = _validated(task, form, teacher, wide, fold)
        else:
            wide = fit.finish()
            teacher = fit_teacher(task, wide)
            student = Student(form, wide, teacher, task)
            history = student.train(options, [])
            calibrated = _calibrated(student, task, form, fit, teacher, fold)
        # A walk cannot stand in for a teacher that reads times.
        has_walks = (
            graph.bipartite and settings.node_offsets and not teacher.graph.timed
        )
        model = task.model(
            GraphNetworkEmbedding,
            history,
            vectors=student.vectors(),  # It sets the last of the weights.
            weights=student.map.weights,
            inner_product=student.map.similarity,
            calibration=calibrated[0],
            calibrators=calibrated[1],
            teacher_weights=fit.map.weights,
            student_form=form,
            fold_in=FoldIn() if has_walks else None,
            form=WIDE,
            basis=wide.basis,
            features=wide.features,
            n_decomposed=wide.n_decomposed,
        )
    return model.rotated(rotation(model, previous)) if previous else model


def _validated(
    task: Task, form: Form, teacher: Predictor, wide: SpectralEmbedding, fold: Fold
) -> tuple[Student, Epochs, _Calibrated]:
    """A student of the graph without the `fold`, whose pairs calibrate it."""
    options = task.options
    student = Student(form, wide, teacher, replace(task, previous=None))
    history = student.train(
        options, [Validate(fold.labelled, student.model, options.watches)]
    )
    model = student.model()
    model = replace(model, calibration=calibrate([(model, fold.labelled)]))
    compute = partial(calibrate_suggestions, [(model, fold.held.links)], 1)
    return student, history, (model.calibration, task.calibrators(compute))


def _calibrated(
    student: Student,
    task: Task,
    form: Form,
    fit: SpectralFit,
    teacher: Predictor,
    fold: Fold | None,
) -> _Calibrated:
    """For the final `student`, from a short run without the `fold`, when needed."""
    if fold is None:
        return calibrate(as_trained(student.model(), task.rng)), (None, None)
    # Neither student sees these pairs, which run from likely to unlikely.
    unseen = (
        student.likely_pairs(len(fold.labelled.non_links)) + fold.labelled.non_links
    )
    h, short = student.model().h_of(unseen), ceil(task.settings.max_iter / 3)
    task = replace(
        task.quiet(), settings=replace(task.settings, max_iter=short), previous=None
    )

    def compute(rng: np.random.Generator) -> _Calibrated:
        wide = fit.of_fold(fold)
        first, _, (calibration, calibrators) = _validated(
            replace(task, rng=rng), form, on_links_of(wide, teacher, task), wide, fold
        )
        return value_of(calibration).rescaled(
            first.model().h_of(unseen), h
        ), calibrators

    both = task.when_needed(compute)
    # These are put off in their turn, until a suggestion's probability is needed.
    return Lazy(lambda: value_of(value_of(both)[0])), Lazy(
        lambda: value_of(value_of(both)[1])
    )
