import re

import pytest
from rich.cells import cell_len

NAME, LOSS = "a_column_with_a_name_" * 4, "huber:k=1.2345678"
ROWS = (
    f"start{'x' * 90}end{i},{'群' * 40}{i % 2},{i / 7},{i * i / 3e7},{-1e9 / (i + 7)}\n"
    for i in range(8)
)
FILES = {"p.csv": f"id,{NAME},y,pred,other\n{''.join(ROWS)}"}
FIGURE = re.compile(r"-?\d+\.\d{3,}(?:e[-+]\d+)?")


@pytest.mark.parametrize("precision", [6, 17])
@pytest.mark.parametrize(
    "arguments",
    [
        f"compute p.csv -l {LOSS} -l huber -l rmse --by {NAME} --show {NAME} --histogram",
        f"compare p.csv --pred pred --pred-b other -l mse --by {NAME}",
        f"rank p.csv --pred pred,other -l mae -l mse --by {NAME}",
        f"check p.csv -l {LOSS} -l huber:k=2 --by {NAME} --max-group {LOSS}=0",
        "explain p.csv -l huber --row 2",
        "fit samples/line.csv --target y --trace",
    ],
    ids=lambda arguments: arguments.split()[0],
)
def test_a_narrow_report_has_every_number_of_a_wide_one(cli, monkeypatch, arguments, precision):
    def report(width):
        monkeypatch.setenv("COLUMNS", str(width))
        outcome = cli(f"{arguments} --precision {precision}", FILES)
        assert outcome.code in (0, 1), outcome.err
        return outcome.out

    narrow = report(60)
    assert max(map(cell_len, narrow.splitlines())) <= 60
    assert set(FIGURE.findall(narrow)) == set(FIGURE.findall(report(1000)))


def test_a_long_id_keeps_both_ends(cli):
    assert re.search(r"startx+\.\.\.x+end3", cli("compute p.csv -l mae", FILES).out)
