"""Constraints on config values that parts of several kinds share."""

import re
from typing import Annotated

from pydantic import AfterValidator, Field


def _compiling(pattern: str) -> str:
    try:
        re.compile(pattern)
    except re.error as error:
        raise ValueError(f"should be a regular expression ({error})") from error
    return pattern


Rate = Annotated[float, Field(ge=0, lt=1)]
Probability = Annotated[float, Field(ge=0, le=1)]
Regex = Annotated[str, AfterValidator(_compiling)]
