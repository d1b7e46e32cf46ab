"""The tokens in an API's response, found by one table of paths."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from losscli.tables.values import literal_of


class _Each(NamedTuple):
    """A step to every entry of a list, less any whose `type` is not this one."""

    type: str | None = None


_Path = Sequence[str | _Each]

# From a line of a batch's output to its tokens. A cell may begin at any step of a path.
_BODY = ("response", "body")
_PATHS: tuple[_Path, ...] = (
    (*_BODY, "choices", _Each(), "logprobs", "content"),  # chat completions
    (*_BODY, "choices", _Each(), "logprobs"),  # completions, with lists side by side
    (*_BODY, "output", _Each("message"), "content", _Each("output_text"), "logprobs"),  # Responses
    (*_BODY, "choices", _Each(), "prompt_logprobs"),  # vLLM's completions
    (*_BODY, "prompt_logprobs"),  # vLLM's chat completions
)
_TAILS = tuple(dict.fromkeys(tuple(p[start:]) for p in _PATHS for start in range(len(p) + 1)))


class Completion(NamedTuple):
    """The tokens of all of a response's texts. It has none where a text lacks them."""

    log_probabilities: list[Any]
    tokens: list[Any]  # empty where the response does not name them
    texts: int = 1


_MISSING = Completion([], [])


def completion_of(cell: Any) -> Completion | None:
    """Return the tokens in a response or in a part of one, or None if the cell is neither."""
    if isinstance(cell, str):
        cell = literal_of(cell) if "{" in cell else None
    has_objects = isinstance(cell, list) and any(isinstance(entry, dict) for entry in cell[:2])
    if not (has_objects or isinstance(cell, dict)):
        return None
    found = None
    for path in _TAILS:
        texts = [_text_of(end) for end in _ends(cell, path)]
        readable = [text for text in texts if text is not None]
        if texts and len(readable) == len(texts):
            if all(text.log_probabilities for text in readable):
                return _joined(readable)
            found = _MISSING
    return found


def _ends(node: Any, path: _Path) -> Iterator[Any]:
    """Yield what a path leads to: None past a null or a failed request, and nothing off it."""
    if not path:
        yield node
    elif node is None or (isinstance(node, dict) and node.get("error")):
        yield None
    elif isinstance(path[0], str):
        if isinstance(node, dict) and path[0] in node:
            yield from _ends(node[path[0]], path[1:])
    elif isinstance(node, list):
        wanted = path[0].type
        entries = [entry for entry in node if isinstance(entry, dict)]
        ends = [
            list(_ends(entry, path[1:]))
            for entry in entries
            if wanted is None or entry.get("type", wanted) == wanted
        ]
        if any(ends):
            for own in ends:
                yield from own or [None]
        elif wanted and not ends and any("call_id" in entry for entry in entries):
            yield None  # the model only called a tool


def _text_of(end: Any) -> Completion | None:
    """Read the tokens of one text, in any of the three forms that they take."""
    if end is None or end == []:
        return _MISSING
    if isinstance(end, dict) and isinstance(end.get("token_logprobs"), list):
        return Completion(end["token_logprobs"], end.get("tokens") or [])
    if not isinstance(end, list):
        return None
    if all(isinstance(entry, dict) and "logprob" in entry for entry in end):
        return Completion([e["logprob"] for e in end], [e.get("token") for e in end])
    tokens = _prompt_tokens(end[1:]) if end[0] is None else None
    if not tokens:
        return None
    return Completion(
        [None, *(token["logprob"] for token in tokens)],
        [None, *(token.get("decoded_token") for token in tokens)],
    )


def _prompt_tokens(positions: list[Any]) -> list[dict[str, Any]] | None:
    """Pick the true token from each of vLLM's positions, unless nothing shows which that is.

    vLLM lists it first, and then the likeliest by rank. A tool may have sorted them since, so
    the order counts only where the ranks cannot tell, and only if it is seen to have been kept.
    """
    if not positions or not all(isinstance(each, dict) for each in positions):
        return None
    listed = [[token for token in each.values() if token is not None] for each in positions]
    if not all(own and all(isinstance(t, dict) and "logprob" in t for t in own) for own in listed):
        return None
    fewest = min(map(len, listed))
    chosen, needs_order, is_in_order = [], False, True
    for own in listed:
        ranks = [token.get("rank") or 0 for token in own]
        has_outsider = len(own) > fewest or max(ranks) > len(own)
        true = ranks.index(max(ranks)) if has_outsider else 0
        needs_order |= len(own) > 1 and not has_outsider
        is_in_order &= true == 0 and ranks[1:] == sorted(ranks[1:])
        chosen.append(own[true])
    return chosen if is_in_order or not needs_order else None


def _joined(texts: Sequence[Completion]) -> Completion:
    """Lay texts end to end. Only the first keeps a null for its token without context."""
    log_probabilities, tokens = list(texts[0].log_probabilities), list(texts[0].tokens)
    for text in texts[1:]:
        start = 1 if text.log_probabilities[0] is None else 0
        log_probabilities += text.log_probabilities[start:]
        tokens += text.tokens[start:]
    return Completion(log_probabilities, tokens, len(texts))
