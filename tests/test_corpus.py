import bz2
import gzip
import lzma
import tarfile
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from textmorph.data.corpus import Corpus, read_corpus
from textmorph.errors import TextmorphError
from textmorph.text import paper_form, plain

ENGLISH = ['"Is the kettle on?', "Well, it is.", 'She said "no".']
FRENCH = ["La bouilloire chauffe ?", "Eh bien, oui.", "Elle a dit non."]
PLAIN = "\n".join(ENGLISH).encode()


@pytest.fixture
def read(tmp_path):
    def read(content, name="corpus.txt"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_corpus(tmp_path / name)

    return read


@pytest.mark.parametrize("wrap", ["{}".format, lambda s: "\ufeff\n" + s.replace("\n", "\r\n\r\n")])
@pytest.mark.parametrize(
    ("name", "header", "row"),
    [
        ("plain.txt", "", "{en}"),
        ("eng_sentences.tsv", "", "{n}\teng\t{en}"),
        ("sentences.csv", "", "{n}\teng\t{en}"),
        ("resaved.csv", "", "{n};eng;{quoted}"),
        ("detailed.tsv", "", "{n}\teng\t{en}\t\\N\t2020-01-01 10:00:00\t\\N"),
        ("pairs.tsv", "", "{n}\t{en}\t9{n}\t{fr}"),
        ("reversed.tsv", "", "{n}\t{fr}\t9{n}\t{en}"),
        ("anki.txt", "", "{en}\t{fr}"),
        ("anki.txt", "", "{en}\t{fr}\tCC-BY 2.0 (France) Attribution: example #{n}"),
        ("table.csv", "My corpus\nId,Sentence\n", "{n},{quoted}"),
        ("table.csv", "", "{quoted}"),
        ("table.tsv", "id\tlabel\ttext\n", "{n}\tpos\t{en}"),
        ("table.jsonl", "", '{{"id": {n}, "text": "{escaped}"}}'),
    ],
)
def test_every_layout_gives_the_same_sentences(read, name, header, row, wrap):
    rows = [
        row.format(
            n=n,
            en=en,
            fr=fr,
            quoted='"' + en.replace('"', '""') + '"',
            escaped=en.replace('"', '\\"'),
        )
        for n, (en, fr) in enumerate(zip(ENGLISH, FRENCH, strict=True))
    ]
    assert read(wrap(header + "\n".join(rows)), name) == Corpus(ENGLISH, 3, {})


def test_every_row_is_kept_or_counted(read):
    rows = [
        "1\teng\tIt isn\u2019t  C:\\\\new.",
        "2\teng\tit isn 't c:\\\\new .",
        "3\tfra\tBonjour.",
        "4\t\\N\tHm.",
        "5\teng\t\\N",
        "6\teng\t" + "on " * 201,
        "half a row",
        "8\teng\tNone",
    ]
    skipped = {"duplicate": 1, "other language": 2, "empty": 1, "too long": 1, "malformed": 1}
    assert read("\n".join(rows)) == Corpus(["It isn't C:\\new.", "None"], 8, skipped)


def test_plain_lines_are_not_taken_for_a_table(read):
    assert read("Yes, go.\nText\nNo,\tstay.\n").sentences == ["Yes, go.", "Text", "No, stay."]


@pytest.mark.parametrize(("suffix", "codec"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_compressed_equals_plain_and_a_cut_off_file_is_refused(read, suffix, codec):
    packed = codec.compress(PLAIN)
    assert read(packed, f"corpus.txt.{suffix}").sentences == ENGLISH
    with pytest.raises(TextmorphError, match="cut off"):
        read(packed[:-9], f"corpus.txt.{suffix}")


@pytest.mark.parametrize("name", ["corpus.zip", "corpus.tar.bz2"])
def test_an_archive_must_hold_one_file_besides_its_notes(tmp_path, name):
    def pack(*members):
        is_zip = name.endswith(".zip")
        path = tmp_path / name
        with zipfile.ZipFile(path, "w") if is_zip else tarfile.open(path, "w:bz2") as archive:
            for member in members:
                (tmp_path / member).write_bytes(PLAIN if member == "fra.txt" else b"Other text.")
                (archive.write if is_zip else archive.add)(tmp_path / member, member)
        return path

    assert read_corpus(pack("_about.txt", "fra.txt")).sentences == ENGLISH
    with pytest.raises(TextmorphError, match="exactly one data file"):
        read_corpus(pack("fra.txt", "deu.txt"))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("c.txt", b" \n\n", "has no sentences"),
        ("c.txt", b"\x89PNG\r\n\x1a\n\0\0", "line 1: this is binary"),
        ("c.txt", "Tea?\nCafé.".encode("cp1252"), "line 2: .*UTF-8"),
        ("c.txt", "Tea?".encode("utf-16"), "line 1: .*UTF-8"),
        ("c.tsv", b"1\tfra\tOui.", r"no usable sentence \(other language: 1\)"),
        ("c.csv", b"english,french\nYes.,Oui.", "2 fields and no header"),
        ("c.jsonl", b'{"body": "Yes."}', "keys sentence"),
        ("c.zip", b"Yes.", "cannot be read"),
    ],
)
def test_an_unusable_file_is_refused_with_its_cause(read, name, content, message):
    with pytest.raises(TextmorphError, match=f"{name}.*{message}"):
        read(content, name)


def test_a_missing_file_and_a_folder_are_refused(tmp_path):
    with pytest.raises(TextmorphError, match="does not exist"):
        read_corpus(tmp_path / "absent.txt")
    with pytest.raises(TextmorphError, match="is a folder"):
        read_corpus(tmp_path)


def test_a_100_mb_line_is_refused(read):
    with pytest.raises(TextmorphError, match="line 1: the line has over 1,000,000"):
        read(gzip.compress(b"a" * 10**6) * 100, "corpus.txt.gz")


@settings(derandomize=True, database=None, deadline=None, max_examples=60)
@given(st.lists(st.text("aAé😀 \"',;.=\u2019", max_size=8).filter(plain), min_size=1))
def test_tatoeba_rows_give_the_first_sentence_of_each_form(tmp_path_factory, sentences):
    path = tmp_path_factory.getbasetemp() / "generated.tsv"
    path.write_bytes("".join(f"{n}\teng\t{s}\n" for n, s in enumerate(sentences)).encode())
    forms = [paper_form(sentence) for sentence in sentences]
    corpus = read_corpus(path)
    assert corpus.sentences == [plain(sentences[forms.index(f)]) for f in dict.fromkeys(forms)]
    assert corpus.rows == len(sentences)
