"""What the other types are built on."""

from typing import Any, Self

from pydantic import BaseModel, ConfigDict


class Model(BaseModel):
    # Most commands use few of the models, so each one's validator is built on first use.
    model_config = ConfigDict(frozen=True, defer_build=True)

    def but(self, **fields: Any) -> Self:
        """A copy with these fields replaced."""
        return self.model_copy(update=fields)
