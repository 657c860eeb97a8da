"""Text to token ids and back. The last id ends a file."""

from collections.abc import Iterable
from typing import Any

_BYTES = 256


class Tokenizer:
    """UTF-8 bytes or, given the text of a Hugging Face `tokenizer.json`, that tokenizer."""

    def __init__(self, definition: str | None = None) -> None:
        self.definition = definition
        self._backend = None if definition is None else _hugging_face(definition)
        self.end = _BYTES if self._backend is None else max(self._backend.get_vocab().values(), default=0) + 1
        self.size = self.end + 1

    def encode(self, text: str) -> list[int]:
        if self._backend is None:
            return list(text.encode(errors="replace"))
        try:
            return self._backend.encode(text, add_special_tokens=False).ids
        except Exception as error:  # the library raises nothing more specific
            raise ValueError(f"the tokenizer cannot encode the text that begins {text[:40]!r} ({error})") from None

    def decode(self, ids: Iterable[int]) -> str:
        kept = [i for i in ids if i != self.end]
        if self._backend is None:
            return bytes(kept).decode(errors="replace")
        return self._backend.decode(kept)

    def continuation(self, prompt: str, ids: list[int]) -> str:
        """The text that these tokens add to a prompt.

        They are decoded after the prompt's own, because a tokenizer may drop the space that begins a text, or put one
        between tokens.
        """
        prompt_ids = self.encode(prompt)
        before = self.decode(prompt_ids)
        whole = self.decode(prompt_ids + ids)
        while not whole.startswith(before):  # as where "do n" and "'t" are tidied into "don't"
            before = before[:-1]
        added = whole[len(before) :]
        if prompt[-1:].isspace() and not before[-1:].isspace():  # the prompt has the space already
            return added.removeprefix(" ")
        return added


def _hugging_face(definition: str) -> Any:
    """What encodes and decodes for this definition, with no truncation and no padding."""
    try:
        import tokenizers
    except ImportError:
        raise ValueError('a tokenizer file needs the extra: pip install ".[lm]"') from None
    try:
        tokenizer: Any = tokenizers.Tokenizer.from_str(definition)
        if hasattr(tokenizer, "compile"):  # from version 1 on
            tokenizer.truncation = None
            tokenizer.padding = None
            return tokenizer.compile()
    except Exception as error:  # the library raises nothing more specific
        raise ValueError(f"the tokenizer must be a Hugging Face tokenizer.json ({error})") from None
    tokenizer.no_truncation()
    tokenizer.no_padding()
    return tokenizer
