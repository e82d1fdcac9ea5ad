"""Whether a model is clearly worse than a simple baseline. Each test gives the reason, or None.

These catch broken models, and do not choose between sound ones. Where ratings hold little
structure a sound model can trail a baseline slightly, and on few ratings it can do so by chance,
so a model fails only if it is behind by a margin and by three standard errors beyond that.
"""

from typing import Any

import numpy as np

from app.engine.evaluation.report import Report
from app.records import Floats

LEAST_RATINGS = 100
LEAST_USERS = 50
STANDARD_ERRORS = 3
RMSE_MARGIN = 1.05
NDCG_MARGIN = 0.8
# Errors below this share of the scale are too small to matter, whatever their ratio.
NEGLIGIBLE = 0.01

NOT_FINITE = "The model holds numbers that are not finite."


def on_errors(errors: Floats, bias_errors: Floats, scale: float) -> str | None:
    """Compare the errors of the model and of biases alone, on the same held-out ratings."""
    if len(errors) < LEAST_RATINGS:
        return None
    ours, theirs = np.square(errors, dtype=np.float64), np.square(bias_errors, dtype=np.float64)
    excess = ours - RMSE_MARGIN**2 * theirs - (NEGLIGIBLE * scale) ** 2
    if excess.mean() <= STANDARD_ERRORS * excess.std() / np.sqrt(len(excess)):
        return None
    return (
        f"The model predicts worse than biases alone: RMSE {np.sqrt(ours.mean()):.4g} against "
        f"{np.sqrt(theirs.mean()):.4g}, on {len(errors):,} held-out ratings."
    )


def with_lists(report: Report, figures: dict[str, Any]) -> Report:
    """The report with these figures of its lists, and a rejection if they call for one."""
    report = report.model_copy(update=figures)
    baselines = {"the most liked movies": report.most_liked, "what is trending": report.trending}
    for name, baseline in baselines.items():
        if baseline and report.ndcg_at_10 is not None and not report.rejection:
            rejection = on_lists(report.ndcg_at_10, baseline.ndcg_at_10, name, report.list_users)
            report = report.model_copy(update={"rejection": rejection})
    return report


def on_lists(ndcg: float, baseline: float, name: str, users: int) -> str | None:
    """One user's lists are not independent of each other, so the evidence is counted in users."""
    if users < LEAST_USERS:
        return None
    # A user's nDCG lies from 0 to 1, so its variance is at most mean × (1 − mean).
    variance = max(ndcg * (1 - ndcg) + NDCG_MARGIN**2 * baseline * (1 - baseline), 0)
    if NDCG_MARGIN * baseline - ndcg <= STANDARD_ERRORS * np.sqrt(variance / users):
        return None
    return (
        f"The model's lists are worse than {name}: nDCG@10 {ndcg:.3f} against "
        f"{baseline:.3f}, for {users:,} users."
    )
