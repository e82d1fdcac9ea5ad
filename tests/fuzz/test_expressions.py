from itertools import islice

from tests.fuzz.expressions import outcomes


def test_a_damaged_expression_is_matched_or_refused():
    examples = {outcome: expression for expression, outcome in islice(outcomes(seed=0), 1000)}
    assert examples.keys() == {"matched", "refused"}, examples
