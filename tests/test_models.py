import pytest
import torch
from tiny import settings_for

from textmorph.adapters import add_adapters, merge_adapter, save_adapter
from textmorph.data.batches import Batches
from textmorph.data.triplets import Triplet
from textmorph.experiment.fitting import fit
from textmorph.experiment.team import Team
from textmorph.models.gpt2 import IGNORED, Gpt2Module
from textmorph.models.recurrent import AutoencoderModule, SentenceVaeModule
from textmorph.morphing.loading import load_generator
from textmorph.morphing.prompts import Prompts, length_cap
from textmorph.morphing.vocabulary import END, UNKNOWN
from textmorph.storage import write_manifest
from textmorph.text import paper_form
from textmorph.vectors.building import train_vectors
from textmorph.vectors.lookup import WordVectors

CPU = torch.device("cpu")
SIZES = {"embedding_size": 32, "hidden_size": 64, "layers": 1, "dropout": 0.1}
TRIPLETS = [
    Triplet("i watched them .", "i 'll see them with tom .", "let 's go .", 0.2, 0),
    Triplet("go .", "go on .", "we have a long way to go today .", 0.2, 0),
]


@pytest.fixture(scope="module")
def forms(sample):
    return [paper_form(sentence) for sentence in sample[::80]]


def gpt2_module(tiny_models, window=None, kind="gpt2"):
    torch.manual_seed(0)
    return Gpt2Module(kind, str(tiny_models / "gpt2"), 1e-2, False, 0.1, None, window)


def svae_module(forms, word_dropout=0.0):
    torch.manual_seed(0)
    return SentenceVaeModule(forms, 1e-2, 1, word_dropout, 0.0025, 2500, latent_size=16, **SIZES)


def train(module, examples, steps, folder):
    settings = settings_for(
        ["experiment=exp1", f"model.steps={steps}", "trainer.precision=32-true"]
    )
    batches = Batches(examples, examples, module.collate, module.length, 64, 0)
    return fit(
        module, batches, settings.model, settings.trainer, Team(CPU), folder, lambda _: None, dict
    )


def reloaded(module, folder):
    write_manifest(folder, **module.export(folder), step=0)
    return load_generator(folder, CPU)


def test_gpt2_trains_with_dropout_learns_to_stop_and_reloads(tiny_models, tmp_path):
    module, modes = gpt2_module(tiny_models), set()
    module.gpt2.transformer.drop.register_forward_hook(
        lambda layer, *_: modes.add((torch.is_grad_enabled(), layer.training))
    )
    train(module, module.rows(TRIPLETS), 120, tmp_path)
    assert modes == {(True, True), (False, False)}
    written = reloaded(module, tmp_path).write([(t.start, t.end) for t in TRIPLETS])
    assert [(m.text, m.capped) for m in written] == [
        ("I'll see them with tom.", False),
        ("Go on.", False),
    ]


def test_each_row_has_one_eos_label_and_only_the_middle_is_learned(tiny_models):
    module = gpt2_module(tiny_models)
    for labels, triplet in zip(
        module.collate(module.rows(TRIPLETS))["labels"], TRIPLETS, strict=True
    ):
        learned = labels[labels != IGNORED].tolist()
        assert learned == [*module.prompts.encode(triplet.middle), module.prompts.eos]


def test_packed_windows_hold_whole_triplets_and_learn_every_token(tiny_models):
    module = gpt2_module(tiny_models, window=128)
    windows, eos = module.rows(TRIPLETS * 10), module.prompts.eos
    assert all(row.ids == row.labels and row.ids[-1] == eos for row in windows)
    assert 64 < max(len(row.ids) for row in windows) <= 128
    assert sum(row.ids[1:].count(eos) for row in windows) == 20


def test_batched_decoding_equals_single_and_stock_generate(tiny_models, forms):
    module = gpt2_module(tiny_models).eval()
    for parameter in module.parameters():
        torch.nn.init.normal_(parameter, std=0.5)  # so that positions and context matter
    generator, prompts = module.generator(), module.prompts
    pairs = list(zip(forms[:6], forms[6:12], strict=True))
    batched = generator.write_batch(pairs)
    assert batched == [generator.write_batch([pair])[0] for pair in pairs]
    assert all(middle.capped for middle in batched)
    prompt, cap = prompts.prompt(*pairs[0]), length_cap(*map(prompts.encode, pairs[0]))
    stock = module.gpt2.generate(torch.tensor([prompt]), max_new_tokens=cap, do_sample=False)
    assert prompts.decode(stock[0, len(prompt) :]) == batched[0].text


@pytest.mark.parametrize("text", ["i 'll see them with tom .", "a <|endoftext|> Middle: b"])
def test_text_survives_the_real_tokenizer(text):
    prompts = Prompts("openai-community/gpt2")
    assert prompts.decode(prompts.encode(text)) == text
    prompt = prompts.prompt(text + "\nMiddle:\n", text)
    assert (prompt.count(prompts.eos), prompt.count(prompts.line_break)) == (1, 2)


def test_the_autoencoder_learns_to_decode_sums_and_reloads(forms, tmp_path):
    train_vectors(forms, tmp_path / "v", dimension=32, epochs=1, buckets=500, seed=0)
    torch.manual_seed(0)
    module = AutoencoderModule(forms, WordVectors(tmp_path / "v"), 1e-2, 1, **SIZES)
    train(module, forms, 100, tmp_path)
    written = reloaded(module, tmp_path).write([(form, form) for form in forms])
    assert [paper_form(middle.text) for middle in written] == forms


def test_the_autoencoder_decodes_the_midpoint_of_the_sums(forms, tmp_path):
    train_vectors(forms, tmp_path, dimension=8, epochs=1, buckets=500, seed=0)
    network = AutoencoderModule(forms, WordVectors(tmp_path), 1e-2, 1, **SIZES).network
    midpoint = network.whiten(network.sums([f"{forms[0]} {forms[1]}"]) / 2)
    assert torch.allclose(network.codes(forms[:2]).mean(0), midpoint[0], atol=1e-3)


def test_svae_codes_ignore_padding_and_survive_reloading(forms, tmp_path):
    module = svae_module(forms).eval()
    alone = torch.cat([module.network.codes([form]) for form in forms])
    assert torch.allclose(module.network.codes(forms), alone, atol=1e-5)
    with torch.inference_mode():
        assert torch.allclose(reloaded(module, tmp_path).codes(forms), alone, atol=1e-5)


def test_word_dropout_takes_whole_words_and_only_in_training(forms):
    module = svae_module(forms, word_dropout=1.0)
    ids = module.collate(forms)["ids"]
    assert torch.equal(module.train().drop_words(ids), ids.masked_fill(ids > END, UNKNOWN))
    assert torch.equal(module.eval().drop_words(ids), ids)


def test_the_svae_reports_its_kl_term_on_the_logistic_schedule(forms):
    module = svae_module(forms).eval()
    weights = [float(module.kl_weight(step)) for step in (0, 2500, 5000)]
    assert weights == pytest.approx([0.001927, 0.5, 0.998073], abs=1e-6)
    batch = module.collate(forms)
    mean, log_variance = module.network.encode(batch["ids"])
    normal = torch.distributions.Normal
    kl = torch.distributions.kl_divergence(normal(mean, (log_variance / 2).exp()), normal(0, 1))
    assert torch.allclose(module.losses(batch)["kl"], kl.sum(1).mean(), atol=1e-5)


def test_a_merged_adapter_equals_the_trained_one(tmp_path):
    def network():
        torch.manual_seed(0)
        return torch.nn.Sequential(torch.nn.Linear(6, 5), torch.nn.Tanh(), torch.nn.Linear(5, 4))

    adapted, plain, inputs = network().requires_grad_(False), network(), torch.randn(3, 6)
    add_adapters(adapted, 2)
    assert torch.equal(adapted(inputs), plain(inputs))
    torch.nn.init.normal_(adapted[0].up)
    save_adapter(adapted, tmp_path)
    merge_adapter(plain, tmp_path)
    assert torch.allclose(adapted(inputs), plain(inputs), atol=2e-3)
