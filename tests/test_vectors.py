import shutil
from itertools import product

import fasttext
import numpy as np
import pytest

from textmorph.errors import TextmorphError
from textmorph.vectors.building import import_vectors, train_vectors
from textmorph.vectors.lookup import WordVectors

SENTENCES = [
    " ".join(words)
    for words in product(["tom", "mary", "zoë"], ["is", "isn 't"], ["here", "walking"], ".?")
] * 20
SETTINGS = {"dimension": 8, "epochs": 3, "buckets": 500, "seed": 0}
VEC = "3 2\ntom 3 4 \nis -1 0.5 \nno\u00a0break 0.25 0.125\n".encode()


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("vectors")
    train_vectors(SENTENCES, folder, **SETTINGS)
    return folder


def imported(content, name, tmp_path):
    (tmp_path / name).write_bytes(content)
    import_vectors(tmp_path / name, tmp_path / "out")
    return WordVectors(tmp_path / "out")


def test_training_is_finite_and_leaves_one_file(trained):
    vectors = WordVectors(trained)
    sums = vectors.sums(SENTENCES)
    assert list(trained.iterdir()) == vectors.files == [trained / "vectors.bin"]
    assert (sums.shape, sums.dtype, vectors.dimension) == ((len(SENTENCES), 8), np.float32, 8)
    assert np.isfinite(sums).all()


@pytest.mark.parametrize("seed", [0, 1])
def test_training_is_repeatable_and_follows_the_seed(seed, trained, tmp_path):
    train_vectors(SENTENCES, tmp_path, **SETTINGS | {"seed": seed})
    same = (tmp_path / "vectors.bin").read_bytes() == (trained / "vectors.bin").read_bytes()
    assert same == (seed == SETTINGS["seed"])


def test_a_sentence_is_the_sum_of_its_words_in_any_batch(trained):
    vectors = WordVectors(trained)
    tom, here, twice, both, empty = vectors.sums(["tom", "here", "tom tom", "tom here", ""])
    assert np.array_equal(twice, 2 * tom)
    assert np.array_equal(both, tom + here)
    assert np.array_equal(vectors.sums(["tom here"])[0], both)
    assert not empty.any()
    assert vectors.sums([]).shape == (0, 8)
    assert not vectors.sums([""]).any()


@pytest.mark.parametrize("word", ["zoë", "talking"])
def test_seen_and_unseen_words_get_fasttexts_unnormalised_vector(word, trained):
    model = fasttext.load_model(str(trained / "vectors.bin"))
    expected = np.mean([model.get_input_vector(row) for row in model.get_subwords(word)[1]], axis=0)
    assert 0 < np.linalg.norm(expected) < 0.9
    assert WordVectors(trained).sums([word])[0] == pytest.approx(expected, abs=1e-7)


def test_a_vec_file_gives_its_numbers_and_zero_for_unseen_words(tmp_path):
    sums = imported(VEC, "theirs.vec", tmp_path).sums(["tom is tom", "zzq", "is zzq"])
    assert sums.tolist() == [[5, 8.5], [0, 0], [-1, 0.5]]
    assert sums.dtype == np.float32


def test_an_import_replaces_the_last_and_its_files_are_enough_to_move_it(trained, tmp_path):
    for name, content, tom in [
        ("a.bin", (trained / "vectors.bin").read_bytes(), WordVectors(trained).sums(["tom"])),
        ("b.vec", VEC, [[3, 4]]),
    ]:
        moved = tmp_path / f"moved-{name}"
        moved.mkdir()
        for file in imported(content, name, tmp_path).files:
            shutil.copy(file, moved)
        assert np.array_equal(WordVectors(moved).sums(["tom"]), tom)


@pytest.mark.parametrize(
    ("content", "line"),
    [
        (b"", 1),
        (VEC[4:], 1),
        (VEC[: VEC.index(b"is")], 3),
        (VEC[:-2], 4),
        (VEC.replace(b"3 4", b"3"), 2),
        (VEC.replace(b"-1", b"nan"), 3),
        (VEC.replace(b"-1", b"one"), 3),
        (VEC + b"more 1 2\n", 5),
    ],
)
def test_a_cut_off_or_damaged_vec_is_refused_by_file_and_line(content, line, tmp_path):
    with pytest.raises(TextmorphError, match=rf"bad\.vec, line {line}:"):
        imported(content, "bad.vec", tmp_path)
    assert not list((tmp_path / "out").iterdir())


@pytest.mark.parametrize("kept", [0, 3, 40, 120, 5000, -1])
def test_a_cut_off_bin_is_refused_by_name(kept, trained, tmp_path):
    with pytest.raises(TextmorphError, match=r"bad\.bin"):
        imported((trained / "vectors.bin").read_bytes()[:kept], "bad.bin", tmp_path)


def test_missing_inputs_and_bad_settings_are_refused(tmp_path):
    with pytest.raises(TextmorphError, match="no word vectors"):
        import_vectors(tmp_path / "absent.vec", tmp_path)
    with pytest.raises(TextmorphError, match="unpack"):
        imported(b"", "theirs.vec.gz", tmp_path)
    with pytest.raises(TextmorphError, match="no complete word vectors"):
        WordVectors(tmp_path)
    with pytest.raises(TextmorphError, match="no words"):
        train_vectors([" "], tmp_path, **SETTINGS)
    with pytest.raises(TextmorphError, match="buckets"):
        train_vectors(SENTENCES, tmp_path, **SETTINGS | {"buckets": 0})
