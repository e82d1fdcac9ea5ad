"""Doubts about a file's ratings that only the whole of it raises."""

from app.errors import InvalidFile
from app.files.options import ReadOptions
from app.files.staging import StagedFeedback
from app.records import Kind
from app.rules import Scale
from app.wording import count

USUAL_TOP = 5.0
FEW = 0.05  # a share that is more likely a mistake than a fact


def check_zeros(staged: StagedFeedback, options: ReadOptions) -> None:
    """Many sites write 0 for "not rated". A real 0 is about as rare as the rating just above it."""
    is_settled = options.unrated not in ("", "blank") or options.scale.startswith("-")
    if staged.lowest == 0 and staged.highest > 1 and not is_settled:
        zeros = _ratings_up_to(staged, 0)
        advice = 'If that means "not rated", use `--unrated 0`.'
        doubt = f"The rating is 0 in {zeros:,} of {count(staged.rows, 'row')}. {advice}"
        if zeros > 1.5 * (_ratings_up_to(staged, max(1, staged.highest / 10)) - zeros):
            raise InvalidFile(f"{doubt} If 0 is a real rating, use `--unrated none`.")
        staged.reading.note(doubt)


def check_scale(staged: StagedFeedback, options: ReadOptions, scale: Scale, is_new: bool) -> None:
    """One 8 among five-star ratings must not widen a scale that this file chooses."""
    if given := Scale.parse(options.scale):
        if given.high != scale.high:
            staged.reading.note(f"Ratings are converted from {given} to the stored scale, {scale}.")
    elif not is_new:
        if staged.highest <= USUAL_TOP < scale.high and len(staged.movie_ids) >= 10:
            staged.reading.note("No rating is above 5. If they are out of 5, use `--scale 0-5`.")
    elif staged.highest > USUAL_TOP > scale.low:
        rows = int(staged.kinds[Kind.RATING])
        above = rows - _ratings_up_to(staged, USUAL_TOP)
        if above < FEW * rows:
            raise InvalidFile(
                f"Only {above:,} of {count(rows, 'rating')} go above 5, up to "
                f"{staged.highest:g}, so the scale is unclear. If those are mistakes, use "
                f"`--scale {scale.low:g}-5`, which names their lines. If they are real, use "
                f"`--scale {scale.low:g}-10`."
            )


def _ratings_up_to(staged: StagedFeedback, top: float) -> int:
    pieces = staged.pieces()
    return sum(
        int(((piece.values <= top) & (piece.kinds == Kind.RATING)).sum()) for piece in pieces
    )
