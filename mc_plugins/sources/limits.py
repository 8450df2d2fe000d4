"""Bounds on input, set well above real use. Each can be raised through its environment variable."""

import os
from dataclasses import dataclass

from mc_plugins.errors import ConfigError, DataError


@dataclass(frozen=True)
class Limit:
    variable: str
    default: int
    unit: str

    @property
    def value(self) -> int:
        text = os.environ.get(self.variable)
        if text is None:
            return self.default
        if not text.isdecimal() or int(text) < 1:
            raise ConfigError(f"{self.variable} must be a positive whole number, not '{text}'")
        return int(text)

    def check(self, amount: int, what: str) -> None:
        if amount > self.value:
            raise DataError(f"{what} is past the limit of {self.value:,} {self.unit}; set {self.variable} to raise it")


RECORD_SIZE = Limit("MCRUN_MAX_RECORD_CHARS", 20_000_000, "characters")
JSON_DEPTH = Limit("MCRUN_MAX_JSON_DEPTH", 100, "levels of nesting")
TOP_K = Limit("MCRUN_MAX_TOP_K", 1_000, "answers")
UNPACKED_SIZE = Limit("MCRUN_MAX_UNPACKED_BYTES", 4_000_000_000, "unpacked bytes")
DOCUMENT_SIZE = Limit("MCRUN_MAX_DOCUMENT_BYTES", 200_000_000, "bytes")
DOCUMENT_UNPACKED_SIZE = Limit("MCRUN_MAX_DOCUMENT_UNPACKED_BYTES", 300_000_000, "unpacked bytes")
DOCUMENT_PAGES = Limit("MCRUN_MAX_DOCUMENT_PAGES", 5_000, "pages")
