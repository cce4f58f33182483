"""Values from an agent that the console can store."""

from typing import Annotated

from msgspec import Meta

LONGEST_LINE = 1000

# PostgreSQL cannot store NUL in text.
Word = Annotated[str, Meta(max_length=255, pattern=r"^[^\x00]*$")]
Line = Annotated[str, Meta(max_length=LONGEST_LINE, pattern=r"^[^\x00]*$")]
Sentences = Annotated[str, Meta(max_length=2000, pattern=r"^[^\x00]*$")]
ByteCount = Annotated[int, Meta(ge=0, le=2**40)]
