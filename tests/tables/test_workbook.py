import openpyxl
import pytest
import xlsxwriter

ROWS = [["y", "pred"], [1, 1.5], [2, 2.5], [3, 3.5]]


def save(rows, change=None):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    if change:
        change(book.active)
    book.save("w.xlsx")


@pytest.mark.parametrize("position", [1, 3, 4])
def test_a_row_of_errors_is_missing(cli, position):
    save([*ROWS[:position], ["#REF!", "#REF!"], *ROWS[position:]])
    refusal = cli("compute -l mae w.xlsx").refusal
    assert f'row {position + 1}, column "pred"' in refusal
    assert "an error" in refusal
    report = cli("compute -l mae w.xlsx --drop-missing -f json").json
    assert (report["losses"][0]["value"], report["dropped"]) == (0.5, 1)


def test_errors_beyond_the_data_in_an_unused_column_add_no_rows(cli):
    save([[*ROWS[0], "ratio"], *ROWS[1:], [None, None, "#DIV/0!"]])
    assert cli("compute -l mae w.xlsx -f value").json == 0.5


def formulas(results):
    with xlsxwriter.Workbook("w.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ROWS[0])
        for row, result in enumerate(results, 1):
            sheet.write(row, 0, row)
            sheet.write_formula(row, 1, f"=A{row + 1}-1", None, result)


def test_xlsxwriters_zeros_are_no_results(cli):
    formulas([0, 0, 0])
    assert 'row 2, column "pred"' in cli("compute -l mae w.xlsx").refusal
    formulas([2, 3, 4])
    assert cli("compute -l mae w.xlsx -f value").json == 1


def test_a_far_cell_that_has_only_a_style_is_ignored(cli):
    save(ROWS, lambda sheet: setattr(sheet["AMJ1048576"], "font", openpyxl.styles.Font(bold=True)))
    assert cli("compute -l mae w.xlsx -f value").json == 0.5


def test_a_chart_sheet_is_passed_over(cli):
    save(ROWS, lambda sheet: sheet.parent.create_chartsheet().add_chart(openpyxl.chart.BarChart()))
    assert cli("compute -l mae w.xlsx -f value").json == 0.5


@pytest.mark.parametrize(("cell", "cause"), [("#REF!", "an error"), ("=1+1", "never calculated")])
def test_a_feature_is_not_offered_in_place_of_an_unusable_column(cli, cell, cause):
    save([["actual", "feature", "model"], *([2 * i, 2 * i + 0.5, cell] for i in range(18))])
    refusal = cli("compute -l mae w.xlsx").refusal
    assert 'column "model": it may be the prediction' in refusal
    assert cause in refusal
    assert "Try:" not in refusal
    assert cli("compute -l mae w.xlsx --pred feature -f value").json == 0.5


@pytest.mark.parametrize(
    "arguments", ["--by g", "--by g --drop-missing", "--id g", "w.xlsx --id g"]
)
@pytest.mark.parametrize(("cell", "cause"), [("#N/A", "an error"), ("=1+1", "never calculated")])
def test_an_unusable_cell_is_no_group_and_no_id(cli, cell, cause, arguments):
    save([["g", "y", "pred"], ["<NA>", 1, 1.5], [cell, 2, 2.5], ["c", 3, 3.5]])
    refusal = cli(f"compute -l mae w.xlsx {arguments}").refusal
    assert 'row 3, column "g": ' in refusal
    assert cause in refusal
    assert cli("compute -l mae w.xlsx -f value").json == 0.5


@pytest.mark.parametrize(
    "options", ["-l mae", "-l mae --drop-missing", "-l accuracy --drop-missing"]
)
def test_a_zero_among_given_results_is_refused(cli, options):
    formulas([3, 0, 4])
    refusal = cli(f"compute w.xlsx {options}").refusal
    assert 'row 3, column "pred": a formula stores 0' in refusal
    assert "--drop-missing" not in refusal


def test_a_formula_without_a_result_is_not_dropped(cli):
    save([*ROWS, [4, "=1+1"]])
    assert "never calculated" in cli("compute -l mae w.xlsx --drop-missing").refusal


def test_a_formula_in_an_unused_column_does_not_stop_a_filter(cli):
    save([[*ROWS[0], "ratio"], *([*row, "=1+1"] for row in ROWS[1:])])
    assert cli("compute -l mae w.xlsx --where 'y>1' -f value").json == 0.5


def test_a_formula_above_the_table_is_no_part_of_it(cli):
    save([["=TODAY()"], [], *ROWS])
    assert cli("compute -l mae w.xlsx --skip 2 -f value").json == 0.5
