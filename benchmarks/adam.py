"""The `tensorflow` trainer's defaults beside the textbook's dense Adam, on movielens-small.

    python -m benchmarks.adam [--whole]

The dense recipe fits 3 standard normal factors, with no biases or regularisation, by full-batch
Adam at Keras's default rate on the whole users × movies matrix, masked to the known ratings. It
stops after 5 epochs in which the test error has not fallen by a ten-thousandth.

That takes minutes, so its time is estimated unless `--whole` is given: a few dense epochs are
timed, and the count of epochs is that of the same recipe on gathered rows.
"""

import argparse
import time

import numpy as np

from app.engine.data.matrix import RatingMatrix
from app.engine.rating.trainers.base import Validation
from app.engine.rating.trainers.gradient.descent import initial_weights
from app.engine.rating.trainers.gradient.tensorflow import fit as fit_by_adam
from app.engine.rating.trainers.gradient.tensorflow import tf
from app.engine.rating.trainers.registry import fit
from app.engine.rating.trainers.settings import TrainSettings
from harness import datasets

RECIPE = TrainSettings(
    trainer="tensorflow",
    factors=3,
    biases=False,
    regularization=0,
    initial_factors="normal",
    full_batch=True,
    learning_rate=0.001,
    epochs=10_000,
    patience=5,
    threshold=1e-4,
)
TIMED_EPOCHS = 50


def dense(matrix, held, epochs):
    """Seconds for each epoch, and the test RMSE after the last."""
    ratings, known = np.zeros((2, matrix.users, matrix.movies), np.float32)
    ratings[matrix.user_rows(), matrix.movie_rows] = matrix.values
    known[matrix.user_rows(), matrix.movie_rows] = 1
    ratings, known = tf.constant(ratings), tf.constant(known)
    users, movies = weights = list(map(tf.Variable, initial_weights(matrix, RECIPE)[2:]))
    optimizer = tf.keras.optimizers.Adam(RECIPE.learning_rate)

    @tf.function
    def step():
        with tf.GradientTape() as tape:
            loss = tf.reduce_sum(
                known * (tf.matmul(users, movies, transpose_b=True) - ratings) ** 2
            )
        optimizer.apply(tape.gradient(loss, weights), weights)

    step()  # the first one is traced
    started = time.perf_counter()
    for _ in range(epochs - 1):
        step()
    seconds = (time.perf_counter() - started) / (epochs - 1)
    predicted = (users.numpy() @ movies.numpy().T)[held.user_rows, held.movie_rows]
    return seconds, rmse(np.clip(predicted, matrix.values.min(), matrix.values.max()), held)


def rmse(predicted, held):
    return np.sqrt(np.mean((predicted - held.values) ** 2))


def main(whole):
    train, test = datasets.fixed_split(datasets.MOVIELENS)
    matrix = RatingMatrix.of(train)
    users, movies = matrix.rows_of(test.user_keys, test.movie_keys)
    known = (users >= 0) & (movies >= 0)
    held = Validation(users[known], movies[known], test.values[known])

    fit(matrix, None, TrainSettings(trainer="tensorflow", epochs=1))  # loads Keras
    started, errors = time.perf_counter(), []
    for seed in range(3):
        factors = fit(matrix, None, TrainSettings(trainer="tensorflow", seed=seed)).factors
        errors.append(rmse(factors.predict(held.user_rows, held.movie_rows), held))
    ours = (time.perf_counter() - started) / len(errors)
    print(f"tensorflow, defaults: {ours:.2f} s, RMSE {np.mean(errors):.4f} (mean of 3 seeds)")

    losses = fit_by_adam(matrix, held, RECIPE, lambda done, planned: None).losses
    print(f"the recipe on gathered rows: {len(losses):,} epochs, RMSE {losses[-1].validation:.4f}")
    seconds, error = dense(matrix, held, len(losses) if whole else TIMED_EPOCHS)
    how = f"RMSE {error:.4f}" if whole else f"estimated from {TIMED_EPOCHS} epochs"
    theirs = seconds * len(losses)
    print(f"the dense recipe: {theirs:.0f} s, {how}: {theirs / ours:.0f} times as long")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--whole", action="store_true", help="run every epoch of the dense recipe")
    main(parser.parse_args().whole)
