"""Many searches at once, sharing their passes through the models.

A search is a coroutine that reads as if it ran alone. Where it needs a model it awaits `ask`, and
the questions of all searches that wait for that model are answered in one call.
"""

from collections.abc import Callable, Coroutine, Generator, Sequence
from itertools import islice
from types import coroutine
from typing import Any, TypeVar

import torch

from textmorph.batching import runs
from textmorph.hardware import rounds_alike
from textmorph.morphing.generator import Pair

Question = TypeVar("Question")
Answer = TypeVar("Answer")
Job = Coroutine[Any, Any, Answer]

_CHARACTERS_AT_ONCE = 6000  # about 60 short pairs; a search's memory grows with its sentences
_LEAST_CHARACTERS = 30  # counted on top of a pair's own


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
    budget = _CHARACTERS_AT_ONCE if rounds_alike(device) else 0
    batches = runs(pairs, lambda pair: len("".join(pair)) + _LEAST_CHARACTERS, budget)
    return [result for batch in batches for result in together([job(*pair) for pair in batch])]


def together(jobs: Sequence[Job[Answer]]) -> list[Answer]:
    """Each job's result. The model that most jobs wait for runs first."""
    results: dict[int, Answer] = {}
    waiting: dict[Callable[[list[Any]], Sequence[Any]], dict[int, Sequence[Any]]] = {}

    def resume(number: int, answers: list[Any] | None) -> None:
        try:
            answer_all, questions = jobs[number].send(answers)
            waiting.setdefault(answer_all, {})[number] = questions
        except StopIteration as finished:
            results[number] = finished.value

    try:
        for number in range(len(jobs)):
            resume(number, None)
        while waiting:
            answer_all = max(waiting, key=lambda model: len(waiting[model]))
            asked = waiting.pop(answer_all)
            answers = iter(answer_all([one for questions in asked.values() for one in questions]))
            for number, questions in asked.items():
                resume(number, list(islice(answers, len(questions))))
    finally:
        for job in jobs:
            job.close()
    return [results[number] for number in range(len(jobs))]
