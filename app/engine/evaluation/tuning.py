"""Learning the blend and the drift from a replay of the store's latest feedback."""

from typing import Any, NamedTuple

import numpy as np

from app.engine.data.activity import SESSION_SECONDS
from app.engine.data.delta import Layer, feedback_of, layer_of, merge
from app.engine.data.interactions import collapse
from app.engine.data.row_table import look_up_one
from app.engine.evaluation.ranking_metrics import TOP, score_lists
from app.engine.evaluation.replay import Step, are_targets, baseline_lists, has_had, replay
from app.engine.evaluation.report import ReplayErrors, SignalShare
from app.engine.model import Tuning
from app.engine.ranking.blend import Blend, Examples
from app.engine.ranking.ranker import Ranker
from app.engine.ranking.trends import fit_mixture
from app.engine.rating.drift import Drift
from app.engine.rating.factors import deviation
from app.engine.rating.fold_in import FactorRow
from app.engine.serving.candidates import CANDIDATES
from app.engine.serving.new_users import fold_in_user
from app.engine.serving.query import ListQuery, Viewer
from app.engine.serving.recommender import Recommender
from app.records import Feedback, Floats, Ints, Kind, Mask

# The replay stops at runs of rows that are spread over it, since each stop to feed it takes time.
_RUNS, _SHORTEST_RUN, _LONGEST_RUN = 150, 20, 50
_MOST_OWN = 20_000  # a user with more feedback is taken for a robot, and is not learnt from
_LEAST_REPEATS = 0.02  # of the targets; with fewer, no example is asked for with `repeat`


class _List(NamedTuple):
    """One request of the replay."""

    user_key: int
    wanted: int  # the key of the movie that came next
    keys: Ints  # of the candidates
    features: Floats
    context: Floats
    shares: Floats  # of the wanted movie in each count of likes
    baselines: tuple[list[int], list[int]] | None  # for those in the later half


def tune(recommender: Recommender, later: Feedback) -> tuple[Tuning, dict[str, Any]]:
    """What `later` teaches, and fields for a `Report`.

    The figures are those of the later half of the replay, with weights from the earlier half.
    """
    _, whose, counts = np.unique(later.user_keys, return_inverse=True, return_counts=True)
    is_person = counts[whose] + recommender.feedback.user_states(later.user_keys)[1] <= _MOST_OWN
    is_target = is_person & _first_steps(
        later, are_targets(later, recommender.feedback.like_threshold)
    )
    is_rating = is_person & (later.kinds == Kind.RATING) & (recommender.model.rating is not None)
    asked, rated = _in_runs(is_target), _in_runs(is_rating)
    if is_rating[is_target].all():  # the same stops then serve both
        asked = rated & is_target if is_rating.any() else asked
    lists: list[_List] = []
    ratings: list[tuple[Floats, float]] = []
    repeats, halfway = _has_repeats(recommender, later[asked]), len(later) // 2
    for step in replay(recommender, later, np.flatnonzero(asked | rated), _SHORTEST_RUN):
        (own, user), repeat = _user_at(step), repeats and step.position % 2 == 0
        if asked[step.position] and (
            one := _ask(step, own, user, repeat, step.position >= halfway)
        ):
            lists.append(one)
        if rated[step.position] and user and (terms := _predict(step, own, user)):
            ratings.append(terms)

    ranker = recommender.model.ranker
    blend, list_figures = _fit_blend(ranker, lists)
    drift, errors = _fit_drift(ratings, ranker.horizons.spread)
    mixture = fit_mixture(np.array([one.shares for one in lists]).reshape(-1, 5))
    return Tuning(blend, mixture, drift), list_figures | {"replay_errors": errors}


def _first_steps(later: Feedback, is_target: Mask) -> Mask:
    """Move each target to the row with which its user first came to that movie in that session.

    A purchase follows a view and a save of the same movie. A list can only lead to the first of
    them, and one that was asked for later would teach nothing but to offer what is in the cart.
    """
    order = np.argsort(pairs := later.pairs(), kind="stable")
    gaps = np.diff(later.times[order].astype(np.int64), prepend=0)
    firsts = np.flatnonzero((np.diff(pairs[order], prepend=-1) != 0) | (gaps > SESSION_SECONDS))
    is_first_step = np.zeros(len(later), bool)
    is_first_step[order[firsts]] = np.logical_or.reduceat(is_target[order], firsts)
    return is_first_step


def _in_runs(is_eligible: Mask) -> Mask:
    turns = is_eligible.cumsum() - 1
    spacing = int(is_eligible.sum()) // _RUNS
    length = min(max(spacing * 2 // 5, _SHORTEST_RUN), _LONGEST_RUN)
    some: Mask = is_eligible & (turns % max(spacing, length) < length)
    return some


def _has_repeats(recommender: Recommender, targets: Feedback) -> bool:
    some = targets[:: len(targets) // 300 + 1].events()
    own = (recommender.viewer_history(key, 0).interactions for key in some.user_keys.tolist())
    return sum(map(has_had, own, some.movie_keys.tolist())) > _LEAST_REPEATS * min(
        len(targets), 300
    )


def _user_at(step: Step) -> tuple[Layer, FactorRow | None]:
    """The user's feedback up to this very row, and their factors."""
    profiles, key = step.recommender.profiles, step.user_key
    model, own = profiles.model, profiles.feedback.layer_of_user(key)
    if step.unfed is None:
        return own, profiles.user(key, False)[0] if model.rating else None
    own, row = merge(own, layer_of(step.unfed)), look_up_one(profiles.feedback.user_table, key)
    return own, fold_in_user(model, row, feedback_of(own)) if model.rating else None


def _ask(
    step: Step, own: Layer, user: FactorRow | None, repeat: bool, is_judged: bool
) -> _List | None:
    recommender = step.recommender
    history, movies = (
        recommender.scorer.history(feedback_of(collapse(own)), step.at),
        recommender.scorer.movies,
    )
    row = look_up_one(movies.table, step.movie_key)
    if row < 0 or (not repeat and has_had(history.interactions, step.movie_key)):
        return None
    page = recommender.page([Viewer(history, user, None)], ListQuery(repeat=repeat, at=step.at))
    blended = recommender.scorer.score(page.viewers, page.with_feedback, page.query)
    baselines = baseline_lists(recommender, history.interactions, repeat) if is_judged else None
    found = blended.scored.keys, blended.features, history.context, movies.counts.shares(row)
    return _List(step.user_key, step.movie_key, *found, baselines)


def _predict(step: Step, own: Layer, user: FactorRow) -> tuple[Floats, float] | None:
    """A row of the drift's regression, and the error that it is to foretell."""
    predictor, profiles = step.recommender.predictor, step.recommender.profiles
    movie = profiles.movie(step.movie_key, False)[0]
    if not (lately := predictor.lately(user, feedback_of(own), step.at)):
        return None
    expected = deviation(user.vector, movie.bias, movie.vector)
    row = look_up_one(profiles.model.movie_table, step.movie_key)
    error = step.value - profiles.rating.factors.mean - user.bias - expected
    return lately.terms(expected, predictor.movie_drifts.item(row)), error


def _fit_blend(ranker: Ranker, lists: list[_List]) -> tuple[Blend, dict[str, Any]]:
    earlier = [one for one in lists if one.baselines is None]
    judged = [one for one in lists if one.baselines]
    first = ranker.blend.fitted(_examples(earlier, ranker), ranker.signals)
    blend = first.fitted(_examples(lists, ranker), ranker.signals)
    if not judged:
        return blend, {}

    def top(one: _List) -> list[int]:
        odds = one.context @ first.weights @ one.features
        keys: list[int] = one.keys[np.argsort(-odds)[:TOP]].tolist()
        return keys

    wanted = [{one.wanted} for one in judged]
    trending, most_liked = zip(*(one.baselines or () for one in judged), strict=True)
    return blend, dict(score_lists(map(top, judged), wanted)) | {
        "trending": score_lists(trending, wanted),
        "most_liked": score_lists(most_liked, wanted),
        "lists": len(judged),
        "list_users": len({one.user_key for one in judged}),
        "signals": _shares(ranker, blend, lists[:: len(lists) // 300 + 1]),
    }


def _examples(lists: list[_List], ranker: Ranker) -> Examples:
    """Only a list whose candidates hold the wanted movie can teach how to order them."""
    taught = [(one, at[0]) for one in lists if len(at := np.flatnonzero(one.keys == one.wanted))]
    features = np.zeros((len(taught), len(ranker.blend.columns), CANDIDATES), np.float32)
    for own, (one, _) in zip(features, taught, strict=True):
        own[:, : len(one.keys)] = one.features
    sizes = np.array([len(one.keys) for one, _ in taught], np.int64)
    contexts = np.array([one.context for one, _ in taught], np.float32)
    return Examples(features, sizes, contexts, np.array([at for _, at in taught], np.int64))


def _shares(ranker: Ranker, blend: Blend, lists: list[_List]) -> list[SignalShare]:
    """How much each signal moves the candidates of a list apart, as a share of all."""
    spreads = np.zeros(len(ranker.signals))
    firsts = [span.start for _, span in ranker.spans]
    for one in (one for one in lists if len(one.keys)):
        parts = (one.context @ blend.weights)[:, None] * one.features
        spreads += np.add.reduceat(parts, firsts).std(axis=1)
    shares = [
        SignalShare(name=signal.NAME, meaning=signal.MEANING, share=spread / spreads.sum())
        for signal, spread in zip(ranker.signals, spreads.tolist(), strict=True)
        if spread > 1e-4 * spreads.sum()
    ]
    return sorted(shares, key=lambda one: -one.share)


def _fit_drift(
    rows: list[tuple[Floats, float]], spread: float
) -> tuple[Drift, ReplayErrors | None]:
    if not rows:
        return Drift.none(), None
    terms, errors = map(np.array, zip(*rows, strict=True))
    half = len(errors) // 2
    left = errors[half:] - Drift.fit(terms[:half], errors[:half], spread).corrections(terms[half:])
    rmse, without = (float(np.sqrt(np.mean(one**2))) for one in (left, errors[half:]))
    figures = ReplayErrors(ratings=len(left), rmse=rmse, without_drift=without)
    return Drift.fit(terms, errors, spread), figures
