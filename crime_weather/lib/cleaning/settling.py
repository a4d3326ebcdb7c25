"""Settle a question, such as the unit, that a file's own values may leave open."""

from collections import defaultdict
from collections.abc import Hashable, Mapping
from typing import TypeVar

Answer = TypeVar("Answer")


def settle(
    own: Mapping[str, Answer | None], headers: Mapping[str, Hashable], setting: Answer | None
) -> dict[str, Answer | None]:
    """Give each file its own answer, else that of the files with its header, else the setting."""
    by_header: defaultdict[Hashable, set[Answer]] = defaultdict(set)
    for name, answer in own.items():
        if answer is not None:
            by_header[headers[name]].add(answer)
    agreed = {header: answers.pop() for header, answers in by_header.items() if len(answers) == 1}
    return {
        name: agreed.get(headers[name], setting) if answer is None else answer
        for name, answer in own.items()
    }
