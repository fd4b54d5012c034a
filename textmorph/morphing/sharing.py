"""Many searches at once, sharing their passes through the models.

A search is a coroutine that reads as if it ran alone. Where it needs a model it awaits `ask`, and
the questions of all searches that wait for that model are answered in one call. The model with
the most questions runs first.
"""

from collections.abc import Callable, Coroutine, Generator, Iterable, Sequence
from itertools import count, islice, repeat
from types import coroutine
from typing import Any, TypeVar

import torch

from textmorph.hardware import release_freed_memory
from textmorph.morphing.generator import Pair
from textmorph.morphing.rounding import ranking_precision, rounds_alike

Question = TypeVar("Question")
Answer = TypeVar("Answer")
Job = Coroutine[Any, Any, Answer]

# A search's memory grows with its sentences. 4,000 characters are about 40 short pairs; in fp32
# the models themselves leave less room.
_CHARACTERS_AT_ONCE = {"bf16": 4000, "fp32": 2000}
_LEAST_CHARACTERS = 30  # counted on top of a pair's own
_SEARCHES_A_RELEASE = 100
_searches = count(1)


@coroutine
def ask(
    answer_all: Callable[[list[Question]], Sequence[Answer]], questions: Sequence[Question]
) -> Generator[Any, list[Answer], list[Answer]]:
    """`answer_all` gives one answer a question, whatever other questions come with it."""
    return (yield answer_all, questions) if questions else []


def for_pairs(
    job: Callable[[str, str], Job[Answer]], pairs: Sequence[Pair], device: torch.device
) -> list[Answer]:
    """Each pair's result, which is the one that it would have alone."""
    may_share = len(pairs) > 1 and rounds_alike(device)
    budget = _CHARACTERS_AT_ONCE[ranking_precision(device)] if may_share else 0
    sizes = [len(start) + len(end) + _LEAST_CHARACTERS for start, end in pairs]

    def start(pair: Pair) -> Job[Answer]:
        if next(_searches) % _SEARCHES_A_RELEASE == 0:
            release_freed_memory()
        return job(*pair)

    return together(map(start, pairs), sizes, budget)


def together(
    jobs: Iterable[Job[Answer]], sizes: Iterable[int] = repeat(0), budget: int = 1
) -> list[Answer]:
    """Each job's result. Jobs start in turn, while those under way leave some of the budget."""
    unstarted = enumerate(zip(jobs, sizes, strict=False))
    running: dict[int, tuple[Job[Answer], int]] = {}
    waiting: dict[Callable[[list[Any]], Sequence[Any]], dict[int, Sequence[Any]]] = {}
    results: dict[int, Answer] = {}

    def resume(number: int, answers: list[Any] | None) -> None:
        try:
            answer_all, questions = running[number][0].send(answers)
            waiting.setdefault(answer_all, {})[number] = questions
        except StopIteration as finished:
            results[number] = finished.value
            del running[number]

    while True:
        has_room = not running or sum(size for _, size in running.values()) < budget
        if has_room and (started := next(unstarted, None)):
            number, running[number] = started
            resume(number, None)
        elif waiting:
            answer_all = max(waiting, key=lambda model: sum(map(len, waiting[model].values())))
            asked = waiting.pop(answer_all)
            answers = iter(answer_all([one for questions in asked.values() for one in questions]))
            for number, questions in asked.items():
                resume(number, list(islice(answers, len(questions))))
        else:
            return [results[number] for number in range(len(results))]
