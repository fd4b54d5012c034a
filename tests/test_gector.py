"""Tiny checkpoints of the real layouts, whose heads are solved to tag each piece from a table."""

import json
import re
import shutil
from itertools import product

import pytest
import torch
import transformers
from safetensors.torch import save_file
from tokenizers import ByteLevelBPETokenizer

from textmorph.errors import TextmorphError
from textmorph.scoring.gector import Gector, treebank_tokens

EDITS = ["$DELETE", "$TRANSFORM_CASE_CAPITAL", "$REPLACE_I", "$TRANSFORM_VERB_VB_VBZ", "$APPEND_a"]
KEPT = ["$START", "Tom", "I", "He", "is", "n't", "here", "goes", "to", "school", "."]
# The first piece of a word: its tag, that tag's probability, and the probability of "incorrect".
# $KEEP has the rest. Every other piece, later and special ones too, is a confident $DELETE.
TAGGING = dict.fromkeys(KEPT, ("$DELETE", 0.01, 0.01)) | {
    "tom": ("$TRANSFORM_CASE_CAPITAL", 0.99, 0.99),
    "he": ("$TRANSFORM_CASE_CAPITAL", 0.99, 0.99),
    "i": ("$REPLACE_I", 0.99, 0.99),
    "me": ("$REPLACE_I", 0.99, 0.99),
    "go": ("$TRANSFORM_VERB_VB_VBZ", 0.99, 0.99),
    "him": ("$TRANSFORM_CASE_CAPITAL", 0.99, 0.99),
    "Him": ("$DELETE", 0.99, 0.99),
    "isn": ("$DELETE", 0.99, 0.99),
    "rare": ("unknown", 0.99, 0.99),
    "doubtful": ("$DELETE", 0.7, 0.99),
    "undetected": ("$DELETE", 0.99, 0.5),
}
LAYOUTS = list(product(["official", "port"], ["roberta", "bert"]))
SIZES = {"hidden_size": 256, "num_hidden_layers": 1, "num_attention_heads": 1}
SIZES |= {"intermediate_size": 4, "max_position_embeddings": 130}


def small_tokenizer(family):
    if family == "bert":
        pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "$", "ST", "##ART", "n", "'", "t"]
        pieces += [word for word in TAGGING if word not in ("$START", "n't")]
        vocab = {piece: index for index, piece in enumerate(pieces)}
        return transformers.BertTokenizer(vocab=vocab, do_lower_case=False)
    bpe = ByteLevelBPETokenizer()
    bpe.train_from_iterator([" " + " ".join(TAGGING)], min_frequency=1, show_progress=False)
    model = json.loads(bpe.to_str())["model"]
    pieces = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
    pieces += dict.fromkeys(p for merge in model["merges"] for p in (*merge, "".join(merge)))
    vocab = {piece: index for index, piece in enumerate(dict.fromkeys([*pieces, "."]))}
    return transformers.RobertaTokenizer(vocab=vocab, merges=list(map(tuple, model["merges"])))


def solved_weights(config, tokenizer, tags, detection_tags, tagging):
    """Encoder and head weights. Context is switched off, so a vector depends only on its piece."""
    torch.manual_seed(0)
    encoder = transformers.AutoModel.from_config(config).eval().requires_grad_(False)
    encoder.embeddings.position_embeddings.weight.zero_()
    encoder.encoder.layer[0].attention.output.dense.weight.zero_()
    vectors = encoder(torch.arange(config.vocab_size)[:, None]).last_hidden_state[:, 0]
    first_piece = {
        tokenizer.encode(word if word == "$START" else " " + word, add_special_tokens=False)[0]: row
        for word, row in tagging.items()
    }
    edit = torch.full((config.vocab_size, len(tags)), 1e-6)
    detect = torch.full((config.vocab_size, detection_tags), 1e-6)
    for piece in range(config.vocab_size):
        tag, probability, incorrect = first_piece.get(piece, ("$DELETE", 0.99, 0.99))
        edit[piece, tags.index(tag)], edit[piece, tags.index("$KEEP")] = (
            probability,
            1 - probability,
        )
        detect[piece, :2] = torch.tensor([1 - incorrect, incorrect])
    inverse = torch.linalg.pinv(vectors.double()).float()
    heads = [
        {"weight": (inverse @ wanted.log()).T.contiguous(), "bias": torch.zeros(wanted.shape[1])}
        for wanted in (edit, detect)
    ]
    return [encoder.state_dict(), *heads]


def prefixed(prefixes, parts):
    return {p + k: v for p, part in zip(prefixes, parts, strict=True) for k, v in part.items()}


def build(folder, layout, family, tagging=TAGGING):
    """Write a checkpoint and return the arguments that load it."""
    tokenizer, encoder = small_tokenizer(family), str(folder / "encoder")
    config = transformers.AutoConfig.for_model(family, vocab_size=len(tokenizer), **SIZES)
    config.save_pretrained(encoder)
    tokenizer.save_pretrained(encoder)
    if layout == "port" or family == "roberta":
        config.vocab_size += tokenizer.add_tokens(["$START"])

    if layout == "official":
        tags = ["$KEEP", *EDITS, "unknown", "@@PADDING@@"]
        prefixes = ["text_field_embedder.token_embedder_bert.bert_model."]
        prefixes += [f"tag_{head}_projection_layer._module." for head in ("labels", "detect")]
        state = prefixed(prefixes, solved_weights(config, tokenizer, tags, 4, tagging))
        state[prefixes[0] + "embeddings.position_ids"] = torch.arange(130)[None]
        torch.save(state, folder / "tiny.th", _use_new_zipfile_serialization=False)
        labels = folder / "labels.txt"
        labels.write_text("\n".join(tags).replace("unknown", "@@UNKNOWN@@") + "\n")
        return {"path": str(folder / "tiny.th"), "encoder": encoder, "labels": str(labels)}

    port, tags = folder / "tiny", ["unknown", "$KEEP", *EDITS]
    tokenizer.save_pretrained(port)
    prefixes = ["bert.", "label_proj_layer.", "d_proj_layer."]
    state = prefixed(prefixes, solved_weights(config, tokenizer, tags, 2, tagging))
    state = {key: tensor for key, tensor in state.items() if "pooler" not in key}
    if family == "bert":
        save_file(state, port / "model.safetensors")
    else:
        torch.save(state, port / "pytorch_model.bin")
    label2id = {tag: index for index, tag in enumerate(["<OOV>", *tags[1:], "<PAD>"])}
    settings = {"model_id": encoder, "label2id": label2id, "keep_label": "$KEEP", "max_length": 80}
    (port / "config.json").write_text(json.dumps(settings, sort_keys=True))
    return {"path": str(port)}


def load(arguments, keep_bias=0.3, minimum=0.6):
    return Gector(**arguments, keep_bias=keep_bias, min_error_probability=minimum)


@pytest.fixture(scope="module", params=LAYOUTS, ids="-".join)
def checkpoint(request, tmp_path_factory):
    return build(tmp_path_factory.mktemp("gector"), *request.param)


@pytest.fixture(scope="module")
def gector(checkpoint):
    return load(checkpoint)


def test_contractions_are_split_as_in_the_treebank():
    tokens = treebank_tokens("I can't, won 't, cannot; Tom's isn’t.")  # noqa: RUF001
    assert " ".join(tokens) == "i ca n't , wo n't , can not ; tom 's is n't ."


def test_correct_sentences_pass_in_either_form_and_a_broken_one_fails(gector):
    sentences = ["Tom isn't here.", "tom isn 't here .", "he go to school .", "he goes to school ."]
    assert gector.flags(sentences) == [False, False, True, False]
    assert gector.flags(["tom isn here .", ""]) == [True, True]


def test_case_edits_are_ignored_but_do_not_hide_real_ones(gector):
    assert gector.flags(["i is here .", "me is here .", "him is here ."]) == [False, True, True]


def test_the_unknown_tag_is_no_edit(gector):
    assert gector.flags(["tom is rare ."]) == [False]


def test_batched_equals_single(gector):
    sentences = [f"tom {'is ' * (7 * n % 40)}{'go' if n % 3 else 'here'} ." for n in range(40)] * 2
    flags = gector.flags(sentences)
    assert flags == ["go" in sentence for sentence in sentences]
    assert flags[:5] == [gector.flags([sentence])[0] for sentence in sentences[:5]]
    assert gector.flags([]) == []


def test_long_sentences_are_read_whole_or_refused(gector):
    assert gector.flags(["is " * 120 + "go", "is " * 120 + "here"]) == [True, False]
    with pytest.raises(TextmorphError, match="Shorten"):
        gector.flags(["is " * 130])


@pytest.mark.parametrize(
    ("sentence", "keep_bias", "minimum", "flagged"),
    [
        ("is doubtful", 0.39, 0.69, True),
        ("is doubtful", 0.41, 0, False),
        ("is doubtful", 0, 0.71, False),
        ("is undetected", 0, 0.49, True),
        ("is undetected", 0, 0.51, False),
        ("is undetected rare", 0, 0.51, True),
    ],
)
def test_thresholds_act_on_probabilities(checkpoint, sentence, keep_bias, minimum, flagged):
    assert load(checkpoint, keep_bias, minimum).flags([sentence]) == [flagged]


@pytest.mark.parametrize(
    ("layout", "family", "pieces"),
    [
        ("official", "roberta", "$START Ġis Ġn 't"),
        ("official", "bert", "$ ST ##ART is n ' t"),
        ("port", "roberta", "<s> $START Ġis Ġn 't </s>"),
        ("port", "bert", "[CLS] $START is n ' t [SEP]"),
    ],
)
def test_each_layout_gets_its_own_pieces_and_start_can_insert(layout, family, pieces, tmp_path):
    gector = load(build(tmp_path, layout, family, TAGGING | {"$START": ("$APPEND_a", 0.99, 0.99)}))
    assert gector._encode([["$START", "is", "n't"]])[0].tokens() == pieces.split()
    assert gector.flags(["is here ."]) == [True]
    assert re.fullmatch(r"gector:tiny(\.th-\w{8})?-\w{8}:0.3:0.6", gector.name)


def test_weights_that_do_not_fit_are_refused_by_key(tmp_path):
    arguments = build(tmp_path, "official", "roberta")
    state = torch.load(arguments["path"])
    bias = "tag_detect_projection_layer._module.bias"
    for content, message in [
        ({k: v for k, v in state.items() if k != bias}, "bias is missing"),
        (state | {"extra": torch.zeros(1)}, "extra is unexpected"),
        (state | {bias: torch.zeros(2)}, r"bias is \[2\], not \[4\]"),
        ({"model": state}, "not a bare state dict"),
        (torch.nn.Identity(), "not a complete weights file"),
    ]:
        torch.save(content, arguments["path"])
        with pytest.raises(TextmorphError, match=message):
            load(arguments)


def test_an_official_file_needs_its_encoder_and_labels(tmp_path):
    arguments = build(tmp_path, "official", "bert")
    for change, message in [
        ({"encoder": None}, "`encoder`"),
        ({"labels": None}, "`labels`"),
        ({"labels": str(tmp_path / "absent.txt")}, "absent.txt"),
        ({"path": str(tmp_path / "absent.th")}, "no GECToR weights"),
    ]:
        with pytest.raises(TextmorphError, match=message):
            load(arguments | change)


def test_an_incomplete_port_folder_is_refused(tmp_path):
    port = build(tmp_path, "port", "roberta")["path"]
    for files in ["config.json", "pytorch_model.bin", "tokenizer*"]:
        copy = shutil.copytree(port, tmp_path / files[:5], ignore=shutil.ignore_patterns(files))
        with pytest.raises(TextmorphError, match=copy.name):
            load({"path": str(copy)})
