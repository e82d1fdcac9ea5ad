"""The loss of `descent.py`, minimised by Adam in TensorFlow on whichever device it chooses.

Kingma and Ba, "Adam: A Method for Stochastic Optimization" (2015). Only the rows of known
ratings are gathered; the users × movies matrix is never built.
"""

import os
from typing import Any

import numpy as np

from app.engine.data.matrix import RatingMatrix
from app.engine.rating.trainers.base import Fit, OnEpoch, Validation
from app.engine.rating.trainers.gradient import descent
from app.engine.rating.trainers.gradient.descent import Weights
from app.engine.rating.trainers.settings import TrainSettings
from app.engine.rating.trainers.units import Units

# TensorFlow reads these as it loads. Without them it fills the terminal with notes on hardware.
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")
# Adam comes from Keras, which a user's keras.json may point at another back end or precision.
os.environ["KERAS_BACKEND"] = "tensorflow"

import tensorflow as tf

tf.keras.config.set_floatx("float32")
# A GPU would otherwise add up gradients in any order, and a seed would not fix the result.
tf.config.experimental.enable_op_determinism()

# Adam touches every row in each step, so batches grow with the data to keep the steps few.
STEPS_PER_EPOCH = 8
LEAST_BATCH, MOST_BATCH = 256, 2**18


def fit(
    matrix: RatingMatrix, validation: Validation | None, settings: TrainSettings, on_epoch: OnEpoch
) -> Fit:
    units = Units.of(matrix.values, standardise=settings.biases is not False)
    settings = _with_defaults(settings, len(matrix), units)
    assert settings.regularization is not None
    weights = Weights(*map(tf.Variable, descent.initial_weights(matrix, settings)))
    learnt = weights if settings.biases else weights[2:]
    optimizer = tf.keras.optimizers.Adam(settings.learning_rate)
    optimizer.build(learnt)

    # Summed over its ratings, a row's penalty is the same in every batch, and needs no gathering.
    counts = [matrix.user_counts(), matrix.movie_counts()] * 2
    penalties = descent.penalties(matrix, settings.regularization)
    shares = [
        tf.constant(p * n / len(matrix), tf.float32) for p, n in zip(penalties, counts, strict=True)
    ]
    shares[2:] = [share[:, None] for share in shares[2:]]

    def step(users: Any, movies: Any, ratings: Any) -> Any:
        with tf.GradientTape() as tape:
            rows = users, movies, users, movies
            user_bias, movie_bias, user, movie = map(tf.gather, weights, rows)
            errors = ratings - user_bias - movie_bias - tf.reduce_sum(user * movie, axis=1)
            squares = tf.reduce_sum(tf.square(errors))
            penalty = sum(
                tf.reduce_sum(s * tf.square(w)) for s, w in zip(shares, weights, strict=True)
            )
            # The sum, and not the mean, keeps small gradients clear of Adam's epsilon.
            loss = squares + penalty * tf.cast(tf.size(ratings), tf.float32)
        optimizer.apply(list(map(tf.convert_to_tensor, tape.gradient(loss, learnt))), learnt)
        return squares

    kinds = [tf.TensorSpec([None], kind) for kind in (tf.int32, tf.int32, tf.float32)]
    compiled = tf.function(step, autograph=False).get_concrete_function(*kinds)
    columns = matrix.user_rows(), matrix.movie_rows, units.standard(matrix.values)
    order = np.arange(len(matrix), dtype=np.int32)
    random = np.random.default_rng([settings.seed, 1])
    size = settings.batch_size or len(matrix)

    def run_epoch() -> float:
        if size < len(matrix):
            random.shuffle(order)
        batches = (order[start : start + size] for start in range(0, len(order), size))
        return sum(float(compiled(*(column[batch] for column in columns))) for batch in batches)

    def current() -> Weights:
        return Weights(*map(np.asarray, weights))

    try:
        return descent.descend(matrix, validation, settings, on_epoch, units, run_epoch, current)
    except tf.errors.ResourceExhaustedError as error:
        raise MemoryError from error


def _with_defaults(settings: TrainSettings, ratings: int, units: Units) -> TrainSettings:
    settings = descent.with_defaults(settings, patience=5, threshold=5e-4)
    if not settings.full_batch:
        size = min(max(-(-ratings // STEPS_PER_EPOCH), LEAST_BATCH), MOST_BATCH)
        settings = settings.with_defaults(batch_size=size, full_batch=False)
    epochs = 1_000 if settings.full_batch else 100
    return settings.with_defaults(
        factors=32,
        epochs=epochs if settings.stops_early else epochs // 2,
        # Unscaled ratings need longer vectors, and so longer steps.
        learning_rate=0.01 * units.size**0.5 if settings.biases is False else 0.01,
        regularization=0.08,
    )
