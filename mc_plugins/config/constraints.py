"""Constraints on config values that parts of several kinds share."""

from typing import Annotated

from pydantic import Field

Rate = Annotated[float, Field(ge=0, lt=1)]
