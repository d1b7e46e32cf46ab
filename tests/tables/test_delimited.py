"""Delimited text as people save it. Every table holds the residuals 0.5, -1 and 3."""

import bz2
import gzip

import pyarrow as pa
import pytest

MSE = (0.25 + 1 + 9) / 3
CLEAN = "y,pred\n1,1.5\n2,1\n4,7\n"
ROWS = CLEAN.partition("\n")[2]

SAVED = {
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "csv module on windows": CLEAN.replace("\n", "\r\r\n"),
    "no last line end": CLEAN.strip(),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", " | "),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "aligned": "   y  pred\n 1.0   1.5\n 2.0   1.0\n 4.0   7.0\n",
    "padded and quoted": 'note, y, pred\n"a, b", 1, 1.5\n"c", 2, 1\n"d", 4, 7\n',
    "quote after padding": 'y, pred, note\n1, 1.5, "a, b"\n2, 1, "c"\n4, 7, "d"\n',
    "all quoted": '"y","pred"\n"1","1.5"\n"2","1"\n"4","7"\n',
    "title": "Predictions\n\n" + CLEAN,
    "title without a gap": "Validation run 3\n" + CLEAN,
    "title with a comma": "Run 3, second try\n" + CLEAN,
    "padded title": "Results,\n,\n" + CLEAN,
    "export details": "Exported:,2024-01-05\nModel,resnet\nRows,3\n\n" + CLEAN,
    "details that look like rows": "Rows,3\n\nid,y,pred\na,1,1.5\nb,2,1\nc,4,7\n",
    "group names": "Data,Data,Model\nid,y,pred\na,1,1.5\nb,2,1\nc,4,7\n",
    "comments": '# seed 1, "best\n# more\n' + CLEAN,
    "commented header": "# made by hand\n# y,pred\n" + ROWS,
    "excel's separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "empty rows": "y,pred\n\n1,1.5\n,\n2,1\n  \n4,7\n,\n,\n\n",
    "empty columns": ",y,,pred,\n,1,,1.5,\n,2,,1,\n,4,,7,\n",
    "trailing comma on rows": "y,pred\n1,1.5,\n2,1,\n4,7,\n",
    "pandas index": ",y,pred\n0,1,1.5\n1,2,1\n2,4,7\n",
    "pandas index saved twice": "Unnamed: 0,y,pred\n0,1,1.5\n1,2,1\n2,4,7\n",
    "r row names": '"y" "pred"\n"1" 1 1.5\n"2" 2 1\n"3" 4 7\n',
    "breaks, stray quotes": 'note,y,pred\n"two\nlines",1,1.5\n5" nail,2,1\n"""q""\n\n",4,7\n',
    "pipes in every note": "y,pred,tags\n1,1.5,a|b\n2,1,c|d\n4,7,e|f\n",
    "ids like comments": "id,y,pred\n#1,1,1.5\n#2,2,1\n#3,4,7\n",
    "printed scalars": "y,pred\n+1,tensor(1.5)\n2e0,np.float32(1.0)\n4.,7\n",
    "totals": "id,y,pred\na,1,1.5\nb,2,1\nc,4,7\nTotal,7,9.5\n\n",
    "a first row with a usual name": "ok,y,pred\ntrue,1,1.5\nfalse,2,1\nfalse,4,7\n",
    "a nul in an unused cell": "y,pred,note\n1,1.5,a\0\n2,1,b\n4,7,c\n",
}


@pytest.mark.parametrize("text", SAVED.values(), ids=SAVED)
def test_gives_the_clean_number(cli, text):
    result = cli("compute -l mse p.csv -f json", {"p.csv": text}).json
    assert (result["rows"], result["losses"][0]["value"]) == (3, pytest.approx(MSE))


def test_a_quoted_line_may_start_like_a_comment(cli):
    files = {"p.csv": 'y,pred,note\n1,1.5,"\n#"\n2,1,"\n"\n4,7,\n'}
    assert cli("compute -l mse p.csv -f value", files).json == pytest.approx(MSE)


# A header, rows to repeat and an ending. Blocks end in or just after the padding, which is `~`.
LONG = {
    "windows": ("\ufeffy,pred\r\n", "1,4.~\r\n", ""),
    "old mac": ("y,pred\r", "1.~,4.~\r", ""),  # without newlines, a block is twice as long
    "csv module on windows": ("y,pred\r\r\n", "1,4.~\r\r\n", ""),
    "no last line end": ("y,pred", "\n1,4.~", ""),
    "decimal commas": ("y;pred\n", "1,5;4,5~\n", ""),
    "aligned": ("   y  pred\n", " 1.0   4.~\n", ""),
    "padded and quoted": ("note, y, pred\n", '"a, ~", 1, 4\n', ""),
    "quote after padding": ("y, pred, note\n", '1, 4, "a, ~"\n', ""),
    "export details": ("# seed 1\nModel,resnet\n\ny,pred\n", "1,4.~\n", ""),
    "empty rows": ("y,pred\n", "1,4.~\n\n,\n  \n", ",\n\n"),
    "trailing comma on rows": ("y,pred\n", "1,4.~,\n", ""),
    "r row names": ('"y" "pred"\n', '"ROW" 1 4.~\n', ""),
    "quoted breaks": ("note,y,pred\n", '"a ~\n""q""\n\n",1,4\n', ""),
    "stray quotes": ("note,y,pred\n", '5" nail ~,1,4\n', ""),
    "names like comments": ("n,y,pred\n", "#1,1,4.~\n", ""),
    "totals": ("n,y,pred\n", "a,1,4.~\n", "Total,3000,12000\n\n"),
}


@pytest.mark.parametrize(("header", "row", "ending"), LONG.values(), ids=LONG)
def test_gives_the_clean_number_across_blocks(cli, padding, header, row, ending):
    row = row.replace("~", padding(3000, "0"))
    text = header + "".join(row.replace("ROW", str(i + 1)) for i in range(3000)) + ending
    result = cli("compute -l mse p.csv -f json", {"p.csv": text}).json
    assert (result["rows"], result["losses"][0]["value"]) == (3000, 9)


REFUSED = {
    "word": ("y,pred\n1,1\n2,oops\n", 'p.csv, line 3, column "pred": "oops" is not a number'),
    "word in the first row": ("y,pred\nx,oops\n2,1\n3,1\n4,1\n", "line 2"),
    "units": ("y,pred\nkg,kg\n1,2\n3,4\n5,6\n", 'line 2, column "pred": "kg"'),
    "after a line break": ('n,y,pred\n"a\nb",1,1\n\nc,2,NaN\n', 'line 5, column "pred"'),
    "infinity": ("y,pred\n1,1\n1e999,2\n", "line 3"),
    "extra field": ("y,pred\n1,1\n1,200,3\n4,4\n", "line 3: this row has 3 fields"),
    "cut short": ("y,pred,note\n1,1,a\n2,2,b\n3,9", "line 4: this row has 2 fields"),
    "repeated header": (CLEAN + CLEAN, "header is repeated"),
    "unclosed quote": ('y,pred,n\n1,1,a\n2,4,"open\n3,9,b\n', "line 3: a quote"),
    "two stray quotes": ('y,pred,n\n2,4,"open\n3,9,b\n4,4,"c" d\n', "line 2: a quote"),
    "unquoted tabs": ('n\ty\tpred\n"Fine\t1\t2\nok\t1\t2\n5"\t1\t1\n', "line 2: a quote"),
    "escaped quote": ('n,y,pred\n"a\\", b",1,2\nc,1,2\nd,1,2\n', 'as "", not'),
    "thousands": ('y,pred\n"1,200",1\n900,2\n', "--decimal"),
    "thousands points": ("y;pred\n1.200;1.250\n900;1.000\n", "--decimal"),
    "percent": ("y,pred\n45%,40%\n5%,6%\n", "percentages"),
    "accounting": ("y,pred\n1,1\n(2.5),2\n", '"(2.5)" is not a number'),
    "empty": ("", "no rows"),
    "only a header": ("y,pred\n", "no rows"),
    "only comments": ("# nothing\n# here\n", "no rows"),
    "latin-1": ("y,pred,n\n1,1,a\n2,2,é\n".encode("latin-1"), "line 3: this is not UTF-8"),
    "utf-16": (CLEAN.encode("utf-16-le"), "--encoding"),
}


@pytest.mark.parametrize(("text", "message"), REFUSED.values(), ids=REFUSED)
def test_names_the_cause(cli, text, message):
    assert message in cli("compute -l mse p.csv", {"p.csv": text}).refusal


REFUSED_LATE = {
    "word": ("2,oops,a\n", 'line 3002, column "pred"'),
    "after a line break": ('1,1,"a\nb"\n\n2,NaN,c\n', 'line 3005, column "pred"'),
    "infinity": ("1e999,2,a\n", "line 3002"),
    "extra field": ("1,200,3,a\n4,4,b\n", "line 3002: this row has 4 fields"),
    "cut short": ("3,9", "line 3002: this row has 2 fields"),
    "repeated header": ("y,pred,n\n1,1,a\n", "header is repeated"),
    "unclosed quote": ('2,4,"open\n3,9,b\n', "line 3002: a quote"),
    "two stray quotes": ('2,4,"open\n3,9,b\n4,4,"c" d\n', "line 3002: a quote"),
    "latin-1": ("2,2,é\n", "line 3002: this is not UTF-8"),
}


@pytest.mark.parametrize(("ending", "message"), REFUSED_LATE.values(), ids=REFUSED_LATE)
def test_names_the_cause_in_a_later_block(cli, padding, ending, message):
    text = "y,pred,n\n" + f"1,1,{padding(3000)}\n" * 3000 + ending
    assert message in cli("compute -l mse p.csv", {"p.csv": text.encode("latin-1")}).refusal


def test_a_quote_that_swallows_tab_separated_rows_across_blocks(cli, padding):
    text = 'n\ty\tpred\n"Fine\t1\t2\n' + f"{padding(3000)}\t1\t2\n" * 3000 + '5"\t1\t1\n'
    assert "line 2: a quote" in cli("compute -l mse p.csv", {"p.csv": text}).refusal


@pytest.mark.parametrize("text", ["pred\n1,5\n2,25\n3,5\n", "pred\n1 200\n2 400\n3 100\n"])
def test_one_column_is_not_split_into_row_names_and_values(cli, text):
    files = {"p.csv": text, "t.csv": "y\n1\n2\n3\n"}
    assert "line 2" in cli("compute -l mae p.csv t.csv", files).refusal


def test_decimal_option_leaves_the_other_file_its_points(cli):
    files = {"p.csv": "pred\n1,5\n2,25\n", "t.csv": "y\n1.25\n2.5\n"}
    assert cli("compute -l mae p.csv t.csv --decimal , -f value", files).json == 0.25


@pytest.mark.parametrize("is_long", [False, True])
@pytest.mark.parametrize("gap", ["", '""', "  "])
def test_a_gap_in_one_column_keeps_its_place(cli, padding, gap, is_long):
    to_the_end_of_a_block = padding(1, " ") if is_long else ""
    files = {
        "p.csv": f"pred\n1{to_the_end_of_a_block}\n{gap}\n3\n9\n\n\n",
        "t.csv": "y\n1\n2\n\n4\n",
    }
    result = cli("compute -l mae p.csv t.csv --drop-missing -f json", files).json
    assert (result["dropped"], result["losses"][0]["value"]) == (2, 2.5)


@pytest.mark.parametrize("top", ["", "label\n", "Test labels\n\nlabel\n", "# label\n", "animal\n"])
def test_labels_with_spaces_are_one_column(cli, top):
    files = {"p.csv": "red fox,grey wolf\n2,-1\n2,-1\n", "t.csv": f"{top}red fox\ngrey wolf\n"}
    assert cli("compute -l hinge p.csv t.csv -f value", files).json == 2


def test_libsvm_features_are_not_columns(cli):
    files = {"p.txt": "1.5\n-0.5\n", "t.txt": "1 1:0.5 7:1\n-1 2:0.25\n"}
    assert cli("compute -l hinge p.txt t.txt -f value", files).json == 0.25


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_encoding(cli, encoding):
    files = {"p.csv": "label,café,thé\r\nthé,2.5,1\r\n".encode(encoding)}
    assert cli(f"compute -l hinge p.csv --encoding {encoding} -f value", files).json == 2.5


COMPRESSORS = {
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "zst": lambda data: pa.compress(data, "zstd", asbytes=True),
}


@pytest.mark.parametrize("suffix", COMPRESSORS)
def test_compressed(cli, suffix):
    data, name = COMPRESSORS[suffix](CLEAN.encode()), f"p.csv.{suffix}"
    assert cli(f"compute -l mse {name} -f value", {name: data}).json == pytest.approx(MSE)
    assert cli("compute -l mse bare -f value", {"bare": data}).json == pytest.approx(MSE)
    assert (
        f"{name}: the file is truncated" in cli(f"compute -l mse {name}", {name: data[:-5]}).refusal
    )


@pytest.mark.parametrize(
    ("text", "limit"),
    [
        (lambda: b"y,pred\n1," + b"1" * (65 << 20), "64 MiB"),
        (lambda: b'y,pred\n1,"' + b"123456789,1\n" * (6 << 20), "64 MiB"),
        (lambda: b"1," * 300_000 + b"1\n", "300,000"),
    ],
)
def test_limits(cli, text, limit):
    assert limit in cli("compute -l mse p.csv", {"p.csv": text()}).refusal


def test_the_lines_that_are_looked_at_may_end_within_a_quoted_field(cli):
    row = '"' + "a line, with commas, of prose\n" * 700 + '",1,4\n'
    assert cli("compute -l mse p.csv -f value", {"p.csv": "text,y,pred\n" + row * 5}).json == 9


DETAILS = "toy,forest,TEST\n0.67,12,5,7,1024\n"


def test_details_above_rows_without_a_header_are_skipped_on_request(cli):
    files = {"p.csv": DETAILS + "1,1.5\n2,2.5\n3,3.5\n", "t.csv": "y\n1\n2\n3\n"}
    assert "add --skip 2" in cli("compute -l mae p.csv", files).refusal
    assert cli("compute -l mae p.csv --skip 2 --target @1 --pred @2 -f value").json == 0.5
    assert cli("compute -l mae p.csv t.csv --skip 2 --pred @2 -f value").json == 0.5


def test_lines_keep_their_numbers_below_those_skipped(cli):
    files = {"p.csv": DETAILS + "y,pred\n1,2\n2,2\n3,x\n"}
    assert "line 6" in cli("compute -l mae p.csv --skip 2", files).refusal


@pytest.mark.parametrize("option", ["", "--header none"])
@pytest.mark.parametrize(
    ("predicted", "true"),
    [
        ("#a\n#b\n#a\n#a\n", "#b\n#a\n#a\n#a\n"),
        ("#a\nb\nb\n#a\n", "b\n#a\nb\n#a\n"),
        ("#a\nb\nc\nb\n", "#z\nb\nb\nb\n"),
        ("# a remark\n#a\nb\nc\nb\n", "c\nb\nb\nb\n"),
    ],
)
def test_a_label_may_start_with_a_hash(cli, predicted, true, option):
    report = cli(f"compute -l zero-one p t {option} -f json", {"p": predicted, "t": true}).json
    assert (report["rows"], report["losses"][0]["value"]) == (4, 0.5)


def test_a_hash_above_a_header_or_numbers_is_a_comment(cli):
    files = {"p": "#v2\nspecies\na\nb\n", "t": "#v2\nspecies\na\na\n", "n": "#v2\n1.5\n2.5\n"}
    assert cli("compute -l zero-one p t --header both -f value", files).json == 0.5
    assert cli("compute -l mae n m -f value", {"m": "1\n2\n"}).json == 0.5


@pytest.mark.parametrize("setting", ["#model=resnet", "#seed:42\n#model=resnet"])
def test_a_setting_above_labels_is_a_comment(cli, setting):
    files = {"p": f"{setting}\ncat\ndog\ncat\ncat\n", "t": "cat\ndog\ndog\ncat\n"}
    assert cli("compute -l zero-one p t -f value", files).json == 0.25


def test_a_label_that_recurs_is_no_setting(cli):
    files = {"p": "#a=1\n#a=1\nb\nb\n", "t": "b\n#a=1\nb\nb\n"}
    assert cli("compute -l zero-one p t -f value", files).json == 0.25


@pytest.mark.parametrize(
    ("above", "row"),
    [
        ("1,9\n2,7\n", "1,1.5,note\n"),
        ("a,b\n1,9\n", "1,1.5,note\n"),
        ("1,9,note\n", "1,1.5\n"),
        ("1\n", "1,1.5\n"),
        ("cat,dog\n", "cat,cat,0.9\n"),
    ],
)
def test_skipping_is_not_offered_for_rows_of_data(cli, above, row):
    refusal = cli("compute -l zero-one p --target @1 --pred @2", {"p": above + row * 8}).refusal
    assert "but the first has" in refusal
    assert "--skip" not in refusal


def test_details_above_one_column_are_skipped_in_that_file_alone(cli):
    files = {"p": "Model: x\nDate: today\n1.5\n2.5\n5\n", "t": "1\n2\n3\n"}
    assert "add --skip 2" in cli("compute -l mae p t", files).refusal
    assert cli("compute -l mae p t --skip 2 -f value").json == 1
