"""Delimited text as people save it."""

import gzip

import pyarrow as pa
import pytest

from cabc_backend.files.model import Request
from cabc_backend.files.tables import find_row_ids, read_table
from cabc_backend.runtime import limits
from cabc_backend.runtime.errors import InputError

CLEAN = "sample,class,âge,SEPT2\n007,case,43,1234.5\n008,control,,-0.25\n009,case,51,3\n"
COLUMNS = {
    "sample": ["007", "008", "009"],
    "class": ["case", "control", "case"],
    "âge": [43, None, 51],
    "SEPT2": [1234.5, -0.25, 3.0],
}
SEMICOLONS = CLEAN.replace(",", ";")

SAVED_AS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "spaces": CLEAN.replace(",,", ",NA,").replace(",", "   "),
    "space after separator": CLEAN.replace(",", ", "),
    "decimal commas": SEMICOLONS.replace(".", ","),
    "thousands points": SEMICOLONS.replace(".", ",").replace("1234", "1.234"),
    "thousands spaces": SEMICOLONS.replace(".", ",").replace("1234", "1\u00a0234"),
    "thousands commas": CLEAN.replace("1234.5", '"1,234.5"'),
    "typographic minus": CLEAN.replace("-", "−"),
    "exponents": CLEAN.replace("1234.5", "+1.2345E+03"),
    "quoted": "".join('"' + line.replace(",", '","') + '" \n' for line in CLEAN.splitlines()),
    "windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "old mac": CLEAN.replace("\n", "\r"),
    "utf-8 with a mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "separate accents": CLEAN.replace("â", "a\u0302"),
    "gzipped": gzip.compress(CLEAN.encode(), mtime=0),
    "no last line end": CLEAN.rstrip(),
    "title": f"Study 7, final\n\n{CLEAN}",
    "padded title": f"Study 7,,,\n,,,\n{CLEAN}",
    "export details": f"Exported,2024\nBy,the lab\n{CLEAN}",
    "comments": "# a, b, c, d\n" * 100 + CLEAN + "# end\n",
    "group names": f"About,,Values,\n{CLEAN}",
    "dashes for units": CLEAN.replace("\n007", "\n,,-,-\n007"),
    "declared separator": f"sep=;\n{SEMICOLONS}",
    "empty rows": CLEAN.replace("\n008", "\n\n  \n,,,\n008") + ",,,\n\n",
    "last separator": CLEAN.replace("\n", ",\n"),
    "last separator in the data": CLEAN.replace("\n", ",\n").replace("SEPT2,", "SEPT2"),
    **{f"missing as {word}": CLEAN.replace(",,", f",{word},") for word in ("NA", "nan", "#N/A", ".", "None")},
}


@pytest.mark.parametrize("way", SAVED_AS)
def test_every_way_of_saving_gives_the_same_table(read, way):
    assert read(SAVED_AS[way]) == COLUMNS


@pytest.mark.parametrize(
    "text",
    [
        '"","a","b"\n"s1",1,2\n"s2",3,4\n',
        '"a"\t"b"\n"s1"\t1\t2\n"s2"\t3\t4\n',
        '"a" "b"\n"s1" 1 2\n"s2" 3 4\n',
        "a,b\ns1,1,2\ns2,3,4\n",
    ],
)
def test_row_names_from_r(read, text):
    assert read(text) == {"row": ["s1", "s2"], "a": [1, 3], "b": [2, 4]}


def test_headers_that_are_numbers_comments_or_incomplete(read):
    assert list(read("Spectra\nid,400,400.50\na,1,2\nb,3,4\n")) == ["id", "400", "400.50"]
    assert list(read("#mpa_v30\n#OTU ID\tS1\nk__A|p__B;x\t1\nk__A|p__C;y\t2\n")) == ["#OTU ID", "S1"]
    assert list(read("id,,g,g\na,note,1,2\nb,,3,4\n")) == ["id", "column 2", "g", "g (2)"]
    assert read("Labels\nid,class\na,x\nb,y\n") == {"id": ["a", "b"], "class": ["x", "y"]}
    assert read("Report,Sales\n\nitem,value\nnut,1\n") == {"item": ["nut"], "value": [1]}
    assert read("a,b\nitem,value\nnut,1\n", header_row=2) == {"item": ["nut"], "value": [1]}


def test_one_column(read):
    assert read("unit price\n1,5\n20\n3,25\n") == {"unit price": [1.5, 20, 3.25]}


def test_labels_and_ids_keep_their_spelling(read):
    text = "well id,class,region,flag,code,long\n2E3,1.0,NA,T,01,1\n1.10,1.50,None,F,2,12345678901234567890\n"
    assert read(text.replace("None", "EU"), labels=("Class ",)) == {
        "well id": ["2E3", "1.10"],
        "class": ["1.0", "1.50"],
        "region": ["NA", "EU"],
        "flag": ["T", "F"],
        "code": ["01", "2"],
        "long": ["1", "12345678901234567890"],
    }
    assert read(text, labels=("region",))["region"] == ["NA", "None"]


def test_all_values_decide_a_columns_type(read):
    columns = read("a,b\n" + "1,1\n" * 5000 + "<LOD,2.5\n")
    assert columns["a"][-2:] == ["1", "<LOD"]
    assert columns["b"][-2:] == [1.0, 2.5]


def test_quoted_cells_may_hold_anything(read):
    text = 'name,n\n"a,b;c",1\n"two\nlines",2\n"say ""hi""",3\n7" frame,4\n'
    assert read(text)["name"] == ["a,b;c", "two\nlines", 'say "hi"', '7" frame']


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("a;b\n1.234;0.5\n", 1.234),
        ("a;b\n1.234;0,5\n", 1234),
        ("a;b\n1,234;0,5\n", 1.234),
        ("a;b\n1,234;1,000,000\n", 1234),
        ("a,b\n1.234,12\n7,3\n", 1.234),
        ("a\tb\n1.234\t7.125\n", 1.234),
    ],
)
def test_the_file_settles_the_decimal_mark(read, text, value):
    assert read(text)["a"][0] == value


@pytest.mark.parametrize(
    ("text", "point", "comma"),
    [
        ("a;b\n1.234;5\n", 1.234, 1234),
        ("a\tb\n1.234\t5\n987\t6\n", 1.234, 1234),
        ('a,b\n"1,234",5\n', 1234, 1.234),
        ("a;b;c\n1,234;0,5;0.5\n", 1234, 1.234),
    ],
)
def test_an_ambiguous_number_needs_the_option(read, text, point, comma):
    with pytest.raises(InputError, match=r"'1.234' in row 2 of the column 'a'.*--decimal"):
        read(text)
    assert [read(text, decimal=mark)["a"][0] for mark in ("point", "comma")] == [point, comma]


def test_a_totals_row_is_left_out_but_an_item_called_total_is_not(saved, read):
    loaded = read_table(saved("item;sales\n1;1,5\n2;2\nTotal;3,5\n"), Request())
    assert loaded.table.to_pydict() == {"item": [1, 2], "sales": [1.5, 2]}
    assert "row 4" in loaded.warnings[0]
    assert read("item,sales\nShell,1\nBP,2\nTotal,7\n")["sales"] == [1, 2, 7]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "the file is empty"),
        (",,\n,,\n", "the table is empty"),
        ("a,b\n", "a header but no rows"),
        (CLEAN[:-6], "row 4 has 2 cells.*cut short"),
        (CLEAN.replace("control", "con,trol"), "row 3 has 5 cells"),
        ('a,b\n1,"x\n2,y\n', "quotation mark in line 2"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], "cut short or damaged"),
        ("id,a,b\n,mg,kg\nx,1,2\ny,3,4\n", "row 2 .*'mg' in the column 'a'.*units"),
        (bytes(range(127, 256)), "not UTF-8"),
    ],
)
def test_refusals_name_the_file_and_the_cause(read, content, message):
    with pytest.raises(InputError, match=f"table.csv: .*{message}"):
        read(content)


def test_paths_that_are_no_files(tmp_path):
    for path, message in ((tmp_path, "is a folder"), (tmp_path / "gone.csv", "no such file")):
        with pytest.raises(InputError, match=message):
            read_table(path, Request())


def test_limits_apply_to_the_table_as_it_will_be_turned(read, monkeypatch):
    monkeypatch.setattr(limits, "MOST_SAMPLES", 2)
    text = "gene,s1\ng1,1\ng2,2\ng3,3\n"
    with pytest.raises(InputError, match="limit is 2 samples"):
        read(text)
    assert read(text, features_in_rows=True)["s1"] == [1, 2, 3]


def test_a_file_too_large_for_the_memory_is_refused_before_it_is_parsed(read, monkeypatch):
    monkeypatch.setattr(limits, "free_memory", lambda: 100)
    with pytest.raises(InputError, match="GB of memory"):
        read(CLEAN)


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"g": [1.5, 2], "Sample ID": [7, 9]}, "Sample ID"),
        ({"row": [0, 1], "sample": ["a", "b"]}, "sample"),
        ({"name": ["a", "b"], "g": [1, 2]}, "name"),
        ({"g": [1, 2], "patient": ["a", "a"]}, None),
    ],
)
def test_the_id_column_is_found(columns, expected):
    assert find_row_ids(pa.table(columns), None) == expected


def test_blocks_leave_no_seams(read, monkeypatch):
    monkeypatch.setattr("cabc_backend.files.grid.BLOCK", 1)
    monkeypatch.setattr("cabc_backend.files.columns.BLOCK", 1)
    for way in ("clean", "quoted", "thousands commas", "empty rows"):
        assert read(SAVED_AS[way]) == COLUMNS
    with pytest.raises(InputError, match="row 4 has 2 cells"):
        read(CLEAN[:-6])


@pytest.mark.parametrize(
    "cells",
    [
        ("$1,200.50", "$30.00", "($5.00)", "$ -"),
        ("$ 1,200.50", "$ 30.00", "$ (5.00)", ""),
        ("£1200.5", "£30", "-£5", "NA"),
        ("1.200,50\u00a0€", "30,00 €", "-5,00 €", ""),
        ("1200.5%", "30%", "-5%", ""),
        ("1,200.50", "30.00", "(5.00)", ""),
        ("1.200,50", "30,00", "5,00-", "-"),
    ],
)
def test_amounts_as_accounts_show_them(read, cells):
    text = "item;value;other\n" + "".join(f"i{row};{cell};{cell}\n" for row, cell in enumerate(cells))
    table = read(text, measured=("value",))
    assert table["value"] == [1200.5, 30, -5, None]
    assert table["other"][:3] == list(cells[:3])


def test_a_symbol_is_dropped_only_if_every_value_has_the_same(read):
    table = read("id,fat,mixed,partly,bracket\na,10.5%,$1,5%,1.5\nb,20%,€2,0.1,(0.2)\n")
    assert table["fat"] == [10.5, 20]
    assert [table[name][1] for name in ("mixed", "partly", "bracket")] == ["€2", "0.1", "(0.2)"]
