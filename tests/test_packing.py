"""Passes that sequences and searches share give what each would get alone."""

import random
from unittest.mock import patch

import pytest
import torch
import transformers
from hypothesis import given, settings
from hypothesis import strategies as st

from textmorph import hardware
from textmorph.batching import runs
from textmorph.morphing import language_model, rounding, sharing
from textmorph.morphing.language_model import LanguageModel
from textmorph.morphing.sharing import ask, for_pairs, together
from textmorph.packing import PackedEncoder
from textmorph.pretrained import load_gpt2

CPU = torch.device("cpu")


@pytest.mark.parametrize("kind", ["bert", "roberta", "xlm-roberta", "albert", "mpnet"])
def test_packed_rows_equal_plain_forward_passes(kind):
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(
        kind,
        vocab_size=50,
        hidden_size=32,
        num_hidden_layers=2,
        num_attention_heads=2,
        intermediate_size=64,
        initializer_range=0.5,
    )
    model = transformers.AutoModel.from_config(config).eval().requires_grad_(False)
    draw = random.Random(0)
    rows = [draw.choices(range(3, 50), k=draw.randint(1, 40)) for _ in range(60)]
    plain = [model(torch.tensor([row])).last_hidden_state[0] for row in rows]
    packed = PackedEncoder(hardware.for_inference(model, CPU, torch.float32))(rows)
    torch.testing.assert_close(packed, plain, atol=1e-3, rtol=0)


@pytest.fixture
def gpt2s(tiny_models):
    """A plain GPT-2, and the same one as a LanguageModel."""

    def load():
        model = load_gpt2(tiny_models / "gpt2")
        torch.manual_seed(0)
        for parameter in model.parameters():
            torch.nn.init.normal_(parameter, std=0.5)
        return model.requires_grad_(False)

    return lambda: (load(), LanguageModel(load(), CPU, torch.float32))


def test_tree_likelihoods_equal_plain_forward_passes(gpt2s):
    plain, ours = gpt2s()
    rows = [[0, 5, 6, 7], [0, 5, 6, 9, 11], [0, 8], [0, 5, 6, 7]]
    expected = [
        -float(plain(torch.tensor([row]), labels=torch.tensor([row])).loss) * (len(row) - 1)
        for row in rows
    ]
    assert together([ours.log_likelihoods(rows)])[0] == pytest.approx(expected, abs=1e-2)


def test_one_beam_is_greedy_and_prompts_do_not_see_each_other(gpt2s):
    plain, ours = gpt2s()
    prompts = [[0, 5, 6, 7], [0, 5, 9]]
    greedy = plain.generate(torch.tensor(prompts[:1]), max_new_tokens=5)[0, 4:].tolist()
    eos = greedy[-1]
    assert together([ours.beam_search(prompts[:1], 1, eos, 9)]) == [[greedy[: greedy.index(eos)]]]
    first, second, both = together(
        [ours.beam_search(some, 4, eos, 9) for some in (prompts[:1], prompts[1:], prompts)]
    )
    assert both == first + second != []


def test_the_choice_is_among_common_tokens_and_those_of_the_text(gpt2s, monkeypatch):
    monkeypatch.setattr(language_model, "_COMMON_TOKENS", 10)
    plain, ours = gpt2s()
    row, allowed = [0, 700, 5, 800], [*range(10), 700, 800]
    log_probs = plain(torch.tensor([row])).logits[0, :, allowed].log_softmax(-1)
    expected = sum(log_probs[place, allowed.index(t)] for place, t in enumerate(row[1:]))
    assert together([ours.log_likelihoods([row])])[0] == pytest.approx([float(expected)], abs=1e-2)
    (answers,) = together([ours.beam_search([row], 9, 7, 3)])
    assert answers and {token for answer in answers for token in answer} <= set(allowed)


def test_jobs_share_calls_and_get_their_own_answers():
    calls = []

    def doubled(numbers):
        calls.append(numbers)
        return [2 * number for number in numbers]

    async def job(numbers, times):
        for _ in range(times):
            numbers = await ask(doubled, numbers)
        return numbers

    jobs = [job([1, 2], 2), job([], 1), job([3], 0), job([5], 1)]
    assert together(jobs) == [[4, 8], [], [3], [10]]
    assert calls == [[1, 2, 5], [2, 4]]


@pytest.mark.parametrize(("alike", "sizes"), [(True, [4, 4, 4]), (False, [1] * 12)])
def test_pairs_share_passes_within_a_memory_limit_and_only_where_that_changes_nothing(
    monkeypatch, alike, sizes
):
    monkeypatch.setattr(sharing, "rounds_alike", lambda device: alike)
    monkeypatch.setattr(sharing, "ranking_precision", lambda device: "bf16")
    calls = []

    def count(questions):
        calls.append(len(questions))
        return questions

    async def job(start, end):
        return await ask(count, [start])

    for_pairs(job, [("a" * 500, "b" * 500)] * 12, CPU)
    assert calls == sizes


@pytest.mark.parametrize(("rows", "multiplied"), [(1, 16), (16, 16), (17, 32)])
def test_matrix_kernels_see_whole_tiles_only(rows, multiplied):
    inputs, weight = torch.randn(rows, 8), torch.randn(3, 8)
    with patch.object(hardware.functional, "linear", wraps=hardware.functional.linear) as linear:
        torch.testing.assert_close(hardware.steady_linear(inputs, weight), inputs @ weight.T)
    assert len(linear.call_args.args[0]) == multiplied


def test_a_processor_whose_rounding_depends_on_the_batch_is_noticed(monkeypatch):
    monkeypatch.setattr(hardware, "_has_bf16", lambda device: True)
    monkeypatch.setattr(rounding, "steady_linear", lambda rows, weight: rows + len(rows))
    assert not rounding.rounds_alike.__wrapped__(CPU)


@settings(derandomize=True, max_examples=50)
@given(st.lists(st.integers(0, 12)), st.integers(0, 20))
def test_runs_keep_order_and_budget(sizes, budget):
    found = list(runs(sizes, int, budget))
    assert [size for run in found for size in run] == sizes
    assert all(len(run) == 1 or 0 <= sum(run) <= budget for run in found)
