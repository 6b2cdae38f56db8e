"""Results as JSON, which has no NaN or infinity."""

import math
from typing import Any


def with_nulls(facts: Any) -> Any:
    """The same dictionaries and lists, with None for each number that is not finite."""
    if isinstance(facts, dict):
        return {key: with_nulls(item) for key, item in facts.items()}
    if isinstance(facts, list):
        return [with_nulls(item) for item in facts]
    if isinstance(facts, float):
        return float(facts) if math.isfinite(facts) else None
    return facts
