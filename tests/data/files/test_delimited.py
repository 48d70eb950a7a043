import csv
import io
import random
import warnings
from datetime import date

import pytest

from priorly import InputError, Notice, read_table
from priorly.data.files import ReadOptions, TableStream

CLEAN = "name,size,since\ntea,1.5,2024-01-31\nrye,1200,2024-02-01\noat,-3,2024-03-15\nfig,4,2024-04-20\n"
TABLE = {
    "name": ["tea", "rye", "oat", "fig"],
    "size": [1.5, 1200.0, -3.0, 4.0],
    "since": [date(2024, 1, 31), date(2024, 2, 1), date(2024, 3, 15), date(2024, 4, 20)],
}
HEADER, _, BODY = CLEAN.partition("\n")
SAVED_OTHERWISE = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "spaces": CLEAN.replace(",", "   "),
    "full-width commas": CLEAN.replace(",", "，"),
    "german": CLEAN.replace(",", ";").replace("1.5", "1,5").replace("1200", "1.200"),
    "quoted decimal commas": CLEAN.replace("1.5", '"1,5"'),
    "thousands": CLEAN.replace("1200", '"1,200"'),
    "padded": CLEAN.replace(",", " , "),
    "padded quotes": CLEAN.replace("tea,1.5", '"tea" , "1.5"'),
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "empty rows": "\n\n" + CLEAN.replace("rye", "\n,,\n  \nrye") + ",,\n\n",
    "title": "Groceries, by size\nExported today\n\n" + CLEAN,
    "title from a sheet": "Groceries,,\n,,\n" + CLEAN,
    "comments": "# made by hand, twice, really, yes\n" + CLEAN.replace("oat", "# checked\noat"),
    "hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "separator at each end": CLEAN.replace("\n", ",\n"),
    "separator after each row": f"{HEADER}\n" + BODY.replace("\n", ",\n"),
    "separator after the header": f"{HEADER},\n{BODY}",
    "margin": "".join(f",{line}\n" for line in CLEAN.splitlines()),
    "units": f"{HEADER}\n,(kg),\n{BODY}",
    "markdown": "".join(f"| {line.replace(',', ' | ')} |\n" for line in [HEADER, "---,---,---", *BODY.split()]),
    "total": CLEAN + "Total,1202.5,\n",
    "note": CLEAN + "\nSource: the shop\n",
    "joined files": CLEAN.replace("oat", f"{HEADER}\noat"),
    "padded with NUL": CLEAN.replace("tea", "tea\0\0"),
}


@pytest.mark.parametrize("name", ["table.csv", "table.txt.gz"])
@pytest.mark.parametrize("form", SAVED_OTHERWISE)
def test_a_table_saved_otherwise_reads_the_same(read, form, name):
    assert read(SAVED_OTHERWISE[form], name) == TABLE


@pytest.mark.parametrize("form", SAVED_OTHERWISE)
def test_and_so_it_does_in_small_batches(write, form):
    path = write(SAVED_OTHERWISE[form])
    for batch_bytes in (30, 45, 70):
        assert TableStream(path, batch_bytes=batch_bytes).read().frame.to_dict(as_series=False) == TABLE


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "gbk"])
@pytest.mark.parametrize("name", ["table.csv", "table.csv.gz"])
def test_encodings(write, encoding, name):
    path = write("色泽,根蒂,密度\n青绿,蜷缩,0.5\n乌黑,稍蜷,0.25\n浅白,硬挺,1\n", name, encoding)
    for given in (None, encoding):
        table = read_table(path, encoding=given)
        assert table.columns == ["色泽", "根蒂", "密度"]
        assert table.row(1) == ("乌黑", "稍蜷", 0.25)


def test_the_encoding_shows_only_late(write):
    path = write("word,n\n" + "plain,1\n" * 40_000 + "这个西瓜的颜色是青绿的,2\n声音听起来很清脆,3\n", encoding="gbk")
    assert TableStream(path, batch_bytes=100_000).read().frame["word"][-1] == "声音听起来很清脆"


def test_a_wrong_encoding_is_named_with_its_line(write):
    with pytest.raises(InputError, match=r"line 3: This is not utf-8 text"):
        read_table(write("a,b\nx,1\né,2\n", encoding="cp1252"), encoding="utf-8")
    with pytest.raises(InputError, match="no encoding 'utf-9'"):
        read_table(write("a,b\nx,1\n"), encoding="utf-9")


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("1,2\n3,4\n", ["column_1", "column_2"]),
        ("5.1,setosa\n7.0,virginica\n6.3,virginica\n", ["column_1", "column_2"]),
        ("ham,see you\nspam,win now\nham,at noon\n", ["column_1", "column_2"]),
        ("x,,\ny,1,2\nx,3,4\n", ["column_1", "column_2", "column_3"]),
        ("label,text\nspam,win now\nham,at noon\n", ["label", "text"]),
        ("a,b\nx,y\n", ["a", "b"]),
        ("a,b\n", ["a", "b"]),
        ("text,spam\nwin now,spam\nat noon,ham\n", ["text", "spam"]),
        ("a;b,1\nc;d,0\n", ["column_1", "column_2"]),
        ("1,2,3\n4,5,6\n", ["column_1", "column_2", "column_3"]),
        ("country,2023,2024\nPeru,1.5,2.5\nChad,3.5,4.5\n", ["country", "2023", "2024"]),
        ("400,410,420,class\n" + "0.1,0.2,0.3,a\n0.4,0.5,0.6,b\n" * 3, ["400", "410", "420", "class"]),
        ("0,1,2\n5.5,6.5,a\n7.5,8.5,b\n", ["0", "1", "2"]),
        ("0,1,2\n1,1,0\n2,0,2\n0,1,1\n1,0,0\n", ["column_1", "column_2", "column_3"]),
        (",size\n0,5\n1,6\n", ["column_1", "size"]),
        ('"x","y"\n"1",5,6\n"2",7,8\n"3",9,9\n', ["column_1", "x", "y"]),
        ("a,a,,a_2,a\n1,2,3,4,5\n", ["a", "a_3", "column_3", "a_2", "a_4"]),
        ("?编号,好瓜\n1,是\n", ["编号", "好瓜"]),
        ("^a.*$,*\n1,x\n", ["^a.*$_", "*_"]),
        ("size\n1,5\n2,25\n", ["size"]),
        ("text\nhello, you\nsee you\nat noon\n", ["text"]),
    ],
)
def test_the_header_is_found(read, text, columns):
    assert list(read(text)) == columns


def test_the_header_can_be_stated(read):
    assert read("1,2\n3,4\n", header=True) == {"1": [3], "2": [4]}
    assert read("A,B\nA,B\nA,A\n", header=True) == {"A": ["A", "A"], "B": ["B", "A"]}
    assert read("a,b\n3,4\n", header=False) == {"column_1": ["a", "3"], "column_2": ["b", "4"]}


@pytest.mark.parametrize(
    ("text", "expected", "columns"),
    [
        ("sunny,weak\n", ["outlook", "wind"], ["outlook", "wind"]),
        ("sunny,weak,no\n", ["outlook", "wind"], ["outlook", "wind", "play"]),
        ("no,sunny,weak\n", ["play", "outlook", "wind"], ["play", "outlook", "wind"]),
        ("wind,outlook\nweak,sunny\n", ["outlook", "wind"], ["wind", "outlook"]),
        ("2023,2024\n1,2\n", ["2023", "2024"], ["2023", "2024"]),
        ("height,weight\n1,2\n", ["outlook", "wind"], ["height", "weight"]),
    ],
)
def test_a_model_names_the_columns(write, text, expected, columns):
    table = TableStream(write(text), ReadOptions(expected=expected, expected_target="play")).read().frame
    assert (table.columns, table.height) == (columns, 1)


def test_what_is_skipped_or_guessed_is_told(read):
    for text, told in [("Title\n" + CLEAN, "title"), (CLEAN + "Total,1,\n", "'Total'"), (BODY, "no header")]:
        with pytest.warns(Notice, match=told):
            read(text)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        read(CLEAN)


def test_rows_that_only_resemble_a_footer_stay(read):
    assert read("kind,n\nTotal,1\npartial,2\nnone,3\nTotal,4\n")["n"] == [1, 2, 3, 4]
    assert read("kind,n\na,1\nb,2\nc,\n")["kind"] == ["a", "b", "c"]
    assert read('n,text\n1,x\n2,"dear all\n\nbye"\n')["text"] == ["x", "dear all\n\nbye"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b,c\n1,2,3\n4,5\n6,7,8\n", "line 3 has 2 cells, but the table has 3"),
        ("a,b,c\n1,2,3\n4,5,6\n7\n", "line 4 has 1 cell"),
        ("a,b,c\n1,2\n4,5,6\n7,8,9\n", "line 2 has 2 cells"),
        ("a,b\n1,2\n3,4,5\n6,7\n", "line 3 has 3 cells, .* double quotes"),
        ('Title\n\na,b\n"x\ny",2\n\n"p,q"\n5,6\n7,8\n', "line 7 has 1 cell"),
        ("a,b\n1,5,2,5\n3,5,4,5\n6,5,7,5\n", "line 2 has 4 cells"),
        ("", "is empty"),
        (" \n,,\n", "is empty"),
        ("%PDF-1.4", "PDF"),
    ],
)
def test_faults_are_named(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_stray_quotes_are_text(read):
    assert read('item,n\n5" disk,1\n"big" box,2\n"a, b",3\n"say \\"hi\\"",4\n')["item"] == [
        *('5" disk', '"big" box', "a, b", 'say "hi"')
    ]
    assert read('ham\t"open\nspam\tshut"\nham\t"a" b\n', "sms.tsv")["column_2"] == ['"open', 'shut"', '"a" b']
    assert read('item,n\n"x" or "z",1\n')["item"] == ['"x" or "z"']
    assert read('zip,n\n="01234",1\n="90210",2\n')["zip"] == ["01234", "90210"]


@pytest.mark.parametrize("seed", range(25))
def test_any_table_that_the_csv_module_writes_comes_back(write, seed):
    dice = random.Random(seed)
    separator, end = dice.choice(",;\t|"), dice.choice(["\n", "\r\n"])
    pieces = ["a", "é", " ", '"', ",", ";", "\t", "|", "\n", '""', "\\", "="]

    def word():
        return dice.choice('x",') + "".join(dice.choices(pieces, k=dice.randrange(6))) + dice.choice('x",')

    rows = [(word(), dice.choice([None, dice.randrange(-9, 999)]), word()) for _ in range(40)]
    text = io.StringIO()
    quoting = dice.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    csv.writer(text, delimiter=separator, lineterminator=end, quoting=quoting).writerows([("p", "n", "q"), *rows])
    stream = TableStream(write(text.getvalue()), batch_bytes=dice.choice([60, 300, 10_000]))
    assert stream.read().frame.rows() == rows
    assert [row for piece in stream.pieces(200) for row in piece.read().frame.rows()] == rows
