import io
import tracemalloc

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from textmorph.errors import TextmorphError
from textmorph.tables import (
    Row,
    format_header,
    format_row,
    read_all,
    read_paths,
    read_rows,
    refuse_overwriting,
    write_table,
)
from textmorph.text import plain

PAIR = ("start", "end")
TRIPLET = ("start", "middle", "end")
CLEAN = [("Well, it's a café 😀", 'She said "no".'), ("None", "1.0")]
TSV = 'Well, it\'s a café 😀\tShe said "no".\nNone\t1.0\n'
CSV = '"Well, it\'s a café 😀","She said ""no""."\nNone,1.0\n'
SEMICOLONS = 'Well, it\'s a café 😀;"She said ""no""."\nNone;1.0\n'
JSONL = (
    '{"End": "She said \\"no\\".", "start": "Well, it\'s a café 😀", "id": [1]}\n'
    '{"start": "None", "end": 1.0}\n'
)
quick = settings(derandomize=True, database=None, deadline=None, max_examples=60)


@pytest.fixture
def file(tmp_path):
    def file(name, content):
        (tmp_path / name).write_bytes(content.encode())
        return tmp_path / name

    return file


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("p.tsv", TSV),
        ("p.csv", CSV),
        ("p.csv", SEMICOLONS),
        ("p.jsonl", JSONL),
        ("p.TSV", "START\t End \n" + TSV),
        ("p.csv", '"My pairs\n,\nstart,end\n' + CSV),
        ("p.csv", "sep=;\nstart;end;;\n" + SEMICOLONS.replace("\n", ";;\n;;;\n")),
        ("p.csv", "\ufeff" + ("start,end\n\n" + CSV).replace("\n", "\r\n")),
        ("p.csv", "start,end\n" + CSV.replace("a café", "a\ncafé")),
        ("p.tsv", TSV.replace("'", "\u2019").replace('"no"', "\u201cno\u201d")),
        ("p.tsv", CSV.replace('","', '"\t"').replace("None,", "None\t")),
        ("p.tsv", "1\t" + TSV.replace("\nNone", "\n2\tNone")),
        ("p.tsv", '\tend\tx\tstart\n0\tShe said "no".\t\tWell, it\'s a café 😀\n1\t1.0\ty\tNone'),
    ],
)
def test_every_way_of_saving_gives_the_clean_rows(file, name, content):
    assert read_all(file(name, content), PAIR) == CLEAN


@pytest.mark.parametrize("content", [TSV, CSV, SEMICOLONS, JSONL, "start,end\n" + CSV])
def test_standard_input_takes_every_format_and_stays_open(monkeypatch, content):
    stdin = io.TextIOWrapper(io.BytesIO(content.encode()))
    monkeypatch.setattr("sys.stdin", stdin)
    assert read_paths("-") is None
    assert read_all("-", PAIR) == CLEAN
    assert not stdin.closed


def test_quotes_in_raw_tsv_are_part_of_the_sentence(file):
    rows = [("Go.", '"Stay.'), ("Run.", "Walk."), ("Sit.", 'Stand."'), ('"Hi."', '"No," I said.')]
    assert read_all(file("p.tsv", "\n".join(map("\t".join, rows))), PAIR) == rows


@pytest.mark.parametrize("last", ["Sit.,Stand.", 'Sit.,Stand."', 'Sit.",Stand.', '"Sit.",Stand.'])
@pytest.mark.parametrize("first", ['"Go.,Stay.', 'Go.,"Stay.'])
def test_a_lone_quote_in_csv_swallows_no_rows(file, first, last):
    rows = list(read_rows(file("p.csv", f"start,end\n{first}\nRun.,Walk.\n{last}\n"), PAIR))
    assert [row.line for row in rows] == [2, 3, 4]
    assert "line 2: a quote" in rows[0].problem
    assert rows[1] == Row(3, ("Run.", "Walk."))


@pytest.mark.parametrize(
    ("name", "bad", "cause"),
    [
        ("p.csv", "Alone.", "found 1 field, not 2"),
        ("p.csv", "Well, yes.,No.", "found 3 fields, not 2"),
        ("p.csv", "Yes., ", "end is empty"),
        ("p.csv", "start,end", "the header is repeated"),
        pytest.param("p.csv", "a" * 200_000 + ",No.", "the row is too long", id="huge"),
        pytest.param("p.tsv", "on " * 201 + "\tNo.", "start has 201 words", id="long"),
        ("p.jsonl", '{"start": "Yes.', "this is not a line of JSON"),
        ("p.jsonl", '{"start": "Yes."}', "expected an object with the keys start, end"),
        ("p.jsonl", '{"start": "Yes.", "end": null}', "end is empty"),
        ("p.jsonl", '{"start": "A.", "Start": "B.", "end": "C."}', "start must be one piece"),
        ("p.jsonl", '{"start": "\\ud83d", "end": "C."}', "start must be one piece"),
        pytest.param("p.jsonl", "[" * 100_000, "the JSON is nested", id="deep"),
    ],
)
def test_a_bad_row_is_reported_and_costs_no_other(file, name, bad, cause):
    suffix = name[1:]
    good = format_row(("Go.", "Stay."), PAIR, suffix)
    path = file(name, f"{format_header(PAIR, suffix) or chr(10)}{good}{bad}\n{good}")
    before, row, after = read_rows(path, PAIR)
    assert (before, after) == (Row(2, ("Go.", "Stay.")), Row(4, ("Go.", "Stay.")))
    assert row.problem.startswith(f"{path}, line 3: {cause}")
    assert len(row.values) == 2


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("p.tsv", "", "has no rows"),
        ("p.csv", "start,end\n,\n", "has no rows"),
        ("p.csv", "start,finish\nGo.,Stay.", "line 1: the header has no column named end"),
        ("p.csv", "Title\nsentence1,sentence2\nGo.,Stay.", "line 2: the header has no column"),
        ("p.csv", "start,end,End\nGo.,Stay.,Run.", "names end more than once"),
        ("p.csv", "Go,now;Stay.", "commas or semicolons"),
        ("p.csv", '"Go.,Stay.', "line 1: a quote"),
        ("p.tsv", "Go.\tWait.\tStay.", "3 fields and no header"),
        ("p.txt", "Well, go.\nNo, stay.", "1 field and no header"),
        ("p.jsonl", '{"from": "Go.", "to": "Stay."}', "keys start, end"),
        ("p.tsv", "\0\1", "binary"),
    ],
)
def test_a_fault_of_the_whole_file_raises_before_any_row(file, name, content, message):
    with pytest.raises(TextmorphError, match=f"{name}.*{message}"):
        next(read_rows(file(name, content), PAIR))


def test_a_row_above_the_header_is_not_dropped_silently(file):
    rows = read_rows(file("p.csv", "Go.,Stay.\nstart,end\nRun.,Walk."), PAIR)
    assert [(row.line, bool(row.problem)) for row in rows] == [(1, True), (3, False)]


def test_read_all_lists_the_first_five_problems(file):
    with pytest.raises(TextmorphError, match=r"line 6: end is empty.\n... and 3 more.$"):
        read_all(file("p.csv", "start,end\n" + "Go.,\n" * 8), PAIR)


def test_only_the_named_columns_may_be_empty(file):
    path = file("t.tsv", "Go.\t\tStay.\n")
    assert read_all(path, TRIPLET, may_be_empty=["middle"]) == [("Go.", "", "Stay.")]
    with pytest.raises(TextmorphError, match="middle is empty"):
        read_all(path, TRIPLET)


def test_a_5_mb_file_is_read_in_under_1_mb(file):
    path = file("p.csv", 'start,end\n"A stray quote,here\n' + f"Go.,{'z' * 1000}\n" * 5000)
    tracemalloc.start()
    count = sum(1 for _ in read_rows(path, PAIR))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert count == 5001
    assert peak < 1_000_000


def test_paths_come_only_from_json_lines_with_a_path_list(file):
    line = '{"path": ["Go.", "", "Stay."]}\n'
    assert read_paths(file("p.jsonl", line * 2)) == [["Go.", "", "Stay."]] * 2
    assert read_paths(file("p.jsonl", JSONL)) is None
    assert read_paths(file("p.tsv", TSV)) is None
    with pytest.raises(TextmorphError, match="line 2: path must list its"):
        read_paths(file("p.jsonl", line + '{"path": []}'))
    assert read_paths(file("p.jsonl", '{"path": ["Go."]}')) == [["Go.", "Go."]]


@pytest.mark.parametrize(
    ("suffix", "line"),
    [
        (".csv", '\'=1+1,"""Hi,"" I said.",-0.5,\n'),
        (".tsv", '=1+1\t"""Hi,"" I said."\t-0.5\t\n'),
        (".jsonl", '{"a": "=1+1", "b": "\\"Hi,\\" I said.", "c": -0.5, "d": null}\n'),
    ],
)
def test_rows_are_written_as_known(suffix, line):
    assert format_row(["=1+1", '"Hi," I said.', -0.5, float("nan")], "abcd", suffix) == line


sentences = st.text('aé😀1 ""\',;\t\n=+-@\\{\u2019', min_size=1, max_size=8).filter(plain)


@pytest.mark.parametrize("suffix", [".tsv", ".csv", ".jsonl"])
@quick
@given(st.lists(st.tuples(sentences, sentences), min_size=1, max_size=5))
def test_written_tables_read_back_the_same(tmp_path_factory, suffix, rows):
    path = tmp_path_factory.getbasetemp() / f"written{suffix}"
    write_table(path, PAIR, rows)
    assert read_all(path, PAIR) == [tuple(map(plain, row)) for row in rows]


@pytest.mark.parametrize("delimiter", "\t,;")
@quick
@given(st.lists(st.tuples(*[st.text('a" ', max_size=3).map("{0}x{0}".format)] * 2), min_size=1))
def test_stray_quotes_never_change_the_number_of_rows(tmp_path_factory, delimiter, rows):
    path = tmp_path_factory.getbasetemp() / "quotes.txt"
    path.write_text("\n".join(map(delimiter.join, [PAIR, *rows])))
    assert [row.line for row in read_rows(path, PAIR)] == list(range(2, len(rows) + 2))


def test_a_failed_write_leaves_the_old_file(file, tmp_path):
    path = file("out.tsv", "old")
    with pytest.raises(ValueError, match="shorter"):
        write_table(path, PAIR, [("Go.", "Stay."), ("Alone.",)])
    with pytest.raises(TextmorphError, match=r"\.tsv, \.csv or \.jsonl"):
        write_table(tmp_path / "out.xlsx", PAIR, [])
    assert [entry.read_text() for entry in tmp_path.iterdir()] == ["old"]


def test_an_input_is_refused_as_output_under_any_name(file, tmp_path, monkeypatch):
    source = file("p.tsv", TSV)
    (tmp_path / "soft.tsv").symlink_to(source)
    (tmp_path / "hard.tsv").hardlink_to(source)
    for name in ("p.tsv", "soft.tsv", "hard.tsv"):
        with pytest.raises(TextmorphError, match="also the input"):
            refuse_overwriting(tmp_path / name, [tmp_path / "absent.tsv", str(source)])
    with source.open() as stdin:
        monkeypatch.setattr("sys.stdin", stdin)
        with pytest.raises(TextmorphError, match="standard input"):
            refuse_overwriting(source, ["-"])
        refuse_overwriting(file("copy.tsv", TSV), [source, "-"])
        refuse_overwriting(tmp_path / "new.tsv", [source, "-"])
